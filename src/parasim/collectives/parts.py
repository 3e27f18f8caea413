"""Which part of the vector a message carries."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from parasim.arrays import IntArray, ranges
from parasim.errors import InputError


class Intervals(NamedTuple):
    """Message `message[i]` carries the vector from `start[i] / units` up to `stop[i] / units`."""

    message: IntArray
    start: IntArray
    stop: IntArray
    units: int


class Payload(Protocol):
    """What the messages of a step carry."""

    def amount(self, whole: float) -> np.ndarray: ...

    def intervals(self, messages: int) -> Intervals: ...


def runs(first: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """The numbers of several runs laid end to end: which run each belongs to, and the number itself."""
    return np.repeat(np.arange(len(lengths)), lengths), ranges(first, lengths)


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

    def lane(self, index: IntArray | int, lanes: int) -> Part:
        """One of `lanes` equal slices of this part, for streams that run side by side."""
        width = self.stop - self.start
        start = self.start * lanes + index * width
        return Part(self.labels, self.label, start, start + width, self.pieces * lanes)

    def labelled(self, label: IntArray) -> Part:
        return Part(self.labels, label, self.start, self.stop, self.pieces)

    def of_messages(self, messages: IntArray) -> Part:
        """For new messages, which carry what these carry."""
        label, start, stop = (
            each[messages] if isinstance(each, np.ndarray) and each.size > 1 else each
            for each in (self.label, self.start, self.stop)
        )
        return Part(self.labels, label, start, stop, self.pieces)

    def amount(self, whole: float) -> np.ndarray:
        """This part's share of `whole`. It divides once, so a share that is a whole number is exact."""
        block_count = np.bincount(self.labels)[self.label]
        return whole * block_count * (self.stop - self.start) / (len(self.labels) * self.pieces)

    def intervals(self, messages: int) -> Intervals:
        label, start, stop = (np.full(messages, each) for each in (self.label, self.start, self.stop))
        counts = np.bincount(self.labels)
        message, index = runs((counts.cumsum() - counts)[label], counts[label])
        base = np.argsort(self.labels, kind="stable")[index] * self.pieces
        passed = start - start % self.pieces  # a lane of a span that wraps may start beyond the end
        start, stop = (start - passed)[message], (stop - passed)[message]
        wraps = stop > self.pieces
        return Intervals(
            np.concatenate([message, message[wraps]]),
            np.concatenate([base + start, base[wraps]]),
            np.concatenate([base + np.minimum(stop, self.pieces), (base + stop - self.pieces)[wraps]]),
            len(self.labels) * self.pieces,
        )


@dataclass(frozen=True, eq=False)
class Embedded:
    """The parts of a step that runs on several lines at once, each on its own selection of the vector.

    For line `i`, the vector of `inner` is the blocks `blocks[i]` out of `of`, laid end to end.
    """

    inner: Payload
    messages: int  # on each line
    blocks: IntArray
    of: int

    def amount(self, whole: float) -> np.ndarray:
        amount = self.inner.amount(whole * self.blocks.shape[1] / self.of)
        return np.tile(np.broadcast_to(amount, self.messages), len(self.blocks))

    def intervals(self, messages: int) -> Intervals:
        message, start, stop, units = self.inner.intervals(self.messages)
        lines, width = self.blocks.shape
        start, stop = start * width, stop * width  # a block is now `units` long
        interval, slot = runs(start // units, -(-stop // units) - start // units)
        base = self.blocks[:, slot] * units
        return Intervals(
            (np.arange(lines)[:, np.newaxis] * self.messages + message[interval]).ravel(),
            (base + np.maximum(start[interval] - slot * units, 0)).ravel(),
            (base + np.minimum(stop[interval] - slot * units, units)).ravel(),
            self.of * units,
        )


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
    return Part(_ONE_BLOCK, 0, first.astype(np.int64), last.astype(np.int64), int(of))


def block(index: ArrayLike, of: int) -> Part:
    """Block number `index` of a vector cut into `of` equal blocks."""
    return span(index, np.add(index, 1), of)
