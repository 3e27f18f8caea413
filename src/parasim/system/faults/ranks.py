"""How fast each rank computes, over time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.errors import InputError, located
from parasim.system.faults.targets import drawn
from parasim.system.system import Damage, System


class Paces(NamedTuple):
    """Time is cut into spans in which nothing changes. Ranks that the same faults hit share a timeline."""

    timeline_of_rank: IntArray
    until_s: FloatArray  # by span
    jitter: FloatArray  # by span
    slowdown: FloatArray  # [timeline, span]


def paces_of(system: System, ranks: int, seed: int) -> Paces | None:
    """For a graph of so many ranks. None if no fault concerns computation."""
    if not (damages := [each for each in system.faults if not each.fault.hits_links]):
        return None
    is_hit = np.zeros((ranks, len(damages)), bool)
    for number, each in enumerate(damages):
        with located(f"the fault {each.fault.label()}"):
            is_hit[_ranks_of(each, ranks, seed), number] = True
    _, first, timeline = np.unique(
        np.packbits(is_hit, axis=1), axis=0, return_index=True, return_inverse=True
    )
    faults = [each.fault for each in damages]
    times_s = sorted(
        {0.0, np.inf, *(time for each in faults for time in (each.from_s, each.until_s) if time)}
    )
    slowdown, jitter = np.ones((len(first), len(times_s) - 1)), np.zeros(len(times_s) - 1)
    for number, fault in enumerate(faults):
        holds = np.array([fault.holds_at(start_s) for start_s, _ in pairwise(times_s)])
        slowdown[np.ix_(is_hit[first, number], holds)] *= fault.slowdown or 1.0
        jitter[holds] += fault.jitter or 0.0
    return Paces(timeline.ravel(), np.array(times_s[1:]), jitter, slowdown)


def _ranks_of(damage: Damage, ranks: int, seed: int) -> IntArray:
    fault = damage.fault
    if fault.random_ranks is not None:
        return drawn(fault, fault.random_ranks, ranks, "ranks", seed, damage.earlier_draws)
    if fault.rank is not None and fault.rank >= ranks:
        raise InputError(f"the graph has no rank {fault.rank}: its ranks are 0 to {ranks - 1}")
    return np.arange(ranks) if fault.rank is None else np.array([fault.rank])
