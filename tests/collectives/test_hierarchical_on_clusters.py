"""`hierarchical` finds the nodes of a GPU cluster by itself."""

import pytest

import parasim
from parasim.collectives import check
from parasim.workloads import collective


def seconds(opcode, ranks, size, system, algorithm=None):
    return parasim.simulate(collective(opcode, ranks=ranks, size=size), system, algorithm).finish_s.max()


def test_hierarchical_finds_a_clusters_nodes_after_placement():
    given = seconds("all-reduce", 16, 1e7, "dgx-h100", "hierarchical ranks_per_node=8")
    assert seconds("all-reduce", 16, 1e7, "dgx-h100", "hierarchical") == given
    interleaved = parasim.Cluster(nodes=2, placement=[rank % 2 * 8 + rank // 2 for rank in range(16)])
    assert seconds("all-reduce", 16, 1e7, interleaved, "hierarchical") == pytest.approx(given)


def test_other_systems_need_to_be_told_their_nodes():
    with pytest.raises(parasim.InputError, match="ranks_per_node=8"):
        seconds("all-reduce", 8, 1e3, "fattree-2c4", "hierarchical")
    with pytest.raises(parasim.InputError, match="ranks_per_node=8"):
        check("hierarchical", "all-reduce", 8, view=parasim.view_system("fattree-2c4"))
