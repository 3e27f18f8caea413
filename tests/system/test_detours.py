"""The ways round dead links, followed by hand."""

import networkx as nx
import numpy as np
import pytest
from routes import routes

from parasim.system.faults.applying import with_faults
from parasim.system.loading import load_system
from parasim.system.routing.detours import _Detours

pytestmark = pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")

CLUSTERS = [
    "dgx-h100 nodes=6 gpus_per_node=2 switch_ports=6",
    "dgx-h100 nodes=8 gpus_per_node=2 switch_ports=4 fabric=leaf-spine",
    "dgx-h100 nodes=6 gpus_per_node=2 switch_ports=4 fabric=rail-only",
    "dgx-a100 nodes=4 gpus_per_node=4 fabric=dragonfly switch_ports=8 nics_per_node=2",
]


def connected_topologies(label):
    for seed in range(3):
        faults = "random_links=0.15 share=0" + "; random_nics=0.08 share=0" * (label in CLUSTERS)
        topology = with_faults(load_system(label), faults, seed).topology
        is_live = topology.links.bytes_per_s > 0
        graph = nx.Graph(zip(topology.links.source[is_live], topology.links.target[is_live], strict=True))
        if set(range(topology.switches, topology.nodes)) <= max(nx.connected_components(graph), key=len):
            yield topology


@pytest.mark.parametrize("label", ["ring-7", "torus-4x3c1b2", "fattree-2x3c2", "dragonfly-5x2c2", *CLUSTERS])
def test_every_way_arrives_by_live_links_and_none_that_lives_is_lost(label):
    topologies = list(connected_topologies(label))
    assert topologies
    for topology in topologies:
        is_live, before = topology.links.bytes_per_s > 0, routes(topology.intact)
        for pair, ways in routes(topology).items():
            assert all(is_live[link] for way in ways for link, _ in way)
            if living := {way for way in before[pair] if all(is_live[link] for link, _ in way)}:
                assert set(ways) == living


@pytest.mark.parametrize("label", CLUSTERS)
def test_a_rank_that_stands_for_its_leaf_gives_the_ways_of_each(label, monkeypatch):
    topologies = list(connected_topologies(label))
    found = list(map(routes, topologies))
    monkeypatch.setattr(_Detours, "_stand_ins", lambda self: np.arange(self._nodes))
    assert found == list(map(routes, topologies))


def test_a_larger_share_kills_the_same_links_and_more():
    system = load_system("torus-5x5c1b1")
    few, many = (
        with_faults(system, f"random_links={share} share=0", 1).faults[0].links for share in (0.1, 0.3)
    )
    assert (len(few), len(many)) == (2 * 5, 2 * 15)
    assert set(few) < set(many)
