"""From trees to steps. Each tree's chunk is cut into slices, which follow each other a level at a time.

The slices are dealt out to lanes. A lane's steps wait only for each other, so its messages are under way
while those of another lane arrive and are reduced.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.collectives.parts import NOTHING, Intervals
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After, Step, entries_of
from parasim.collectives.synthesis.pairs import Pairs

_LANES = 4  # with fewer, ports fall idle where a rank sends to several peers in turn
_SLICES = 2 ** np.arange(11)  # in a lane
_MOST_MESSAGES = 400_000  # more would be slow to simulate
_UNEVENNESS = 1.3  # a step lasts until its last message is in, which is later than the busiest link needs
_GOOD_ENOUGH = 1.02  # of the least time of all that are tried


@dataclass(frozen=True, eq=False)
class Phase:
    """The edges of all trees, on the way up or on the way down. The arrays go by edge."""

    tree: IntArray
    pair: IntArray
    step: IntArray  # in which it carries its first slice
    reduce: bool
    trees: int
    pairs: int

    @cached_property
    def begun(self) -> IntArray:
        """[pair, step]: how many of its edges have begun before that step."""
        width = int(self.step.max()) + 2
        counts = np.bincount(self.pair.astype(np.int64) * width + self.step + 1, minlength=self.pairs * width)
        return counts.reshape(self.pairs, width).cumsum(axis=1)


@dataclass(frozen=True, eq=False)
class _Slices:
    """What the messages of one step carry: a slice for each edge of the pair that is at work."""

    phase: Phase
    step: int
    slices: int  # in a lane
    lane: int
    lanes: int
    pairs: IntArray  # by message
    counts: IntArray

    def amount(self, whole: float) -> np.ndarray:
        return whole * self.counts / (self.phase.trees * self.lanes * self.slices)

    def intervals(self, messages: int) -> Intervals:
        phase, turn = self.phase, self.step - self.phase.step
        at_work = (turn >= 0) & (turn < self.slices)
        start = (phase.tree[at_work].astype(np.int64) * self.lanes + self.lane) * self.slices + turn[at_work]
        message = np.searchsorted(self.pairs, phase.pair[at_work])
        return Intervals(message, start, start + 1, phase.trees * self.lanes * self.slices)


class Pipeline(NamedTuple):
    pairs: Pairs
    phases: Sequence[Phase]
    lanes: int
    slices: int  # in a lane
    seconds: float  # an estimate


def write_steps(schedule: Schedule, pipeline: Pipeline) -> None:
    pairs, phases, lanes, slices, _ = pipeline
    latest: list[After] = [None] * lanes
    for step in range(_step_count(phases, slices)):
        counts = [_at_work(phase.begun, step, slices) for phase in phases]
        waiting, answering = _receipts(pairs, np.flatnonzero(sum(counts)))
        for lane, after in enumerate(latest):
            made = []
            for phase, count in zip(phases, counts, strict=True):
                if len(used := np.flatnonzero(count)):
                    part = _Slices(phase, step, slices, lane, lanes, used, count[used])
                    ends = pairs.source[used], pairs.target[used]
                    made.append(schedule.add(Step(entries_of(after), *ends, part, phase.reduce)))
            if len(waiting):
                made.append(schedule.send(answering, waiting, NOTHING, after=after))
            latest[lane] = made or after


def _step_count(phases: Sequence[Phase], slices: int) -> int:
    return phases[-1].begun.shape[1] - 2 + slices


def _at_work(begun: np.ndarray, step: IntArray | int, slices: int) -> np.ndarray:
    return begun.take(step + 1, axis=1, mode="clip") - begun.take(step + 1 - slices, axis=1, mode="clip")


def _receipts(pairs: Pairs, used: IntArray) -> tuple[IntArray, IntArray]:
    """Members that only send in a step, and for each a peer from which it waits for an empty message.

    Without that it would hand over its later slices at the same instant, and they could leave in any order.
    """
    senders, first = np.unique(pairs.source[used], return_index=True)
    only_sends = ~np.isin(senders, pairs.target[used])
    return senders[only_sends], pairs.target[used[first[only_sends]]]


def best_pipeline(pairs: Pairs, phases: Sequence[Phase], size: float) -> Pipeline:
    """More slices fill the pipeline sooner, but every step has its latency."""
    loads: list[FloatArray] = [pairs.load @ phase.begun * (size / phase.trees) for phase in phases]
    latency_s = np.mean([pairs.latency_s[phase.pair].mean() for phase in phases])
    used = sum(np.count_nonzero(phase.begun[:, -1]) for phase in phases)
    pieces = phases[0].trees * pairs.members  # so that the checker can follow every schedule
    most = max(min(_MOST_MESSAGES // used, limits.MAX_CHECKED_PIECES // pieces) // _LANES, 1)
    cuts = [(1, 1)] + [(_LANES, slices) for slices in np.unique(np.minimum(_SLICES, most))]
    pipelines = []
    for lanes, slices in cuts:
        steps = np.arange(_step_count(phases, slices))
        busiest_s = np.max(sum(_at_work(load, steps, slices) for load in loads), axis=0) / slices
        seconds = np.maximum(busiest_s, _UNEVENNESS * busiest_s / lanes + latency_s).sum()
        pipelines.append(Pipeline(pairs, phases, lanes, int(slices), seconds))
    return first_good_enough(pipelines)


def first_good_enough(pipelines: Sequence[Pipeline]) -> Pipeline:
    """The simpler ones come first."""
    least_s = min(each.seconds for each in pipelines)
    return next(each for each in pipelines if each.seconds <= _GOOD_ENOUGH * least_s)
