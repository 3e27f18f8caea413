"""A graph in a few numbers."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.io.overview import Table, fields
from parasim.io.units import format_size, format_time

_ROWS_SHOWN = 20


def summarise(workload: Graph | Mapping[int, Graph]) -> dict[str, Any]:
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


def graph_overview(summary: Mapping[str, Any], more_fields: Mapping[str, str] | None = None) -> list[Table]:
    """From what `summarise` gives."""
    whose = "" if summary["rank"] is None else f" (what follows is of rank {summary['rank']})"
    opcodes = ", ".join(f"{count:,} {opcode}" for opcode, count in summary["opcodes"].items())
    about = {
        "graph": summary["name"],
        "ranks": f"{summary['ranks']:,}{whose}",
        "instructions": f"{summary['instructions']:,}: {opcodes}",
        "computation": f"{format_time(summary['compute_s'])}, {summary['flops']:.4g} operations, "
        f"{format_size(summary['bytes_accessed'])} accessed",
        **({"overlap": f"on {summary['cores']} cores a rank"} if summary["cores"] > 1 else {}),
        **(more_fields or {}),
    }
    executions: Counter[tuple[str, float, str]] = Counter()
    for each in summary["collectives"]:
        sizes = " or ".join(map(str, sorted(set(map(len, each["groups"])))))
        kind = each["opcode"], each["bytes"], f"{len(each['groups'])} × {sizes or 0}"
        executions[kind] += each["executions"]
    rows = [
        (opcode, format_size(size), groups, f"{times:,.10g}")
        for (opcode, size, groups), times in sorted(executions.items(), key=lambda row: -row[0][1] * row[1])
    ]
    rest = f"and {len(rows) - _ROWS_SHOWN:,} more, which move less" if len(rows) > _ROWS_SHOWN else ""
    header = ("collective", "size", "groups × ranks", "executions")
    return [fields(about), Table(header, rows[:_ROWS_SHOWN], rest, "; --json lists all")]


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
