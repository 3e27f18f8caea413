"""Which points of the grid to measure."""

import bisect
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parasim.errors import InputError
from parasim.search.tuning.curves import Curves

Measure = Callable[[Curves, str, float], None]  # adds the cost of an algorithm at a size to the curves
Candidates = Mapping[Curves, Sequence[str]]
_DOUBT_AN_OCTAVE = 0.02  # of any estimate, for its distance from the nearest point


class _Wish(NamedTuple):
    priority: tuple[bool, float]  # whether it is beside a crossover, and how far its estimates may be off
    size: float
    algorithms: list[str]


def search(
    candidates: Candidates, sizes: Sequence[float], budget: int, explore: str, seed: int, measure: Measure
) -> None:
    """Measure at most `budget` points: the ends of every curve, and then as `explore` says."""
    ends = sorted({sizes[0], sizes[-1]})
    candidates = _affordable(candidates, len(ends), budget)
    for curves, algorithms in candidates.items():
        for algorithm in algorithms:
            for size in ends:
                measure(curves, algorithm, size)
                budget -= 1
    if explore == "crossovers":
        _near_crossovers(list(candidates), sizes, budget, measure)
        return
    rest = [
        (each, name, size)
        for size in _coarse_first(sizes[1:-1])
        for each in candidates
        for name in each.costs
    ]
    if explore == "random":
        random.Random(seed).shuffle(rest)
    for point in rest[:budget]:
        measure(*point)


def _affordable(candidates: Candidates, ends: int, budget: int) -> Candidates:
    """With too small a budget, each system keeps fewer of its rank counts, evenly spread."""
    families: dict[str, list[Curves]] = {}
    for curves in sorted(candidates, key=lambda each: each.ranks):
        families.setdefault(curves.family, []).append(curves)
    for count in range(max(map(len, families.values())), 0, -1):
        kept = {
            members[place]: candidates[members[place]]
            for members in families.values()
            for place in np.linspace(0, len(members) - 1, count).round().astype(int)
        }
        if (needed := ends * sum(map(len, kept.values()))) <= budget:
            return kept
    raise InputError(f"the budget is too small: the smallest and largest size alone take {needed} points")


def _coarse_first(sizes: Sequence[float]) -> Iterator[float]:
    spans = [sizes]
    while spans:
        if span := spans.pop(0):
            middle = len(span) // 2
            yield span[middle]
            spans += [span[:middle], span[middle + 1 :]]


def _near_crossovers(all_curves: list[Curves], sizes: Sequence[float], budget: int, measure: Measure) -> None:
    @cache
    def wishes_of(curves: Curves, _points: int) -> list[_Wish]:
        return [*_beside_crossovers(curves, sizes), *_possible_upsets(curves, sizes)]

    while wishes := [
        (wish, curves)
        for curves in all_curves
        for wish in wishes_of(curves, sum(map(len, curves.costs.values())))
        if len(wish.algorithms) <= budget
    ]:
        wish, curves = max(wishes, key=lambda pair: pair[0].priority)
        for algorithm in wish.algorithms:
            measure(curves, algorithm, wish.size)
            budget -= 1


def _beside_crossovers(curves: Curves, sizes: Sequence[float]) -> Iterator[_Wish]:
    """Both rivals at the size nearest to where they seem to cross, and then on its other side."""
    for (_, before), (crossover, after) in pairwise(curves.winners()):
        place = bisect.bisect(sizes, crossover)
        for size in sorted(sizes[max(place - 1, 0) : place + 1], key=lambda each: _octaves(each, crossover)):
            if missing := [name for name in (before, after) if size not in curves.costs[name]]:
                distance = max(_distance(curves.costs[name], crossover) for name in missing)
                yield _Wish((True, distance), size, missing)
                break


def _possible_upsets(curves: Curves, sizes: Sequence[float]) -> Iterator[_Wish]:
    """The points whose estimate is closer to a rival's than it is certain."""
    if len(curves.costs) < 2:
        return
    estimates = curves.estimates(sizes)
    for row, (name, curve) in enumerate(curves.costs.items()):
        rivals = np.delete(estimates, row, axis=0).min(axis=0)
        for size, estimate, rival in zip(sizes, estimates[row], rivals, strict=True):
            if size in curve:
                continue
            doubt = _DOUBT_AN_OCTAVE * _distance(curve, size)
            if estimate >= rival:
                doubt += math.log(estimate / min(estimate, _floor(curve, size)))
            if (room := doubt - abs(math.log(estimate / rival))) > 0:
                yield _Wish((False, room), size, [name])


def _floor(curve: Mapping[float, float], size: float) -> float:
    """More bytes take no less time, and no more time a byte."""
    below, above = max(each for each in curve if each < size), min(each for each in curve if each > size)
    return max(min(curve[below], curve[above]), curve[above] * size / above)


def _distance(curve: Mapping[float, float], size: float) -> float:
    return min(_octaves(size, known) for known in curve)


def _octaves(first: float, second: float) -> float:
    return abs(math.log2((1 + first) / (1 + second)))
