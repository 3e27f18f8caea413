"""A collective's reduction subroutine, in the smallest form that behaves the same."""

from typing import NamedTuple

import numpy as np

from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.ir import Instruction
from parasim.translation.program import Kind, Program
from parasim.translation.skeleton import Skeleton

_MOST_TURNS = 100


class SimpleReduction(NamedTuple):
    """One instruction that takes time, if any, amid free ones that each take a turn in the queue."""

    seconds: float = 0.0
    turns_before: int = 0
    turns_after: int = 0


# The work of combining two full vectors. A piece of program serves where the simple form does not.
Reduction = SimpleReduction | Program


def reduction_of(collective: Instruction, for_export: bool) -> Reduction:
    if not collective.subroutines:
        return SimpleReduction()
    (subroutine,) = collective.subroutines
    timed = [each for each in subroutine.walk() if _is_queued(each) and each.seconds]
    if collective.opcode not in ir.REDUCING_OPCODES:
        if timed:
            raise InputError(f"its subroutine takes time, but a {collective.opcode} reduces nothing")
        return SimpleReduction()
    if for_export:
        return SimpleReduction(1.0)  # the export puts a scaled copy of the subroutine at each REDUCE node

    turns: dict[int, int] = {}  # up to and including each instruction
    for each in subroutine.post_order():
        turns[each.id] = _is_queued(each) + max((turns[operand] for operand in each.operand_ids), default=0)
    total = max(turns.values())
    if len(timed) > 1 or total > _MOST_TURNS or any(each.subroutines for each in subroutine.instructions):
        piece = Skeleton(subroutine, origins=[]).piece
        piece.kind[piece.kind == Kind.DELAY] = Kind.REDUCE
        piece.kind[np.isin(piece.kind, (Kind.NULL, Kind.ENTER, Kind.EXIT))] = Kind.JOIN
        return piece
    if not timed:
        return SimpleReduction(turns_after=total)
    return SimpleReduction(float(timed[0].seconds), turns[timed[0].id] - 1, total - turns[timed[0].id])


def _is_queued(instruction: Instruction) -> bool:
    return instruction.opcode in ir.TIMED_OPCODES and not instruction.subroutines
