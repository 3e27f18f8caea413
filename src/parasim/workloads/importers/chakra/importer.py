"""Traces as graphs."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

from parasim.errors import DeadlockError, InputError, located, unknown, warn
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.resources import bond_to_resources
from parasim.graph.validate import validate
from parasim.io.files import PathLike
from parasim.io.rank_patterns import is_rank_pattern, rank_files, rank_path
from parasim.io.units import whole_number
from parasim.workloads.generators.single_collective import reduction_subroutine
from parasim.workloads.importers.chakra import name_parts, order
from parasim.workloads.importers.chakra.groups import (
    Groups,
    declared_groups,
    group_of,
    header_groups,
    name_of_group,
    read_groups,
)
from parasim.workloads.importers.chakra.matching import Matching
from parasim.workloads.importers.chakra.options import TraceOptions
from parasim.workloads.importers.chakra.peers import Peers
from parasim.workloads.importers.chakra.records import (
    COLLECTIVES,
    GATHERS,
    OWN_FORMAT,
    Node,
    NodeType,
    Trace,
    read_trace,
)
from parasim.workloads.processors import find_processor

_DEFAULT_PROCESSOR = "V100"  # as for HLO
_LOCAL_OPCODES = sorted(ir.TIMED_OPCODES | {"null"})


def import_traces(path: PathLike, **given: Any) -> Graph | RankGraphs:
    """The graphs of the files that fit `trace.%d.et`, or the graph of one file."""
    with located(path):
        options = TraceOptions(**{name: value for name, value in given.items() if value is not None})
        job = _Job(name_parts(path)[0], options, read_groups(options.groups or {}))
    workload = job.all_files(path) if is_rank_pattern(path) else job.one_file(path)
    job.match([workload] if isinstance(workload, Graph) else list(workload.values()))
    if job.hides_collectives and not job.awaits_collectives:
        job.note(
            "nothing waits for its collectives, so computation hides them and the time may be too short. "
            "Chakra's converter for PyTorch drops the waits between streams"
        )
    if job.given_groups and job.group_names and not job.group_names & job.given_groups.keys():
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
    given_groups: Groups
    everyone: Group = ()
    has_all_ranks: bool = False
    is_own: bool = True  # whether ParaSim wrote all its files
    awaits_collectives: bool = False  # some computation depends on one
    hides_collectives: bool = False  # one runs beside computation, and holds up none
    matching: Matching = field(default_factory=Matching)
    group_names: set[str] = field(default_factory=set)  # that its communications use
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

    def match(self, graphs: list[Graph]) -> None:
        if self.is_own:
            self.matching.tag_as_issued()
            return
        try:
            self.matching.tag_by_likeness(graphs)
        except DeadlockError as deadlock:
            self.note(f"it cannot finish, as {deadlock}")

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
        if self.is_own and self.header["parasim_format"] not in range(1, OWN_FORMAT + 1):
            raise InputError(f"a later ParaSim wrote it, in format {self.header['parasim_format']!r}")
        job.is_own &= self.is_own
        self.groups = declared_groups(self.nodes) | header_groups(self.header) | job.given_groups
        self.device_communicates = any(
            node.type >= NodeType.SEND and not node.is_on_host for node in self.nodes
        )
        self.build = Builder()

    def graph(self) -> Graph:
        stated, ignored = order.dependencies(self.nodes)
        waits, reordered = order.with_streams(self.nodes, stated)
        for caveat in ignored + reordered:
            self.job.note(caveat)
        instructions = []
        for node in self.nodes:
            with located(node):
                instructions.append(self._instruction(node))
        for instruction, numbers in zip(instructions, waits, strict=True):
            instruction.operand_ids = tuple(instructions[number].id for number in dict.fromkeys(numbers))
        communications = [number for number, each in enumerate(instructions) if each.groups]
        for number in order.in_order(waits, communications):
            if instructions[number].groups:
                self.job.matching.add(self.rank, self.nodes[number], instructions[number])
        resources = map(self._resource, self.nodes, instructions)
        users = [(each, name) for each, name in zip(instructions, resources, strict=True) if name]
        entry = self.build.subroutine("main", instructions + bond_to_resources(self.build, users))
        graph = Graph(self.job.name, entry, self.rank)
        if self.is_own:
            graph.cores = whole_number("parasim_cores", self.header.get("parasim_cores", 1))
        else:  # one for each unit, and one on which messages start
            graph.cores = len({name for each, name in users if each.seconds}) + bool(communications)
            self._note_waits(instructions, stated, waits)
        return graph

    def _resource(self, node: Node, instruction: Instruction) -> str:
        """The host, the device, its memory and each process group do one thing at a time."""
        if self.is_own:
            return str(node.attributes.get("parasim_resource", ""))
        if instruction.opcode in ir.COLLECTIVE_OPCODES:
            return f"group {name_of_group(node)}"
        return _unit(node) if instruction.seconds else ""

    def _note_waits(self, instructions: list[Instruction], stated: order.Waits, waits: order.Waits) -> None:
        """No wait is missing if the trace ends in its collectives, or if their streams hold up work."""
        collectives = [each.opcode in ir.COLLECTIVE_OPCODES for each in instructions]
        work = [bool(each.seconds) for each in instructions]
        self.job.awaits_collectives |= any(compress(order.reaches(stated, work), collectives))
        if not (self.job.awaits_collectives or self.job.hides_collectives):
            ends_in_them = all(compress(order.reaches(waits, collectives), work))
            all_hold_up_work = all(compress(order.reaches(waits, work), collectives))
            self.job.hides_collectives = not (ends_in_them or all_hold_up_work)

    def _instruction(self, node: Node) -> Instruction:
        if not NodeType.INVALID <= node.type <= NodeType.COLLECTIVE:
            raise InputError(f"its type {node.type} is not one of Chakra's schema 0.0.4")
        if node.type <= NodeType.METADATA:
            return self.build.instruction(node.name, "null")
        if node.type <= NodeType.COMPUTE:
            return self._computation(node)
        if node.is_on_host and (self.device_communicates or "comm_size" not in node.attributes):
            self.job.note(
                "communication nodes of the host count as its time to launch them, and move no data", node
            )
            return self._computation(node)
        if node.type == NodeType.COLLECTIVE and node.micros and not _is_described(node):
            self.job.note("collectives without a comm_type or a comm_size replay their recorded time", node)
            return self._computation(node)
        return self._collective(node) if node.type == NodeType.COLLECTIVE else self._message(node)

    def _computation(self, node: Node) -> Instruction:
        options = self.job.options
        flops, seconds = node.number("num_ops"), node.micros / 1e6
        size = options.in_bytes(node.number("tensor_size"))
        # The exact time holds unless someone has changed the rounded one since.
        is_exact = (
            "parasim_seconds" in node.attributes and abs(node.number("parasim_seconds") - seconds) < 1e-6
        )
        seconds = node.number("parasim_seconds") if is_exact else seconds
        is_modelled = options.compute == "roofline" and _unit(node) != "host"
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
        group = group_of(node, self.rank, job.everyone, self.groups, job.options.dimensions or None)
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
        peer = node.whole(other) if other in node.attributes else self._implied_peer(node)
        if peer is None and not node.micros:
            raise InputError(f"it has no {other}, and neither a group of two nor its host op tells the peer")
        if peer is None:
            self.job.note("sends and receives whose peer nothing tells replay their recorded time", node)
            return self._computation(node)
        return self.build.instruction(
            node.name,
            "send" if is_send else "recv",
            groups=(self._present((peer,)),),
            tag=node.whole("comm_tag", 0),
            bytes_in=self._size(node) if is_send else 0.0,
            bytes_out=0.0 if is_send else self._size(node),
        )

    def _implied_peer(self, message: Node) -> int | None:
        return self._peers.of(message, self.rank, self._group(message))

    @cached_property
    def _peers(self) -> Peers:
        return Peers(self.nodes)

    def _present(self, group: Group) -> Group:
        if self.job.has_all_ranks and max(group, default=0) >= len(self.job.everyone):
            raise InputError(f"it communicates with rank {max(group)}, which has no file")
        return group

    def _size(self, node: Node, blocks: int = 1) -> float:
        size = float(node.whole("comm_size") * blocks)
        exact = node.number("parasim_bytes", size)
        if not size and not self.is_own:
            self.job.note("a comm_size of 0 makes messages that carry no data", node)
        return self.job.options.in_bytes(exact if abs(exact - size) < blocks else size)


def _is_described(collective: Node) -> bool:
    kind = collective.attributes.get("comm_type")
    return kind == COLLECTIVES.index("barrier") or (kind is not None and "comm_size" in collective.attributes)


def _unit(node: Node) -> str:
    if node.is_on_host:
        return "host"
    if node.type >= NodeType.SEND:
        return "replay"
    return "device" if node.type == NodeType.COMPUTE else "memory"
