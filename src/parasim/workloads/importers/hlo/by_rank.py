"""A graph a rank, from one graph in which some instructions are for some ranks only."""

from dataclasses import replace
from typing import NamedTuple

from parasim.graph import ir
from parasim.graph.individualise import individualise
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.rank_graphs import RankGraphs
from parasim.workloads.importers.hlo.steps import Ranks


class Restriction(NamedTuple):
    ranks: Ranks
    bypass: tuple[int, ...]  # what the instruction's users wait for on the other ranks


def rank_graphs(graph: Graph, ranks: int, restrictions: dict[int, Restriction]) -> RankGraphs:
    """`restrictions` are by the ids of instructions, which must follow their operands."""

    def own(subroutine: Subroutine, rank: int) -> Subroutine:
        kept: list[Instruction] = []
        stand_ins: dict[int, tuple[int, ...]] = {}
        for each in subroutine.instructions:
            restriction = restrictions.get(each.id)
            is_skipped = restriction is not None and rank not in restriction.ranks
            direct = restriction.bypass if restriction and is_skipped else each.operand_ids
            operands = tuple(dict.fromkeys(one for old in direct for one in stand_ins.get(old, (old,))))
            if not is_skipped:
                inner = tuple(own(part, rank) for part in each.subroutines)
                # Ranks have different instructions, so their order would not tell which collectives meet.
                tag = each.tag or each.id * (each.opcode in ir.COLLECTIVE_OPCODES)
                kept.append(replace(each, operand_ids=operands, subroutines=inner, tag=tag))
            elif each.id == subroutine.root_id:
                kept.append(Instruction(each.name, "null", each.id, operand_ids=operands))
            else:
                stand_ins[each.id] = operands
        return replace(subroutine, instructions=kept)

    return RankGraphs(
        range(ranks), lambda rank: individualise(Graph(graph.name, own(graph.entry, rank)), rank)
    )
