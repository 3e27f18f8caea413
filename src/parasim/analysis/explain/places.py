"""Where to draw the routers and ranks of a topology. Neighbouring routers lie about one unit apart."""

import math
from typing import NamedTuple

import networkx as nx
import numpy as np

from parasim.arrays import FloatArray, IntArray, occurrence
from parasim.system.system import System
from parasim.system.topology import Topology

_MOST_FOR_SPRINGS = 300
_RANK_DISTANCE = 0.3
_TIER_HEIGHTS = {"nvswitch": -0.5, "nic": 0.25, "leaf": 1, "spine": 2, "core": 3}
_DEPTH = np.array([0.5, 0.36])  # the slant of a grid's third dimension


class Places(NamedTuple):
    routers: FloatArray
    ranks: FloatArray
    bend: FloatArray  # by link: how far its middle lies from that of a straight line, as x and y


def places_of(system: System) -> Places:
    topology = system.topology
    if system.cluster:
        return _cluster(topology)
    places = _with_straight_rank_links(topology)
    return places._replace(bend=np.pad(places.bend, ((topology.between_switches.start, 0), (0, 0))))


def _with_straight_rank_links(topology: Topology) -> Places:
    """Here and in the layouts that it chooses from, `bend` is of the links between routers alone."""
    if not topology.is_single_homed:
        return _with_rank_nodes(topology)
    if topology.switches == 1:
        return Places(
            np.zeros((1, 2)), _circle(np.arange(topology.ranks) / topology.ranks), _straight(topology)
        )
    if topology.switch_places is None:
        return _own_graph(topology)
    if topology.kind == "fat tree":
        return _levels(topology, topology.switch_places[:, 1])
    if topology.kind == "dragonfly":
        return _ring(topology, topology.switch_places[:, 1])
    coordinates = topology.switch_places[:, topology.switch_places.max(axis=0) > 0]
    if coordinates.shape[1] == 1:
        return _ring(topology, np.zeros(topology.switches, np.int64))
    return _lattice(topology, coordinates)


def switch_links(topology: Topology) -> tuple[IntArray, IntArray]:
    """The sources and the targets of the links between switches."""
    return topology.links.source[topology.between_switches], topology.links.target[topology.between_switches]


def _circle(turns: FloatArray) -> FloatArray:
    """Clockwise from the top."""
    return np.column_stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])


def _straight(topology: Topology) -> FloatArray:
    return np.zeros((len(switch_links(topology)[0]), 2))


def _spread(topology: Topology) -> FloatArray:
    """Each rank's place among those of its router, between -1/2 and 1/2."""
    homes = topology.home_of_rank
    return (occurrence(homes) + 0.5) / np.bincount(homes)[homes] - 0.5


def _fans(
    topology: Topology, routers: FloatArray, heading: FloatArray, width: float, reach: float
) -> FloatArray:
    """The ranks around their routers. `heading`, by router, and `width` are in turns."""
    homes = topology.home_of_rank
    return routers[homes] + reach * _circle(heading[homes] + width * _spread(topology))


def _ring(topology: Topology, group: IntArray) -> Places:
    """With a gap between groups. Links that pass other routers of their group bend inwards."""
    slot = np.arange(topology.switches) + group
    slots = slot[-1] + 1 + (group[-1] > 0)
    radius = max(slots / (2 * np.pi), 0.6)
    routers = radius * _circle(slot / slots)
    source, target = switch_links(topology)
    middle = (routers[source] + routers[target]) / 2
    length = np.linalg.norm(routers[source] - routers[target], axis=1)
    passes = (group[source] == group[target]) & (length > 1.3) & (group[-1] > 0)
    bend = -middle / radius * (0.15 * length * passes)[:, np.newaxis]
    return Places(routers, _fans(topology, routers, slot / slots, 0.17, max(0.45, radius / 5)), bend)


def _lattice(topology: Topology, coordinates: IntArray) -> Places:
    """Further dimensions run slantwise within a cell. Links that pass other routers bend."""
    routers = coordinates[:, :2].astype(np.float64)
    depth = coordinates[:, 2:]
    layers = math.prod((depth.max(axis=0) + 1).tolist())
    if layers > 1:
        layer = np.ravel_multi_index(tuple(depth.T), tuple(depth.max(axis=0) + 1), order="F")
        routers = routers * layers / 1.5 + layer[:, np.newaxis] * _DEPTH
    source, target = switch_links(topology)
    along = np.abs(routers[source] - routers[target])
    passes = np.abs(coordinates[source] - coordinates[target]).max(axis=1) > 1
    length = np.linalg.norm(along, axis=1, keepdims=True)
    sideways = np.where(along[:, :1] > along[:, 1:], [0.0, 1.0], [-1.0, 0.0])
    bend = sideways * 0.3 * length / length.max() * passes[:, np.newaxis]
    ranks = _fans(topology, routers, np.full(len(routers), 0.375), 0.2, _RANK_DISTANCE)
    return Places(routers, ranks, bend)


