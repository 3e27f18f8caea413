import json
import random
from dataclasses import replace

import numpy as np
import pytest
from algorithm_cases import MOST_RANKS, NAMES, cases, sizes

from parasim import InputError
from parasim.collectives import Schedule, ScheduleError, block, check, span
from parasim.collectives.checker import check_schedule
from parasim.collectives.labels import config_entry
from parasim.collectives.registry import choose


@pytest.mark.parametrize("name", NAMES)
def test_every_algorithm_is_correct(name):
    rng = random.Random(name)
    for n in (1, 2, 3, rng.randint(4, 9), rng.randint(10, 20), rng.randint(21, MOST_RANKS)):
        for case in cases(rng, name, n, rng.choice(sizes(n))):
            check(*case)


@pytest.mark.parametrize(
    ("label", "ranks"),
    [
        ("sra-knomial radix=4 min_fragments=3", 10),
        ("hierarchical ranks_per_node=4 within=bidir-ring across=sra-knomial across.depth=2", 36),
        ("hierarchical ranks_per_node=2 across=torus-ile across.dimension_widths=3x2", 12),
        ("hierarchical ranks_per_node=6 within=hierarchical within.ranks_per_node=2", 18),
        ("hierarchical ranks_per_node=4 within=chain across=recursive-doubling", [9, 0, 1, 5, 2, 8, 3]),
        ("mesh-sle-published dimension_widths=2x2 concentration=2", 8),
    ],
)
def test_combinations_are_correct(label, ranks):
    check(label, ranks=ranks)


@pytest.mark.parametrize(
    ("label", "opcode", "ranks", "size", "reason"),
    [
        (
            "mesh-sle-published dimension_widths=4x4",
            "all-reduce",
            16,
            1600,
            "has 0 bytes, but must carry 200",
        ),
        ("mesh-ile-published dimension_widths=2x2 concentration=2", "all-gather", 8, 1600, "has 0 bytes"),
        (
            "mesh-1d as_published=true",
            "reduce-scatter",
            3,
            0,
            "block 0 wrong: it lacks the data of positions 1, 2",
        ),
        (
            "dissemination",
            "all-reduce",
            6,
            8,
            "position 0 .* counts the data of positions 0, 1 more than once",
        ),
        ("null", "all-reduce", 2, 8, "lacks the data of position 1"),
    ],
)
def test_wrong_algorithms_are_rejected_with_the_reason(label, opcode, ranks, size, reason):
    with pytest.raises(ScheduleError, match=reason):
        check(label, opcode, ranks, size)


def mutated(schedule, index, **changes):
    copy, copy_of = Schedule(schedule.opcode, range(schedule.n), schedule.size), {}
    for number, original in enumerate(schedule.steps):
        step = replace(original, **changes) if number == index else original
        after = [copy_of[earlier] for earlier in step.after]
        copy_of[original] = copy.send(
            step.source, step.target, step.part, reduce=step.reduce, after=after, emptied=step.emptied
        )
    return copy


@pytest.mark.parametrize(
    ("label", "opcode"),
    [
        ("unidir-ring", "all-reduce"),
        ("halving-doubling", "reduce-scatter"),
        ("bruck", "all-gather"),
        ("bruck", "all-to-all"),
        ("binomial-tree", "scatter"),
        ("binomial-tree", "gather"),
        ("binomial-tree", "reduce"),
        ("chain chunks=1", "broadcast"),
    ],
)
def test_every_mutation_of_a_step_is_caught(label, opcode):
    schedule = choose(config_entry(label, None)).schedule(opcode, range(8), 800)
    for index, step in enumerate(schedule.steps):
        check_schedule(mutated(schedule, index))
        mutations = [
            {"source": [], "target": []},
            {"source": step.target, "target": step.source, "part": step.part.lane(0, 2)},
            {"part": step.part.lane(1, 2)},
            {"reduce": not step.reduce},
            {"emptied": np.arange(len(step.source)) == 0},
            *([{"after": ()}] if step.after else []),
        ]
        for changes in mutations:
            with pytest.raises(ScheduleError):
                check_schedule(mutated(schedule, index, **changes))


def sends_too_early(s):
    s.send(0, 1)
    s.send(1, 2)


def overwrites_before_it_is_sent(s):
    s.send(1, 2, block(1, 3))
    s.send(0, 1, block(1, 3))


def adds_while_it_sends(s):
    s.send(0, 1, reduce=True)
    s.send(1, 0, reduce=True)


def stores_while_it_adds(s):
    s.send(1, 0, reduce=True)
    s.send(2, 0)


def releases_without_waiting(s):
    s.send([1, 2], 0, span(0, 0, 1))
    s.send(0, [1, 2], span(0, 0, 1))


@pytest.mark.parametrize(
    ("algorithm", "opcode", "reason"),
    [
        (sends_too_early, "broadcast", "step 1: position 1 sends the vector without waiting for step 0"),
        (
            overwrites_before_it_is_sent,
            "all-to-all",
            "position 1 overwrites block 1 without waiting for step 0",
        ),
        (adds_while_it_sends, "all-reduce", "without waiting for step 0"),
        (stores_while_it_adds, "reduce", "overwrites the vector without waiting for step 0, which writes"),
        (releases_without_waiting, "barrier", "position 1 can leave before the arrival of position 2"),
        (
            lambda s: s.send([0, 1], [1, 2]),
            "broadcast",
            "position 1 sends the vector, which it does not hold",
        ),
        (lambda s: s.send([1, 2], 0), "reduce", "two messages that differ"),
        (lambda s: s.send([1, 2, 2], 0, reduce=True), "reduce", "position 2 more than once"),
        (lambda s: s.send(0, [1, 2], span(0, 2, 3)), "broadcast", "the vector from 2/3 to 1 wrong"),
    ],
)
def test_each_kind_of_fault_has_its_reason(algorithm, opcode, reason):
    with pytest.raises(ScheduleError, match=reason):
        check(algorithm, opcode, 3)


def test_reductions_need_no_order_among_themselves():
    check(lambda s: [s.send(other, 0, reduce=True) for other in range(1, s.n)], "reduce", 5)


@pytest.mark.parametrize("ranks", [0, 2.5, "8", [], [1, 1], [-1, 0], 10**9])
def test_bad_ranks(ranks):
    with pytest.raises(InputError, match="rank"):
        check("direct", ranks=ranks)


def test_the_command(cli):
    assert (
        cli("check", "sra-knomial", "radix=3").stdout
        == "sra-knomial radix=3, all-reduce: correct on 1-17 ranks\n"
    )
    lines = cli("check", "dissemination", "--ranks", "2-8", status=1).stdout.splitlines()
    assert lines[:2] == [
        "dissemination, all-reduce: correct on 2, 4, 8 ranks",
        "dissemination, all-reduce: WRONG on 3, 5-7 ranks",
    ]
    report = json.loads(
        cli("check", "mesh-sle-published", "--system", "mesh-3x2c1", "--json", status=1).stdout
    )
    assert [(each["ranks"], "0 bytes" in each["fault"]) for each in report["checks"]] == [(6, True)] * 3
    assert "--ranks" in cli("check", "direct", "--ranks", "8-2", status=2).stderr
    assert "but no gather" in cli("check", "bruck", "--collective", "gather", status=2).stderr
