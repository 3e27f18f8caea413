"""Traces as graphs."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from parasim.errors import InputError, located, unknown, warn
from parasim.files import PathLike
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.validate import validate
from parasim.rank_patterns import is_rank_pattern, rank_files, rank_path
from parasim.units import whole_number
from parasim.workloads.chakra import name_parts, order
from parasim.workloads.chakra.groups import declared_groups, group_of, name_of_group
from parasim.workloads.chakra.options import TraceOptions
from parasim.workloads.chakra.records import (
    COLLECTIVES,
    GATHERS,
    OWN_FORMAT,
    Node,
    NodeType,
    Trace,
    read_trace,
)
from parasim.workloads.processors import find_processor
from parasim.workloads.single_collective import reduction_subroutine

_DEFAULT_PROCESSOR = "V100"  # as for HLO
_LOCAL_OPCODES = sorted(ir.TIMED_OPCODES | {"null"})


def import_traces(path: PathLike, **given: Any) -> Graph | RankGraphs:
    """The graphs of the files that fit `trace.%d.et`, or the graph of one file."""
    with located(path):
        job = _Job(name_parts(path)[0], TraceOptions.of(given))
    workload = job.all_files(path) if is_rank_pattern(path) else job.one_file(path)
    if job.options.groups and job.group_names and not job.group_names & job.options.groups.keys():
        job.note(
            f"`groups` has no effect: it names none of the trace's groups, such as {min(job.group_names)!r}"
        )
    for caveat, example in job.caveats.items():
        warn(f"{path}: {caveat}{example}")
    return workload


@dataclass
class _Job:
    """What the traces of all ranks share."""

    name: str
    options: TraceOptions
    everyone: Group = ()
    has_all_ranks: bool = False
    tags: dict[Hashable, int] = field(default_factory=dict)
    group_names: set[str] = field(default_factory=set)  # that its collectives use
    caveats: dict[str, str] = field(default_factory=dict)

    def all_files(self, pattern: PathLike) -> RankGraphs:
        paths = rank_files(pattern)
        if absent := set(range(len(paths))) - paths.keys():
            raise InputError(
                f"{pattern}: there is a file for rank {max(paths)}, but no {rank_path(pattern, min(absent))}"
            )
        if self.options.ranks not in (None, len(paths)):
            raise InputError(
                f"{pattern}: there are {len(paths)} files. `ranks` copies the trace of a single file"
            )
        self.everyone, self.has_all_ranks = tuple(paths), True
        return RankGraphs.of([self._graph(path, read_trace(path), rank) for rank, path in paths.items()])

    def one_file(self, path: PathLike) -> Graph:
        trace = read_trace(path)
        if self.options.ranks:
            self.everyone = tuple(range(self.options.ranks))
            return self._graph(path, trace, ir.COMPOSITE)
        self.everyone = (int(name_parts(path)[1] or 0),)
        graph = self._graph(path, trace, self.everyone[0])
        if any(each.opcode in ir.COMMUNICATION_OPCODES for each in graph.entry.instructions):
            self.note(
                "this is the trace of one rank, whose communication cannot be timed alone. "
                "Put %d in place of the rank to read all files, or give `ranks` to run it on so many"
            )
        return graph

    def note(self, caveat: str, node: Node | None = None) -> None:
        self.caveats.setdefault(caveat, f", as for {node}" if node else "")

    def _graph(self, path: PathLike, trace: Trace, rank: int) -> Graph:
        with located(path):
            if len(self.everyone) > 1:
                self.options.check_dimensions(len(self.everyone))
            graph = _RankImport(self, trace, rank).graph()
            validate(graph)
        return graph


class _RankImport:
    def __init__(self, job: _Job, trace: Trace, rank: int) -> None:
        self.job, self.header, self.nodes, self.rank = job, trace.header, trace.nodes, rank
        self.is_own = "parasim_format" in self.header  # then its dependencies say all about its order
        if self.is_own and self.header["parasim_format"] != OWN_FORMAT:
            raise InputError(f"a later ParaSim wrote it, in format {self.header['parasim_format']!r}")
        self.groups = declared_groups(self.nodes) | job.options.groups
        self.device_communicates = any(
            node.type >= NodeType.SEND and not node.attributes.get("is_cpu_op") for node in self.nodes
        )
        self.build = Builder()

    def graph(self) -> Graph:
        waits, ignored = order.dependencies(self.nodes)
        for caveat in ignored:
            self.job.note(caveat)
        instructions = []
        for node in self.nodes:
            with located(node):
                instructions.append(self._instruction(node))
        issued = order.in_order(waits)
        channels = list(map(self._channel, self.nodes, instructions))
        self._tag(instructions, issued, channels)
        if self.is_own:
            cores = whole_number("parasim_cores", self.header.get("parasim_cores", 1))
        else:
            cores = self._chain(instructions, waits, issued, channels)
        for instruction, numbers in zip(instructions, waits, strict=True):
            instruction.operand_ids = tuple(instructions[number].id for number in dict.fromkeys(numbers))
        graph = Graph(self.job.name, self.build.subroutine("main", instructions), self.rank)
        graph.cores = cores
        return graph

    def _channel(self, node: Node, instruction: Instruction) -> Hashable:
        """Communications that share a channel meet those of other ranks in order."""
        if instruction.opcode in ir.COLLECTIVE_OPCODES:
            return name_of_group(node), instruction.groups, instruction.tag
        if not instruction.groups:
            return None
        ends = (self.rank, instruction.groups[0][0])
        return *(ends if instruction.opcode == "send" else ends[::-1]), instruction.tag

    def _tag(self, instructions: list[Instruction], issued: list[int], channels: list[Hashable]) -> None:
        """Give what meets a tag of its own, as a graph's post-order need not be the trace's order."""
        met: Counter[Hashable] = Counter()
        tags = self.job.tags
        for number in issued:
            if (channel := channels[number]) is not None:
                instructions[number].tag = tags.setdefault((channel, met[channel]), len(tags) + 1)
                met[channel] += 1

    def _chain(
        self, instructions: list[Instruction], waits: order.Waits, issued: list[int], channels: list[Hashable]
    ) -> int:
        """A group, the host, the device and its memory each do one thing at a time. Returns the cores needed."""
        collectives = [each.opcode in ir.COLLECTIVE_OPCODES for each in instructions]
        order.chain(
            waits,
            issued,
            [channel if is_one else None for channel, is_one in zip(channels, collectives, strict=True)],
        )
        units = [
            _unit(node) if each.seconds else None for node, each in zip(self.nodes, instructions, strict=True)
        ]
        # Work that needs no communication goes first, so that the chain never keeps it waiting for any.
        is_slow = [bool(each.groups) and each.opcode != "send" for each in instructions]
        order.chain(waits, order.in_order(waits, is_slow), units)
        return max(len(set(units) - {None}) + any(each.groups for each in instructions), 1)

    def _instruction(self, node: Node) -> Instruction:
        if not NodeType.INVALID <= node.type <= NodeType.COLLECTIVE:
            raise InputError(f"its type {node.type} is not one of Chakra's schema 0.0.4")
        if node.type <= NodeType.METADATA:
            return self.build.instruction(node.name, "null")
        if node.type <= NodeType.COMPUTE:
            return self._computation(node)
        if node.attributes.get("is_cpu_op") and (
            self.device_communicates or "comm_size" not in node.attributes
        ):
            self.job.note(
                "communication nodes of the host count as its time to launch them, and move no data", node
            )
            return self._computation(node)
        if node.type == NodeType.COLLECTIVE and node.micros and not _is_described(node):
            self.job.note("collectives without a comm_type or a comm_size replay their recorded time", node)
            return self._computation(node)
        return self._collective(node) if node.type == NodeType.COLLECTIVE else self._message(node)

    def _computation(self, node: Node) -> Instruction:
        flops, size, seconds = node.number("num_ops"), node.number("tensor_size"), node.micros / 1e6
        options = self.job.options
        # The exact time holds unless someone has changed the rounded one since.
        is_exact = (
            "parasim_seconds" in node.attributes and abs(node.number("parasim_seconds") - seconds) < 1e-6
        )
        seconds = node.number("parasim_seconds") if is_exact else seconds
        is_modelled = options.prefers_roofline and _unit(node) != "host"
        if (flops or size) and (is_modelled or not (seconds or is_exact)):
            if options.processor is None:
                self.job.note(
                    f"without a `processor`, the roofline of a {_DEFAULT_PROCESSOR} gives times", node
                )
            seconds = find_processor(options.processor or _DEFAULT_PROCESSOR).seconds(
                flops, bytes_accessed=size
            )
        opcode = node.attributes.get("parasim_opcode", "delay" if seconds or self.is_own else "null")
        if opcode not in _LOCAL_OPCODES:
            raise unknown("parasim_opcode", opcode, _LOCAL_OPCODES)
        return self.build.instruction(node.name, opcode, seconds=seconds, ops=flops, bytes_out=size)

    def _collective(self, node: Node) -> Instruction:
        if (kind := node.whole("comm_type")) >= len(COLLECTIVES):
            raise InputError(f"its comm_type {kind} is none of Chakra's collectives")
        opcode, group = COLLECTIVES[kind], self._group(node)
        size = 0.0 if opcode == "barrier" else self._size(node, len(group) if opcode in GATHERS else 1)
        tag = node.whole("comm_tag", 0) if self.is_own else 0
        collective = self.build.instruction(node.name, opcode, bytes_out=size, groups=(group,), tag=tag)
        if seconds := node.number("parasim_reduction_s"):
            collective.subroutines = (reduction_subroutine(self.build, seconds),)
        return collective

    def _group(self, node: Node) -> Group:
        job = self.job
        job.group_names.add(name_of_group(node))
        group = group_of(node, self.rank, job.everyone, self.groups, job.options.dimensions)
        if self.rank != ir.COMPOSITE:
            return self._present(group)
        recorded = {rank for each in self.groups.values() for rank in each}
        if set(group) != set(job.everyone) and set(group) != recorded:
            raise InputError(
                "it spans only some ranks, so `ranks` cannot copy this trace. Read all files with %d"
            )
        return job.everyone

    def _message(self, node: Node) -> Instruction:
        if self.rank == ir.COMPOSITE:
            raise InputError(
                "it has a peer of its own, so `ranks` cannot copy this trace. Read all files with %d"
            )
        is_send = node.type == NodeType.SEND
        own, other = ("comm_src", "comm_dst") if is_send else ("comm_dst", "comm_src")
        if (stated := node.whole(own, self.rank)) != self.rank:
            raise InputError(
                f"its {own} is {stated}, but the file's name says that it is of rank {self.rank}"
            )
        return self.build.instruction(
            node.name,
            "send" if is_send else "recv",
            groups=(self._present((node.whole(other),)),),
            tag=node.whole("comm_tag", 0),
            bytes_in=self._size(node) if is_send else 0.0,
            bytes_out=0.0 if is_send else self._size(node),
        )

    def _present(self, group: Group) -> Group:
        if self.job.has_all_ranks and max(group, default=0) >= len(self.job.everyone):
            raise InputError(f"it communicates with rank {max(group)}, which has no file")
        return group

    def _size(self, node: Node, blocks: int = 1) -> float:
        size = float(node.whole("comm_size") * blocks)
        exact = node.number("parasim_bytes", size)
        if not size and not self.is_own:
            self.job.note("a comm_size of 0 makes messages that carry no data", node)
        return exact if abs(exact - size) < blocks else size


def _is_described(collective: Node) -> bool:
    kind = collective.attributes.get("comm_type")
    return kind == COLLECTIVES.index("barrier") or (kind is not None and "comm_size" in collective.attributes)


def _unit(node: Node) -> str:
    if node.attributes.get("is_cpu_op"):
        return "host"
    return {NodeType.COMPUTE: "device", NodeType.COLLECTIVE: "replay"}.get(NodeType(node.type), "memory")
