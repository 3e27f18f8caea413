"""Compact forms: entries of a schedule that stand for many messages, and take room only for their members.

In a ring and in a pipeline, a step repeats among the same pairs. In an exchange, each member sends to every other.
A form runs on one or more disjoint lines of members, which all follow one pattern and do not wait for each other.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple, cast

import numpy as np

from parasim.arrays import IntArray, rotated
from parasim.collectives.parts import Part
from parasim.collectives.steps import Embedding, Entry, Step, embedded_copies, entries_of
from parasim.errors import InputError

_LOW_TREE = 64  # levels: more than a balanced tree has
Way = Literal["up", "down", "both"]
Whose = Literal["source", "target", "distance"]


class Shape(IntEnum):
    RING = 0
    PIPELINE = 1
    EXCHANGE = 2


class Pairs(NamedTuple):
    source: IntArray
    target: IntArray
    tree: IntArray
    reduces: np.ndarray


class Pattern(NamedTuple):
    """What happens on one line, whose members go by their place in it. `translation.activities` has the details."""

    shape: Shape
    repeats: int
    depth: int
    pairs: Pairs
    sent: IntArray  # by place, the number of messages
    reduced: IntArray


class Leg(NamedTuple):
    members: IntArray
    pattern: Pattern
    share: float  # of the vector, in a message
    own: float = 1.0  # how much of that is the sender's own payload. It relays the rest
    to_relays: IntArray = np.empty(0, np.int64)  # the pairs that only hand a message to its relay
    channels: int = 1  # the connections over which each pair deals its messages. ECMP hashes each


@dataclass(frozen=True, eq=False)
class Form(Entry):
    members: IntArray  # a row a line

    @property
    @abstractmethod
    def pattern(self) -> Pattern: ...

    @property
    @abstractmethod
    def shares(self) -> np.ndarray:
        """Of the vector, that the messages carry. Only a form in which they are equal stays compact."""

    @property
    def saves_room(self) -> bool:
        """If not, its steps are as small, and let an engine follow each message."""
        pattern = self.pattern
        if pattern.shape == Shape.EXCHANGE:
            return self.members.shape[1] > 2
        return pattern.repeats > 1 or pattern.depth > _LOW_TREE

    @property
    def legs(self) -> list[Leg]:
        """What runs on the links under a protocol, side by side. It differs from the form where members relay."""
        return [Leg(self.members, self.pattern, float(np.max(self.shares)))]

    @cached_property
    def messages(self) -> int:
        return len(self.members) * int(self.pattern.sent.sum())

    @cached_property
    def reductions(self) -> int:
        return len(self.members) * int(self.pattern.reduced.sum())

    def embedded(self, embedding: Embedding, after: tuple[Entry, ...]) -> Form:
        members = embedding.members[:, self.members].reshape(-1, self.members.shape[1])
        return _EmbeddedForm(after, members, self, embedding)


@dataclass(frozen=True, eq=False)
class Ring(Form):
    part: Part  # what each member sends in the first turn
    turns: int
    reduce: bool

    @cached_property
    def pattern(self) -> Pattern:
        places = np.arange(self.members.shape[1])
        pairs = Pairs(places, np.roll(places, -1), np.zeros_like(places), np.full(len(places), self.reduce))
        sent = np.full(len(places), self.turns)
        return Pattern(Shape.RING, self.turns, self.turns, pairs, sent, sent * self.reduce)

    @property
    def shares(self) -> np.ndarray:
        return self.part.amount(1.0)

    @property
    def saves_room(self) -> bool:
        return self.turns > 1

    @cached_property
    def messages(self) -> int:
        return self.members.size * self.turns

    @cached_property
    def reductions(self) -> int:
        return self.messages * self.reduce

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        source, target = self.members.ravel(), rotated(self.members, 1).ravel()
        length, steps = self.members.shape[1], []
        twice = np.tile(np.arange(len(source)).reshape(self.members.shape), 2)
        for turn in range(self.turns):
            first_senders = twice[:, length - turn % length : 2 * length - turn % length].ravel()
            steps.append(Step(after, source, target, self.part.of_messages(first_senders), self.reduce))
            after = (steps[-1],)
        return steps

    def folded(self, after: tuple[Entry, ...]) -> list[Step]:
        """A ring stays a form only if its shares are equal."""
        source, target = self.members.ravel(), rotated(self.members, 1).ravel()
        return [Step(after, source, target, self.part, self.reduce, further_turns=self.turns - 1)]


@dataclass(frozen=True, eq=False)
class Exchange(Form):
    part: Part  # an entry for each member
    whose: Whose
    reduce: bool

    @cached_property
    def pattern(self) -> Pattern:
        length, none = self.members.shape[1], np.empty(0, np.int64)
        sent, pairs = np.full(length, length - 1), Pairs(none, none, none, np.empty(0, bool))
        return Pattern(Shape.EXCHANGE, 1, 1, pairs, sent, sent * self.reduce)

    @property
    def shares(self) -> np.ndarray:
        return self.part.amount(1.0)

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        """Each member starts with the next, so that none is swamped."""
        lines, length = self.members.shape
        source, distance = np.tile(np.arange(length), length - 1), np.repeat(np.arange(1, length), length)
        target = (source + distance) % length
        owner = {"source": source, "target": target, "distance": distance}[self.whose]
        part = self.part.of_messages((length * np.arange(lines)[:, np.newaxis] + owner).ravel())
        return [
            Step(after, self.members[:, source].ravel(), self.members[:, target].ravel(), part, self.reduce)
        ]


class Tree(NamedTuple):
    """An entry for each edge. The root's children have level 0."""

    child: IntArray
    parent: IntArray
    level: IntArray

    @classmethod
    def of_edges(cls, child: IntArray, parent: IntArray) -> Tree:
        edge_from = np.full(max(child.max(), parent.max()) + 1, -1)
        edge_from[child] = np.arange(len(child))
        if np.count_nonzero(edge_from >= 0) < len(child):
            raise InputError("in a tree, a position can have only one parent")
        above = edge_from[parent]  # the edge `level` further up, or -1. Each round doubles the distance
        level = (above >= 0).astype(np.int64)
        for _ in range(len(child).bit_length()):
            level, above = level + np.where(above < 0, 0, level[above]), np.where(above < 0, -1, above[above])
        if above.max() >= 0:
            raise InputError("a tree cannot have a cycle")
        return cls(child, parent, level)


