"""Which algorithm is the fastest at a point, if the seeds let us tell."""

from dataclasses import dataclass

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

    def __str__(self) -> str:
        if self.runner_up is None:
            return f"only {self.best[0]} ran"
        if self.winner is None:
            names = f"{', '.join(self.best[:-1])} and {self.best[-1]}"
            if not self.spread_s and len(self.best) == 2:
                return f"no winner: {names} take the same time"
            return f"no winner: {names} differ by no more than the spread over seeds"
        saved = self.margin_s / (self.time_s + self.margin_s)
        spread = f"spread over seeds {format_time(self.spread_s)}" if self.seeds > 1 else "one seed"
        return f"{self.winner} takes {100 * saved:.3g}% less time than {self.runner_up} ({spread})"


def verdict(rows: pd.DataFrame, column: str | None = None) -> Verdict:
    """From the rows of results.csv for one point, which differ only in algorithm and seed.

    The mean over ranks counts, but for a collective with a root the last rank: most of its ranks only send, and are
    done long before their data arrives.
    """
    has_root = "collective" in rows and rows["collective"].isin(_ROOTED).any()
    column = column or ("finish_max_s" if has_root else "finish_mean_s")
    times = rows.groupby("algorithm", sort=False)[column].agg(["mean", "min", "max", "count"])
    times = times.sort_values("mean", kind="stable")
    ranges = times["max"] - times["min"]
    spreads = ranges.clip(lower=ranges.iloc[0])
    margins = times["mean"] - times["mean"].iloc[0]
    best = tuple(times.index[margins <= spreads])
    rival = best[1] if len(best) > 1 else times.index[min(1, len(times) - 1)]
    return Verdict(
        best=best,
        time_s=float(times["mean"].iloc[0]),
        runner_up=rival if len(times) > 1 else None,
        margin_s=float(margins[rival]),
        spread_s=float(spreads[rival]),
        seeds=int(times["count"][[best[0], rival]].min()),
    )


def verdicts(table: pd.DataFrame, column: str | None = None) -> pd.DataFrame:
    """A row for each point of results.csv: its POINT_COLUMNS, and a Verdict under `verdict`."""
    points = table.groupby(list(POINT_COLUMNS), sort=False, dropna=False)
    return pd.DataFrame(
        [(*point, verdict(rows, column)) for point, rows in points], columns=[*POINT_COLUMNS, "verdict"]
    )
