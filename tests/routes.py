"""Following a routing table by hand."""

import itertools

import networkx as nx
import numpy as np

from parasim.network.topology import ARRIVED


def routes(topology, vcs=2):
    """Every way of (link, VC) options that the table allows, by pair of routers with ranks."""
    routing = topology.route(vcs)

    def onward(phase, router, end):
        number = routing.table[phase, router, end]
        if number == ARRIVED:
            assert router == end
            yield ()
            return
        options = routing.options[routing.set_start[number] : routing.set_start[number + 1]].tolist()
        assert len(options) == len(set(options)) > 0
        for link, vc in (divmod(option, vcs) for option in options):
            assert topology.link_source[link] == router
            for rest in onward(routing.phase_after[link, vc], topology.link_target[link], end):
                yield ((link, vc), *rest)

    ends = np.unique(topology.router_of_rank).tolist()
    return {pair: list(onward(0, *pair)) for pair in itertools.product(ends, ends)}


def router_graph(topology):
    graph = nx.MultiDiGraph(zip(topology.link_source.tolist(), topology.link_target.tolist(), strict=True))
    graph.add_nodes_from(range(topology.routers))
    return graph


def cannot_deadlock(ways):
    waits = nx.DiGraph(pair for each in ways.values() for way in each for pair in itertools.pairwise(way))
    return nx.is_directed_acyclic_graph(waits)
