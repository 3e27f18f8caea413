"""Where one curve overtakes another."""

import itertools

import pandas as pd


def crossovers(first: pd.Series, second: pd.Series) -> list[tuple[float, float]]:
    """Each (x, y) at which two curves, indexed by x and straight between their points, change places."""
    gap = (first - second).dropna().sort_index()
    gap = gap[gap != 0]
    found = []
    for left, right in itertools.pairwise(gap.index):
        if (gap[left] > 0) != (gap[right] > 0):
            share = gap[left] / (gap[left] - gap[right])
            found.append((left + share * (right - left), first[left] + share * (first[right] - first[left])))
    return found
