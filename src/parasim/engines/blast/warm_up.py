"""SuperSim's test of whether the network is warm or saturated: does a terminal's backlog still grow?"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from parasim.engines.blast.sources import Messages
from parasim.engines.jit.heap import NEVER
from parasim.workloads.blast.model import Blast, WarmUp

_FAST_FAIL = 3  # times the largest backlog of the first window


class _Terminal:
    def __init__(self, rule: WarmUp, cycle: int) -> None:
        self.rule, self.cycle = rule, cycle
        self.samples: deque[tuple[int, int]] = deque(maxlen=rule.window)
        self.fits, self.limit = 0, 0

    def is_saturated(self, time: int, backlog: int) -> bool | None:
        """Takes a sample. None if there is no verdict yet."""
        if not self.rule.interval:
            return False
        # SuperSim notes the first window's times in cycles, and later ones in time units. Verdicts depend on it.
        self.samples.append((time if self.fits else time // self.cycle, backlog))
        if len(self.samples) < self.rule.window:
            return None
        times, backlogs = zip(*self.samples, strict=True)
        self.limit = self.limit if self.fits else _FAST_FAIL * max(backlogs)
        self.fits += 1
        if backlog > self.limit:
            return True
        if len(times) * sum(each * flits for each, flits in self.samples) <= sum(times) * sum(backlogs):
            return False  # the slope of their line is not positive
        return True if self.fits == self.rule.attempts else None


class Detector:
    def __init__(self, blast: Blast, rule: WarmUp, cycle: int) -> None:
        self.ready = NEVER if rule.threshold else 0  # the time of the verdict
        self.is_saturated = False
        self._rule, self._active = rule, np.count_nonzero(blast.rates)
        self._undecided = {terminal: _Terminal(rule, cycle) for terminal in range(len(blast.rates))}
        self._verdicts = {False: 0, True: 0}
        self._created, self._delivered = np.zeros((2, len(blast.rates)), np.int64)  # flits, by terminal

    def observe(self, messages: Messages, since: int, until: int) -> None:
        for time, terminal, backlog in self._samples(messages, since, until):
            if terminal not in self._undecided:
                continue
            if (is_saturated := self._undecided[terminal].is_saturated(time, backlog)) is None:
                continue
            del self._undecided[terminal]
            self._verdicts[is_saturated] += 1
            share, threshold = self._verdicts[is_saturated] / self._active, self._rule.threshold
            if not self._undecided or (share > 1 - threshold if is_saturated else share >= threshold):
                self.ready, self.is_saturated = time, is_saturated
                return

    def _samples(self, messages: Messages, since: int, until: int) -> Iterator[tuple[int, int, int]]:
        """Each time that another interval of a terminal's flits is delivered, those of its flits that are not."""
        times = np.stack([messages.created, messages.arrived]).reshape(2, -1)
        is_arrival, message = ((times >= since) & (times < until)).nonzero()
        order = np.lexsort([times[is_arrival, message], messages.source.ravel()[message]])
        is_arrival, message = is_arrival[order], message[order]
        time, terminal = times[is_arrival, message], messages.source.ravel()[message]
        flits = messages.flits.ravel()[message]

        def running_sum(totals: np.ndarray, amounts: np.ndarray) -> np.ndarray:
            added = np.bincount(terminal, amounts, len(totals)).astype(np.int64)
            totals += added
            return amounts.cumsum() + (totals - added.cumsum())[terminal]

        created = running_sum(self._created, flits * (1 - is_arrival))
        delivered = running_sum(self._delivered, flits * is_arrival)
        (due,) = np.nonzero(is_arrival & (delivered % max(self._rule.interval, 1) < flits))
        due = due[time[due].argsort(kind="stable")]
        return zip(*(column[due].tolist() for column in (time, terminal, created - delivered)), strict=True)
