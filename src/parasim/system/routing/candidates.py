"""Which links a packet may take next, without a table of all pairs.

A destination is read as a few digits, such as its coordinates on a grid. The first digit in which it differs
from where the packet is picks a set of links. On a 256x128 torus that takes two rules of a few hundred entries.

A packet's *phase* is what routing must remember of its way so far, such as having crossed a wrap-around link. It
is 0 at first. A *station* is a routing node as a packet in some phase sees it: phase * routing nodes + node.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim.arrays import IntArray, offsets

NEXT_DIGIT = -1  # as a choice: this digit is right already
ARRIVED = -1  # as a set: all digits are
NO_SETS = -(2**30)  # as the first set of a station that no packet passes
ANY_CLASS = -1


class Rule(NamedTuple):
    """For one digit, a station's set is `first_set[station] + choices[row[station] + digit[destination]]`."""

    digit: IntArray
    row: IntArray
    first_set: IntArray
    choices: IntArray

    @classmethod
    def by_distance(cls, digit: IntArray, own: IntArray, first_set: IntArray, choices: IntArray) -> "Rule":
        """`choices` go with `distances(width)`: how far the destination's digit is ahead of the station's own."""
        return cls(digit, len(choices) // 2 - own, first_set, choices)


def distances(width: int) -> IntArray:
    return np.arange(1 - width, width)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Set s holds `links[set_start[s] : set_start[s + 1]]`.

    Packets that could otherwise wait for each other in a circle are kept in different classes of virtual channels.
    """

    rules: list[Rule]
    set_start: IntArray
    links: IntArray
    vc_class: IntArray  # for each of `links`
    phase_after: IntArray  # [link, class]

    @property
    def classes(self) -> int:
        return self.phase_after.shape[1]

    def set_for(self, station: IntArray, destination: IntArray) -> IntArray:
        return look_up(self.rules, station, destination)


def look_up(rules: list[Rule], station: IntArray, destination: IntArray) -> IntArray:
    """The set, or ARRIVED, for arrays that broadcast."""
    sets = np.full(np.broadcast_shapes(np.shape(station), np.shape(destination)), ARRIVED, np.int32)
    for rule in reversed(rules):
        choice = rule.choices[rule.row[station] + rule.digit[destination]]
        np.copyto(sets, np.maximum(rule.first_set[station] + choice, ARRIVED), where=choice != NEXT_DIGIT)
    return sets


class SetList:
    """Collects the sets of candidates, many at a time."""

    def __init__(self) -> None:
        self._batches: list[tuple[IntArray, ...]] = [(np.empty(0, np.int64),) * 3]
        self._count = 0

    def add(self, links: IntArray, vc_class: ArrayLike = 0) -> IntArray:
        """A set for each [station, choice], of the links along the last axis. Returns each station's first set."""
        stations, choices, _ = links.shape
        is_link = links >= 0
        classes = np.full(links.shape, vc_class)
        self._batches.append((is_link.sum(axis=2).ravel(), links[is_link], classes[is_link]))
        first, self._count = self._count, self._count + stations * choices
        return first + choices * np.arange(stations)

    def candidates(self, rules: list[Rule], phase_after: IntArray) -> Candidates:
        sizes, links, classes = map(np.concatenate, zip(*self._batches, strict=True))
        return Candidates(rules, offsets(sizes), links, classes, phase_after)
