"""Parallel aggregated trees: each block takes its own binomial tree, and those for one peer go together."""

from dataclasses import dataclass

import numpy as np

from parasim.collectives.algorithms.lines import powers_of_two_below
from parasim.collectives.parts import WHOLE, Intervals, Part
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After


def pat(schedule: Schedule) -> None:
    """An all-gather sends farthest first. A reduce-scatter is its mirror image."""
    me, n, reduce = schedule.positions, schedule.n, schedule.opcode == "reduce-scatter"
    after: After = None
    distances = powers_of_two_below(n)
    for distance in distances if reduce else reversed(distances):
        behind, blocks = (me - distance) % n, len(range(distance, n, 2 * distance))
        source, target = (behind, me) if reduce else (me, behind)
        part = _Strided(WHOLE.labels, 0, me, me + blocks, n, 2 * distance)
        after = schedule.send(source, target, part, reduce=reduce, after=after)


@dataclass(frozen=True, eq=False)
class _Strided(Part):
    """`stop - start` pieces from `start` on, which lie `stride` apart."""

    stride: int = 1

    def intervals(self, messages: int) -> Intervals:
        count = int(np.max(self.stop - self.start))
        start = (np.add.outer(self.start, self.stride * np.arange(count)) % self.pieces).ravel()
        return Intervals(np.repeat(np.arange(messages), count), start, start + 1, self.pieces)
