"""The algorithm for a collective that the user's translation does not name."""

from parasim.collectives.grid import Grid
from parasim.errors import InputError
from parasim.graph.ir import Group


def default_label(opcode: str, group: Group, grid: Grid | None) -> str:
    if opcode == "barrier":
        return "centralized"
    if opcode not in ("all-reduce", "reduce-scatter", "all-gather"):
        raise InputError(f"no algorithm translates {opcode}")
    if grid is not None and len(grid.widths) > 1 and grid.holds_as_block(group):
        return "torus-ile" if grid.wraps else "mesh-ile"
    return "bidir-ring"
