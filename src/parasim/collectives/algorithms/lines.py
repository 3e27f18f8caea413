"""One-dimensional schedules, on one line of ranks or on many side by side."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parasim.arrays import IntArray, rotated
from parasim.collectives.parts import NOTHING, Part
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After
from parasim.errors import warn


@dataclass(frozen=True)
class Lines:
    """Equally long, disjoint lines of positions: a row of `members` each.

    A member's share is the blocks of `data` that have the label of the member's own block. A reduce-scatter
    leaves each member with its line's sum of its share; an all-gather gives each share to the whole line.
    """

    members: IntArray
    data: Part

    @classmethod
    def single(cls, members: IntArray) -> "Lines":
        return cls(members[np.newaxis], Part(np.arange(len(members)), 0))

    @property
    def length(self) -> int:
        return self.members.shape[1]

    def share_of(self, members: IntArray) -> Part:
        return self.data.labelled(self.data.labels[members.ravel()])


# A phase is a reduce-scatter if the flag is set, and otherwise an all-gather.
Phase = Callable[[Schedule, Lines, bool, After], After]


def phases(opcode: str) -> list[bool]:
    """Whether each phase of the collective reduces."""
    return {"reduce-scatter": [True], "all-gather": [False], "all-reduce": [True, False]}[opcode]


def is_a_ring(phase: Phase) -> bool:
    """A ring stays compact. In any other phase, each member sends a message in each of `length - 1` steps."""
    return phase in (unidir_ring, bidir_ring)


def powers_of_two_below(n: int) -> list[int]:
    return [2**level for level in range((n - 1).bit_length())]


def unidir_ring(schedule: Schedule, lines: Lines, reduce: bool, after: After) -> After:
    # A sum starts one place past its owner, so that it ends there.
    owners = rotated(lines.members, -1) if reduce else lines.members
    return schedule.ring(lines.members, lines.share_of(owners), lines.length - 1, reduce=reduce, after=after)


def bidir_ring(schedule: Schedule, lines: Lines, reduce: bool, after: After) -> After:
    directions = (lines.members, lines.members[:, ::-1])
    return [
        unidir_ring(schedule, Lines(members, lines.data.lane(lane, 2)), reduce, after)
        for lane, members in enumerate(directions)
    ]


def mesh(schedule: Schedule, lines: Lines, reduce: bool, after: After) -> After:
    """Shares flow outwards from their owners. A reduce-scatter is that, backwards in time."""
    steps = range(lines.length - 1)
    for step in reversed(steps) if reduce else steps:
        inner, outer, owner = _outward_hops(lines.length, step)
        if reduce:
            inner, outer, owner = outer[::-1], inner[::-1], owner[::-1]
        source, target, owners = (lines.members[:, places] for places in (inner, outer, owner))
        after = schedule.send(source, target, lines.share_of(owners), reduce=reduce, after=after)
    return after


def published_mesh(schedule: Schedule, lines: Lines, reduce: bool, after: After) -> After:
    """ParaGraph's mesh, which is wrong twice over.

    Its reduce-scatter has the all-gather's pattern, and a message is empty unless another crosses it.
    On a line of two ranks neither makes a difference.
    """
    if lines.length <= 2:
        return mesh(schedule, lines, reduce, after)
    if schedule.size:
        warn(
            "the published mesh schedules lose data on lines of more than two ranks: their result is not valid"
        )
    for step in range(lines.length - 1):
        hops = _outward_hops(lines.length, step)
        lower_link_first = np.argsort(np.minimum(*hops[:2]), kind="stable")
        inner, outer, owner = (places[lower_link_first] for places in hops)
        link = np.minimum(inner, outer)
        one_way = np.tile(np.bincount(link)[link] == 1, len(lines.members))
        source, target, owners = (lines.members[:, places] for places in (inner, outer, owner))
        part = lines.share_of(owners)
        after = schedule.send(source, target, part, reduce=reduce, after=after, emptied=one_way)
    return after


def _outward_hops(length: int, step: int) -> tuple[IntArray, IntArray, IntArray]:
    """The places (from, to, owner) of the shares that are `step` hops from home: upward ones first."""
    rising, falling = np.arange(length - 1 - step), np.arange(step + 1, length)
    inner = np.concatenate([rising + step, falling - step])
    outer = np.concatenate([rising + step + 1, falling - step - 1])
    return inner, outer, np.concatenate([rising, falling])


def centralized_barrier(schedule: Schedule, members: IntArray, after: After) -> After:
    """In each row of `members`, all report to the first, which then releases them."""
    coordinator, others = members[:, :1], members[:, 1:]
    arrived = schedule.send(others, coordinator, NOTHING, after=after)
    return schedule.send(coordinator, others, NOTHING, after=arrived)
