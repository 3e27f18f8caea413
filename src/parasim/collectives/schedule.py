"""What an algorithm writes: who sends which part of the data to whom, after what."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError


@dataclass(frozen=True, eq=False)
class Part:
    """The part of the vector that each message of a step carries.

    The vector is cut into `len(labels)` equal blocks, and each block into `pieces` equal pieces. A message
    carries pieces `start` to `stop - 1` of every block whose entry in `labels` is `label`.
    `label`, `start` and `stop` are one number for all messages, or one for each.
    """

    labels: IntArray
    label: IntArray | int
    start: IntArray | int = 0
    stop: IntArray | int = 1
    pieces: int = 1

    def lane(self, index: int, lanes: int) -> Part:
        """One of `lanes` equal slices of this part, for streams that run side by side."""
        width = self.stop - self.start
        start = self.start * lanes + index * width
        return Part(self.labels, self.label, start, start + width, self.pieces * lanes)

    def labelled(self, label: IntArray) -> Part:
        return replace(self, label=label)

    def amount(self, whole: float) -> np.ndarray:
        """This part's share of `whole`. It divides once, so a share that is a whole number is exact."""
        block_count = np.bincount(self.labels)[self.label]
        return whole * block_count * (self.stop - self.start) / (len(self.labels) * self.pieces)


_ONE_BLOCK = np.zeros(1, np.int64)
WHOLE = Part(_ONE_BLOCK, 0)
NOTHING = Part(_ONE_BLOCK, 0, 0, 0)


def span(start: ArrayLike, stop: ArrayLike, of: int) -> Part:
    """Blocks `start` to `stop - 1` of a vector cut into `of` equal blocks. After the last comes block 0."""
    first, last = np.ravel(start), np.ravel(stop)
    if not isinstance(of, int | np.integer) or any(e.size and e.dtype.kind != "i" for e in (first, last)):
        raise InputError("blocks go by whole numbers")
    if np.any((first < 0) | (first > last) | (first >= of) | (last > first + of)) or of < 1:
        raise InputError(f"a part must start at a block from 0 to {of - 1}, and be 0 to {of} blocks long")
    return Part(_ONE_BLOCK, 0, first, last, of)


def block(index: ArrayLike, of: int) -> Part:
    """Block number `index` of a vector cut into `of` equal blocks."""
    return span(index, np.add(index, 1), of)


@dataclass(frozen=True, eq=False)
class Step:
    """Messages between positions of the group. On each rank the step's sends leave before it receives."""

    source: IntArray
    target: IntArray
    part: Part
    reduce: bool
    after: tuple[Step, ...]
    emptied: np.ndarray | None = None  # messages that go out with no bytes, as in the published meshes


After: TypeAlias = "Step | Iterable[After] | None"


def steps_of(after: After) -> tuple[Step, ...]:
    if isinstance(after, Step):
        return (after,)
    return tuple(dict.fromkeys(step for each in after or () for step in steps_of(each)))


def check_message_count(count: int) -> None:
    limits.check_limit("messages in one collective", count, limits.MAX_PROGRAM_NODES // 2)


class Schedule:
    """One collective on one group, as an algorithm builds it, a step at a time for all ranks at once.

    Members go by their position in the group. Block `i` of `n` is the share of position `i`: what it holds
    before an all-gather and after a reduce-scatter. A root is position 0. In an all-to-all, block `k` is what
    goes `k` positions ahead: a position starts with what it has for that one, and ends with what came as far.
    """

    def __init__(self, opcode: str, ranks: Sequence[int], size: float) -> None:
        self.opcode = opcode
        self.size = size  # of the full vector, in bytes
        self.n = len(ranks)
        self.positions = np.arange(self.n)
        self.steps: list[Step] = []
        self.uses_ranks = False  # if not, the schedule serves every group of n members
        self._ranks = np.array(ranks)
        self._messages = 0

    @property
    def ranks(self) -> IntArray:
        """The rank at each position, for an algorithm that follows the system's layout."""
        self.uses_ranks = True
        return self._ranks

    def send(
        self,
        source: ArrayLike,
        target: ArrayLike,
        part: Part = WHOLE,
        *,
        reduce: bool = False,
        after: After = None,
        emptied: np.ndarray | None = None,
    ) -> Step:
        """Add a step: each `source` position sends `part` to its `target`, which stores it or reduces it in.

        A rank begins the step once it has finished the steps `after`, and finishes it once it has received.
        """
        sources, targets = np.asarray(source), np.asarray(target)
        if sources.shape != targets.shape:
            sources, targets = np.broadcast_arrays(sources, targets)
        step = Step(sources.ravel(), targets.ravel(), part, reduce, steps_of(after), emptied)
        self._messages += sources.size
        check_message_count(self._messages)
        if sources.size:
            self._check(step)
        self.steps.append(step)
        return step

    def _check(self, step: Step) -> None:
        ends = np.concatenate([step.source, step.target])
        if ends.dtype.kind != "i" or ends.min() < 0 or ends.max() >= self.n:
            raise InputError(f"step {len(self.steps)}: positions must be integers from 0 to {self.n - 1}")
        if (step.source == step.target).any():
            raise InputError(f"step {len(self.steps)}: a position cannot send to itself")
