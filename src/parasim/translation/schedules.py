"""Lowering a schedule to nodes: each message becomes a send, a receive and perhaps a reduction."""

import numpy as np

from parasim.arrays import IntArray, occurrence
from parasim.collectives.schedule import Schedule, Step
from parasim.translation.program import Kind, Program, ProgramBuilder

# The work of combining two full vectors: none, its time, or a piece if it has several timed parts.
Reduction = None | float | Program


def lower_schedule(schedule: Schedule, reduction: Reduction) -> Program:
    """The piece of program for one group, with positions for ranks."""
    lowering = _Lowering(schedule, reduction)
    for step in schedule.steps:
        lowering.add_step(step)
    exits = lowering.finished(schedule.last_steps())
    return lowering.builder.finish(lowering.finished(()), exits)


class _Lowering:
    def __init__(self, schedule: Schedule, reduction: Reduction) -> None:
        self.schedule, self.reduction = schedule, reduction
        self.builder = ProgramBuilder()
        # For some steps, the node at each position that finishes when the position has finished them all.
        self._finished: dict[tuple[Step, ...], IntArray] = {
            (): self.builder.add(Kind.JOIN, schedule.positions)
        }

    def finished(self, steps: tuple[Step, ...]) -> IntArray:
        if steps not in self._finished:
            ends = np.array([self._finished[step,] for step in steps])
            (positions,) = np.nonzero((ends != ends[0]).any(axis=0))
            joined = ends[0].copy()
            joined[positions] = self.builder.add(Kind.JOIN, positions)
            self.builder.link(ends[:, positions], np.tile(joined[positions], len(steps)))
            self._finished[steps] = joined
        return self._finished[steps]

    def add_step(self, step: Step) -> None:
        builder, source, target, count = self.builder, step.source, step.target, len(step.source)
        start = self.finished(step.after)
        latest = self._finished[step,] = start.copy()
        if not count:
            return
        size = step.sizes(self.schedule.size)
        partner = np.arange(builder.size + count, builder.size + 2 * count)
        sends = builder.add(Kind.SEND, source, peer=target, bytes=size, partner=partner)
        receives = builder.add(Kind.RECV, target, peer=source, bytes=size, partner=sends)
        received = self._reduce(step, receives) if step.reduce else receives
        builder.link(start[source], sends)

        latest[source] = sends
        if np.bincount(source).max() == 1 and np.bincount(target).max() == 1:
            builder.link(latest[target], receives)
            latest[target] = received
            return
        builder.link(_own_send_before(step, sends, start), receives)
        positions = np.union1d(source, target)
        latest[positions] = builder.add(Kind.JOIN, positions)
        builder.link(sends, latest[source])
        builder.link(received, latest[target])

    def _reduce(self, step: Step, receives: IntArray) -> IntArray:
        if self.reduction is None:
            return receives
        share = step.part.amount(1.0)
        if isinstance(self.reduction, Program):
            seconds = np.multiply.outer(np.broadcast_to(share, receives.shape), self.reduction.seconds)
            copies = self.builder.stamp(self.reduction, step.target[:, np.newaxis], seconds=seconds)
            self.builder.link(receives, copies.entries)
            return copies.exits.ravel()
        sums = self.builder.add(Kind.REDUCE, step.target, seconds=self.reduction * share, parameter=share)
        self.builder.link(receives, sums)
        return sums


def _own_send_before(step: Step, sends: IntArray, start: IntArray) -> IntArray:
    """What each receive waits for: as in a sendrecv, a rank's k-th receive follows its k-th send, if any."""
    by_source = np.argsort(step.source, kind="stable")
    first = np.searchsorted(step.source[by_source], step.target)
    sent = np.bincount(step.source, minlength=len(start))[step.target]
    chosen = first + np.minimum(occurrence(step.target), sent - 1)
    return np.where(sent > 0, sends[by_source[chosen]], start[step.target])
