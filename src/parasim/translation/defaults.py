"""The algorithm for a collective that the user's translation does not name."""

from parasim.collectives.grid import Grid
from parasim.graph.ir import Group

# Up to these sizes a message costs mostly its latency. They are MPICH's defaults for the same choices.
_SHORT_BROADCAST_BYTES = 12_288
_SHORT_ALL_TO_ALL_BLOCK_BYTES = 256


def default_label(opcode: str, group: Group, size: float, grid: Grid | None) -> str:
    n = len(group)
    match opcode:
        case "barrier":
            return "centralized"
        case "gather" | "scatter":
            return "binomial-tree"
        case "broadcast" | "reduce":
            return "scatter-allgather" if size > _SHORT_BROADCAST_BYTES and n > 4 else "binomial-tree"
        case "all-to-all":
            return "bruck" if size <= n * _SHORT_ALL_TO_ALL_BLOCK_BYTES and n >= 8 else "direct"
    if grid is None:  # both move a ring's bytes, in far fewer messages
        return "bruck" if n & (n - 1) else "halving-doubling"
    if grid.holds_as_block(group) and (len(grid.widths) > 1 or not grid.wraps):
        return "torus-ile" if grid.wraps else "mesh-ile"
    return "bidir-ring"
