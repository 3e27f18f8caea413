"""Keeping ParaGraph's scheduler from releasing an instruction twice, on which it aborts.

It does so when a null, which finishes at once, releases a user that the scheduler has yet to look at.
Nothing here takes a turn in the rank's queue or changes the order in it, so the graph's times stay.
"""

from parasim.graph.builder import Builder
from parasim.graph.ir import Instruction, Subroutine


def release_once(subroutine: Subroutine, build: Builder) -> bool:
    """Rewrite the subroutine in place. Returns whether all of it can finish at once."""
    instant = {each.id for each in subroutine.instructions if _can_be_instant(each, build)}
    all_instant = len(instant) == len(subroutine.instructions)
    if any(not instant.isdisjoint(each.operand_ids) for each in subroutine.instructions):
        _guard_shortcuts(subroutine, instant, build)
        if any(each.id in instant and not each.operand_ids for each in subroutine.instructions):
            # A starting subroutine goes down its list once: it must pass the users while they still wait.
            subroutine.instructions.sort(key=lambda each: not each.operand_ids)
    return all_instant


def _can_be_instant(instruction: Instruction, build: Builder) -> bool:
    inner = [release_once(subroutine, build) for subroutine in instruction.subroutines]
    if not inner:
        return instruction.opcode == "null"
    if instruction.opcode == "while" and all(inner) and _does_nothing(instruction):
        for subroutine in instruction.subroutines:
            subroutine.count = 1  # the scheduler would recurse once for each iteration
    return any(inner) if instruction.opcode == "conditional" else all(inner)


def _does_nothing(loop: Instruction) -> bool:
    inside = (each for subroutine in loop.subroutines for each in subroutine.walk())
    return all(each.subroutines or each.opcode == "null" for each in inside)


def _guard_shortcuts(subroutine: Subroutine, instant: set[int], build: Builder) -> None:
    """Where a user may wait for an operand both directly and through a null, a new null takes the direct way."""
    feeds_instant = {
        operand for each in subroutine.instructions if each.id in instant for operand in each.operand_ids
    }
    guarded = []
    for user in subroutine.instructions:
        instant_operands = instant.intersection(user.operand_ids)
        operands = list(user.operand_ids)
        for place, operand in enumerate(operands):
            if operand in feeds_instant and len(instant_operands) > (operand in instant_operands):
                guard = build.instruction(f"{user.name}_after_{operand}", "null")
                guard.operand_ids, operands[place] = (operand,), guard.id
                guarded.append(guard)
        user.operand_ids = tuple(operands)
        guarded.append(user)
    subroutine.instructions = guarded
