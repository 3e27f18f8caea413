"""Ranks with links to several switches and to each other."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from routes import cannot_deadlock, node_graph, routes

import parasim
from graphs import messages_graph
from parasim.system.bound import bandwidth_bound
from parasim.system.loading import load_system

both_engines = pytest.mark.parametrize("engine", ["flit", "flow"])
SIZE = 2e6
BOUNDED = {"/network/router/output_queue_depth": 16, "/network/protocol_classes/0/num_vcs": 8}


def network(*links):
    return nx.MultiGraph([(source, target, {"speed": f"{gbps} Gb/s"}) for source, target, gbps in links])


def rails():
    """Two servers of two GPUs, with a rail for each GPU and nothing between the rails."""
    inside = [(f"gpu{gpu}", f"box{gpu // 2}", 2400) for gpu in range(4)]
    return network(*inside, *((f"gpu{gpu}", f"rail{gpu % 2}", 200) for gpu in range(4)))


def seconds(gbps, size=SIZE):
    return pytest.approx(8 * size / (gbps * 1e9), rel=0.05)


def finish(messages, system, engine, **options):
    graph = messages_graph([(*pair, SIZE, 0.0) for pair in messages])
    return parasim.simulate(graph, system, engine=engine, **options).finish_s


@both_engines
@pytest.mark.parametrize(("target", "gbps"), [(1, 2400), (2, 200), (3, 200)])
def test_a_message_takes_the_link_that_leads_to_its_target(engine, target, gbps):
    assert finish([(0, target)], rails(), engine)[target] == seconds(gbps)


@both_engines
def test_a_message_inside_a_server_does_not_wait_behind_one_for_the_nic(engine):
    times = finish([(0, 2), (0, 1)], rails(), engine, overrides={"send_order": "program"})
    assert (times[1], times[2]) == (seconds(2400), seconds(200))


@both_engines
def test_traffic_stays_inside_a_server_where_the_leaf_is_as_near(engine):
    links = [
        (f"gpu{gpu}", switch, gbps) for gpu in range(2) for switch, gbps in (("leaf", 200), ("nv", 2400))
    ]
    assert finish([(0, 1)], network(*links), engine)[1] == seconds(2400)


@both_engines
def test_equally_fast_links_share_a_message(engine):
    planes = network(*((f"gpu{gpu}", f"plane{plane}", 200) for gpu in range(2) for plane in range(2)))
    assert finish([(0, 1)], planes, engine)[1] == seconds(400)
    planes.add_edge("gpu2", "plane0", speed="200 Gb/s")  # the planes now differ
    assert finish([(0, 1)], planes, engine)[1] == seconds(400)


@both_engines
def test_a_message_that_passes_through_a_rank_shares_its_link(engine):
    """From 0 to 3 it goes by way of rank 1, whose own message takes the same rail."""
    assert finish([(0, 3), (1, 3)], rails(), engine)[3] == seconds(200, 2 * SIZE)


@both_engines
def test_ranks_linked_to_each_other(engine):
    mesh = [(f"gpu{a}", f"gpu{b}", 800) for a, b in itertools.combinations(range(3), 2)]
    system = network(*mesh, ("gpu0", "leaf", 100), ("gpu3", "leaf", 100))
    times = finish([(0, 1), (0, 2), (1, 3)], system, engine)
    assert (times[2], times[3]) == (seconds(800), seconds(100))


def test_a_message_takes_the_latencies_of_its_links_and_of_the_rank_that_it_passes():
    graph = nx.Graph(
        [("gpu0", "gpu1", {"latency": 5}), ("gpu1", "a", {"latency": 20}), ("a", "gpu2", {"latency": 9})]
    )
    for target, cycles in ((1, 2 + 5), (2, (2 + 5) + (73 + 20) + (73 + 9))):
        for engine in ("flit", "flow"):
            result = parasim.simulate(messages_graph([(0, target, 1, 0.0)]), graph, engine=engine)
            assert result.finish_s[target] == pytest.approx(cycles * 1561e-12, abs=2e-9)


@st.composite
def networks(draw):
    names = [f"gpu{rank}" for rank in range(draw(st.integers(2, 5)))]
    names = draw(st.permutations(names + [f"sw{switch}" for switch in range(draw(st.integers(1, 4)))]))
    pairs = [(name, draw(st.sampled_from(names[:index]))) for index, name in enumerate(names) if index]
    pairs += draw(st.lists(st.sampled_from(list(itertools.combinations(names, 2))), max_size=6))
    return network(*((*pair, draw(st.sampled_from([200, 400]))) for pair in pairs))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(networks())
def test_routes_pass_the_fewest_ranks_then_the_fewest_links_and_ranks_take_their_fastest(graph):
    topology = load_system(graph).topology
    links, all_links = topology.links, node_graph(topology)
    for (start, end), ways in routes(topology).items():
        if start == end:
            continue
        paths = {tuple(path) for path in nx.all_simple_paths(all_links, start, end)}

        def cost(path):
            return sum(node >= topology.switches for node in path), len(path)

        best = [path for path in paths if cost(path) == min(map(cost, paths))]

        def onward(so_far, node, best=best, end=end):
            if node == end:
                return {()}
            following = {path[len(so_far) + 1] for path in best if path[: len(so_far) + 1] == (*so_far, node)}
            taken = [link for link in np.flatnonzero(links.source == node) if links.target[link] in following]
            if node >= topology.switches or (following == {end} and end >= topology.switches):
                taken = [link for link in taken if links.bytes_per_s[link] == links.bytes_per_s[taken].max()]
            return {(link, *rest) for link in taken for rest in onward((*so_far, node), links.target[link])}

        assert {tuple(link for link, _ in way) for way in ways} == onward((), start)
    between_switches = {
        pair: [[step for step in way if step[0] >= topology.between_switches.start] for way in ways]
        for pair, ways in routes(topology, has_bounded_queues=True).items()
        if all(sum(links.source[link] >= topology.switches for link, _ in way) <= 1 for way in ways)
    }
    assert cannot_deadlock(between_switches)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(networks())
def test_the_engines_agree_on_any_network_and_none_beats_the_bound(graph):
    system = load_system(graph)
    work = parasim.workloads.collective("all-to-all", [list(range(system.ranks))], 1e6)
    flit, flow = (parasim.simulate(work, graph, "direct", engine=engine) for engine in ("flit", "flow"))
    bounded = parasim.simulate(work, graph, "direct", overrides=BOUNDED)
    assert flow.finish_s.max() == pytest.approx(flit.finish_s.max(), rel=0.15)
    for other in (flow, bounded):
        assert other.link_bytes == pytest.approx(flit.link_bytes, abs=0.02 * flit.link_bytes.max() + 2e4)
    least_s = bandwidth_bound(system, "all-to-all", [np.arange(system.ranks)], 1e6).seconds
    assert least_s <= min(each.finish_s.max() for each in (flit, flow, bounded))


def test_engines_without_a_speed_for_each_link_refuse():
    with pytest.raises(
        parasim.InputError, match=r"analytic engine cannot honour ranks whose links .*engine: flit"
    ):
        finish([(0, 1)], rails(), "analytic")


@pytest.mark.parametrize(
    ("case", "file", "microseconds"),
    [("topology-ns3-list", "star.txt", 402), ("topology-rank-on-two-switches", "rails.csv", 33.7)],
)
@both_engines
def test_the_reported_topologies(test_data, engine, case, file, microseconds):
    folder = test_data / "faults/reported" / case
    result = parasim.simulate(parasim.load(folder / "send.textproto"), folder / file, engine=engine)
    assert result.finish_s.max() == pytest.approx(microseconds * 1e-6, rel=0.01)
