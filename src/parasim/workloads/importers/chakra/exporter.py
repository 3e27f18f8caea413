"""Graphs as traces. Loops are written out, and what Chakra has no field for goes into attributes of our own."""

import json
import math
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.graph import ir
from parasim.graph.ir import Graph, Group, Instruction, Subroutine
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.resources import resource_names
from parasim.io.files import PathLike, write_file
from parasim.workloads.importers.chakra import name_parts
from parasim.workloads.importers.chakra.records import (
    ALL_RANKS,
    COLLECTIVES,
    GATHERS,
    OWN_FORMAT,
    Node,
    NodeType,
    Trace,
    write_trace,
)

_LARGEST_INTEGER = 2**63 - 1
_NOTABLE_ROUNDING = 0.01  # of the computation's time
_ASTRA_SIM_SIMULATES = ("all-reduce", "all-gather", "reduce-scatter", "all-to-all")
_MESSAGES = {
    "send": [NodeType.SEND],
    "send-start": [NodeType.SEND],
    "recv": [NodeType.RECV],
    "recv-done": [NodeType.RECV],
    "sendrecv": [NodeType.SEND, NodeType.RECV],
}


def export_traces(graphs: RankGraphs, pattern: PathLike) -> None:
    """Write a trace for every rank up to the highest, and `<prefix>.groups.json` if there are groups."""
    job = _Job(graphs.ranks)
    present = set(graphs)

    def graph_of(rank: int) -> Graph:
        return (
            graphs[rank]
            if rank in present
            else Graph("idle", Subroutine("main", 1, [Instruction("idle", "null", 1)]), rank)
        )

    with located(pattern):
        _check_size(graphs[min(present)], copies=job.ranks)
    RankGraphs(range(job.ranks), graph_of).write_each(pattern, job.write)
    if groups := {name: group for group, name in job.group_names.items() if name != ALL_RANKS}:
        write_file(
            Path(pattern).with_name(f"{name_parts(pattern)[0]}.groups.json"), json.dumps(groups) + "\n"
        )
    if abs(job.rounded_s - job.exact_s) > _NOTABLE_ROUNDING * job.exact_s:
        warn(
            f"{pattern}: in whole microseconds, which are all that other tools read, the computation is "
            f"{job.rounded_s / job.exact_s:.0%} of its true time. ParaSim reads the exact times"
        )
    if job.summed_reduction:
        warn(f"{pattern}: the parts of a reduction, as in {job.summed_reduction!r}, are written as their sum")
    for flaw, name in job.beyond_astra_sim.items():
        warn(f"{pattern}: ASTRA-sim {flaw}, such as {name!r}")


def _flaw_in_astra_sim(collective: Instruction) -> str | None:
    if collective.opcode == "broadcast":
        return "does not simulate a broadcast, and gives it no time"
    if collective.opcode not in _ASTRA_SIM_SIMULATES:
        return f"stops with an error at a {collective.opcode}"
    if len(collective.groups[0]) == 1 or not collective.bytes_out:
        return "never ends a collective of one rank or of no bytes"
    return None


def _check_size(graph: Graph, copies: int = 1) -> None:
    nodes = _written(graph.entry) * copies
    limits.check_limit("nodes, with the loops written out,", nodes, limits.MAX_INSTRUCTIONS)


def _written(subroutine: Subroutine) -> int:
    """About how many nodes it makes."""
    total = 0
    for each in subroutine.instructions:
        if each.opcode == "conditional":
            raise InputError(
                f"a Chakra trace has no branches, so it cannot hold the conditional {each.name!r}"
            )
        rounds = min((inner.count for inner in each.subroutines), default=1)
        total += 1 if _is_whole_collective(each) else max(rounds * sum(map(_written, each.subroutines)), 1)
    return total


def _is_whole_collective(instruction: Instruction) -> bool:
    return instruction.opcode in ir.COLLECTIVE_OPCODES and not instruction.is_expanded


class _Job:
    """What the traces of all ranks share."""

    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self.group_names: dict[Group, str] = {tuple(range(ranks)): ALL_RANKS}
        self.exact_s = self.rounded_s = 0.0
        self.summed_reduction: str | None = None
        self.beyond_astra_sim: dict[str, str] = {}  # what it does wrong, and at which collective
        self._tags: dict[Hashable, dict[Hashable, int]] = {}

    def write(self, graph: Graph, path: Path) -> None:
        with located(path):
            _check_size(graph)
            export = _RankExport(self, graph)
        header = {"parasim_format": OWN_FORMAT, "parasim_cores": graph.cores}
        write_trace(Trace(header | {"parasim_groups": json.dumps(export.groups)}, export.nodes), path)

    def tag(self, partners: Hashable, meeting: Hashable) -> int:
        tags = self._tags.setdefault(partners, {})
        return tags.setdefault(meeting, len(tags))


