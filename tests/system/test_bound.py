import networkx as nx
import numpy as np
import pytest

import parasim
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.system.bound import bandwidth_bound
from parasim.system.loading import load_system

LINK_BYTES_PER_S = 128 / 1561e-12


@pytest.mark.parametrize(
    ("system", "opcode", "vectors", "cause"),
    [
        ("singlerouter-8b2", "all-reduce", 2 * 7 / 8 / 2, "interfaces"),
        ("singlerouter-8", "all-gather", 7 / 8, "interfaces"),
        ("singlerouter-8", "gather", 7 / 8, "interfaces"),
        ("singlerouter-8", "broadcast", 1, "interfaces"),
        ("ring-8c2b4", "all-reduce", 2 * 7 / 8 / 2, "links of a router"),
        ("ring-16c1b2", "all-to-all", 8 * 8 / 16 / 2, "cut around 8 ranks"),
        ("mesh-8x2c1b4", "all-to-all", 8 * 8 / 16 / 2, "cut around 8 ranks"),
        ("fattree-4c8t4", "all-to-all", 8 * 24 / 32 / 2, "links of a router"),
        ("dgx-h100 nodes=4", "all-to-all", 8 * 24 / 32 * LINK_BYTES_PER_S / 400e9, "links of a server"),
    ],
)
def test_closed_forms(system, opcode, vectors, cause):
    system = load_system(system)
    bound = bandwidth_bound(system, opcode, [np.arange(system.ranks)], LINK_BYTES_PER_S)
    assert bound == (pytest.approx(vectors), cause)


def test_a_thin_link_between_switches_without_ranks_binds(tmp_path):
    links = [f"rank{rank},edge{rank // 2}," for rank in range(8)] + [
        f"edge{e},pod{e // 2}," for e in range(4)
    ]
    (tmp_path / "net.csv").write_text("\n".join(["source,target,speed", *links, "pod0,pod1,0.25"]))
    system = load_system(tmp_path / "net.csv")
    across = bandwidth_bound(system, "all-reduce", [np.array([r, r + 4]) for r in range(4)], LINK_BYTES_PER_S)
    assert across == (pytest.approx(4 / 0.25), "cut around 4 ranks")
    within = bandwidth_bound(system, "all-reduce", [np.array([0, 1])], LINK_BYTES_PER_S)
    assert within == (pytest.approx(1), "interfaces")


@pytest.mark.parametrize(
    "inside",
    [
        [(f"gpu{a}", f"gpu{b}") for a in range(12) for b in range(a) if a // 4 == b // 4],
        [(f"gpu{gpu}", f"nvswitch{gpu // 4}{plane}") for gpu in range(12) for plane in "ab"],
    ],
)
def test_the_nics_of_a_server_bind_however_its_gpus_are_linked(inside):
    network = nx.Graph([(f"gpu{gpu}", "leaf") for gpu in range(12)])
    network.add_edges_from(inside, speed=8)
    bound = bandwidth_bound(load_system(network), "all-to-all", [np.arange(12)], LINK_BYTES_PER_S)
    assert bound == (pytest.approx(8 / 12), "links of a server")


@pytest.mark.parametrize(
    "label", ["torus-4x2c2b4", "mesh-3x2c1b2", "fattree-2x2c4t2", "dragonfly-3x2c2", "singlerouter-6"]
)
def test_no_simulation_beats_it_and_some_come_close(label):
    system, shares = load_system(label), []
    for opcode in sorted(COLLECTIVE_OPCODES - {"barrier"}):
        for groups in (np.arange(system.ranks)[np.newaxis], np.arange(system.ranks).reshape(-1, 2).T):
            graph = parasim.workloads.collective(opcode, groups.tolist(), 1e8)
            seconds = parasim.simulate(graph, label, "direct", engine="flow").finish_s.max()
            shares.append(bandwidth_bound(system, opcode, groups, 1e8).seconds / seconds)
    assert 0.8 < max(shares) <= 1
