"""Graphs made from other graphs. The given graph is never changed."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from parasim import limits
from parasim.errors import InputError, warn
from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.io.units import whole_number


def enforce_post_order(graph: Graph) -> Graph:
    """Make each instruction wait for the one before it in post-order, so that nothing runs concurrently."""

    def serialise(subroutine: Subroutine) -> None:
        for before, after in pairwise(subroutine.post_order()):
            if before.id not in after.operand_ids:
                after.operand_ids += (before.id,)

    return replace(graph, entry=_edited_copy(graph.entry, serialise))


def extend_data_parallel(graph: Graph, ranks: int) -> Graph:
    """The same graph with every collective over the ranks 0 to `ranks` - 1. Sizes and costs stay."""
    ranks = whole_number("the number of ranks", ranks)
    limits.check_limit("ranks", ranks, limits.MAX_RANKS)
    _check_data_parallel(graph, ranks)
    everyone = (tuple(range(ranks)),)

    def regroup(subroutine: Subroutine) -> None:
        for instruction in subroutine.instructions:
            if instruction.opcode in ir.COLLECTIVE_OPCODES:
                instruction.groups = everyone

    return replace(graph, entry=_edited_copy(graph.entry, regroup))


def check_consecutive_ranks(graph: Graph) -> None:
    if gaps := set(range(graph.ranks)) - set(graph.rank_ids):
        raise InputError(f"its ranks must be 0, 1, 2 and so on without a gap, but it has no rank {min(gaps)}")


def _check_data_parallel(graph: Graph, ranks: int) -> None:
    if not graph.is_composite:
        raise InputError(
            f"only a graph for all ranks can be extended; this is that of rank {graph.processor_id}"
        )
    check_consecutive_ranks(graph)
    communications = [each for each in graph.entry.walk() if each.opcode in ir.COMMUNICATION_OPCODES]
    collectives = [each for each in communications if each.opcode in ir.COLLECTIVE_OPCODES]
    for each in collectives:
        if len(each.groups) != 1:
            raise InputError(
                f"the {each.opcode} {each.name!r} has {len(each.groups)} groups; "
                "in a data-parallel graph each collective has one"
            )
    if not collectives:
        warn(f"the graph {graph.name!r} has no collective, so extending it to {ranks} ranks changes nothing")
    elif len(collectives) < len(communications):
        warn(f"the point-to-point messages of the graph {graph.name!r} stay between the ranks that they had")


def _edited_copy(subroutine: Subroutine, edit: Callable[[Subroutine], None]) -> Subroutine:
    """A deep copy, in which `edit` has been applied to every subroutine."""

    def copy(instruction: Instruction) -> Instruction:
        return replace(
            instruction, subroutines=tuple(_edited_copy(each, edit) for each in instruction.subroutines)
        )

    copied = replace(subroutine, instructions=list(map(copy, subroutine.instructions)))
    edit(copied)
    return copied