class _RankExport:
    """Nodes keep the order of the instructions, which decides what runs first."""

    def __init__(self, job: _Job, graph: Graph) -> None:
        self.job, self.rank = job, graph.processor_id
        self.tags = self._tags(graph)
        self.nodes: list[Node] = []
        self.resources = resource_names(graph)
        used = {each.groups[0]: None for each in graph.entry.walk() if _is_whole_collective(each)}
        self.groups = {job.group_names.setdefault(group, str(len(job.group_names))): group for group in used}
        self.groups.pop(ALL_RANKS, None)
        self._subroutine(graph.entry, [])

    def _tags(self, graph: Graph) -> dict[tuple[int, NodeType], int]:
        """A tag for each communication that only its counterparts share. They match as in a simulation."""
        ordered = list(graph.entry.walk_post_order())
        place = {each.id: index for index, each in enumerate(ordered)}
        ordered.sort(key=lambda each: place[(each.opcode == "recv-done" and each.bonded_id) or each.id])
        tags = {}
        met: Counter[Hashable] = Counter()
        for each in ordered:
            kinds = [NodeType.COLLECTIVE] if _is_whole_collective(each) else _own_messages(each)
            for kind in kinds:
                partners = each.groups if kind == NodeType.COLLECTIVE else self._ends(each, kind)
                tags[each.id, kind] = self.job.tag(partners, (each.tag, met[partners, each.tag]))
                met[partners, each.tag] += 1
        return tags

    def _ends(self, message: Instruction, kind: NodeType) -> tuple[int, int]:
        (peers,) = message.groups
        return (self.rank, peers[-1]) if kind == NodeType.SEND else (peers[0], self.rank)

    def _subroutine(self, subroutine: Subroutine, start: list[int]) -> list[int]:
        """Returns the nodes that end it. An operand may be listed after its user, so waits are filled in last."""
        waits = {each.id: [] if each.operand_ids else start for each in subroutine.instructions}
        last = {each.id: self._instruction(each, waits[each.id]) for each in subroutine.instructions}
        ends = dict(last)
        for each in subroutine.instructions:
            for operand in each.operand_ids:
                waits[each.id].append(last[operand])
                ends.pop(operand, None)
        return list(ends.values())

    def _instruction(self, instruction: Instruction, waits: list[int]) -> int:
        """Returns its last node."""
        if _is_whole_collective(instruction):
            return self._with_resource(instruction, self._collective(instruction, waits))
        messages = _own_messages(instruction)
        if not instruction.subroutines and not messages:
            return self._with_resource(instruction, self._computation(instruction, waits))
        for _ in range(min((inner.count for inner in instruction.subroutines), default=0)):
            for inner in instruction.subroutines:
                if not _is_empty(inner) or inner is instruction.subroutines[0]:
                    ends = self._subroutine(inner, waits)
                    waits = ends if len(ends) == 1 else [self._join(f"{inner.name} end", ends)]
        for kind in messages:
            waits = [self._message(instruction, kind, waits)]
        return waits[0]

    def _with_resource(self, instruction: Instruction, node: int) -> int:
        if instruction.id in self.resources:
            self.nodes[node].attributes["parasim_resource"] = self.resources[instruction.id]
        return node

    def _add(self, name: str, kind: NodeType, waits: list[int], micros: int = 0, **attributes: Any) -> int:
        """All are the device's: ASTRA-sim's statistics stop with an error at a node of the host."""
        self.nodes.append(Node(len(self.nodes), name, kind, waits, {"is_cpu_op": False} | attributes, micros))
        return len(self.nodes) - 1

    def _join(self, name: str, waits: list[int]) -> int:
        return self._add(name, NodeType.COMPUTE, waits, num_ops=0, tensor_size=0, parasim_opcode="null")

    def _computation(self, work: Instruction, waits: list[int]) -> int:
        if work.opcode == "null":
            return self._join(work.name, waits)
        if work.opcode not in ir.TIMED_OPCODES:  # the idle half of a message, which only takes its turn
            return self._add(work.name, NodeType.COMPUTE, waits, num_ops=0, tensor_size=0)
        micros = _integer(work.seconds * 1e6)
        self.job.exact_s += work.seconds
        self.job.rounded_s += micros / 1e6
        return self._add(
            work.name,
            NodeType.COMPUTE,
            waits,
            micros,
            num_ops=_integer(work.ops),
            tensor_size=_integer(work.bytes_in + work.bytes_out),
            parasim_seconds=float(work.seconds),
            **({} if work.opcode == "delay" else {"parasim_opcode": work.opcode}),
        )

    def _collective(self, collective: Instruction, waits: list[int]) -> int:
        (group,) = collective.groups
        inside = [each for inner in collective.subroutines for each in inner.walk()]
        times = [each.seconds for each in inside if each.opcode in ir.TIMED_OPCODES and each.seconds]
        if len(times) > 1:
            self.job.summed_reduction = collective.name
        if flaw := _flaw_in_astra_sim(collective):
            self.job.beyond_astra_sim.setdefault(flaw, collective.name)
        return self._add(
            collective.name,
            NodeType.COLLECTIVE,
            waits,
            comm_type=COLLECTIVES.index(collective.opcode),
            pg_name=self.job.group_names[group],
            comm_tag=self.tags[collective.id, NodeType.COLLECTIVE],
            **_sized(collective.bytes_out, len(group) if collective.opcode in GATHERS else 1),
            parasim_reduction_s=float(sum(times)),
        )

    def _message(self, message: Instruction, kind: NodeType, waits: list[int]) -> int:
        source, destination = self._ends(message, kind)
        size = _sized(message.bytes_in if kind == NodeType.SEND else message.bytes_out)
        tag = self.tags[message.id, kind]
        return self._add(
            message.name, kind, waits, comm_src=source, comm_dst=destination, comm_tag=tag, **size
        )


def _own_messages(instruction: Instruction) -> list[NodeType]:
    return (
        _MESSAGES[instruction.opcode]
        if instruction.opcode in _MESSAGES and not instruction.is_expanded
        else []
    )


def _is_empty(subroutine: Subroutine) -> bool:
    return all(each.opcode == "null" and not each.subroutines for each in subroutine.instructions)


def _sized(size: float, blocks: int = 1) -> dict[str, Any]:
    block = math.ceil(size / blocks)
    return {"comm_size": block} | ({} if block * blocks == size else {"parasim_bytes": float(size)})


def _integer(number: float) -> int:
    return round(min(number, _LARGEST_INTEGER))
