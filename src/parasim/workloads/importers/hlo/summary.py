"""What `parasim inspect` tells of a module or a profile."""

from collections.abc import Iterator
from typing import Any

from parasim.errors import located
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.files import PathLike
from parasim.workloads.importers.hlo.convert import HloImport
from parasim.workloads.importers.hlo.detect import is_profile
from parasim.workloads.importers.hlo.module import Computation, Op
from parasim.workloads.importers.hlo.profile_step import ProfileStep, profile_step
from parasim.workloads.importers.hlo.transfers import (
    PAIRED,
    is_transfer,
    operand_bytes,
    result_bytes,
    written_groups,
)
from parasim.workloads.importers.hlo.trip_counts import stated_trip_count


def import_with_details(path: PathLike, **options: Any) -> tuple[Graph | RankGraphs, dict[str, Any]]:
    """The graph of a module or a profile, and the facts that the graph does not hold."""
    if is_profile(path):
        step = profile_step(path, **options)
        return step.graph(), _profile_details(step)
    imported = HloImport(path, **options)
    return imported.graph, _module_details(imported)


def _module_details(imported: HloImport) -> dict[str, Any]:
    """The totals are XLA's, with the work of custom calls added."""
    module = imported.module
    with located(imported.path):
        collectives = _collectives(imported)
        loops = [
            {
                "name": op.name,
                "known_trip_count": stated_trip_count(op),
                "simulated_trip_count": imported.simulated_trips.get(op, 0),
            }
            for op in module.ops()
            if op.opcode == "while"
        ]
    return {
        **imported.costs.of_computation[module.entry]._asdict(),
        "custom_calls": sum(op.action == "custom-call" for op in module.ops()),
        "uncosted": [op.name for op in module.ops() if op in imported.costs.unknown],
        "processor": imported.processor.name,
        "overlaps": imported.overlaps,
        "loops": loops,
        "collectives": collectives,
    }


def _profile_details(step: ProfileStep) -> dict[str, Any]:
    return {
        "recipe": step.options.recipe,
        "processor": step.processor.name,
        "traced_compute_s": step.traced_compute_s,
        "roofline_compute_s": step.roofline_compute_s,
        "traced_communication_s": step.traced_communication_s,
        "collectives": [
            _described(each.op) | {"traced_s": each.traced_s, "simulated_executions": round(each.per_step)}
            for each in step.transfers
        ],
    }


def _collectives(imported: HloImport) -> list[dict[str, Any]]:
    facts: dict[Op, dict[str, Any]] = {op: {} for op in imported.module.ops() if is_transfer(op)}
    for op, executions, in_conditional in _reached(imported.module.entry, 1, False):
        so_far = facts[op].get("executions", 0)
        facts[op]["executions"] = None if executions is None or so_far is None else so_far + executions
        if in_conditional:
            facts[op]["in_conditional"] = True
    return [
        _described(op) | facts[op] | {"simulated_executions": imported.executions.get(op, 0)} for op in facts
    ]


def _reached(
    computation: Computation, executions: int | None, in_conditional: bool
) -> Iterator[tuple[Op, int | None, bool]]:
    """Each transfer, with the product of the trip counts that the compiler states around it."""
    for op in computation.ops:
        if is_transfer(op):
            yield op, executions, in_conditional
        trips = stated_trip_count(op) if op.opcode == "while" else 1
        inner_executions = None if executions is None or trips is None else executions * trips
        for callee in op.callees:
            yield from _reached(callee, inner_executions, in_conditional or op.opcode == "conditional")


def _described(op: Op) -> dict[str, Any]:
    with op.blamed():
        sizes = {"operand_bytes": operand_bytes(op), "result_bytes": result_bytes(op)}
        peers = {"pairs" if op.action in PAIRED else "groups": list(map(list, written_groups(op)))}
    return {
        "name": op.name,
        "opcode": op.opcode,
        **sizes,
        **({"host": True} if op.is_set("is_host_transfer") else peers),
    }
