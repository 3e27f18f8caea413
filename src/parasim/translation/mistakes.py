"""Valid graphs that very likely do not say what their author meant."""

from collections.abc import Iterable

from parasim.errors import warn
from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction

_SIZED_BY_BYTES_IN = frozenset({"send", "send-start"})
_SIZED_BY_BYTES_OUT = (ir.COLLECTIVE_OPCODES - {"barrier"}) | {"recv", "recv-done"}


def warn_of_first_mistake(graphs: Iterable[Graph]) -> None:
    """The first instruction that would cost nothing although it was given a cost."""
    for graph in graphs:
        for instruction in graph.entry.walk():
            if mistake := _mistake(instruction):
                warn(f"the {instruction.opcode} {instruction.name!r} (id {instruction.id}) {mistake}")
                return


def _mistake(instruction: Instruction) -> str | None:
    opcode, bytes_in, bytes_out = instruction.opcode, instruction.bytes_in, instruction.bytes_out
    if opcode in ir.COLLECTIVE_OPCODES and not instruction.groups:
        return "has no communication group, so no rank runs it"
    if opcode in _SIZED_BY_BYTES_IN and bytes_out and not bytes_in:
        return f"moves nothing: its size is bytes_in, and it has only bytes_out ({bytes_out:g})"
    if opcode in _SIZED_BY_BYTES_OUT and bytes_in and not bytes_out:
        return f"moves nothing: its size is bytes_out, and it has only bytes_in ({bytes_in:g})"
    return None
