"""Algorithms on trees: binomial, double binary, and the chain."""

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.algorithms.exchanges import bruck_phase
from parasim.collectives.algorithms.options import Pieces
from parasim.collectives.forms import Way
from parasim.collectives.parts import NOTHING, WHOLE, span
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After

_WAY_OF: dict[str, Way] = {"reduce": "up", "broadcast": "down", "all-reduce": "both"}


def binomial_tree(schedule: Schedule) -> None:
    opcode, after = schedule.opcode, None
    carries = {"gather": "blocks", "scatter": "blocks", "barrier": "nothing"}.get(opcode, "whole")
    if opcode not in ("broadcast", "scatter"):
        after = _binomial(schedule, carries, True, after)
    if opcode not in ("reduce", "gather"):
        _binomial(schedule, carries, False, after)


def scatter_allgather(schedule: Schedule) -> None:
    """A broadcast in which no rank sends more than twice the vector. A reduce is its mirror image."""
    if schedule.opcode == "broadcast":
        bruck_phase(schedule, False, _binomial(schedule, "blocks", False, None))
    else:
        _binomial(schedule, "blocks", True, bruck_phase(schedule, True, None))


def _binomial(schedule: Schedule, carries: str, upwards: bool, after: After) -> After:
    n, distances = schedule.n, lines.powers_of_two_below(schedule.n)
    for distance in distances if upwards else reversed(distances):
        children = np.arange(distance, n, 2 * distance)
        subtrees = span(children, np.minimum(children + distance, n), n)
        part = {"blocks": subtrees, "whole": WHOLE, "nothing": NOTHING}[carries]
        source, target = (children, children - distance) if upwards else (children - distance, children)
        after = schedule.send(source, target, part, reduce=upwards and carries == "whole", after=after)
    return after


def chain(schedule: Schedule, chunks: Pieces = 8) -> None:
    """Each position passes the vector on to the next, a chunk at a time."""
    others = schedule.positions[1:]
    schedule.pipeline(others, others - 1, chunks, _WAY_OF[schedule.opcode])


def double_binary_tree(schedule: Schedule, chunks: Pieces = 1) -> None:
    """Two trees carry half of the vector each. The inner nodes of one are leaves of the other."""
    rooted = schedule.opcode != "all-reduce"
    count = schedule.n - rooted  # a root stands above both trees
    nodes, (parent, depth) = np.arange(count), _binary_tree(count)
    position = np.array([nodes, (nodes + 1) % count]) + rooted  # a row a tree
    parents = np.where(depth > 0, position[:, parent], 0)
    edges = nodes if rooted else np.flatnonzero(depth)
    schedule.pipeline(position[:, edges], parents[:, edges], chunks, _WAY_OF[schedule.opcode])


def _binary_tree(count: int) -> tuple[IntArray, IntArray]:
    """Each node's parent and depth. Nodes are in search order, and the even ones are the leaves."""
    parent, depth = np.zeros((2, count), np.int64)
    waiting = [(0, count, 0, 0)]
    while waiting:
        first, size, above, level = waiting.pop()
        if size:
            left = 2 ** (size.bit_length() - 1) - 1
            node = first + left
            parent[node], depth[node] = above, level
            waiting += [(first, left, node, level + 1), (node + 1, size - left - 1, node, level + 1)]
    return parent, depth
