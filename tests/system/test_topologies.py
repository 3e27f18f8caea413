"""Fat trees, HyperX and dragonflies: their shapes, their routes, and their times against SuperSim."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from routes import cannot_deadlock, fabric_of, inner, router_graph, routes

import parasim
from parasim.system.loading import load_system

pytestmark = pytest.mark.filterwarnings("ignore:dissemination on 40")

ROUTING = "/network/protocol_classes/0/routing"
ANY_ORDER = {f"{ROUTING}/algorithm": "minimal", f"{ROUTING}/minimal": "random"}
LABEL_OF_FILE = {
    "fattree-32-1to1": "fattree-4c8",
    "fattree-32-2to1": "fattree-4c8t2",
    "fattree-32-4to1": "fattree-4c8t4",
    "fattree-3level-32": "fattree-2x4c4t2",
    "hyperx-4x4c2": "hyperx-4x4c2",
    "dragonfly-5x4c2": "dragonfly-5x4c2",
}


@pytest.mark.parametrize(
    ("label", "overrides", "takes_all"),
    [
        ("fattree-4c8t2", {}, True),
        ("fattree-2x3c2b2t2", {}, True),
        ("fattree-2x2x2c1", {}, True),
        ("fattree-1c4", {}, True),
        ("fattree-1c4", {"/network/down_up": [[6]], "/network/internal_channels": []}, True),
        ("hyperx-3x2x2c1", {"/network/dimension_weights": [1, 2, 1]}, False),
        ("hyperx-3x4c2", ANY_ORDER, True),
        ("torus-5x4c1", {}, False),
        ("mesh-3x2c1", {}, False),
    ],
)
def test_routes_are_shortest_and_free_of_deadlock(label, overrides, takes_all):
    topology = load_system(label, overrides).topology
    graph, ways = router_graph(topology), routes(topology)
    for (start, end), each in ways.items():
        taken = {(start, *(topology.links.target[link] for link, _ in way)) for way in each}
        shortest = set(map(tuple, nx.all_shortest_paths(graph, start, end)))
        assert taken == shortest if takes_all else taken <= shortest
    assert cannot_deadlock(ways)


@pytest.mark.parametrize(
    ("groups", "members", "weight"),
    [(5, 4, 1), (4, 2, 1), (3, 4, 3), (2, 3, 6), (1, 3, 1), (3, 1, 2), (1, 1, 1)],
)
def test_dragonfly_routes_cross_one_global_link(groups, members, weight):
    overrides = {"/network/global_weight": weight, "/network/local_weight": 2}
    topology = load_system(f"dragonfly-{groups}x{members}c1", overrides).topology
    is_global = topology.links.source // members != topology.links.target // members
    is_global[: topology.between_switches.start] = False
    assert is_global.sum() == groups * (groups - 1) * weight
    graph, ways = router_graph(topology), routes(topology)
    assert all(graph.number_of_edges(a, b) == graph.number_of_edges(b, a) for a, b in graph.edges())
    for (start, end), each in ways.items():
        kinds = {"".join("G" if is_global[link] else "L" for link, _ in way) for way in each}
        is_near = start // members == end // members
        assert kinds <= ({"", "L"} if is_near else {"G", "LG", "GL", "LGL"})
        assert is_near or len({link for way in each for link, _ in way if is_global[link]}) == weight
    assert cannot_deadlock(ways)


@pytest.mark.parametrize("name", LABEL_OF_FILE)
def test_all_reduces_agree_with_supersim(reference, name):
    rows = pd.read_csv(reference / "allreduce.csv")
    cases = rows[rows.system == f"systems/{name}.json"].groupby(["ranks", "algorithm", "bytes"])
    assert len(cases) == 2
    for (ranks, algorithm, size), runs in cases:
        result = parasim.simulate(parasim.workloads.allreduce(ranks, size), LABEL_OF_FILE[name], algorithm)
        assert result.finish_s.mean() == pytest.approx(runs.finish_mean_s.mean(), rel=0.03)


@pytest.mark.parametrize("name", LABEL_OF_FILE)
def test_labels_give_the_systems_that_supersim_ran(test_data, name):
    theirs = fabric_of(load_system(test_data / f"reference/supersim/systems/{name}.json"))
    for ours_column, their_column in zip(fabric_of(load_system(LABEL_OF_FILE[name])), theirs, strict=True):
        np.testing.assert_equal(ours_column, their_column)


def test_scalar_channels_grow_with_distance():
    def cycles(topology):
        return np.round(inner(topology, "latency_s") / 1561e-12, 6)

    scalar = {"/network/channel_mode": "scalar"}
    hyperx = load_system("hyperx-4x2c1", scalar | {"/network/channel_scalars": [2.5, 0]}).topology
    leaving = inner(hyperx, "source") == 0
    latencies = dict(zip(inner(hyperx, "target")[leaving], cycles(hyperx)[leaving], strict=True))
    assert latencies == {1: 3, 2: 5, 3: 8, 4: 1}
    scalars = {"/network/global_scalar": 10, "/network/local_scalar": 1.5}
    dragonfly = load_system("dragonfly-3x3c1", scalar | scalars).topology
    assert set(cycles(dragonfly)) == {2, 3, 10, 20}


@pytest.mark.parametrize(
    ("label", "key", "value"),
    [
        ("hyperx-4x4c2", "algorithm", "skipping_dimensions"),
        ("hyperx-4x4c2 routing=ugal", "non_minimal", "least_congested_queue"),
        ("hyperx-4x4c2 routing=valiant", "intermediate_node", "source"),
    ],
)
def test_other_routing_is_refused_by_name(label, key, value):
    with pytest.raises(parasim.InputError, match=f"routing/{key} = .*engine: supersim"):
        parasim.simulate(parasim.workloads.allreduce(4, 1), label, overrides={f"{ROUTING}/{key}": value})


@pytest.mark.parametrize(
    ("label", "overrides", "complaint"),
    [
        ("fattree-4c8", {"/network/down_up": [[8, 4], [4, 4]]}, r"\[down\] for the top"),
        ("fattree-4c8", {"/network/down_up": [[8, 4], [2, 2], [4]]}, "internal_channels .* must list 2"),
        ("fattree-4c8b2", {"/network/down_up/0/0": 7}, "multiple of interface_ports"),
        ("fattree-4c8", {"/network/down_up/0/1": 10**9}, "routers are more than"),
        ("hyperx-8000c1", {}, "links are more than"),
        ("dragonfly-8000x1c1", {}, "links are more than"),
        ("dragonfly-3x2c1", {"/network/protocol_classes/0/num_vcs": 1}, "2 or more on a dragonfly"),
    ],
)
def test_unsound_shapes_are_refused(label, overrides, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        _ = fabric_of(load_system(label, overrides))
