"""Exchanges among ranks whose numbers differ in one digit: recursive doubling, and halving and doubling."""

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.algorithms.options import Radix
from parasim.collectives.parts import NOTHING, WHOLE, Part
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After


def extra_count(n: int, radix: int) -> int:
    """How many of `n` ranks lie beyond the last multiple of the largest power of `radix`."""
    power = 1
    while power * radix <= n:
        power *= radix
    return n % power


class Knomial:
    """The group as numbers of several digits. Extra ranks have none: a proxy stands in for each."""

    def __init__(self, schedule: Schedule, radix: int) -> None:
        self.schedule = schedule
        positions, extras = schedule.positions, extra_count(schedule.n, radix)
        self.extras = 2 * np.arange(extras) + 1
        self.proxies = self.extras - 1
        self.members = np.delete(positions, self.extras)
        self.numbers = np.arange(len(self.members))
        self.digits: list[tuple[int, int]] = []  # the stride and the radix of each
        stride = 1
        while stride < len(self.members):
            self.digits.append((stride, min(radix, len(self.members) // stride)))
            stride *= radix
        # Where each position has a block of its own, a proxy looks after its extra's too.
        self.is_all_reduce = schedule.opcode == "all-reduce"
        number_of = np.maximum(positions // 2, positions - extras)
        self.owners = self.numbers if self.is_all_reduce else number_of

    def pairs(self, stride: int, radix: int) -> tuple[IntArray, IntArray]:
        """Each number with each that differs in this digit. All start with the next, so none is swamped."""
        self.schedule.expect(len(self.numbers) * (radix - 1))
        digit = self.numbers // stride % radix
        others = self.numbers + ((digit + np.arange(1, radix)[:, np.newaxis]) % radix - digit) * stride
        return np.tile(self.numbers, radix - 1), others.ravel()

    def reduce_scatter(self, after: After, lane: tuple[int, int] = (0, 1)) -> After:
        after = self.fold(self._every_block().lane(*lane), True, after)
        for stride, radix in self.digits:
            me, peer = self.pairs(stride, radix)
            share = Part(self.owners % (stride * radix), peer % (stride * radix)).lane(*lane)
            after = self.schedule.send(self.members[me], self.members[peer], share, reduce=True, after=after)
        return after if self.is_all_reduce else self.unfold(self._extras_blocks().lane(*lane), after)

    def all_gather(self, after: After, lane: tuple[int, int] = (0, 1), nearest_first: bool = False) -> After:
        if not self.is_all_reduce:
            after = self.fold(self._extras_blocks().lane(*lane), False, after)
        for stride, radix in self.digits if nearest_first else reversed(self.digits):
            me, peer = self.pairs(stride, radix)
            if nearest_first:
                held = Part(self.owners // stride, me // stride)
            else:
                held = Part(self.owners % (stride * radix), me % (stride * radix))
            after = self.schedule.send(self.members[me], self.members[peer], held.lane(*lane), after=after)
        return self.unfold(self._every_block().lane(*lane), after)

    def fold(self, part: Part, reduce: bool, after: After) -> After:
        if not len(self.extras):
            return after
        return self.schedule.send(self.extras, self.proxies, part, reduce=reduce, after=after)

    def unfold(self, part: Part, after: After) -> After:
        if not len(self.extras):
            return after
        return self.schedule.send(self.proxies, self.extras, part, after=after)

    def _every_block(self) -> Part:
        """Unlike WHOLE's, its lanes slice each block, as those of the other steps do."""
        return Part(np.zeros_like(self.owners), 0)

    def _extras_blocks(self) -> Part:
        return Part(self.schedule.positions, self.extras)


def halving_doubling(schedule: Schedule) -> None:
    """Rabenseifner's algorithm. The largest messages pass between the nearest positions."""
    pattern, after = Knomial(schedule, radix=2), None
    for reduce in lines.phases(schedule.opcode):
        after = pattern.reduce_scatter(after) if reduce else pattern.all_gather(after)


def recursive_doubling(schedule: Schedule, radix: Radix = 2) -> None:
    """Peers exchange all that they have, at growing distances."""
    pattern = Knomial(schedule, min(radix, schedule.n))
    if schedule.opcode == "all-gather":
        pattern.all_gather(None, nearest_first=True)
        return
    part, reduce = (NOTHING, False) if schedule.opcode == "barrier" else (WHOLE, True)
    after = pattern.fold(part, reduce, None)
    for digit in pattern.digits:
        me, peer = pattern.pairs(*digit)
        after = schedule.send(pattern.members[me], pattern.members[peer], part, reduce=reduce, after=after)
    pattern.unfold(part, after)
