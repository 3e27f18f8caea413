"""Activities over time: each has an amount of work, and ends when its fair rate has got through that.

The solver knows nothing of networks. At an instant, its caller takes the activities that end with `pop_ended`,
calls `start` for the new ones, and then calls `share` once.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.jit import heap
from parasim.engines.jit.compiling import Records, compiled, inlined, records, unsigned
from parasim.engines.rate import deadlines, lists, sharing
from parasim.engines.rate.weights import Weights

STALLED = 2**62  # no activity takes longer, not even on a resource with next to no capacity
_ROUNDING = 1e-13  # so that durations which are equal but for rounding end at one instant


class Solver(NamedTuple):
    sharing: sharing.Sharing
    progress: Records  # by activity
    ends: deadlines.Deadlines
    used: FloatArray  # by resource: the weights times the work of all activities so far


def new_solver(capacities: FloatArray, activities: int, entries: int) -> Solver:
    """Capacities are in work for each unit of time. There is room for so many activities and weights at once."""
    return Solver(
        sharing.new_sharing(capacities, activities, entries),
        records(activities, work=np.float64, rate=np.float64, since=np.int64, owner=np.int64, part=np.int64),
        deadlines.new_deadlines(activities),
        np.zeros(len(capacities)),
    )


@inlined
def whole_units(time: float) -> int:
    return ceil(time * (1 - _ROUNDING))


@inlined
def start(solver: Solver, weights: Weights, work: float, owner: int) -> Records:
    """Takes the weights out of `weights`. An activity without any, or without work, takes no time.

    Returns its progress, whose `part` is the caller's to set if the owner has several activities.
    """
    for resource in weights.resources[: lists.count(weights.resources)]:
        solver.used[unsigned(resource)] += weights.of_resource[unsigned(resource)] * work
    progress = solver.progress[unsigned(sharing.add(solver.sharing, weights))]
    progress.work, progress.rate, progress.owner = work, 0.0, owner
    return progress


@compiled
def share(solver: Solver, now: int) -> None:
    """Work out the rates from now on, and when each activity ends if they last."""
    sharing.solve(solver.sharing)
    for number in solver.sharing.changed[: lists.clear(solver.sharing.changed)]:
        activity, progress = solver.sharing.activities[unsigned(number)], solver.progress[unsigned(number)]
        progress.work = max(progress.work - progress.rate * (now - progress.since), 0.0)
        progress.rate, progress.since, activity.is_changed = activity.rate, now, False
        deadlines.set_time(
            solver.ends, number, now + whole_units(min(progress.work / progress.rate, STALLED))
        )


@inlined
def next_end(solver: Solver) -> int:
    """Or heap.NEVER."""
    return heap.first_time(solver.ends.rows)


@inlined
def pop_ended(solver: Solver) -> int:
    """Remove an activity that ends at `next_end`, and return its owner."""
    number = deadlines.pop(solver.ends)
    sharing.remove(solver.sharing, number)
    return solver.progress[unsigned(number)].owner
