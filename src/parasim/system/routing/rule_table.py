"""Putting a Rule together from the parts that different kinds of station need."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from parasim.arrays import IntArray
from parasim.system.routing.candidates import NEXT_DIGIT, NO_SETS, Rule, distances

Choice = Callable[[IntArray], ArrayLike]  # from how far the destination's digit is ahead of the station's own


def within(width: int, inside: Choice = np.asarray, outside: Choice = lambda _: NEXT_DIGIT) -> Choice:
    """One choice for the `width` digits from the station's own on, and another for the rest."""
    return lambda ahead: np.where((ahead >= 0) & (ahead < width), inside(ahead), outside(ahead))


class RuleTable:
    """A station that is not added leaves every destination to the next rule."""

    def __init__(self, digit: IntArray, width: int, stations: int) -> None:
        """Each destination's `digit`, and each station's own, is less than `width`."""
        self._digit, self._width = digit, width
        self._row = np.zeros(stations, np.int32)
        self._first_set = np.full(stations, NO_SETS, np.int32)
        self._choices = [np.full(width, NEXT_DIGIT)]

    def add(self, stations: IntArray, first_set: IntArray, choice: Choice, own: IntArray | int = 0) -> None:
        ahead = distances(self._width)
        self._row[stations] = sum(map(len, self._choices)) + self._width - 1 - own
        self._first_set[stations] = first_set
        self._choices.append(np.broadcast_to(choice(ahead), ahead.shape))

    def rule(self) -> Rule:
        return Rule(self._digit, self._row, self._first_set, np.concatenate(self._choices, dtype=np.int32))
