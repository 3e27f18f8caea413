"""Writing a rank's work as one stream of instructions, with its communication."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Subroutine
from parasim.graph.stream import Stream
from parasim.graph.validate import validate
from parasim.workloads.importers.hlo.by_rank import Restriction
from parasim.workloads.importers.hlo.messages import Messages
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.steps import Ranks, Transfer
from parasim.workloads.importers.hlo.transfers import (
    GRAPH_OPCODE_OF_COLLECTIVE,
    Devices,
    payload_bytes,
    payloads,
)
from parasim.workloads.processors import Processor

_MET_IN_ORDER = 2**30  # the tag of collectives whose members come to them in different branches


class GraphWriter:
    """Makes the streams of one graph, and adds the transfers among `ops` to them."""

    def __init__(
        self, devices: Devices, processor: Processor, reduction_traffic: float, ops: Iterable[Op]
    ) -> None:
        self.devices = devices
        self.processor = processor
        self.reduction_traffic = reduction_traffic
        self.messages = Messages(devices, ops)
        self.restrictions: dict[int, Restriction] = {}  # that one graph for all ranks cannot express
        self._everyone = frozenset(range(devices.ranks))
        self._build = Builder()
        # Of the collectives that only some members come to at once: how often each member does, and an op.
        self._attendance: defaultdict[tuple[Group, str, float], Counter[int]] = defaultdict(Counter)
        self._attended: dict[tuple[Group, str, float], Op] = {}

    def stream(self) -> Stream:
        return Stream(self._build)

    def add_for(
        self, ranks: Ranks, stream: Stream, name: str, opcode: str, *forks: Stream, **fields: Any
    ) -> None:
        """Add an instruction that only these ranks have, and in which they also wait for the forks."""
        bypass = tuple(each.id for each in stream.tail)
        for fork in forks:
            stream.join(fork)
        stream.add(name, opcode, **fields)
        if len(ranks) < self.devices.ranks:
            self.restrictions[stream.tail[0].id] = Restriction(ranks, bypass)

    def add_transfer(self, stream: Stream, op: Op) -> None:
        self.add_step(stream, Transfer(op, self._everyone))

    def add_step(self, stream: Stream, transfer: Transfer, repeats: int = 1) -> None:
        """`repeats` is the product of the counts of the loops around it."""
        op = transfer.op
        with op.blamed():
            if op.action not in GRAPH_OPCODE_OF_COLLECTIVE:
                self._add_messages(stream, op, transfer.ranks)
            elif not transfer.roots:
                self._add_collective(stream, transfer, 0, payloads(op), payload_bytes(op), repeats)
            for root in dict.fromkeys(transfer.roots):
                parts = [part for part, its in zip(payloads(op), transfer.roots, strict=True) if its == root]
                self._add_collective(
                    stream, transfer, root, parts, sum(part.size_bytes for part in parts), repeats
                )

    def _add_collective(
        self, stream: Stream, transfer: Transfer, root: int, parts: list[Shape], size: float, repeats: int
    ) -> None:
        op, ranks = transfer.op, transfer.ranks
        opcode, groups = GRAPH_OPCODE_OF_COLLECTIVE[op.action], self.devices.rank_groups(op)
        if not 0 <= root < min(map(len, groups)):
            raise InputError(f"its root, {root}, is no place in a group of {min(map(len, groups))}")
        if root:
            groups = tuple(group[root:] + group[:root] for group in groups)
        divided: tuple[Group, ...] = ()
        if len(ranks) < self.devices.ranks:
            present = [group for group in groups if not ranks.isdisjoint(group)]
            groups = tuple(filter(ranks.issuperset, present))
            divided = tuple(group for group in present if not ranks.issuperset(group))

        def fields() -> dict[str, Any]:
            if opcode not in ir.REDUCING_OPCODES:
                return {"bytes_out": float(size)}
            elements = sum(part.elements for part in parts)
            seconds = self.processor.seconds(elements, bytes_accessed=self.reduction_traffic * size)
            return {"bytes_out": float(size), "subroutines": (self._reducer(seconds),)}

        if groups:
            stream.add(op.name, opcode, groups=groups, **fields())
        if divided:
            self.add_for(ranks, stream, op.name, opcode, groups=divided, tag=_MET_IN_ORDER, **fields())
        for group in divided:
            self._attendance[group, opcode, size].update(dict.fromkeys(ranks.intersection(group), repeats))
            self._attended.setdefault((group, opcode, size), op)

    def _reducer(self, seconds: float) -> Subroutine:
        """Two parameters and their sum, as ParaGraph's bridge keeps XLA's reducer.

        The parameters are free but take a turn in the queue, which lets a waiting send leave before the sum starts.
        """
        parameters = [self._build.instruction(name, "delay") for name in ("lhs", "rhs")]
        total = self._build.instruction("sum", "delay", parameters, seconds=seconds)
        return self._build.subroutine("reduction_subroutine", [*parameters, total])

    def _add_messages(self, stream: Stream, op: Op, ranks: Ranks) -> None:
        for side, tag, pairs in self.messages.halves(op, ranks):
            size = {"bytes_in" if side == "send" else "bytes_out": float(payload_bytes(op))}
            stream.add(
                op.name if op.action == side else f"{op.name}_{side}", side, groups=pairs, tag=tag, **size
            )

    def _check_attendance(self) -> None:
        for (group, opcode, size), times in self._attendance.items():
            least, most = min(group, key=times.__getitem__), max(group, key=times.__getitem__)
            if times[least] != times[most]:
                op = self._attended[group, opcode, size]
                raise InputError(
                    f"line {op.line}: {op.name} would never end. By their ids, rank {most} comes to such an "
                    f"{op.action} {times[most]} time(s) and rank {least}, of the same group, {times[least]}"
                )

    def graph(self, name: str, fill: Callable[[Stream], None]) -> Graph:
        """The graph whose entry `fill` writes."""
        main = self.stream()
        fill(main)
        self.messages.check_all_matched()
        self._check_attendance()
        ranks = self.devices.ranks
        if len(Graph(name, Subroutine("main", 0, main.instructions)).rank_ids) < ranks:
            # A graph's ranks are those that communicate, so each takes part in a barrier of its own.
            main.add("all_ranks", "barrier", groups=tuple((rank,) for rank in range(ranks)))
        graph = Graph(name, main.subroutine("main"))
        validate(graph)
        return graph
