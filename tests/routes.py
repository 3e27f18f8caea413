"""Following a topology's candidates by hand."""

import itertools

import networkx as nx
import numpy as np

from parasim.engines.fabric.clocked import clocked
from parasim.system.routing.candidates import ARRIVED
from parasim.system.routing.shortest_paths import candidates_of


def routes(topology, has_bounded_queues=False):
    """Every way of (link, class of VCs) that the candidates allow, by pair of nodes at which packets arrive."""
    candidates, links = candidates_of(topology, has_bounded_queues), topology.links

    def onward(phase, node, end):
        if node == end:
            yield ()
            return
        number = candidates.set_for(phase * topology.routing_nodes + node, end)
        assert number != ARRIVED
        entries = slice(*candidates.set_start[[number, number + 1]])
        options = list(
            zip(candidates.links[entries].tolist(), candidates.vc_class[entries].tolist(), strict=True)
        )
        assert len(options) == len(set(options)) > 0
        for link, vc_class in options:
            assert links.source[link] == node
            for rest in onward(candidates.phase_after[link, vc_class], links.target[link], end):
                yield ((link, vc_class), *rest)

    ends = np.unique(topology.destination_of_rank).tolist()
    return {pair: list(onward(0, *pair)) for pair in itertools.product(ends, ends)}


def node_graph(topology):
    graph = nx.MultiDiGraph(zip(topology.links.source.tolist(), topology.links.target.tolist(), strict=True))
    graph.add_nodes_from(range(topology.nodes))
    return graph


def router_graph(topology):
    return node_graph(topology).subgraph(range(topology.switches))


def cannot_deadlock(ways):
    waits = nx.DiGraph(pair for each in ways.values() for way in each for pair in itertools.pairwise(way))
    return nx.is_directed_acyclic_graph(waits)


def fabric_of(system):
    return clocked(system).fabric


def inner(topology, column):
    """A column of the links between switches."""
    return getattr(topology.links, column)[topology.between_switches]
