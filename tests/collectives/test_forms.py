"""Compact forms in a user's algorithm."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parasim import InputError
from parasim.collectives import Schedule, ScheduleError, block, check, span
from parasim.collectives.checker import check_schedule
from parasim.translation.reduction import SimpleReduction
from parasim.translation.schedules import lower_schedule


def ring(schedule, short=0):
    me, n = schedule.positions, schedule.n
    summed = schedule.ring(me, block(me, n), n - 1 - short, reduce=True)
    schedule.ring(me, block((me + 1) % n, n), n - 1, after=summed)


def ring_by_steps(schedule):
    me, n, step = schedule.positions, schedule.n, None
    for turn in range(2 * (n - 1)):
        step = schedule.send(me, (me + 1) % n, block((me - turn) % n, n), reduce=turn < n - 1, after=step)


@pytest.mark.parametrize("n", [2, 3, 7])
def test_a_ring_expands_to_the_nodes_of_its_steps(n):
    pieces = []
    for algorithm in (ring, ring_by_steps):
        algorithm(schedule := Schedule("all-reduce", range(n), 1000))
        pieces.append(vars(lower_schedule(schedule, SimpleReduction(1.0))))
    np.testing.assert_equal(*pieces)


def test_the_checker_proves_the_steps_that_a_form_stands_for():
    check(ring, ranks=6)
    with pytest.raises(ScheduleError, match="lacks the data"):
        check({"algorithm": ring, "short": 1}, ranks=6)


def test_exchanges_along_the_rows_and_then_the_columns_make_an_all_gather():
    schedule, rows = Schedule("all-gather", range(12), 1200), np.arange(12).reshape(3, 4)
    within = schedule.exchange(rows, block(rows, 12), "source")
    first = rows.T // 4 * 4
    schedule.exchange(rows.T, span(first, first + 4, 12), "source", after=within)
    assert len(schedule.forms) == 2
    check_schedule(schedule)


@settings(max_examples=25)
@given(st.data(), st.integers(2, 12), st.integers(1, 3), st.integers(1, 4))
def test_a_pipeline_on_any_trees_is_correct(data, n, trees, chunks):
    children = [data.draw(st.permutations(range(1, n))) for _ in range(trees)]
    parents = [[data.draw(st.sampled_from([0, *row[:index]])) for index in range(n - 1)] for row in children]
    for opcode, way in (("reduce", "up"), ("broadcast", "down"), ("all-reduce", "both")):
        schedule = Schedule(opcode, range(n), 1000)
        schedule.pipeline(children, parents, chunks, way)
        check_schedule(schedule)
        assert schedule.messages == sum(len(step.source) for step in schedule.steps)


def test_a_form_whose_messages_differ_in_size_is_written_out():
    schedule = Schedule("all-gather", range(3), 400)
    schedule.ring([0, 1, 2], span([0, 1, 2], [1, 2, 4], 4), 2)
    assert not schedule.forms
    assert [step.sizes(400).tolist() for step in schedule.steps] == [[100, 100, 200], [200, 100, 100]]


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda s: s.ring([0, 1, 4], block(0, 4), 2), "from 0 to 3"),
        (lambda s: s.ring([[0, 1], [1, 2]], block(0, 4), 2), "only once"),
        (lambda s: s.ring([0, 1, 2], block([0, 1], 4), 2), "2 parts for 3 members"),
        (lambda s: s.ring([0, 1, 2], block(0, 4), 1.5), "turns"),
        (lambda s: s.exchange([0, 1, 2], block(0, 4), "sourc"), "Did you mean 'source'"),
        (lambda s: s.pipeline([1, 1], [0, 2], 2, "up"), "only one parent"),
        (lambda s: s.pipeline([1, 2, 3], [2, 3, 1], 2, "up"), "cycle"),
        (lambda s: s.pipeline([1, 2], [0, 0], 0, "up"), "chunks"),
        (lambda s: s.pipeline([1, 2], [0, 0], 2, "upwards"), "unknown way"),
        (lambda s: s.pipeline([1, 2], [0, 0], 2, "up", block([0, 1], 2)), "one part for all"),
    ],
)
def test_mistakes_are_named(write, complaint):
    with pytest.raises(InputError, match=f"step 0: .*{complaint}"):
        write(Schedule("all-reduce", range(4), 8))
