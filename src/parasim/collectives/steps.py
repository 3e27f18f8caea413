"""The entries of a schedule, and the plainest of them: a step of messages."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.collectives.parts import Embedded, Payload
from parasim.errors import InputError


class Embedding(NamedTuple):
    """A schedule runs on each row of `members`, with that row of `blocks` (out of `of`) for its vector."""

    members: IntArray
    blocks: IntArray
    of: int


@dataclass(frozen=True, eq=False)
class Entry(ABC):
    """A step, or a compact form that stands for many messages. A rank begins it once it has finished `after`."""

    after: tuple[Entry, ...]

    @property
    @abstractmethod
    def messages(self) -> int: ...

    @property
    @abstractmethod
    def reductions(self) -> int:
        """How many of the messages are reduced."""

    @abstractmethod
    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        """As steps, of which the first wait for `after`."""

    def folded(self, after: tuple[Entry, ...]) -> list[Step]:
        """The same steps, but that one may stand for further turns. They are alike in all but the data they carry."""
        return self.written_out(after)

    @abstractmethod
    def embedded(self, embedding: Embedding, after: tuple[Entry, ...]) -> Entry: ...


@dataclass(frozen=True, eq=False)
class Step(Entry):
    """Messages between positions of the group. On each rank the step's sends leave before it receives."""

    source: IntArray
    target: IntArray
    part: Payload
    reduce: bool
    emptied: np.ndarray | None = None  # messages that go out with no bytes, as in the published meshes
    stated_sizes: FloatArray | None = None  # where they do not follow from the part
    # Under a protocol, the position that hands each message to the network: its source, or a relay. A relay passes
    # it on from a buffer, and its own vector plays no part.
    via: IntArray | None = None
    further_turns: int = 0  # of a folded ring. Each is like this step, and follows the one before

    @property
    def messages(self) -> int:
        return len(self.source)

    @property
    def reductions(self) -> int:
        return self.messages if self.reduce else 0

    def sizes(self, whole: float) -> np.ndarray:
        """The bytes of each message, or one number for all."""
        amount = self.part.amount(whole) if self.stated_sizes is None else self.stated_sizes
        return amount if self.emptied is None else np.where(self.emptied, 0.0, amount)

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        return [self if after == self.after else replace(self, after=after)]

    def embedded(self, embedding: Embedding, after: tuple[Entry, ...]) -> Step:
        members, blocks, of = embedding
        return Step(
            after,
            members[:, self.source.astype(np.int64)].ravel(),
            members[:, self.target.astype(np.int64)].ravel(),
            Embedded(self.part, self.messages, blocks, of),
            self.reduce,
            None if self.emptied is None else np.tile(self.emptied, len(members)),
            further_turns=self.further_turns,
        )


After: TypeAlias = "Entry | Iterable[After] | None"
Some = TypeVar("Some", bound=Entry)


def entries_of(after: After) -> tuple[Entry, ...]:
    if isinstance(after, Entry):
        return (after,)
    if after is not None and (isinstance(after, str) or not isinstance(after, Iterable)):
        raise InputError(f"`after` takes what `send` returned, or a list of such steps, not {after!r}")
    return tuple(dict.fromkeys(entry for each in after or () for entry in entries_of(each)))


def last_of(entries: Sequence[Some]) -> tuple[Some, ...]:
    """Those that none of the others waits for."""
    awaited = {earlier for entry in entries for earlier in entry.after}
    return tuple(entry for entry in entries if entry not in awaited)


def embedded_copies(entries: Sequence[Entry], embedding: Embedding, after: tuple[Entry, ...]) -> list[Entry]:
    """They wait for each other as the originals do, and the first of them for `after`."""
    copy_of: dict[Entry, Entry] = {}
    for entry in entries:
        copy_of[entry] = entry.embedded(embedding, tuple(copy_of[each] for each in entry.after) or after)
    return list(copy_of.values())
