"""All that NCCL pipelines: double binary trees, NVLS, SHARP, and a ring as a chain from or to the root.

The checker and the engines know only messages between two members. So where a switch reduces or multicasts, each
member exchanges its data with the one that owns the result, and `costs` weighs that down to what the links carry.
"""

from dataclasses import dataclass

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.forms import Leg, Pipeline, Tree, Way
from parasim.collectives.libraries.nccl.chunks import rounds_of
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import NVLS_ALGOS, SIMPLE, Method
from parasim.collectives.libraries.nccl.paths import channels_by_path, paths_of
from parasim.collectives.libraries.nccl.rings import ring_orders
from parasim.collectives.parts import WHOLE
from parasim.collectives.schedule import Schedule


def trees(schedule: Schedule, layout: Layout, method: Method) -> None:
    """In a node, the members form a chain below the one beside the NIC, or with NVLS a star."""
    is_star, paths = method.algo in NVLS_ALGOS, paths_of(layout, method.algo).number
    if layout.nodes > 1:
        tops = layout.place_at_nic
    else:
        chain_count = layout.ranks if layout.hardware.is_mesh else 1
        tops = np.arange(paths if is_star else chain_count)[:, np.newaxis]
    channel = np.arange(method.channels)
    if is_star:  # each channel has all heads
        top, tree = np.repeat(np.arange(paths), len(channel)), np.tile(channel % 2, paths)
    else:
        top, tree = channel % len(tops), channel // paths % 2
    kinds, counts = np.unique(2 * top + tree * (layout.nodes > 1), return_counts=True)
    width = int(np.gcd.reduce(counts))
    top, tree = np.divmod(np.repeat(kinds, counts // width), 2)

    child = layout.tours(tops)[top]
    parent = child[:, np.repeat(layout.firsts, layout.counts)] if is_star else np.roll(child, 1, axis=1)
    above = double_tree(layout.nodes)[tree]
    top_above = np.take_along_axis(child[:, layout.firsts], above, axis=1)
    parent[:, layout.firsts] = np.where(above < 0, -1, top_above)
    child, parent = (ends[parent >= 0].reshape(len(top), -1) for ends in (child, parent))
    _add_pipeline(schedule, child, parent, rounds_of(layout, schedule.size, method), "both", width)


def double_tree(nodes: int) -> IntArray:
    """[tree, node]: the parent, or -1. The second tree is the first, mirrored or shifted by one."""
    node = np.arange(nodes)
    bit = node & -node
    higher = (node - bit) | 2 * bit
    first = np.where(node, np.where(higher < nodes, higher, node - bit), -1)
    renamed = (node + 1) % nodes if nodes % 2 else nodes - 1 - node
    second = np.empty_like(first)
    second[renamed] = np.where(node, renamed[first], -1)
    return np.array([first, second])


def chains(schedule: Schedule, layout: Layout, method: Method) -> None:
    orders = ring_orders(layout, turn_round=True)
    counts = channels_by_path(method.channels, len(orders))
    width = int(np.gcd.reduce(counts))
    orders = np.repeat(orders[: len(counts)], counts // width, axis=0)
    is_broadcast = schedule.opcode == "broadcast"
    outwards = np.arange(schedule.n) * (1 if is_broadcast else -1)
    from_root = np.take_along_axis(
        orders, (orders.argmin(axis=1)[:, np.newaxis] + outwards) % schedule.n, axis=1
    )
    way: Way = "down" if is_broadcast else "up"
    # LL and LL128 pass data on line by line, so of a node's hops only that over the NIC waits for a whole chunk.
    rounds = rounds_of(layout, schedule.size * (1 if method.proto == SIMPLE else layout.gpus), method)
    _add_pipeline(schedule, from_root[:, 1:], from_root[:, :-1], rounds, way, width)


def _add_pipeline(
    schedule: Schedule, child: IntArray, parent: IntArray, rounds: int, way: Way, width: int
) -> None:
    edges = tuple(map(Tree.of_edges, child, parent))
    schedule.add(_Channels((), schedule.positions[np.newaxis], edges, WHOLE, rounds, way, width))


@dataclass(frozen=True, eq=False)
class _Channels(Pipeline):
    width: int  # the channels on each tree, which have connections of their own

    @property
    def legs(self) -> list[Leg]:
        return [leg._replace(channels=self.width) for leg in super().legs]
