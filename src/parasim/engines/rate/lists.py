"""A list of numbers in an array that has room for all. The array's last element is their count."""

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import inlined, unsigned


def new_list(room: int) -> IntArray:
    return np.zeros(room + 1, np.int64)


@inlined
def count(items: IntArray) -> int:
    return items[-1]


@inlined
def append(items: IntArray, item: int) -> None:
    items[unsigned(items[-1])] = item
    items[-1] += 1


@inlined
def clear(items: IntArray) -> int:
    """Returns how many it held. They stay in place until the next `append`."""
    held, items[-1] = items[-1], 0
    return held
