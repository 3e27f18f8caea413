"""Flattening a graph's nested subroutines into the nodes of one rank, with gaps for the collectives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from parasim.graph import ir
from parasim.graph.ir import Instruction, Subroutine
from parasim.translation.program import Kind, Origin, Program

_KIND_OF_LEAF = {"null": Kind.NULL, "send-done": Kind.PASS, "recv-start": Kind.PASS} | dict.fromkeys(
    ir.TIMED_OPCODES, Kind.DELAY
)
# Each with its turns before and after: those of the push protocol's recv-start and send-done.
_MESSAGE_ENDS = {
    "send-start": [(Kind.SEND, 0, 0)],
    "recv-done": [(Kind.RECV, 0, 0)],
    "send": [(Kind.SEND, 0, 1)],
    "recv": [(Kind.RECV, 1, 0)],
    "sendrecv": [(Kind.SEND, 1, 0), (Kind.RECV, 0, 0)],
}


class Gap(NamedTuple):
    """A collective. No edge leads from `enter` to `exit`: its messages go there."""

    instruction: Instruction
    origin: int
    enter: int
    exit: int


class MessageEnd(NamedTuple):
    """A send or receive of the graph's own, whose peer is yet to be filled in."""

    instruction: Instruction
    kind: Kind
    node: int


class Claim(NamedTuple):
    """An instruction's use of a resource."""

    instruction: Instruction
    resource: str
    acquire: int
    release: int


class _Node(NamedTuple):
    kind: Kind
    origin: int
    seconds: float = 0.0
    bytes: float = 0.0
    parameter: float = 0.0
    partner: int = -1
    turns_before: int = 0
    turns_after: int = 0


