"""Writing a rank's work as one stream of instructions, with its communication."""

from collections import Counter
from collections.abc import Callable

from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Subroutine
from parasim.graph.stream import Stream
from parasim.graph.validate import validate
from parasim.workloads.hlo.module import Op
from parasim.workloads.hlo.transfers import GRAPH_OPCODE_OF_COLLECTIVE, Devices, payload_bytes
from parasim.workloads.processors import Processor


class GraphWriter:
    """Makes the streams of one graph, and adds the transfers to them."""

    def __init__(self, devices: Devices, processor: Processor, reduction_traffic: float) -> None:
        self.devices = devices
        self.processor = processor
        self.reduction_traffic = reduction_traffic
        self._build = Builder()
        self._tags: dict[object, int] = {}
        self._halves: Counter[tuple[str, object]] = Counter()
        self._unmatched: dict[object, Op] = {}

    def stream(self) -> Stream:
        return Stream(self._build)

    def add_transfer(self, stream: Stream, op: Op) -> None:
        with op.blamed():
            groups, size = self.devices.rank_groups(op), float(payload_bytes(op))
            if op.action in GRAPH_OPCODE_OF_COLLECTIVE:
                self._add_collective(stream, op, groups, size)
            elif pairs := tuple(pair for pair in groups if pair[0] != pair[1]):
                self._add_messages(stream, op, pairs, size)

    def _add_collective(self, stream: Stream, op: Op, groups: tuple[Group, ...], size: float) -> None:
        opcode = GRAPH_OPCODE_OF_COLLECTIVE[op.action]
        reduction = []
        if opcode in ir.REDUCING_OPCODES:
            elements = sum(operand.shape.elements for operand in op.operands)
            seconds = self.processor.seconds(elements, bytes_accessed=self.reduction_traffic * size)
            reduction.append(self._reducer(seconds))
        stream.add(op.name, opcode, bytes_out=size, groups=groups, subroutines=tuple(reduction))

    def _reducer(self, seconds: float) -> Subroutine:
        """Two parameters and their sum, as ParaGraph's bridge keeps XLA's reducer.

        The parameters are free but take a turn in the queue, which lets a waiting send leave before the sum starts.
        """
        parameters = [self._build.instruction(name, "delay") for name in ("lhs", "rhs")]
        total = self._build.instruction("sum", "delay", parameters, seconds=seconds)
        return self._build.subroutine("reduction_subroutine", [*parameters, total])

    def _add_messages(self, stream: Stream, op: Op, pairs: tuple[Group, ...], size: float) -> None:
        is_permute = op.action == "collective-permute"
        tag = self._tags.setdefault(object() if is_permute else self._match(op, pairs), len(self._tags) + 1)
        if op.action != "recv":
            stream.add(
                f"{op.name}_send" if is_permute else op.name, "send", bytes_in=size, groups=pairs, tag=tag
            )
        if op.action != "send":
            stream.add(
                f"{op.name}_recv" if is_permute else op.name, "recv", bytes_out=size, groups=pairs, tag=tag
            )

    def _match(self, op: Op, pairs: tuple[Group, ...]) -> object:
        """What a send shares with its recv alone. JAX gives them all one channel, so they are numbered."""
        channel = (op.attributes.get("channel_id"), frozenset(pairs))
        self._halves[op.opcode, channel] += 1
        key = (channel, self._halves[op.opcode, channel])
        if self._unmatched.pop(key, None) is None:
            self._unmatched[key] = op
        return key

    def graph(self, name: str, fill: Callable[[Stream], None]) -> Graph:
        """The graph whose entry `fill` writes."""
        main = self.stream()
        fill(main)
        for op in self._unmatched.values():
            other = "recv" if op.opcode == "send" else "send"
            raise InputError(f"line {op.line}: {op.name} has no {other} with the same channel and pairs")
        ranks = self.devices.ranks
        if len(Graph(name, Subroutine("main", 0, main.instructions)).rank_ids) < ranks:
            # A graph's ranks are those that communicate, so each takes part in a barrier of its own.
            main.add("all_ranks", "barrier", groups=tuple((rank,) for rank in range(ranks)))
        graph = Graph(name, main.subroutine("main"))
        validate(graph)
        return graph
