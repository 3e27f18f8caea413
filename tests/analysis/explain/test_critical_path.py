from dataclasses import replace
from itertools import pairwise

import pytest
from explain_cases import ENGINES, explained, random_run

from graphs import graph_of, loop, message
from parasim import simulate
from parasim.analysis.explain.critical_path import by_instruction, critical_path
from parasim.errors import ParaSimError
from parasim.graph.builder import Builder
from parasim.graph.rank_graphs import RankGraphs
from parasim.workloads import allreduce


@pytest.mark.parametrize("engine", ENGINES)
def test_the_path_has_no_gap_and_is_as_long_as_the_run(engine):
    seen = set()
    for seed in range(12):
        run = random_run(seed, engine)
        finish_s = run.result.finish_s.max()
        assert sum(step.duration_s for step in run.path) == pytest.approx(finish_s, rel=1e-12, abs=0)
        assert (run.path[0].start_s, run.path[-1].end_s) == (0, finish_s)
        for step, following in pairwise(run.path):
            assert step.end_s == following.start_s
            if engine != "analytic" and following.activity != "message":
                assert following.rank == (step.peer if step.activity == "message" else step.rank)
        for step in run.path:
            if step.activity in ("compute", "input"):  # named after their seconds
                assert step.duration_s == pytest.approx(float(step.instruction), rel=1e-4, abs=0)
        seen |= {(step.activity, step.delays_others) for step in run.path}
    assert seen >= {("compute", True), ("compute", False), ("message", False), ("reduction", False)}


@pytest.mark.parametrize("engine", ["flit", "flow"])
@pytest.mark.parametrize(
    ("cores", "expected"),
    [
        (2, [("short", 0, False), ("send", 0, False), ("use", 1, False)]),
        # The send becomes ready behind `other`, which it does not depend on.
        (1, [("short", 0, True), ("other", 0, True), ("send", 0, False), ("use", 1, False)]),
    ],
)
def test_it_follows_operands_messages_and_cores(engine, cores, expected):
    build = Builder()
    short = build.instruction("short", "delay", seconds=1e-6)
    other = build.instruction("other", "delay", seconds=3e-6)
    send, receive = message(build, 0, 1, 1000, [short])
    use = build.instruction("use", "delay", [receive], seconds=5e-6)
    run = explained(graph_of(build, [short, other, send, receive, use]), engine=engine, cores=cores)
    assert [(step.instruction, step.rank, step.delays_others) for step in run.path] == expected


def test_a_ring_all_reduce_has_a_message_for_each_of_its_steps():
    run = explained(allreduce(4, 4000, delay_s=1e-6, reduction_s=4e-6, loops=3), algorithm="unidir-ring")
    table = {row["activity"]: row for row in by_instruction(run.path)}
    assert {name: row["steps"] for name, row in table.items()} == {
        "message": 18,
        "reduction": 9,
        "compute": 3,
    }
    assert table["reduction"]["total_s"] == pytest.approx(9e-6, rel=1e-5)
    assert sum(row["share"] for row in table.values()) == pytest.approx(1)


def test_a_wait_without_a_cause_is_not_papered_over():
    run = explained(allreduce(4, 4000, delay_s=1e-6)).executions
    run.ready[run.ready > 0] -= 1
    with pytest.raises(ParaSimError, match="no cause"):
        critical_path(run)


@pytest.mark.parametrize("engine", ENGINES)
def test_nothing_is_recorded_unless_asked_and_recording_changes_nothing(engine):
    graph = allreduce(4, 40_000, delay_s=1e-6, loops=2)
    plain = simulate(graph, "ring-4c1", engine=engine)
    assert plain.trace is None
    assert explained(graph, engine=engine).result.finish_s.tolist() == plain.finish_s.tolist()


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_a_sum_in_the_switches_waits_for_its_last_member(engine):
    def graph(rank):
        build = Builder()
        work = build.instruction("work", "delay", seconds=5e-6 if rank == 2 else 1e-6)
        total = build.instruction("sum", "all-reduce", [work], bytes_out=20_000, groups=((0, 1, 2, 3),))
        body = [loop(build, [work, total], 2)]
        body.append(build.instruction("use", "delay", body, seconds=1e-6 if rank == 0 else 0))
        return replace(graph_of(build, body), processor_id=rank)

    run = explained(RankGraphs(range(4), graph), "fattree-2c2", engine, "in-network")
    steps = [(step.instruction, step.rank, step.peer) for step in run.path]
    assert steps == [("work", 2, -1), ("sum", 2, 2), ("work", 2, -1), ("sum", 2, 0), ("use", 0, -1)]
    assert sum(step.duration_s for step in run.path) == pytest.approx(run.result.finish_s.max())
    assert run.split["waiting_s"] == pytest.approx([8e-6, 8e-6, 0, 8e-6], rel=0.02)
