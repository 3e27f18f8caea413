"""The algorithm for a collective that the user's translation does not name."""

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.graph.ir import Group

# MPICH's limits for the same choices, in its maint/tuning/coll/mpir/generic.json. A reduce takes the broadcast's.
_SHORT_BROADCAST_BYTES = 12_288
_SHORT_ALL_TO_ALL_BLOCK_BYTES = 256
_LEAST_RANKS_FOR_BRUCK = 8
# Ours, where MPICH has 7: from three levels on, a tree's root sends more than a scatter and an all-gather do.
_MOST_RANKS_FOR_LONG_TREE = 4
# On a cluster, a ring or a chain pays its latency once a member. From these bytes a member, it is worth that.
_LONG_RING_BLOCK_BYTES = 512 * 1024  # against `hierarchical`, which uses every NIC too
_LONG_UNEVEN_RING_BLOCK_BYTES = 32 * 1024  # against an algorithm that knows no nodes
_LONG_ROOTED_BLOCK_BYTES = 4 * 1024


def cluster_label(opcode: str, size: float, members: IntArray) -> str | None:
    """For a collective that `multi-rail` does, with so many `members` in each scale-up domain.

    None leaves it to `default_label`.
    """
    block, shares_domains = size / members.sum(), members.max() > 1
    if opcode in ("broadcast", "reduce", "gather", "scatter"):
        return "multi-rail" if block >= _LONG_ROOTED_BLOCK_BYTES else "binomial-tree"
    if len(members) == 1:
        return "direct"
    if np.ptp(members):
        return "multi-rail" if block >= _LONG_UNEVEN_RING_BLOCK_BYTES else None
    if block >= _LONG_RING_BLOCK_BYTES:
        return "multi-rail" if shares_domains else "unidir-ring"
    return "hierarchical" if shares_domains else None


def default_label(
    opcode: str, group: Group, size: float, grid: Grid | None, has_pair_sizes: bool = False
) -> str:
    n = len(group)
    match opcode:
        case "barrier":
            return "centralized"
        case "gather" | "scatter":
            return "binomial-tree"
        case "broadcast" | "reduce":
            if size <= _SHORT_BROADCAST_BYTES or n <= _MOST_RANKS_FOR_LONG_TREE:
                return "binomial-tree"
            if grid and grid.holds_as_block(group):  # Bruck's far messages would queue on a few of its links
                return "torus-scatter-allgather" if grid.wraps else "mesh-scatter-allgather"
            return "scatter-allgather"
        case "all-to-all":
            is_short = not has_pair_sizes and size <= n * _SHORT_ALL_TO_ALL_BLOCK_BYTES
            return "bruck" if is_short and n >= _LEAST_RANKS_FOR_BRUCK else "direct"
    if grid is None:  # both move a ring's bytes, in far fewer messages
        return "bruck" if n & (n - 1) else "halving-doubling"
    if grid.holds_as_block(group) and (len(grid.widths) > 1 or not grid.wraps):
        return "torus-ile" if grid.wraps else "mesh-ile"
    return "bidir-ring"
