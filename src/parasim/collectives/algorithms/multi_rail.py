"""Streams side by side, which each pass from node to node through a NIC of their own."""

import math

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.algorithms.nodes import Nodes
from parasim.collectives.algorithms.options import Count, Pieces
from parasim.collectives.forms import Way
from parasim.collectives.parts import Part, block
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After

OPCODES = ("all-reduce", "reduce-scatter", "all-gather", "broadcast", "reduce", "gather", "scatter")
_CHUNK_BYTES = 2**17  # about as long on a NIC as a hop's latency


def multi_rail(schedule: Schedule, ranks_per_node: Count | None = None, chunks: Pieces | None = None) -> None:
    """There are as many streams as the smallest node has members."""
    nodes = Nodes(schedule, ranks_per_node).by_place()
    streams = min(map(len, nodes))
    if schedule.opcode in ("gather", "scatter"):
        _through_the_roots_node(schedule, nodes)
    elif schedule.opcode in ("broadcast", "reduce"):
        by_size = min(math.ceil(schedule.size / streams / _CHUNK_BYTES), limits.MAX_CHUNKS)
        _chains(schedule, _paths(nodes, streams), chunks or by_size or 1)
    else:
        _rings(schedule, _paths(nodes, streams))


def _paths(nodes: list[IntArray], streams: int) -> list[IntArray]:
    """For each node, a row a stream: its members in the order in which that stream visits them.

    Stream s zigzags through places s, s + 1, s - 1, s + 2 and so on. In a node of even size no two streams
    then join the same pair in the same direction, so a full mesh has all its links in use.
    """
    paths = []
    for node in nodes:
        hop = np.arange(len(node))
        zigzag = np.where(hop % 2, hop // 2 + 1, -(hop // 2))
        paths.append(node[(np.arange(streams)[:, np.newaxis] + zigzag) % len(node)])
    return paths


def _rings(schedule: Schedule, paths: list[IntArray]) -> None:
    """Every other node is crossed backwards, so that a ring enters a node on the rail by which it left the last."""
    rings = np.hstack([path[:, ::-1] if index % 2 else path for index, path in enumerate(paths)])
    for stream, ring in enumerate(rings):
        line = lines.Lines(ring[np.newaxis], Part(schedule.positions, 0).lane(stream, len(rings)))
        after: After = None
        for reduce in lines.phases(schedule.opcode):
            after = lines.unidir_ring(schedule, line, reduce, after)


def _chains(schedule: Schedule, paths: list[IntArray], chunks: int) -> None:
    """A chain leads from the root along a rail. In each node, a branch leaves it for the other members."""
    children, parents = [], []
    feeder: IntArray = np.zeros(len(paths[0]), np.int64)
    for path in paths:
        before = np.column_stack([feeder, path[:, :-1]])
        is_fed = path != 0  # the root stands in its node's path too
        children.append(path[is_fed].reshape(len(path), -1))
        parents.append(before[is_fed].reshape(len(path), -1))
        feeder = path[:, 0]
    way: Way = "down" if schedule.opcode == "broadcast" else "up"
    schedule.pipeline(np.hstack(children), np.hstack(parents), chunks, way)


def _through_the_roots_node(schedule: Schedule, nodes: list[IntArray]) -> None:
    """The members beside the root take turns in relaying the blocks of the other nodes."""
    home, relay = nodes[0], schedule.positions.copy()
    order = np.concatenate(nodes)
    relay[order] = np.resize(home, schedule.n)
    far, near = order[len(home) :], home[home != 0]
    far_part, near_part = block(far, schedule.n), Part(relay, near)
    if schedule.opcode == "gather":
        schedule.send(near, 0, near_part, after=schedule.send(far, relay[far], far_part))
    else:
        schedule.send(relay[far], far, far_part, after=schedule.send(0, near, near_part))
