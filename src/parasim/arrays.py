"""Array types and small array operations that several parts share."""

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.integer]
FloatArray = NDArray[np.float64]


def are_equal(values: np.ndarray) -> bool:
    """Whether there is only one value among them."""
    return not np.count_nonzero(values != values.flat[0])


def occurrence(values: IntArray) -> IntArray:
    """For each element, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(values)) - np.searchsorted(ordered, ordered)
    return earlier


def offsets(counts: IntArray) -> IntArray:
    """Where each of several lists starts when they are laid end to end, and then where the last ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    starts[1:] = np.add.accumulate(counts, dtype=np.int64)
    return starts


def rotated(rows: IntArray, first: int) -> IntArray:
    """Each row begins with its element `first`, and goes round."""
    return np.concatenate([rows[:, first:], rows[:, :first]], axis=1)


def ranges(starts: IntArray, counts: IntArray) -> IntArray:
    """The numbers from each start on, so many of each, laid end to end."""
    return np.repeat(starts - offsets(counts)[:-1], counts) + np.arange(counts.sum())
