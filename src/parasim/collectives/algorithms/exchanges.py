"""Algorithms in which every position does the same, shifted: direct, pairwise and Bruck's exchanges."""

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.parts import WHOLE, Part, block, span
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After, Step


def direct(schedule: Schedule) -> None:
    """All data goes straight to where it is needed, at once."""
    me, n, others = schedule.positions, schedule.n, schedule.positions[1:]
    match schedule.opcode:
        case "all-to-all" if schedule.pair_bytes is None:
            schedule.exchange(me, block(me, n), "distance")
        case "all-to-all":
            schedule.expect(n * (n - 1))
            _send_own_blocks(schedule, np.tile(me, n - 1), np.repeat(others, n), None)
        case "broadcast":
            schedule.send(0, others, WHOLE)
        case "reduce":
            schedule.send(others, 0, WHOLE, reduce=True)
        case "scatter":
            schedule.send(0, others, block(others, n))
        case "gather":
            schedule.send(others, 0, block(others, n))
        case _:
            after: After = None
            for reduce in lines.phases(schedule.opcode):
                after = schedule.exchange(
                    me, block(me, n), "target" if reduce else "source", reduce=reduce, after=after
                )


def pairwise(schedule: Schedule) -> None:
    """An all-to-all with one message in flight for each position."""
    me, n, step = schedule.positions, schedule.n, None
    schedule.expect(n * (n - 1))
    for distance in range(1, n):
        step = _send_own_blocks(schedule, me, distance, step)


def _send_own_blocks(schedule: Schedule, source: IntArray, distance: IntArray | int, after: After) -> Step:
    """In an all-to-all, straight to those `distance` ahead. A pair whose own size is 0 has no message."""
    target, sizes = (source + distance) % schedule.n, None
    if schedule.pair_bytes is not None:
        has_data = schedule.pair_bytes[source, target] > 0
        source, target = source[has_data], target[has_data]
        distance, sizes = (target - source) % schedule.n, schedule.pair_bytes[source, target]
    return schedule.send(source, target, block(distance, schedule.n), after=after, sizes=sizes)


def bruck(schedule: Schedule) -> None:
    """A logarithmic number of steps on any number of ranks, with no rank left out."""
    me, n = schedule.positions, schedule.n
    after: After = None
    if schedule.opcode == "all-to-all":
        for distance in lines.powers_of_two_below(n):
            after = schedule.send(me, (me + distance) % n, Part(me // distance % 2, 1), after=after)
        return
    for reduce in lines.phases(schedule.opcode):
        after = bruck_phase(schedule, reduce, after)


def bruck_phase(schedule: Schedule, reduce: bool, after: After) -> After:
    """In an all-gather, the run of blocks that starts at a position's own doubles in each step."""
    me, n = schedule.positions, schedule.n
    distances = lines.powers_of_two_below(n)
    for distance in reversed(distances) if reduce else distances:
        ahead = (me + distance) % n
        run = span(ahead, ahead + min(distance, n - distance), n)
        source, target = (me, ahead) if reduce else (ahead, me)
        after = schedule.send(source, target, run, reduce=reduce, after=after)
    return after
