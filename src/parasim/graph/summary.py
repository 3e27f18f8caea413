"""A graph in a few numbers."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction, Subroutine


def summarize(workload: Graph | Mapping[int, Graph]) -> dict[str, Any]:
    """The work of one rank (the lowest, of several graphs), without that of reductions yet to be translated.

    Totals count a loop's body as often as it runs, and a conditional's branches by their probabilities.
    """
    graphs = [workload] if isinstance(workload, Graph) else list(workload.values())
    graph = graphs[0]
    executed = list(_executions(graph.entry, 1.0))
    leaves = [
        (each, times) for each, times in executed if each.opcode in ir.TIMED_OPCODES and not each.subroutines
    ]
    opcodes = Counter(each.opcode for each in graph.entry.walk())
    return {
        "name": graph.name,
        "ranks": graph.ranks if graph.is_composite else len(graphs),
        "rank": None if graph.is_composite else graph.processor_id,
        "cores": max(each.cores for each in graphs),
        "instructions": opcodes.total(),
        "opcodes": dict(opcodes.most_common()),
        "compute_s": sum(each.seconds * times for each, times in leaves),
        "flops": sum(each.ops * times for each, times in leaves),
        "transcendentals": sum(each.transcendentals * times for each, times in leaves),
        "bytes_accessed": sum((each.bytes_in + each.bytes_out) * times for each, times in leaves),
        "collectives": [
            {
                "name": each.name,
                "opcode": each.opcode,
                "bytes": each.bytes_out,
                "groups": each.groups,
                "executions": times,
            }
            for each, times in executed
            if each.opcode in ir.COLLECTIVE_OPCODES
        ],
    }


def _executions(
    subroutine: Subroutine, times: float, in_collective: bool = False
) -> Iterator[tuple[Instruction, float]]:
    """Each instruction and how often it is expected to run, but not the stages of a translated collective."""
    for instruction in subroutine.instructions:
        is_collective = instruction.opcode in ir.COLLECTIVE_OPCODES
        if not (is_collective and in_collective):
            yield instruction, times
        if is_collective and not instruction.is_expanded:
            continue
        for inner in instruction.subroutines:
            yield from _executions(inner, times * _runs(instruction, inner), in_collective or is_collective)


def _runs(owner: Instruction, subroutine: Subroutine) -> float:
    if owner.opcode == "conditional":
        return subroutine.probability / sum(each.probability for each in owner.subroutines)
    return min(each.count for each in owner.subroutines)
