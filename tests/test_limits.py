"""Inputs beyond the stated limits are refused before they cost time or memory."""

import pytest

import parasim
from graphs import graph_of, loop, messages_graph
from parasim.graph.builder import Builder
from parasim.workloads import allreduce


def nested(depth):
    build = Builder()
    inner = build.instruction("work", "delay", seconds=1)
    for _ in range(depth):
        inner = build.instruction("call", "call", subroutines=(build.subroutine("inner", [inner]),))
    return graph_of(build, [inner])


def endless():
    build = Builder()
    return graph_of(build, [loop(build, [loop(build, [build.instruction("work", "delay")], 10**9)], 10**9)])


@pytest.mark.parametrize(
    ("make_graph", "system", "options", "complaint"),
    [
        (lambda: allreduce(10**6, 8), "ring-4", {}, "ranks are more than"),
        (lambda: allreduce(4, 8), "torus-1000x1000", {}, "ranks are more than"),
        (lambda: allreduce(4, 8), "torus-128x128", {}, "routers are more than"),
        (lambda: nested(5000), "ring-4", {}, "nested subroutines are more than"),
        (endless, "ring-4", {}, "executions of instructions are more than"),
        (lambda: allreduce(4, 1e17), "ring-4", {}, "bytes are more than"),
        (lambda: allreduce(4, 8, delay_s=1e9), "ring-4", {}, "more than the clock can count"),
        (lambda: messages_graph([(0, 1, 1e14, 0)]), "ring-4", {}, "flits.*flow"),
        (lambda: allreduce(4, 1e9, loops=10**6), "ring-4", {}, "flits.*flow"),
        (
            lambda: allreduce(65_536, 8),
            "singlerouter-65536",
            {"algorithm": "direct"},
            "messages in one collective",
        ),
        (
            lambda: allreduce(65_536, 8),
            "singlerouter-65536",
            {"algorithm": "bidir-ring"},
            "messages in one collective",
        ),
    ],
)
def test_refused(make_graph, system, options, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        parasim.simulate(make_graph(), system, **options)


def test_the_deepest_graph_that_is_allowed_runs_and_its_translation_can_be_read(tmp_path):
    graph = nested(parasim.limits.MAX_NESTING - 1)
    assert parasim.simulate(graph, "ring-4").finish_s.tolist() == [1]
    (path,) = parasim.translate(graph, {}).write(tmp_path)
    assert parasim.simulate(parasim.load(path), "ring-4").finish_s.tolist() == [1]