def _levels(topology: Topology, level: IntArray) -> Places:
    counts = np.bincount(level)
    width = counts.max()
    gap = max(1.0, 0.75 * width / len(counts))
    routers = np.column_stack([(occurrence(level) + 0.5) * width / counts[level], level * gap])
    below = np.column_stack([0.9 * width / counts[0] * _spread(topology), np.full(topology.ranks, -gap / 2)])
    return Places(routers, routers[topology.home_of_rank] + below, _straight(topology))


def _own_graph(topology: Topology) -> Places:
    """In levels above the ranks if every link joins two levels, or else by the distances in the graph."""
    source, target = switch_links(topology)
    graph: nx.Graph[int] = nx.empty_graph(topology.switches)
    graph.add_edges_from(zip(source.tolist(), target.tolist(), strict=True))
    level = np.zeros(topology.switches, np.int64)
    for height, members in enumerate(nx.bfs_layers(graph, np.unique(topology.home_of_rank).tolist())):
        level[members] = height
    if (level[source] != level[target]).all():
        return _levels(topology, level)
    routers = _by_distance(graph)
    routers /= np.median(np.linalg.norm(routers[source] - routers[target], axis=1)) or 1.0
    outwards = np.array([_clearest_heading(routers[list(graph[each])] - routers[each]) for each in graph])
    return Places(routers, _fans(topology, routers, outwards, 0.3, _RANK_DISTANCE), _straight(topology))


def _with_rank_nodes(topology: Topology) -> Places:
    """The ranks in a row, with their home switches below and the others in levels above, if links allow that."""
    source, target = topology.links.source, topology.links.target
    graph: nx.Graph[int] = nx.empty_graph(topology.nodes)
    graph.add_edges_from(zip(source.tolist(), target.tolist(), strict=True))
    level = np.zeros(topology.nodes, np.int64)
    for height, members in enumerate(nx.bfs_layers(graph, list(range(topology.switches, topology.nodes)))):
        level[members] = height
    if (level[source] == level[target]).any():
        nodes = _by_distance(graph)
    else:
        level[np.setdiff1d(topology.home_of_rank, switch_links(topology)[0])] = -1
        level -= level.min()
        counts = np.bincount(level)
        nodes = np.column_stack([(occurrence(level) + 0.5) / counts[level], 0.75 * level / len(counts)])
    return Places(nodes[: topology.switches], nodes[topology.switches :], _straight(topology))


def _cluster(topology: Topology) -> Places:
    """In rows, which a dragonfly bends into circles around its leaves. A mesh's links bend away from the fabric."""
    source, target = topology.links.source, topology.links.target
    x, y = _cluster_rows(topology)
    if topology.switch_places is None:
        nodes, away = np.column_stack([x, 0.6 * y / (y.max() + 0.5)]), np.array([0.0, -1.0])
    else:
        leaves = len(topology.tiers["leaf"])
        x[leaves:] *= (target[(source >= leaves) & (target < leaves)].max() + 1) / leaves  # some may be empty
        nodes, away = (1 - 0.25 * y / y.max())[:, np.newaxis] * _circle(x), _circle(x[source])
    is_mesh = np.minimum(source, target) >= topology.switches
    length = np.linalg.norm(nodes[source] - nodes[target], axis=1) * is_mesh
    depth = length * (min(0.1 / (length.max() or 1.0), 1.5) if y.any() else 0.5)
    return Places(nodes[: topology.switches], nodes[topology.switches :], away * depth[:, np.newaxis])


def _cluster_rows(topology: Topology) -> tuple[FloatArray, FloatArray]:
    """By node: x from 0 to 1, and the height over the ranks. The scale-up switches lie below them."""
    assert topology.server_of_rank is not None
    slot = np.arange(topology.ranks) + 0.6 * topology.server_of_rank + 0.8
    x, y = np.append(np.zeros(topology.switches), slot / (slot[-1] + 0.8)), np.zeros(topology.nodes)
    rank, neighbour = topology.links.source[topology.from_ranks], topology.links.target[topology.from_ranks]
    amid_its_ranks = np.bincount(neighbour, x[rank]) / np.maximum(np.bincount(neighbour), 1)
    for tier, height in _TIER_HEIGHTS.items():
        if switches := topology.tiers.get(tier):
            evenly = (np.arange(len(switches)) + 0.5) / len(switches)
            x[switches], y[switches] = amid_its_ranks[switches] if height < 1 else evenly, height
    return x, y


def _by_distance(graph: "nx.Graph[int]") -> FloatArray:
    layout = nx.kamada_kawai_layout(graph) if len(graph) <= _MOST_FOR_SPRINGS else nx.spectral_layout(graph)
    return np.array([layout[node] for node in range(len(graph))])


def _clearest_heading(neighbours: FloatArray) -> float:
    """In turns: the middle of the widest angle between the links to these places."""
    turns = np.sort(np.arctan2(neighbours[:, 0], neighbours[:, 1])) / (2 * np.pi)
    gaps = np.diff(turns, append=turns[:1] + 1)
    return float((turns + gaps / 2)[gaps.argmax()]) if len(turns) else 0.0
