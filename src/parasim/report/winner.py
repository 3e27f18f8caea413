"""Which algorithm is the fastest at a point, if it had all its rivals there and the seeds let us tell."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from parasim.io.units import format_time

# What rivals share, beside the size. The rank count follows from these.
SETTING_COLUMNS = ("workload", "system", "processor", "overrides", "engine_asked")
Setting = tuple[str, ...]


class Timing(NamedTuple):
    mean_s: float
    spread_s: float  # the range over seeds
    seeds: int


@dataclass(frozen=True)
class Verdict:
    best: tuple[str, ...]  # the fastest, then those that differ from it by no more than the spread
    time_s: float  # of the fastest: the mean over seeds
    runner_up: str | None  # the next of `best`, else the second fastest; None if only one algorithm ran
    margin_s: float  # from the fastest to the runner-up
    spread_s: float  # the wider of those two's ranges over seeds
    seeds: int  # the fewer of those two's; with 1 the spread is not known

    @property
    def leader(self) -> str | None:
        return self.best[0] if self.runner_up is not None and len(self.best) == 1 else None

    @property
    def saved_share(self) -> float:
        """Of the runner-up's time."""
        return self.margin_s / (self.time_s + self.margin_s) if self.margin_s else 0.0

    def __str__(self) -> str:
        if self.runner_up is None:
            return f"only {self.best[0]} ran"
        if self.leader is None:
            names = f"{', '.join(self.best[:-1])} and {self.best[-1]}"
            if not self.spread_s and len(self.best) == 2:
                return f"no winner: {names} take the same time"
            return f"no winner: {names} differ by no more than the spread over seeds"
        spread = f"spread over seeds {format_time(self.spread_s)}" if self.seeds > 1 else "one seed"
        return f"{self.leader} takes {100 * self.saved_share:.3g}% less time than {self.runner_up} ({spread})"


def verdict_on(timings: Mapping[str, Timing]) -> Verdict:
    order = sorted(timings, key=lambda name: timings[name].mean_s)
    fastest = timings[order[0]]
    spreads = {name: max(timings[name].spread_s, fastest.spread_s) for name in order}
    best = tuple(name for name in order if timings[name].mean_s - fastest.mean_s <= spreads[name])
    rival = best[1] if len(best) > 1 else order[min(1, len(order) - 1)]
    return Verdict(
        best=best,
        time_s=fastest.mean_s,
        runner_up=rival if len(order) > 1 else None,
        margin_s=timings[rival].mean_s - fastest.mean_s,
        spread_s=spreads[rival],
        seeds=min(fastest.seeds, timings[rival].seeds),
    )


@dataclass
class Contest:
    """The algorithms at one setting and size, each under the name of what ran."""

    size: float | None
    correct: dict[str, Timing] = field(default_factory=dict)
    wrong: dict[str, Timing] = field(default_factory=dict)
    unchecked: set[str] = field(default_factory=set)
    engines: set[str] = field(default_factory=set)
    ran: dict[str, str] = field(default_factory=dict)  # by the entry of `algorithms`
    failed: set[str] = field(default_factory=set)  # the entries with a failed run
    absent: set[str] = field(default_factory=set)  # the rival entries with no result here

    @cached_property
    def verdict(self) -> Verdict | None:
        """Among the correct algorithms that ran, if there is one."""
        return verdict_on(self.correct) if self.correct else None

    @property
    def leader(self) -> str | None:
        return self.verdict.leader if self.verdict else None

    @property
    def winner(self) -> str | None:
        return None if self.absent else self.leader

    def add(self, point: Any) -> None:
        timings = self.correct if point.is_correct else self.wrong
        name, timing = point.algorithm_ran, Timing(point.time_s, point.most_s - point.least_s, point.seeds)
        # Entries that ran the same algorithm are one contestant, unless their results say otherwise.
        if timings.setdefault(name, timing) != timing:
            name = f"{name} (for {point.algorithm_asked})"
            timings[name] = timing
        self.ran[point.algorithm_asked] = name
        self.engines.add(point.engine)
        if not point.is_checked:
            self.unchecked.add(name)


def contests_of(
    points: pd.DataFrame, failures: Iterable[Mapping[str, Any]] = ()
) -> dict[Setting, list[Contest]]:
    """By setting, in the order of their sizes.

    A workload's rivals are the entries that gave it a correct result, or failed on it, anywhere in the study.
    """
    settings: dict[Setting, dict[float | None, Contest]] = defaultdict(dict)
    rivals: dict[str, set[str]] = defaultdict(set)
    point: Any
    for point in points.itertuples(index=False):
        size = None if pd.isna(point.bytes) else point.bytes
        setting = tuple(getattr(point, column) for column in SETTING_COLUMNS)
        settings[setting].setdefault(size, Contest(size)).add(point)
        if point.is_correct:
            rivals[point.workload].add(point.algorithm_asked)
    for run in failures:
        rivals[run["workload"]].add(run["algorithm"])
        if contest := settings.get(tuple(run[column] for column in SETTING_COLUMNS), {}).get(run["bytes"]):
            contest.failed.add(run["algorithm"])
    for (workload, *_), by_size in settings.items():
        for contest in by_size.values():
            contest.absent = rivals[workload] - {*contest.ran, *contest.ran.values()}
    return {
        key: sorted(each.values(), key=lambda contest: contest.size or 0) for key, each in settings.items()
    }
