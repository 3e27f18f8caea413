"""Hashes for colour refinement, which finds the parts of a graph that nothing tells apart."""

import numpy as np
from numpy.typing import NDArray

from parasim.arrays import IntArray

Colours = NDArray[np.uint64]  # hashes: the sum of several stands for their multiset


def mix(*parts: IntArray) -> Colours:
    """A hash of the parts in their order, by the steps of SplitMix64."""
    mixed = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        mixed += part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed


def sums_by(index: IntArray, colours: Colours, count: int) -> Colours:
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, index, colours)
    return sums


def distinct(colours: Colours) -> int:
    """Sorting is several times as fast as `np.unique`, which hashes."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(colours))))