class Skeleton:
    """`piece` is the flattened subroutine. Its instructions are appended to `origins`. `resources` go by id."""

    def __init__(
        self, subroutine: Subroutine, origins: list[Origin], resources: Mapping[int, str] | None = None
    ) -> None:
        self.claims: list[Claim] = []
        self.gaps: list[Gap] = []
        self.message_ends: list[MessageEnd] = []
        self.passes: list[tuple[Instruction, int]] = []  # each send-done and recv-start, with its node
        self._origins, self._resources = origins, resources or {}
        # Flat lists, since the garbage collector would go through a tuple for each, again and again.
        self._nodes: list[float] = []
        self._edges: list[int] = []
        entry = self._add(_Node(Kind.JOIN, -1))
        last = self._subroutine(subroutine, entry, parent=-1, executions=1.0)
        self.piece = self._as_piece(entry, last)
        if self.gaps or self.message_ends:
            self._sort_in_post_order(subroutine)

    def _add(self, node: _Node, *after: int) -> int:
        number = len(self._nodes) // len(node)
        self._nodes += node
        for earlier in after:
            self._edges += earlier, number
        return number

    def _subroutine(self, subroutine: Subroutine, start: int, parent: int, executions: float) -> int:
        """Returns a node that finishes when all of the subroutine has."""
        spans = {each.id: self._with_resource(each, parent, executions) for each in subroutine.instructions}
        unused = dict(spans)
        for instruction in subroutine.instructions:
            first = spans[instruction.id][0]
            if not instruction.operand_ids:
                self._edges += start, first
            for operand in instruction.operand_ids:
                self._edges += spans[operand][1], first
                unused.pop(operand, None)
        return self._add(_Node(Kind.JOIN, parent), *(last for _, last in unused.values()))

    def _with_resource(self, instruction: Instruction, parent: int, executions: float) -> tuple[int, int]:
        if instruction.id not in self._resources:
            return self._instruction(instruction, parent, executions)
        origin = len(self._origins)
        acquire = self._add(_Node(Kind.ACQUIRE, origin))
        first, last = self._instruction(instruction, parent, executions)
        self._edges += acquire, first
        release = self._add(_Node(Kind.RELEASE, origin), last)
        self.claims.append(Claim(instruction, self._resources[instruction.id], acquire, release))
        return acquire, release

    def _instruction(self, instruction: Instruction, parent: int, executions: float) -> tuple[int, int]:
        """Returns its first and its last node."""
        opcode, origin = instruction.opcode, len(self._origins)
        self._origins.append(Origin(instruction.name, opcode, instruction.id, parent, executions))
        if not instruction.subroutines and opcode in _KIND_OF_LEAF:
            kind = _KIND_OF_LEAF[opcode]
            leaf = self._add(_Node(kind, origin, instruction.seconds if kind == Kind.DELAY else 0.0))
            if kind == Kind.PASS:
                self.passes.append((instruction, leaf))
            return leaf, leaf
        if not instruction.subroutines and opcode in ir.PROTOCOL_OPCODES:
            leaf = self._message_ends(instruction, origin)
            return leaf, leaf

        last = enter = self._add(_Node(Kind.ENTER, origin))
        if opcode in ir.COLLECTIVE_OPCODES and not instruction.is_expanded:
            self.gaps.append(Gap(instruction, origin, enter, self._add(_Node(Kind.EXIT, origin))))
            return enter, self.gaps[-1].exit
        if opcode == "while":
            last = self._loop(instruction, enter, origin, executions)
        elif opcode == "conditional":
            last = self._conditional(instruction, enter, origin, executions)
        else:
            for subroutine in instruction.subroutines:
                last = self._subroutine(subroutine, last, origin, executions)
            if opcode in _MESSAGE_ENDS and not instruction.is_expanded:
                last = self._message_ends(instruction, origin, last)
        return enter, self._add(_Node(Kind.EXIT, origin), last)

    def _message_ends(self, instruction: Instruction, origin: int, *after: int) -> int:
        for kind, turns_before, turns_after in _MESSAGE_ENDS[instruction.opcode]:
            size = instruction.bytes_in if kind == Kind.SEND else instruction.bytes_out
            node = _Node(kind, origin, bytes=size, turns_before=turns_before, turns_after=turns_after)
            after = (self._add(node, *after),)
            self.message_ends.append(MessageEnd(instruction, kind, after[0]))
        return after[0]

    def _loop(self, loop: Instruction, enter: int, origin: int, executions: float) -> int:
        count = min(subroutine.count for subroutine in loop.subroutines)
        last = head = self._add(_Node(Kind.JOIN, origin), enter)
        for subroutine in loop.subroutines:
            last = self._subroutine(subroutine, last, origin, executions * count)
        return self._add(_Node(Kind.LOOP_END, origin, parameter=count, partner=head), last)

    def _conditional(self, conditional: Instruction, enter: int, origin: int, executions: float) -> int:
        branch = self._add(_Node(Kind.BRANCH, origin, parameter=conditional.id), enter)
        total = sum(subroutine.probability for subroutine in conditional.subroutines)
        ends = []
        for subroutine in conditional.subroutines:
            start = self._add(_Node(Kind.JOIN, origin, parameter=subroutine.probability / total), branch)
            ends.append(self._subroutine(subroutine, start, origin, executions))
        return self._add(_Node(Kind.MERGE, origin), *ends)

    def _as_piece(self, entry: int, last: int) -> Program:
        columns = np.array(self._nodes, np.float64).reshape(-1, len(_Node._fields)).T
        kind, origin, seconds, size, parameter, partner, *turns = columns
        before, after = np.array(self._edges, np.int32).reshape(-1, 2).T
        return Program(
            kind=kind.astype(np.int8),
            rank=np.zeros(len(kind), np.int32),
            peer=np.full(len(kind), -1, np.int32),
            partner=partner.astype(np.int32),
            origin=origin.astype(np.int32),
            turns_before=turns[0].astype(np.int8),
            turns_after=turns[1].astype(np.int8),
            bytes=size,
            extra_bytes=np.zeros(len(kind)),
            seconds=seconds,
            parameter=parameter,
            before=before,
            after=after,
            entries=np.array([entry], np.int32),
            exits=np.array([last], np.int32),
        )

    def _sort_in_post_order(self, subroutine: Subroutine) -> None:
        """Communication without tags is matched across ranks in this order: a receive by its start."""
        place = {instruction.id: index for index, instruction in enumerate(subroutine.walk_post_order())}

        def place_of_start(end: MessageEnd) -> int:
            started_by = end.instruction.bonded_id if end.instruction.opcode == "recv-done" else 0
            return place[started_by or end.instruction.id]

        self.gaps.sort(key=lambda gap: place[gap.instruction.id])
        self.claims.sort(key=lambda claim: place[claim.instruction.id])
        self.message_ends.sort(key=place_of_start)
