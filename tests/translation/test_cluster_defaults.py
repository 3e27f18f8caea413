"""The default algorithms of a GPU cluster: right for any group, and as fast as its NICs allow."""

import pytest

import parasim
from parasim.collectives import check
from parasim.collectives.checking import fault_of
from parasim.collectives.system_view import Viewer
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.system.loading import load_system
from parasim.system.view import view_on_demand
from parasim.translation.config import Translation
from parasim.workloads import collective

GROUPS = {
    "whole nodes": ("dgx-h100 nodes=3 gpus_per_node=4", range(12)),
    "strided": ("dgx-h100 nodes=3", range(1, 24, 2)),
    "one a node": ("dgx-h100 nodes=3", [19, 3, 11]),
    "part of a node": ("dgx-h100 nodes=2", [2, 0, 5]),
    "uneven": ("dgx-h100 nodes=3", [9, 5, 6, 7, 8, 10, 11, 12, 16, 17]),
    "scattered nodes": ("dgx-h100 nodes=4 gpus_per_node=3 placement=random-nodes", range(9)),
    "scattered ranks": ("dgx-h100 nodes=3 placement=random", range(11)),
    "domains of several nodes": ("gb200-nvl72 nodes=20", range(64, 78)),
}


@pytest.mark.parametrize(("label", "group"), GROUPS.values(), ids=GROUPS)
def test_every_default_is_proved(label, group):
    view = view_on_demand(load_system(label), seed=1)
    translation = Translation().with_defaults(None, on_cluster=True).seeing(view)
    for opcode in sorted(COLLECTIVE_OPCODES):
        for size in (1e3, 1e6, 1e7):
            choice = translation.choose(opcode, tuple(group), size)
            assert fault_of(choice, opcode, list(group), size, Viewer(view)) is None


def seconds(opcode, ranks, size, system, algorithm=None):
    return parasim.simulate(collective(opcode, ranks=ranks, size=size), system, algorithm).finish_s.max()


@pytest.mark.parametrize("system", ["dgx-h100", "dgx-h100 fabric=rail-only", "mi300x"])
def test_a_long_all_reduce_reaches_the_rate_of_eight_nics(system):
    bus_bandwidth = 1e9 * 2 * 31 / 32 / seconds("all-reduce", 32, 1e9, system)
    assert bus_bandwidth == pytest.approx(8 * 50e9, rel=0.05)


@pytest.mark.parametrize("opcode", ["broadcast", "reduce", "gather", "scatter"])
def test_a_rooted_collective_uses_the_nics_of_the_roots_node(opcode):
    on_one_nic = 32e6 * (1 if opcode in ("broadcast", "reduce") else 3 / 4) / 50e9
    assert on_one_nic / 8 < seconds(opcode, 32, 32e6, "dgx-h100") < on_one_nic / 3.5


def test_hierarchical_finds_a_clusters_nodes_after_placement():
    given = seconds("all-reduce", 16, 1e7, "dgx-h100", "hierarchical ranks_per_node=8")
    assert seconds("all-reduce", 16, 1e7, "dgx-h100", "hierarchical") == given
    interleaved = parasim.Cluster(nodes=2, placement=[rank % 2 * 8 + rank // 2 for rank in range(16)])
    assert seconds("all-reduce", 16, 1e7, interleaved, "hierarchical") == pytest.approx(given)


@pytest.mark.parametrize("algorithm", ["hierarchical", "multi-rail"])
def test_other_systems_need_to_be_told_their_nodes(algorithm):
    with pytest.raises(parasim.InputError, match="ranks_per_node=8"):
        seconds("all-reduce", 8, 1e3, "fattree-2c4", algorithm)
    with pytest.raises(parasim.InputError, match="ranks_per_node=8"):
        check(algorithm, "all-reduce", 8, view=parasim.view_system("fattree-2c4"))
