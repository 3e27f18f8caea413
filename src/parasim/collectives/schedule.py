"""What an algorithm writes: who sends which part of the data to whom, after what."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import FloatArray, IntArray, are_equal
from parasim.collectives.forms import Exchange, Form, Pipeline, Ring, Tree, Way, Whose
from parasim.collectives.parts import WHOLE, Part
from parasim.collectives.protocol import Protocol
from parasim.collectives.steps import After, Embedding, Entry, Step, embedded_copies, entries_of, last_of
from parasim.collectives.system_view import Look, SystemView, Viewer
from parasim.errors import InputError, located, unknown
from parasim.graph.pair_sizes import PairSizes
from parasim.io.units import whole_number


class Schedule:
    """One collective on one group, as an algorithm builds it, a step at a time for all ranks at once.

    Members go by their position in the group. Block `i` of `n` is the share of position `i`: what it holds
    before an all-gather and after a reduce-scatter. A root is position 0. In an all-to-all, block `k` is what
    goes `k` positions ahead: a position starts with what it has for that one, and ends with what came as far.
    """

    def __init__(
        self,
        opcode: str,
        ranks: Sequence[int],
        size: float,
        look: Look | None = None,
        pair_sizes: PairSizes | None = None,
    ) -> None:
        self.opcode = opcode
        self.size = size  # of the full vector, in bytes
        self.n = len(ranks)
        self.positions = np.arange(self.n)
        self.entries: list[Entry] = []
        self.messages = 0
        self.uses_ranks = False  # if not, the schedule serves every group of n members
        self.uses_system = False
        self.pair_sizes = pair_sizes
        self.uses_pair_sizes = False
        self.protocol: Protocol | None = None
        self.chosen: str | None = None  # the label of the options that an algorithm picked itself
        self._ranks = np.array(ranks)
        self._look = look or Viewer()
        self._messages_in_steps = 0
        self._known: set[Entry] = set()

    @property
    def ranks(self) -> IntArray:
        """The rank at each position, for an algorithm that follows the system's layout."""
        self.uses_ranks = True
        return self._ranks

    @cached_property
    def system(self) -> SystemView:
        """Where each position is in the system, after placement, and the system's links."""
        self.uses_system = True
        return self._look(self.ranks)

    @property
    def pair_bytes(self) -> FloatArray | None:
        """[source, target], if the all-to-all has a size for each pair. An algorithm that never asks is refused."""
        self.uses_pair_sizes = True
        return None if self.pair_sizes is None else self.pair_sizes.matrix

    def send(
        self,
        source: ArrayLike,
        target: ArrayLike,
        part: Part = WHOLE,
        *,
        reduce: bool = False,
        after: After = None,
        sizes: ArrayLike | None = None,
        emptied: np.ndarray | None = None,
    ) -> Step:
        """Add a step: each `source` position sends `part` to its `target`, which stores it or reduces it in.

        A rank begins the step once it has finished the steps `after`, and finishes it once it has received.
        `sizes` are the bytes of the messages, for an all-to-all with a size for each pair.
        """
        sources, targets = np.asarray(source), np.asarray(target)
        if sources.shape != targets.shape:
            sources, targets = np.broadcast_arrays(sources, targets)
        self.expect(sources.size)
        sources, targets = sources.ravel(), targets.ravel()
        with self._at_next_step():
            stated = None if sizes is None else self._checked_sizes(sizes, len(sources))
            if len(sources):
                self._check_pairs(sources, targets)
                _check_part(part, len(sources), "messages")
            step = Step(self._awaited(after), sources, targets, part, reduce, emptied, stated)
        self._append(step)
        return step

    def ring(
        self, members: ArrayLike, part: Part, turns: int, *, reduce: bool = False, after: After = None
    ) -> After:
        """Add a step that repeats: each member sends its `part` to the next, then passes on what it received.

        Several rows of `members` are several rings, side by side.
        """
        with self._at_next_step():
            lines, waits = self._lines(members, part), self._awaited(after)
            limits.check_limit("turns", whole_number("turns", turns, least=0), limits.MAX_MESSAGES)
        if lines.shape[1] == 1 or not turns:
            return waits
        return self.add(Ring(waits, lines, part, int(turns), reduce))

    def exchange(
        self, members: ArrayLike, part: Part, whose: Whose, *, reduce: bool = False, after: After = None
    ) -> After:
        """Add a step in which each member sends to every other, within each row of `members`.

        `part` has an entry for each member. A message carries that of its "source", that of its "target", or
        that of the place whose number is the "distance" from the one to the other.
        """
        with self._at_next_step():
            lines, waits = self._lines(members, part), self._awaited(after)
            if whose not in get_args(Whose):
                raise unknown("owner of a part", whose, get_args(Whose))
        return waits if lines.shape[1] == 1 else self.add(Exchange(waits, lines, part, whose, reduce))

    def pipeline(
        self,
        child: ArrayLike,
        parent: ArrayLike,
        chunks: int,
        way: Way,
        part: Part = WHOLE,
        *,
        after: After = None,
    ) -> After:
        """Add a step that repeats along a tree's edges: `part` moves in `chunks`, a level at a time.

        On the way "up" it is reduced, on the way "down" it is stored, and "both" is one after the other.
        Several rows of `child` and `parent` are several trees, which each take an equal slice of `part`.
        """
        children, parents = map(np.array, np.broadcast_arrays(np.atleast_2d(child), np.atleast_2d(parent)))
        with self._at_next_step():
            waits = self._awaited(after)
            limits.check_limit("chunks", whole_number("chunks", chunks), limits.MAX_CHUNKS)
            if way not in get_args(Way):
                raise unknown("way", way, get_args(Way))
            if not children.size:
                return waits
            if children.ndim > 2 or not isinstance(part, Part) or _count_of(part) > 1:
                raise InputError("a pipeline takes a row of edges for each tree, and one part for all")
            self._check_pairs(children.ravel(), parents.ravel())
            trees = tuple(map(Tree.of_edges, children, parents))
        members = np.union1d(children, parents)[np.newaxis]
        return self.add(Pipeline(waits, members, trees, part, int(chunks), way))

    def embed(self, inner: Schedule, members: IntArray, blocks: IntArray, after: After) -> After:
        """Run `inner` on each row of `members`, with that row of `blocks` (out of `n`) for its vector."""
        if inner.protocol:
            raise InputError("nccl lays out whole groups, and cannot be a level of another algorithm")
        self.expect(inner._messages_in_steps * len(members))
        copies = embedded_copies(inner.entries, Embedding(members, blocks, self.n), entries_of(after))
        self._append(*copies)
        return last_of(copies) or after

    def expect(self, messages: int) -> None:
        """Refuse at once if steps with so many further messages would pass the limit, before they are written."""
        _check_message_count(self._messages_in_steps + messages)

    @property
    def forms(self) -> list[Form]:
        return [entry for entry in self.entries if isinstance(entry, Form)]

    def check_can_be_written_out(self) -> None:
        _check_message_count(self.messages)

    @property
    def steps(self) -> list[Step]:
        """With the compact forms written out, anew each time."""
        return self.as_steps(folded=False)

    def as_steps(self, folded: bool) -> list[Step]:
        self.check_can_be_written_out()
        if not self.forms:
            return cast(list[Step], list(self.entries))
        steps: list[Step] = []
        ends: dict[Entry, tuple[Step, ...]] = {}
        for entry in self.entries:
            after = tuple(end for earlier in entry.after for end in ends[earlier])
            made = entry.folded(after) if folded else entry.written_out(after)
            ends[entry] = last_of(made)
            steps += made
        return steps

    def add(self, form: Entry) -> After:
        """Unchecked. A form stays compact if it can."""
        if isinstance(form, Form) and form.saves_room and are_equal(form.shares):
            self._append(form)
            return form
        self.expect(form.messages)
        steps = form.written_out(form.after)
        self._append(*steps)
        return last_of(steps)

    def _append(self, *entries: Entry) -> None:
        self.entries += entries
        self._known.update(entries)
        for entry in entries:
            self.messages += entry.messages
            self._messages_in_steps += entry.messages if isinstance(entry, Step) else 0

    def _at_next_step(self) -> AbstractContextManager[None]:
        return located(f"step {len(self.entries)}")

    def _awaited(self, after: After) -> tuple[Entry, ...]:
        if not self._known.issuperset(entries := entries_of(after)):
            raise InputError("`after` names a step of another schedule")
        return entries

    def _checked_sizes(self, sizes: ArrayLike, messages: int) -> FloatArray:
        stated = np.array(sizes, np.float64).ravel()
        if self.pair_sizes is None:
            raise InputError("`sizes` is only for a schedule that has `pair_bytes`")
        if len(stated) not in (1, messages) or not np.all((stated >= 0) & (stated <= limits.MAX_BYTES)):
            raise InputError(f"`sizes` takes the bytes, 0 or more, of {messages} messages")
        return stated

    def _lines(self, members: ArrayLike, part: Part) -> IntArray:
        lines = np.array(members, ndmin=2)
        if lines.ndim > 2 or not lines.size:
            raise InputError("`members` takes a row of positions, or several rows")
        self._check_positions(lines)
        if np.bincount(lines.ravel()).max() > 1:
            raise InputError("a position can stand only once in `members`")
        _check_part(part, lines.size, "members")
        return lines

    def _check_pairs(self, source: IntArray, target: IntArray) -> None:
        self._check_positions(np.concatenate([source, target]))
        if (source == target).any():
            raise InputError("a position cannot send to itself")

    def _check_positions(self, positions: IntArray) -> None:
        if positions.dtype.kind != "i" or positions.min() < 0 or positions.max() >= self.n:
            raise InputError(f"positions must be integers from 0 to {self.n - 1}")


def _check_message_count(count: int) -> None:
    limits.check_limit("messages in one collective", count, limits.MAX_MESSAGES, at_least=True)


def _check_part(part: object, count: int, what: str) -> None:
    if not isinstance(part, Part):
        raise InputError(f"a part comes from `block` or `span`, not {part!r}")
    if _count_of(part) not in (1, count):
        raise InputError(f"{_count_of(part)} parts for {count} {what}")


def _count_of(part: Part) -> int:
    return max(np.asarray(part.start).size, np.asarray(part.stop).size)
