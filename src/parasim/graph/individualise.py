"""One rank's view of a graph."""

from dataclasses import replace

from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction, Subroutine


def individualise(graph: Graph, rank: int) -> Graph:
    """A copy in which each communication has the rank's own group, or is a null if the rank has none."""

    def own_subroutine(subroutine: Subroutine) -> Subroutine:
        return replace(subroutine, instructions=[own_instruction(each) for each in subroutine.instructions])

    def own_instruction(instruction: Instruction) -> Instruction:
        copy = replace(instruction, subroutines=tuple(map(own_subroutine, instruction.subroutines)))
        if not graph.is_composite or copy.opcode not in ir.COMMUNICATION_OPCODES:
            return copy
        group = next((group for group in copy.groups if rank in copy.owners(group)), None)
        if group is None:
            if copy.opcode in ir.COLLECTIVE_OPCODES and not instruction.is_expanded:
                copy.subroutines = ()  # an outsider reduces nothing
            copy.opcode, copy.groups = "null", ()
        elif copy.opcode in ir.COLLECTIVE_OPCODES:
            copy.groups = (group,)
        else:
            copy.groups = (tuple(peer for peer in group if peer != rank),)
        return copy

    name = f"{graph.name}_{rank}" if graph.is_composite else graph.name
    return Graph(name, own_subroutine(graph.entry), rank)
