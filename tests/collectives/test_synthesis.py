"""The algorithm `synthesised`: that it is right, how near the bound it comes, and what it may reuse."""

import networkx as nx
import numpy as np
import pytest

import parasim
from parasim import InputError
from parasim.collectives import check
from parasim.collectives.synthesis import kept
from parasim.collectives.synthesis.algorithm import OPCODES
from parasim.search.tuning.candidates import candidate_labels
from parasim.study.config.model import TunedCollective
from parasim.workloads import allreduce, collective

LINK_BYTES_PER_S = 128 / 1561e-12
GIB = 2**30
DEAD_LINKS = [{"random_links": 0.05, "share": 0}]
ONE_WAY = nx.DiGraph([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)])


def seconds(graph, system, algorithm="synthesised", engine="rate", **options):
    return parasim.simulate(graph, system, algorithm, engine=engine, **options).finish_s.max()


def torus_without(width, *links):
    torus = nx.convert_node_labels_to_integers(nx.grid_graph([width, width], periodic=True))
    torus.remove_edges_from(links)
    return torus


@pytest.mark.filterwarnings("ignore:.*directed graph")
@pytest.mark.parametrize("opcode", OPCODES)
@pytest.mark.parametrize(
    ("system", "options", "group", "size"),
    [
        ("torus-4x3b4", {"faults": DEAD_LINKS, "overrides": {"placement": "random"}}, 10, "100kB"),
        ("fattree-2c4t2", {}, 8, "10MB"),
        ("dgx-h100 nodes=2", {}, [9, 0, 1, 4, 15], "1MB"),
        (ONE_WAY, {}, [3, 1], 0),
    ],
    ids=["dead links", "switches", "some of a cluster", "one-way links"],
)
def test_the_checker_proves_it(opcode, system, options, group, size):
    check("synthesised", opcode, group, size, view=parasim.view_system(system, **options))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["rate", "flow"])
@pytest.mark.parametrize(
    ("network", "ports"),
    [
        (nx.grid_graph([5, 5]), 1),
        (nx.path_graph(16), 2),
        (nx.grid_graph([3, 3, 2]), 6),
        (torus_without(4, (0, 1)), 4),
        (torus_without(4, (0, 1), (10, 14)), 2),
        (nx.random_regular_graph(3, 16, seed=1), 3),
        (nx.random_regular_graph(4, 24, seed=2), 8),
    ],
)
def test_a_long_all_gather_comes_within_a_tenth_of_what_the_poorest_rank_can_take_in(network, ports, engine):
    n, ingress = len(network), min(ports, *dict(network.degree).values()) * LINK_BYTES_PER_S
    graph, overrides = collective("all-gather", ranks=n, size=GIB), {"/network/interface_ports": ports}
    assert (
        1 <= seconds(graph, network, engine=engine, overrides=overrides) / (GIB * (n - 1) / n / ingress) < 1.1
    )


def test_it_comes_as_near_where_a_cut_sets_the_bound():
    network, overrides = nx.barbell_graph(6, 0), {"/network/interface_ports": 5}
    took = seconds(collective("all-gather", ranks=12, size=GIB), network, overrides=overrides)
    assert 1 <= took / (GIB / 2 / LINK_BYTES_PER_S) < 1.1


def test_a_slow_link_carries_its_share_and_no_more():
    graph, slow = (
        collective("all-gather", ranks=9, size=GIB),
        {"link": ["router (0, 0)", "router (1, 0)"], "share": 0.25},
    )
    took = seconds(graph, "torus-3x3b8", faults=[slow])
    assert 1 <= took / (GIB * 8 / 9 / (3.25 * LINK_BYTES_PER_S)) < 1.1


@pytest.mark.slow
@pytest.mark.parametrize("system", ["torus-4x4c2b1", "torus-4x4c2b4"])
def test_it_is_no_slower_than_the_papers_best_on_the_papers_tori(system):
    graph = allreduce(32, "10MB")
    assert seconds(graph, system, engine="flow") < seconds(graph, system, "torus-ile", "flow")


@pytest.mark.filterwarnings("ignore:.*simultaneous sends")
def test_the_engines_and_the_exported_graphs_agree(cli):
    graph, system = allreduce(6, "1MB"), "mesh-3x2b2"
    expected = seconds(graph, system)
    for engine in ("flit", "flow"):
        assert seconds(graph, system, engine=engine) == pytest.approx(expected, rel=0.15)
    assert seconds(graph, system, engine="analytic") > 1e6 / (2 * LINK_BYTES_PER_S)

    on_flow = seconds(graph, system, engine="flow")
    config = {"collective": {"all-reduce": {"algorithm": "synthesised"}}}
    parasim.save(parasim.translate(graph, config, view=parasim.view_system(system)), "ranks.%d.pb")
    cli("convert", "ranks.%d.pb", "ranks.%d.et")
    for files in ("ranks.%d.pb", "ranks.%d.et"):
        assert seconds(parasim.load(files), system, None, "flow") == pytest.approx(on_flow, rel=0.05)


@pytest.mark.slow
def test_what_is_kept_serves_only_the_same_system_placement_faults_and_seed(monkeypatch):
    graph = collective("all-gather", ranks=12, size="1MB")
    runs = [
        {"system": "torus-4x3b4"},
        {"system": "torus-4x3b4", "algorithm": "synthesised seed=2"},
        {"system": "mesh-4x3b4"},
        {"system": "torus-4x3b4", "overrides": {"placement": "random"}},
        {"system": "torus-4x3b4", "faults": DEAD_LINKS},
        {"system": "torus-4x3b4", "faults": DEAD_LINKS, "seed": 2},
        {"system": "torus-4x3b4", "faults": [{"random_links": 0.3, "share": 0.5}]},
    ]

    def outcome(run):
        return tuple(parasim.simulate(graph, engine="rate", **{"algorithm": "synthesised"} | run).finish_s)

    in_turn = list(map(outcome, runs))
    assert len(set(in_turn)) == len(runs)
    for run, expected in zip(runs, in_turn, strict=True):
        monkeypatch.setattr(kept, "_in_memory", {})
        assert outcome(run) == expected


def test_groups_that_lie_alike_share_their_trees(monkeypatch):
    monkeypatch.setattr(kept, "_in_memory", {})
    seconds(collective("all-gather", np.arange(32).reshape(4, 8).tolist(), "1kB"), "dgx-h100")
    assert len(kept._in_memory) == 2  # the trees and the tours


def test_ranks_that_are_cut_off_are_named():
    with pytest.raises(InputError, match="rank 3 is cut off by the fault nic_of_rank=3"):
        seconds(allreduce(4, "1kB"), "ring-4", faults=[{"nic_of_rank": 3, "share": 0}])


def test_a_group_that_is_too_large_is_refused_before_the_system_is_looked_at():
    with pytest.raises(InputError, match=r"513 members of a synthesised collective .* limit of 512"):
        check("synthesised", ranks=513)


def test_tuning_tries_it_only_by_name():
    assert "synthesised" not in candidate_labels("all-reduce", TunedCollective(algorithms=["default"]))
    assert candidate_labels("all-reduce", TunedCollective(algorithms=["synthesised"])) == ["synthesised"]
