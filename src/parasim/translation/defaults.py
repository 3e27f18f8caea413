"""The algorithm for a collective that the user's translation does not name."""

from parasim.collectives.grid import Grid
from parasim.graph.ir import Group

# MPICH's limits for the same choices, in its maint/tuning/coll/mpir/generic.json. A reduce takes the broadcast's.
_SHORT_BROADCAST_BYTES = 12_288
_SHORT_ALL_TO_ALL_BLOCK_BYTES = 256
_LEAST_RANKS_FOR_BRUCK = 8
# Ours, where MPICH has 7: from three levels on, a tree's root sends more than a scatter and an all-gather do.
_MOST_RANKS_FOR_LONG_TREE = 4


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
