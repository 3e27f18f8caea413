import math
import random

import networkx as nx
import numpy as np
import pytest
from explain_cases import explained
from routes import node_graph

from graphs import messages_graph
from parasim.analysis.explain.places import places_of
from parasim.system.loading import load_system

SYSTEMS = ["torus-4x3c2b2", "mesh-3x3", "ring-5", "singlerouter-6b2", "fattree-2x2c2", "hyperx-3x2c2"]
RAILS = nx.Graph([(f"gpu{gpu}", end) for gpu in range(4) for end in (f"box{gpu // 2}", f"rail{gpu % 2}")])
LINKED = nx.Graph([("gpu0", "gpu1"), ("gpu1", "leaf"), ("leaf", "gpu2")])


@pytest.mark.parametrize("engine", ["flit", "flow"])
@pytest.mark.parametrize("label", [*SYSTEMS, "dragonfly-4x1c2", nx.petersen_graph(), RAILS, LINKED])
def test_loads_add_up_to_the_bytes_sent_times_their_hops(label, engine):
    system, draw = load_system(label), random.Random(1)
    messages = [(*draw.sample(range(system.ranks), 2), draw.randint(1, 30_000), 0) for _ in range(20)]
    run = explained(messages_graph(messages), label, engine)
    graph, flit = node_graph(system.topology), system.end_point.bytes_per_flit
    first = system.topology.switches
    expected = sum(
        math.ceil(size / flit) * flit * nx.shortest_path_length(graph, first + source, first + target)
        for source, target, size, _ in messages
    )
    assert sum(load.bytes for load in run.links) == pytest.approx(expected, rel=1e-9)
    assert len({load.link for load in run.links}) == graph.number_of_edges()


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_the_bottleneck_comes_first_and_is_nearly_always_sending(engine):
    run = explained(messages_graph([(0, 2, 400_000, 0), (1, 3, 400_000, 0)]), "mesh-2x1c2", engine)
    first, second, *_ = run.links
    assert (first.link, first.bytes) == ("router (0, 0) → router (1, 0)", pytest.approx(800_000, rel=1e-3))
    assert 0.97 < first.utilisation <= 1
    assert second.utilisation == pytest.approx(first.utilisation / 2)


@pytest.mark.parametrize(
    "source",
    [
        *SYSTEMS,
        "torus-3x3x3",
        "mesh-2x2x2x2",
        "dragonfly-5x4c2",
        "ring-2",
        nx.petersen_graph(),
        RAILS,
        LINKED,
    ],
)
def test_no_two_things_are_drawn_in_one_place(source):
    places = places_of(load_system(source))
    points = np.concatenate([places.routers, places.ranks])
    distances = np.linalg.norm(points[:, np.newaxis] - points, axis=2) + np.eye(len(points))
    assert distances.min() > 0.05


def test_links_are_named_after_the_ranks_that_were_placed_there():
    run = explained(messages_graph([(0, 1, 1000, 0)]), "singlerouter-4", placement=[3, 0])
    assert {load.link for load in run.links if load.bytes} == {"rank 0 → router", "router → rank 1"}
    assert "empty position 1 → router" in {load.link for load in run.links}