@dataclass(frozen=True, eq=False)
class Pipeline(Form):
    """It has one line, with the members of all its trees in ascending order."""

    trees: tuple[Tree, ...]
    part: Part  # the same for all members. Each tree takes an equal slice
    chunks: int
    way: Way

    @cached_property
    def pattern(self) -> Pattern:
        (line,), legs = self.members, []
        for index, tree in enumerate(self.trees):
            top_first = np.argsort(tree.level, kind="stable")
            child, parent = np.searchsorted(line, [tree.child[top_first], tree.parent[top_first]])
            number = np.full(len(child), index)
            if self.way != "down":
                legs.append(Pairs(child[::-1], parent[::-1], number, np.ones(len(child), bool)))
            if self.way != "up":
                legs.append(Pairs(parent, child, number, np.zeros(len(child), bool)))
        pairs = Pairs(*map(np.concatenate, zip(*legs, strict=True)))
        depth = (2 if self.way == "both" else 1) * max(int(tree.level.max()) + 1 for tree in self.trees)
        sent, reduced = (
            self.chunks * np.bincount(ends, minlength=len(line))
            for ends in (pairs.source, pairs.target[pairs.reduces])
        )
        return Pattern(Shape.PIPELINE, self.chunks, depth, pairs, sent, reduced)

    @property
    def shares(self) -> np.ndarray:
        return self.part.amount(1.0) / (len(self.trees) * self.chunks)

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        """Chunks move a level a step. On both ways, each turns round at the root."""
        heights = [int(tree.level.max()) for tree in self.trees]
        turn = max(heights) if self.way == "both" else 0
        steps: list[Step] = []
        up: list[Step | None] = [None] * len(self.trees)
        down = up.copy()

        def move(index: int, chunk: IntArray, upwards: bool) -> None:
            """Along each edge of tree `index`, its `chunk`, if there is one of that number."""
            if (due := (chunk >= 0) & (chunk < self.chunks)).any():
                child, parent = self.trees[index].child[due], self.trees[index].parent[due]
                source, target = (child, parent) if upwards else (parent, child)
                part = self.part.lane(index * self.chunks + chunk[due], len(self.trees) * self.chunks)
                waits = entries_of(up[index] if upwards else [down[index], up[index]]) or after
                steps.append(Step(waits, source, target, part, reduce=upwards))
                (up if upwards else down)[index] = steps[-1]

        for time in range(turn + max(heights) + self.chunks):
            for index, tree in enumerate(self.trees):
                if self.way != "down":
                    move(index, time - (heights[index] - tree.level), upwards=True)
                if self.way != "up":
                    move(index, time - turn - tree.level, upwards=False)
        return steps


@dataclass(frozen=True, eq=False)
class _EmbeddedForm(Form):
    inner: Form
    embedding: Embedding

    @property
    def pattern(self) -> Pattern:
        return self.inner.pattern

    @property
    def shares(self) -> np.ndarray:
        return self.inner.shares * self.embedding.blocks.shape[1] / self.embedding.of

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        return cast(list[Step], embedded_copies(self.inner.written_out(()), self.embedding, after))

    def folded(self, after: tuple[Entry, ...]) -> list[Step]:
        return cast(list[Step], embedded_copies(self.inner.folded(()), self.embedding, after))
