"""The time of each collective, and the communication that is exposed."""

import json

import pytest

import parasim
from graphs import graph_of, loop
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph

SIZE = 128 * 20
# On one router, two ranks swap half of the vector: 76 cycles and one for each flit.
GATHER_S = (76 + 10) * 1561e-12
WORK_S = 1000 * 1561e-12


def gather(build, name, groups, after=()):
    return build.instruction(name, "all-gather", after, bytes_out=SIZE, groups=groups)


def three_steps():
    build = Builder()
    work = build.instruction("work", "delay", seconds=WORK_S)
    steps = loop(build, [work, gather(build, "all", ((0, 1), (2, 3)), [work])], 3)
    return graph_of(build, [steps, gather(build, "some", ((0, 1),), [steps])])


def simulate(graph, engine):
    return parasim.simulate(graph, "singlerouter-4", "unidir-ring", engine=engine)


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_each_collective_has_its_time_over_the_ranks_that_take_part(engine):
    result = simulate(three_steps(), engine)
    every, some = result.collectives
    assert every[:4] == ("all", "all-gather", 4, 3)
    assert some[:4] == ("some", "all-gather", 2, 1)
    assert [every.mean_s, every.total_s / 3, some.total_s] == pytest.approx([GATHER_S] * 3, rel=0.02)
    assert result.exposed_communication_s / GATHER_S == pytest.approx([4, 4, 3, 3], rel=0.02)


def test_a_collective_that_computation_hides_is_not_exposed():
    build = Builder()
    graph = graph_of(
        build, [gather(build, "hidden", ((0, 1),)), build.instruction("work", "delay", seconds=1)]
    )
    cores = {"/workload/applications/0/graph_terminal/cores": 2}
    result = parasim.simulate(graph, "singlerouter-2", "unidir-ring", overrides=cores)
    assert result.collectives[0].total_s == pytest.approx(GATHER_S, rel=0.02)
    assert result.exposed_communication_s.tolist() == [0, 0]


def test_translated_graphs_give_their_outermost_collectives():
    graph = parasim.workloads.allreduce(4, 1e4, loops=2)
    translation = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
    (direct,) = parasim.simulate(graph, "ring-4", translation=translation).collectives
    (translated,) = parasim.simulate(parasim.translate(graph, translation), "ring-4").collectives
    assert translated[:4] == direct[:4]
    assert translated.total_s == pytest.approx(direct.total_s, rel=0.02)


def test_the_command_prints_them(cli):
    write_graph(three_steps(), "steps.pb")
    command = ("simulate", "steps.pb", "--system", "singlerouter-4", "--algorithm", "unidir-ring")
    text = cli(*command).output
    assert "exposed communication" in text
    assert [line.split()[:3] for line in text.splitlines()[-2:]] == [
        ["all", "all-gather", "3"],
        ["some", "all-gather", "1"],
    ]
    printed = json.loads(cli(*command, "--json").output)
    assert printed["collectives"][0]["total_s"] == pytest.approx(3 * GATHER_S, rel=0.02)
    assert len(printed["exposed_communication_s"]) == 4
