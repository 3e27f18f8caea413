"""Dealing work out to jobs. Python takes a second to start, and a point may take a hundredth of that."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from parasim.study.plan.estimates import Work, guessed_s
from parasim.study.plan.points import Point

_JOBS_A_CORE = 2  # more would even out the errors of the guesses better, and cost more starts
_SHORTEST_JOB_S = 2.5
_CLUSTER_JOB_S = 180
# A batch's programs lie on disk together.
_MOST_PROGRAMS, _MOST_NODES = 200, 1e8
_GENERATED_GRAPH_S, _OTHER_GRAPH_S, _SEARCHED_GRAPH_S = 0.005, 0.5, 20

Item = TypeVar("Item")


class Batch(NamedTuple):
    """The points of one `translate` job. No other batch needs its programs."""

    points: list[Point]
    parts: list[list[Point]]  # of each `simulate` job: one, unless a single program has too much work


def batches(points: Sequence[Point], cores: int | None) -> list[Batch]:
    """`cores` is None on a cluster."""
    job_s = _job_s(sum(map(guessed_s, points)), cores)

    def share_of_job(same_program: list[Point]) -> float:
        nodes = Work.guess(same_program[0].setup).nodes
        of_disk = max(1 / _MOST_PROGRAMS, nodes / _MOST_NODES)
        return min(max(sum(map(guessed_s, same_program)) / job_s, of_disk), 1)

    found = []
    for hand in _dealt(_grouped(points, lambda point: (point.setup.program_key, point.size)), share_of_job):
        own = [point for same_program in hand for point in same_program]
        # Dealing leaves most batches a little above or below one job's work.
        found.append(Batch(own, _dealt(own, lambda point: guessed_s(point) / (1.5 * job_s))))
    return found


def graph_batches(points: Sequence[Point], cores: int | None) -> list[list[Point]]:
    """The points, each of which stands for its graph, dealt out to `build_graphs` jobs."""

    def seconds(point: Point) -> float:
        if point.setup.workload.own_key:
            return _SEARCHED_GRAPH_S
        return _OTHER_GRAPH_S if point.size is None else _GENERATED_GRAPH_S

    job_s = _job_s(sum(map(seconds, points)), cores)
    return _dealt(points, lambda point: seconds(point) / job_s)


def _job_s(total_s: float, cores: int | None) -> float:
    return _CLUSTER_JOB_S if cores is None else max(total_s / (_JOBS_A_CORE * cores), _SHORTEST_JOB_S)


def _grouped(points: Iterable[Point], key: Callable[[Point], object]) -> list[list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return list(groups.values())


def _dealt(items: Sequence[Item], share_of_job: Callable[[Item], float]) -> list[list[Item]]:
    """As many hands as the shares add up to. The largest item goes first, each to the lightest hand."""
    shares = [share_of_job(item) for item in items]
    count = min(max(math.ceil(round(sum(shares), 6)), 1), len(items))
    hands: list[list[Item]] = [[] for _ in range(count)]
    loads = [(0.0, hand) for hand in range(count)]
    for share, item in sorted(zip(shares, items, strict=True), key=lambda pair: -pair[0]):
        load, hand = loads[0]
        hands[hand].append(item)
        heapq.heapreplace(loads, (load + share, hand))
    return hands
