"""Which communication of one rank meets which of another. Those that meet get a tag of their own."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import NamedTuple

from parasim.errors import DeadlockError
from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction
from parasim.graph.resources import JointOrder
from parasim.workloads.importers.chakra.groups import name_of_group
from parasim.workloads.importers.chakra.records import Node


class _End(NamedTuple):
    instruction: Instruction
    id: int  # of its node
    group_name: str


_Parties = list[list[_End]]  # for each rank of a channel, its communications


class Matching:
    """A channel is a process group, or a source, a destination and a tag."""

    def __init__(self) -> None:
        self._channels: defaultdict[Hashable, dict[int, list[_End]]] = defaultdict(dict)

    def add(self, rank: int, node: Node, instruction: Instruction) -> None:
        """A rank's communications are added in the order in which it issues them."""
        end, peers = _End(instruction, node.id, name_of_group(node)), instruction.groups[0]
        channel: Hashable = (end.group_name, peers)
        if instruction.opcode not in ir.COLLECTIVE_OPCODES:
            channel = (rank, *peers) if instruction.opcode == "send" else (*peers, rank)
        self._channels[channel, instruction.tag].setdefault(rank, []).append(end)

    def tag_as_issued(self) -> None:
        _tag(list(parties.values()) for parties in self._channels.values())

    def tag_by_likeness(self, graphs: list[Graph]) -> None:
        """Raises DeadlockError if the ranks can finish neither that way nor as issued, which then holds."""
        _tag(_aligned(list(parties.values())) for parties in self._channels.values())
        try:
            JointOrder(graphs)
        except DeadlockError:
            self.tag_as_issued()
            JointOrder(graphs)


def _aligned(parties: _Parties) -> _Parties:
    """In the first order that puts like with like on all ranks. Ranks need not number or reach them alike."""
    orders = _FOR_COLLECTIVES if parties[0][0].instruction.opcode in ir.COLLECTIVE_OPCODES else _FOR_MESSAGES
    for key, likeness in orders:
        ordered = [sorted(ends, key=key) for ends in parties]
        if len({tuple(map(likeness, ends)) for ends in ordered}) == 1:
            return ordered
    return parties


def _work(end: _End) -> tuple[str, float]:
    return end.instruction.opcode, end.instruction.bytes_out


# What to sort by, and what must then agree.
_Order = tuple[Callable[[_End], tuple], Callable[[_End], Hashable]]
_FOR_COLLECTIVES: list[_Order] = [
    (lambda end: (end.instruction.name, end.id), lambda end: (end.instruction.name, _work(end))),
    (lambda end: (end.id,), _work),
]
_FOR_MESSAGES: list[_Order] = [(lambda end: (end.group_name,), lambda end: end.group_name)]


def _tag(channels: Iterable[_Parties]) -> None:
    tags = count(1)
    for parties in channels:
        own = [next(tags) for _ in range(max(map(len, parties)))]
        for ends in parties:
            for end, tag in zip(ends, own, strict=False):
                end.instruction.tag = tag
