"""Resources in a composite graph. Those of graphs a rank are tested with Chakra traces."""

import pytest

import parasim
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.graph.resources import bond_to_resources
from parasim.workloads.generators.single_collective import reduction_subroutine

RING = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}


def two_sums_and_two_delays():
    """Each sum takes 1 ms. Rank 2 has no part in them."""
    build = Builder()
    sums = [
        build.instruction(
            "sum",
            "all-reduce",
            bytes_out=8,
            groups=((1, 0), (3, 4)),
            subroutines=(reduction_subroutine(build, 2e-3),),
        )
        for _ in range(2)
    ]
    delays = [build.instruction("work", "delay", seconds=1e-4) for _ in range(2)]
    resources = bond_to_resources(
        build, zip(sums + delays, ["pairs", "pairs", "device", "device"], strict=True)
    )
    graph = Graph("g", build.subroutine("main", sums + delays + resources))
    graph.cores = 4
    return graph


@pytest.mark.parametrize("engine", ["flow", "flit"])
def test_each_rank_and_each_group_has_its_own(engine):
    graph = two_sums_and_two_delays()
    with pytest.warns(parasim.ParaSimWarning, match="fix an order"):
        translated = parasim.translate(graph, RING)
    for each, algorithm in ((graph, "unidir-ring"), (translated, None)):
        result = parasim.simulate(each, "singlerouter-5", algorithm, engine=engine)
        assert result.finish_s[[0, 1, 3, 4]] == pytest.approx([2e-3] * 4, rel=1e-3)
    assert parasim.simulate(graph, "singlerouter-5", engine=engine).finish_s[2] == pytest.approx(2e-4)
