"""Which algorithm is the fastest at a point, if the seeds let us tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from parasim.units import format_time

# With the algorithm and the seed, these tell the rows of results.csv apart.
POINT_COLUMNS = ("workload", "system", "ranks", "bytes", "processor", "overrides", "engine_asked")
_ROOTED = ("broadcast", "reduce", "gather", "scatter")


@dataclass(frozen=True)
class Verdict:
    best: tuple[str, ...]  # the fastest, then those that differ from it by no more than the spread
    time_s: float  # of the fastest: the mean over seeds
    runner_up: str | None  # the next of `best`, else the second fastest; None if only one algorithm ran
    margin_s: float  # from the fastest to the runner-up
    spread_s: float  # the wider of those two's ranges over seeds
    seeds: int  # the fewer of those two's; with 1 the spread is not known

    @property
    def winner(self) -> str | None:
        return self.best[0] if self.runner_up is not None and len(self.best) == 1 else None

    @property
    def saved_share(self) -> float:
        """Of the runner-up's time."""
        return self.margin_s / (self.time_s + self.margin_s) if self.margin_s else 0.0

    def __str__(self) -> str:
        if self.runner_up is None:
            return f"only {self.best[0]} ran"
        if self.winner is None:
            names = f"{', '.join(self.best[:-1])} and {self.best[-1]}"
            if not self.spread_s and len(self.best) == 2:
                return f"no winner: {names} take the same time"
            return f"no winner: {names} differ by no more than the spread over seeds"
        spread = f"spread over seeds {format_time(self.spread_s)}" if self.seeds > 1 else "one seed"
        return f"{self.winner} takes {100 * self.saved_share:.3g}% less time than {self.runner_up} ({spread})"


def has_root(table: pd.DataFrame) -> pd.Series:
    """Which rows are a broadcast, a reduce, a gather or a scatter."""
    return table["collective"].isin(_ROOTED) if "collective" in table else pd.Series(False, table.index)


def deciding_times(table: pd.DataFrame) -> pd.Series:
    """The time by which each row is judged.

    The mean over ranks counts, but for a collective with a root the last rank: most of its ranks only send, and are
    done long before their data arrives.
    """
    rooted = has_root(table)
    return (
        table["finish_mean_s"].mask(rooted, table["finish_max_s"]) if rooted.any() else table["finish_mean_s"]
    )


def verdict_on(times: Mapping[str, Sequence[float]]) -> Verdict:
    """From each algorithm's times, one a seed."""
    means = {name: fmean(each) for name, each in times.items()}
    order = sorted(means, key=means.__getitem__)
    fastest = order[0]
    ranges = {name: max(each) - min(each) for name, each in times.items()}
    spreads = {name: max(ranges[name], ranges[fastest]) for name in order}
    best = tuple(name for name in order if means[name] - means[fastest] <= spreads[name])
    rival = best[1] if len(best) > 1 else order[min(1, len(order) - 1)]
    return Verdict(
        best=best,
        time_s=means[fastest],
        runner_up=rival if len(order) > 1 else None,
        margin_s=means[rival] - means[fastest],
        spread_s=float(spreads[rival]),
        seeds=min(len(times[fastest]), len(times[rival])),
    )
