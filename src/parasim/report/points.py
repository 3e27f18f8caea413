"""From runs to points. A run is a row of results.csv, and a point is the runs that differ only in their seed.

`points_of` is the one place where a report takes a mean of runs. Figures and findings select among its rows.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from parasim.errors import InputError
from parasim.graph.ir import ROOTED_OPCODES
from parasim.report.selection import name_of
from parasim.report.what_ran import is_unchecked, is_wrong, label_of, what_ran
from parasim.study.results.columns import POINT_COLUMNS, options_in

_OPTIONAL_TEXT = ("algorithms_used", "warnings", "collective", "sweeps", "engine", "options", "faults")
_OF_ONE_RUN = ("seed", "warnings", "bound_by")


def points_of(runs: pd.DataFrame, last_rank: bool = False) -> pd.DataFrame:
    """A row a point, in the order of the config. A number is its mean over seeds, a rate that of the mean time.

    `algorithm` names what ran, for a legend. These columns are added:

    - `algorithm_asked`, the entry of the config, and `algorithm_ran`, the name under which it may win;
    - `workload_name` and `system_name`, the config's entries, if the table is too old to have them;
    - `system_title`, which tells a system from the others by its entry's name, where that has one;
    - `time_s`, by which the point is judged, with `least_s`, `most_s` and `std_s` over its count of `seeds`;
    - `by_last_rank`: whether that time is the last rank's, as `last_rank` asks, or the mean over ranks;
    - `is_correct`, and `is_checked`, which is false for a user's algorithm that was too large to check.
    """
    runs = runs.assign(
        **{name: runs[name].astype(object).fillna("") if name in runs else "" for name in _OPTIONAL_TEXT}
    ).reset_index(drop=True)
    entries = {"workload_name": runs["workload"], "system_name": runs["system_family"]}
    runs = runs.assign(**{name: values for name, values in entries.items() if name not in runs})
    _check_one_run_a_seed(runs)
    by_last_rank = _is_judged_by_last_rank(runs) | last_rank
    runs = runs.assign(
        by_last_rank=by_last_rank,
        time_s=runs["finish_mean_s"].mask(by_last_rank, runs["finish_max_s"]).astype(float),
        **_correctness(runs),
    )
    point = runs.groupby(list(POINT_COLUMNS), sort=False, dropna=False).ngroup()
    points = (
        runs[~point.duplicated()].set_axis(point.unique()).drop(columns=list(_OF_ONE_RUN), errors="ignore")
    )
    for name, values in runs[points.columns].select_dtypes("number").items():
        differs = values.groupby(point).nunique() > 1
        if differs.any():  # a mean of equal values could be off by a bit
            is_rate = str(name).endswith(("_per_s", "bound_share"))
            means = 1 / (1 / values).groupby(point).mean() if is_rate else values.groupby(point).mean()
            points[name] = means.where(differs, points[name])
    if "saturated" in points:  # the seeds that were not would understate the latency
        points.loc[points["saturated"] > 0, ["latency_s", "latency_cycles"]] = None
    if runs["sweeps"].nunique() > 1:
        points["sweeps"] = runs["sweeps"].groupby(point).agg(_all_sweeps)
    times = runs["time_s"].groupby(point)
    names = list(zip(points["algorithm"], points["algorithms_used"], strict=True))
    labels, ran = ({pair: name(*pair) for pair in set(names)} for name in (label_of, what_ran))
    return points.assign(
        least_s=times.min(),
        most_s=times.max(),
        std_s=times.std(),
        seeds=times.size(),
        system_title=_system_titles(points),
        algorithm_asked=points["algorithm"],
        algorithm=[labels[pair] for pair in names],
        algorithm_ran=[ran[pair] for pair in names],
    ).reset_index(drop=True)


def range_over_seeds(runs: pd.DataFrame, points: pd.DataFrame, column: str) -> dict[str, Any]:
    """`low` and `high`: the extremes of a column for each of the `points`, which are those of the `runs`."""
    if column == "time_s":
        return {"low": points["least_s"], "high": points["most_s"]}
    if column not in runs:
        return {}
    values = runs[column].groupby(runs.groupby(list(POINT_COLUMNS), sort=False, dropna=False).ngroup())
    return {"low": values.min().to_numpy(), "high": values.max().to_numpy()}


def options_of(points: pd.DataFrame) -> dict[str, str]:
    """From each option's column to the column of the list whose entries have it, such as `workload`.

    A cell is empty where the entry lacks the option. The list's own column tells the options apart too.
    """
    return options_in(points.get("options", []))


def rows_of_points(points: pd.DataFrame) -> list[dict[str, Any]]:
    """As plain mappings, with None for an empty cell."""
    is_empty = points.isna() | (points == "") & points.columns.isin(list(options_of(points)))
    return points.astype(object).mask(is_empty, None).to_dict("records")  # type: ignore[return-value]


def telling_apart(
    points: pd.DataFrame, known: Iterable[str], among: Sequence[str] = POINT_COLUMNS
) -> list[str]:
    """The further columns that it takes, beside the `known`, to leave each point on its own."""
    columns, further = list(known), []

    def distinct(names: list[str]) -> int:
        return len(points.drop_duplicates(names)) if names else min(len(points), 1)

    for column in among:
        if column not in columns and distinct([*columns, column]) > distinct(columns):
            columns.append(column)
            further.append(column)
    return further


def along(points: pd.DataFrame, x: str) -> pd.DataFrame:
    """The points of one line or one row of bars, indexed by `x`, and in its order if that is a number."""
    if points[x].duplicated().any():
        raise ValueError(f"points that differ in {', '.join(telling_apart(points, [x]))} are in one series")
    series = points.set_index(x, drop=False).rename_axis(None)
    return series.sort_index() if pd.api.types.is_numeric_dtype(points[x]) else series


def _system_titles(points: pd.DataFrame) -> pd.Series:
    titles = points["system"].copy()
    options = [column for column, owner in options_of(points).items() if owner == "system"]
    for name, rows in points[points["system_name"] != points["system_family"]].groupby("system_name"):
        systems = rows.drop_duplicates("system")
        details = telling_apart(systems, [], [*options, "ranks", "system"])
        of_system = {
            row["system"]: f"{name} ({name_of(row, details)})" if details else name
            for _, row in systems.iterrows()
        }
        titles[rows.index] = rows["system"].map(of_system)
    return titles


def _check_one_run_a_seed(runs: pd.DataFrame) -> None:
    repeated = runs[runs.duplicated([*POINT_COLUMNS, "seed"])]
    if len(repeated):
        run = repeated.iloc[0]
        raise InputError(
            f"results.csv has two rows for {name_of(run, POINT_COLUMNS)}, seed {run['seed']}. "
            "Only seeds are averaged, so give the rows different names, or run the study again"
        )


def _is_judged_by_last_rank(runs: pd.DataFrame) -> pd.Series:
    """A program is done when its last rank is. Only a benchmark of one collective goes by the mean over ranks.

    With a root it does not: most ranks only send, and are done long before their data arrives. The workload
    decides, so that all its runs are judged alike.
    """
    collectives, workloads = runs["collective"], runs["workload"]
    # Bare transfers have a size too.
    is_sized_collective = (
        runs["bytes"].notna() & (runs["algorithms_used"] != "") & (runs.get("job1", "") == "")
    )
    is_benchmark = workloads.isin(workloads[is_sized_collective | (collectives != "")])
    return ~is_benchmark | workloads.isin(workloads[collectives.isin(ROOTED_OPCODES)])


def _correctness(runs: pd.DataFrame) -> dict[str, pd.Series]:
    """A wrong result at one size counts at all, as a table may tell of only the first.

    Where an algorithm is not checked, a wrong result on any other system counts too.
    """
    wrong = pd.Series(list(map(is_wrong, runs["algorithms_used"], runs["warnings"])), runs.index, bool)
    unchecked = runs["warnings"].map(is_unchecked).astype(bool)

    def in_any(flags: pd.Series, *shared: str) -> pd.Series:
        keys = [runs[name] for name in ("algorithm", "algorithms_used", *shared)]
        return flags.groupby(keys).transform("any").astype(bool)

    unchecked = in_any(unchecked, "workload", "system")
    is_wrong_here = in_any(wrong, "workload", "system") | (unchecked & in_any(wrong))
    return {"is_correct": ~is_wrong_here, "is_checked": ~unchecked}


def _all_sweeps(of_runs: pd.Series) -> str:
    return "; ".join(dict.fromkeys(name for names in of_runs for name in names.split("; ")))
