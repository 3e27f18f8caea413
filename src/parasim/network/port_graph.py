"""A system as a networkx graph, with the names that tables and pictures show."""

import networkx as nx
import numpy as np

from parasim.network.fabric import NO_ROUTER
from parasim.network.system import System


def port_ends(system: System) -> list[tuple[str, str]]:
    """For each port of the fabric, as in `Result.link_bytes`: the names of its sender and its receiver."""
    fabric, routers = system.fabric, system.topology.router_names
    ranks = np.arange(len(fabric.port_source)) % fabric.first_ejection_port // fabric.interface_ports

    def name(router: int, rank: int) -> str:
        return f"rank {rank}" if router == NO_ROUTER else routers[router]

    ports = zip(fabric.port_source.tolist(), fabric.port_target.tolist(), ranks.tolist(), strict=True)
    return [(name(source, rank), name(target, rank)) for source, target, rank in ports]


def system_graph(system: System) -> "nx.MultiDiGraph[str]":
    """A node for each rank and router, and an edge for each port, whose number is the edge's key.

    Nodes have `kind` ("rank" or "router") and `number`; routers have a `place` where the topology has places.
    Edges have `name`, `speed` in flits a cycle and `latency` in cycles.
    """
    topology, fabric = system.topology, system.fabric
    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=system.name)
    graph.add_nodes_from((f"rank {rank}", {"kind": "rank", "number": rank}) for rank in range(topology.ranks))
    for number, name in enumerate(topology.router_names):
        graph.add_node(name, kind="router", number=number)
        if topology.router_places is not None:
            graph.nodes[name]["place"] = tuple(topology.router_places[number].tolist())
    for port, (source, target) in enumerate(port_ends(system)):
        parallel = graph.number_of_edges(source, target)
        graph.add_edge(
            source,
            target,
            key=port,
            name=f"{source} → {target}" + (f" #{parallel + 1}" if parallel else ""),
            speed=float(fabric.port_speed[port]),
            latency=int(fabric.port_latency[port]),
        )
    return graph
