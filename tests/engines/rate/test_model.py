"""Closed forms for latency, for the order of a rank's sends, and for each way of routing."""

import networkx as nx
import numpy as np
import pytest
from fair_rates import arrivals

import parasim
from graphs import graph_of, loop, message
from parasim.engines.rate import network
from parasim.graph.builder import Builder
from parasim.system.loading import load_system
from parasim.workloads import allreduce, collective, transfers

CYCLE_S = 1561e-12
SECOND = 128 / CYCLE_S  # the bytes that a link carries in one


def run(graph, system, algorithm=None, engine="rate", seed=1, **overrides):
    overrides = {"send_order": "program"} | overrides
    return parasim.simulate(graph, system, algorithm, engine=engine, seed=seed, overrides=overrides)


def last(*arguments, **options):
    return run(*arguments, **options).finish_s.max()


def leaf_spine(slow_link):
    """Two leaves of two ranks, under two spines."""
    graph = nx.Graph([(f"gpu{rank}", f"leaf{rank // 2}") for rank in range(4)])
    graph.add_edges_from((f"leaf{leaf}", f"spine{spine}") for leaf in range(2) for spine in range(2))
    nx.set_edge_attributes(graph, 1, "speed")
    graph.edges[slow_link]["speed"] = 0.25
    return graph


@pytest.mark.parametrize("routing", ["spray", "ecmp", "adaptive"])
@pytest.mark.parametrize(("system", "links"), [("singlerouter-8", 2), ("ring-8", 6), ("fattree-2x2c2", 6)])
def test_an_empty_message_takes_flits_time_less_a_cycle_for_each_link(system, links, routing):
    graph = transfers([(0, 4, 0)])
    expected = last(graph, system, engine="flit") - links * CYCLE_S
    assert last(graph, system, routing=routing) == pytest.approx(expected, abs=1e-13)


def test_a_rank_that_forwards_takes_a_routers_time():
    graph, system = transfers([(0, 3, 1e6)]), "dgx-h100 nodes=2 gpus_per_node=2 fabric=rail-only"
    result = run(graph, system)
    assert result.link_bytes[result.link_bytes > 0].tolist() == [1e6] * 4
    assert result.finish_s.max() == pytest.approx(last(graph, system, engine="flow"), rel=2e-3)


def test_a_collectives_messages_to_one_peer_go_in_turn():
    """So a pipeline works, also where the rank's own links are faster than the path."""
    graph = collective("broadcast", [range(4)], SECOND)
    assert last(graph, "mesh-4x1b2", "chain chunks=10") == pytest.approx((10 + 2) / 10, rel=1e-4)


def test_a_collectives_messages_leave_a_rank_in_order():
    graph = collective("broadcast", [range(8)], SECOND)
    assert last(graph, "singlerouter-8", "binomial-tree") == pytest.approx(3, rel=1e-4)


def test_a_message_that_is_slowed_elsewhere_does_not_hold_up_the_next():
    star = nx.Graph(
        [("gpu0", "hub", {"speed": 1}), ("gpu1", "hub", {"speed": 0.25}), ("gpu2", "hub", {"speed": 1})]
    )
    result = run(collective("scatter", [range(3)], 3 * SECOND), star, "direct")
    assert result.finish_s[1:] == pytest.approx([4, 1 + 1 / 0.75], rel=1e-4)


def test_plain_sends_share_a_ranks_link():
    found, _ = arrivals(
        [(0, 1, SECOND), (0, 1, 2 * SECOND), (0, 2, 2 * SECOND)], load_system("singlerouter-3")
    )
    np.testing.assert_allclose(found, [(0, 1, 3), (0, 1, 5), (0, 2, 5)], rtol=1e-4)


def test_a_loops_messages_arrive_one_by_one(tmp_path):
    build = Builder()
    graph = graph_of(build, [loop(build, message(build, 0, 1, SECOND), 3)])
    result = parasim.simulate(graph, "ring-2", engine="rate", log=tmp_path / "log.csv")
    assert result.trace.arrival_time / result.trace.units_per_second == pytest.approx([1, 2, 3], rel=1e-4)


def test_a_hashed_flow_takes_one_path_that_the_seed_picks():
    graph, paths = transfers([(0, 7, 1000)]), set()
    for seed in range(16):
        loads = run(graph, "fattree-2x2c2", seed=seed, routing="ecmp").link_bytes
        assert loads[loads > 0].tolist() == [1000] * 6
        paths.add(tuple(np.flatnonzero(loads)))
    assert len(paths) == 4


def test_queue_pairs_split_a_flow():
    loads = run(transfers([(0, 1, 6400)]), "singlerouter-2b4", routing="ecmp", queue_pairs=64).link_bytes
    used = loads[loads > 0]
    assert (len(used), used.sum(), (used % 100).any()) == (8, 2 * 6400, False)


@pytest.mark.parametrize("slow_link", [("leaf0", "spine0"), ("leaf1", "spine0")])
def test_adaptive_flows_use_all_of_unequal_paths(slow_link):
    graph = transfers([(0, 2, SECOND), (1, 3, SECOND)])
    assert last(graph, leaf_spine(slow_link)) == pytest.approx(1 / 0.25, rel=1e-4)
    assert last(graph, leaf_spine(slow_link), routing="adaptive") == pytest.approx(2 / 1.25, rel=1e-4)


@pytest.mark.parametrize(("system", "share"), [("ring-4", 1), ("ring-4b2", 0.75)])
def test_an_adaptive_flow_avoids_a_busy_path(system, share):
    """One of two equal ways round the ring is full. With two ports, half of the flow finds nothing free."""
    loads = run(transfers([(1, 2, 9 * SECOND), (0, 2, SECOND, 1)]), system, routing="adaptive").link_bytes
    topology = load_system(system).topology
    other_way = (topology.links.source == 0) & (topology.links.target == 3)
    assert loads[other_way] == pytest.approx([share * SECOND])


@pytest.mark.parametrize("routing", ["spray", "ecmp", "adaptive"])
def test_switches_that_reduce(routing):
    """The last segment goes on over 2, 4, 4 and 2 links at once, and then over one."""
    graph, algorithm = allreduce(8, SECOND, delay_s=0), "in-network segments=16"
    assert last(graph, "fattree-2x2c2", algorithm, routing=routing) == pytest.approx(1 + 2.5 / 16, rel=1e-4)


@pytest.mark.parametrize("system", ["torus-4x2c2b2", "fattree-4c4t2", "hyperx-4x2c2", "dragonfly-4x2c2"])
def test_the_result_is_that_of_flow_for_a_large_ring(system):
    graph = allreduce(16, 1e9, reduction_s=1e-3)
    flow, rate = (run(graph, system, "unidir-ring", engine) for engine in ("flow", "rate"))
    for name in ("finish_s", "compute_s", "bytes_sent", "link_bytes"):
        assert getattr(rate, name) == pytest.approx(getattr(flow, name), rel=0.02)
    assert rate.collectives[0].mean_s == pytest.approx(flow.collectives[0].mean_s, rel=0.02)


def test_a_run_that_outgrows_its_pools_starts_again(monkeypatch):
    graph = transfers("permutation", 16, size=1e6)
    expected = run(graph, "torus-4x4", routing="ecmp", queue_pairs=4).finish_s
    monkeypatch.setattr(network, "_FIRST_POOL", 0)
    assert run(graph, "torus-4x4", routing="ecmp", queue_pairs=4).finish_s.tolist() == expected.tolist()
