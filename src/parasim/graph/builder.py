"""Writing graphs in code."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from parasim.graph.ir import Instruction, Subroutine


class Builder:
    """Makes instructions with fresh ids."""

    def __init__(self, first_id: int = 1) -> None:
        self._ids = count(first_id)

    def instruction(
        self, name: str, opcode: str, after: Iterable[Instruction] = (), **fields: Any
    ) -> Instruction:
        operand_ids = tuple(dict.fromkeys(operand.id for operand in after))
        return Instruction(name, opcode, next(self._ids), operand_ids=operand_ids, **fields)

    def subroutine(self, name: str, instructions: Sequence[Instruction], **fields: Any) -> Subroutine:
        """A subroutine whose root is its one instruction without users, or else a new null after them all."""
        used = {operand for instruction in instructions for operand in instruction.operand_ids}
        ends = [instruction for instruction in instructions if instruction.id not in used]
        if len(ends) == 1:
            return Subroutine(name, ends[0].id, list(instructions), **fields)
        root = self.instruction(f"{name}_root", "null", ends)
        return Subroutine(name, root.id, [*instructions, root], **fields)
