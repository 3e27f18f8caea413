"""The graph data model: ParaGraph's instructions, subroutines and graphs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from parasim.graph.facts import StepFacts
from parasim.io.overview import as_html

COMPOSITE = -1  # the processor id of a graph that stands for all ranks
TRAFFIC = "synthetic traffic v"  # starts the name of a delay that stands for it. A version and options follow
BARE = (
    " bare"  # ends the name of a send that pays no library's protocol, or of a delay that is no computation
)

TIMED_OPCODES = frozenset({"delay", "infeed", "outfeed"})
CONTROL_OPCODES = frozenset({"call", "conditional", "while"})
REDUCING_OPCODES = frozenset({"all-reduce", "reduce", "reduce-scatter"})
ROOTED_OPCODES = ("broadcast", "reduce", "gather", "scatter")
COLLECTIVE_OPCODES = REDUCING_OPCODES | {
    "all-gather",
    "all-to-all",
    "barrier",
    "broadcast",
    "gather",
    "scatter",
}
SENDING_OPCODES = frozenset({"send", "send-start", "send-done"})
RECEIVING_OPCODES = frozenset({"recv", "recv-start", "recv-done"})
PROTOCOL_OPCODES = (SENDING_OPCODES | RECEIVING_OPCODES) - {"send", "recv"}
COMMUNICATION_OPCODES = COLLECTIVE_OPCODES | SENDING_OPCODES | RECEIVING_OPCODES | {"sendrecv"}
OPCODES = TIMED_OPCODES | CONTROL_OPCODES | COMMUNICATION_OPCODES | {"null"}
COSTS = ("ops", "bytes_in", "bytes_out", "transcendentals", "seconds")

_STATED_CORES = re.compile(r" cores=([1-9][0-9]{0,5})$")

Group = tuple[int, ...]


class SharedGroups(tuple[Group, ...]):
    """Groups that many instructions have. They are hashed once, so a look-up does not cost a pass over the ranks."""

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash


@dataclass(slots=True)
class Instruction:
    """One operation. A send's size is `bytes_in`; a receive's or a collective's is `bytes_out`.

    The root of a broadcast, reduce, gather or scatter is the first member of its group.
    """

    name: str
    opcode: str
    id: int
    ops: float = 0.0
    bytes_in: float = 0.0
    bytes_out: float = 0.0
    transcendentals: float = 0.0
    seconds: float = 0.0
    bonded_id: int = 0
    tag: int = 0
    groups: tuple[Group, ...] = ()
    operand_ids: tuple[int, ...] = ()
    subroutines: tuple[Subroutine, ...] = ()

    def owners(self, group: Group) -> Group:
        """The ranks that carry out this instruction for one of its groups, in a composite graph."""
        if self.opcode in COLLECTIVE_OPCODES:
            return group
        return group[:1] if self.opcode in SENDING_OPCODES else group[1:2]

    @property
    def is_expanded(self) -> bool:
        """Whether this communication holds its own messages, as in a graph that is already translated."""
        return any(inner.opcode in COMMUNICATION_OPCODES for sub in self.subroutines for inner in sub.walk())


@dataclass(slots=True)
class Subroutine:
    name: str
    root_id: int
    instructions: list[Instruction] = field(default_factory=list)
    probability: float = 1.0
    count: int = 1

    def walk(self) -> Iterator[Instruction]:
        """Every instruction at any depth, each before those inside it."""
        for instruction in self.instructions:
            yield instruction
            for inner in instruction.subroutines:
                yield from inner.walk()

    def post_order(self) -> list[Instruction]:
        """This level's instructions, each after its operands, with the root last.

        Those that do not feed the root come just before it. The subroutine must have no cycle.
        """
        by_id = {instruction.id: instruction for instruction in self.instructions}
        root = by_id[self.root_id]
        seen = {root.id}
        ordered = []
        stack = [(root, iter([*root.operand_ids, *by_id]))]
        while stack:
            instruction, operands = stack[-1]
            operand = next((operand for operand in operands if operand not in seen), None)
            if operand is None:
                ordered.append(instruction)
                stack.pop()
            else:
                seen.add(operand)
                stack.append((by_id[operand], iter(by_id[operand].operand_ids)))
        return ordered

    def walk_post_order(self) -> Iterator[Instruction]:
        """Every instruction at any depth, each after its operands and after those inside it."""
        for instruction in self.post_order():
            for inner in instruction.subroutines:
                yield from inner.walk_post_order()
            yield instruction


@dataclass(slots=True)
class Graph:
    """A program: composite (one for all ranks), or that of the rank `processor_id`."""

    name: str
    entry: Subroutine
    processor_id: int = COMPOSITE
    facts: StepFacts | None = field(default=None, compare=False)

    @property
    def is_composite(self) -> bool:
        return self.processor_id < 0

    @property
    def cores(self) -> int:
        """The cores that a rank needs, so that its computation does not hold up its communication.

        The end of the entry's name states them, as in `main cores=2`: every reader of the format keeps that.
        """
        stated = _STATED_CORES.search(self.entry.name)
        return int(stated[1]) if stated else 1

    @cores.setter
    def cores(self, cores: int) -> None:
        self.entry.name = _STATED_CORES.sub("", self.entry.name) + (f" cores={cores}" if cores > 1 else "")

    @property
    def rank_ids(self) -> list[int]:
        """The ranks that own a communication, ascending. A graph without any runs on rank 0."""
        if not self.is_composite:
            return [self.processor_id]
        distinct = {(each.opcode, each.groups): each for each in self.entry.walk() if each.groups}
        owners = {rank for each in distinct.values() for group in each.groups for rank in each.owners(group)}
        return sorted(owners) or [0]

    @property
    def ranks(self) -> int:
        """How many ranks a system needs to run this graph."""
        return self.rank_ids[-1] + 1

    def __repr__(self) -> str:
        whose = f"{self.ranks} ranks" if self.is_composite else f"rank {self.processor_id}"
        return f"<Graph {self.name!r}: {whose}, {sum(1 for _ in self.entry.walk())} instructions>"

    def _repr_html_(self) -> str:
        from parasim.graph.summary import graph_overview, summarise

        return as_html("Graph", graph_overview(summarise(self)))
