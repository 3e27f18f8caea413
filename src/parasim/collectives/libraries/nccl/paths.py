"""The paths that NCCL's search packs into a node's links, and the channels on them. Rates are in GB/s."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import MOST_CHANNELS, NVLS_ALGOS, RING

_RATED_SHARE = 0.96  # of a NIC: the search counts 24 for 200 Gb/s
_FAST_NIC, _FULL_NODE = 48, 8
_MOST_HEADS = 32
_OVERFILL = 8 / 7  # a ring may leave one of its eight hops in a node to the NIC


class Paths(NamedTuple):
    number: int
    inside: float
    across: float


def paths_of(layout: Layout, algo: str) -> Paths:
    generation = layout.hardware.generation
    if algo in NVLS_ALGOS:
        heads = min(layout.gpus, _MOST_HEADS) if layout.nodes == 1 else layout.nics
        rate = generation.nvls_head_rate if layout.nodes == 1 else rated_nic(layout)
        return Paths(heads, min(rate, generation.rate_inside / (heads + 1)), rate)
    if layout.nodes == 1:
        return Paths(generation.paths_on_one_node, *[generation.path_rate_on_one_node] * 2)
    is_halved = (
        not generation.pairs_share_pcie and layout.nics < _FULL_NODE and rated_nic(layout) >= _FAST_NIC
    )
    count = layout.nics * (1 + is_halved)
    across = min(rated_nic(layout) / (1 + is_halved), _OVERFILL * generation.rate_inside / count)
    if algo == RING:
        return Paths(count, across, across)
    room = generation.tree_rate_inside / count if layout.gpus >= _FULL_NODE else np.inf
    return Paths(count, max(across, min(2 * across, room)), across)


def rated_nic(layout: Layout) -> float:
    return round(_RATED_SHARE * layout.hardware.nic / 1e9, 6)


def default_channels(layout: Layout, algo: str) -> int:
    generation = layout.hardware.generation
    if algo in NVLS_ALGOS:
        return generation.nvls_channels[layout.by_nodes]
    rings = paths_of(layout, RING)
    channels = 2 * rings.number
    doubles = not generation.pairs_share_pcie and layout.nodes > 1 and rings.inside > 45 and channels < 16
    return min(channels * (1 + doubles), MOST_CHANNELS)


def channels_by_path(channels: int, paths: int) -> IntArray:
    """Channel c follows path c mod `paths`. Paths without a channel are left out."""
    return np.bincount(np.arange(channels) % paths)
