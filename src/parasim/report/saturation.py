"""The load at which a network saturates under synthetic traffic."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from parasim.report.points import options_of, telling_apart
from parasim.report.selection import name_of
from parasim.study.results.columns import POINT_COLUMNS

LOAD = "load"  # the option's column


def is_traffic(points: pd.DataFrame) -> pd.Series:
    return points["saturated"].notna() if "saturated" in points else pd.Series(False, points.index)


def is_all_traffic(points: pd.DataFrame) -> bool:
    return bool(len(points) and is_traffic(points).all())


def saturation_of(points: Iterable[Mapping[Any, Any]]) -> float | None:
    """The first load that saturates, among points that differ only in their load.

    What is delivered there does not tell the exact point: it may have collapsed, or come from flows that miss
    the bottleneck.
    """
    return min((point[LOAD] for point in points if point["saturated"]), default=None)


def saturation_lines(points: pd.DataFrame) -> list[str]:
    """A sentence for each kind of synthetic traffic among the points."""
    if (points := points[is_traffic(points)]).empty:
        return []
    options = options_of(points)
    if LOAD not in options:
        return [
            f"The network saturates at {(points['saturated'] > 0).sum()} of {len(points)} points of traffic."
        ]
    points = points.assign(workload=points["workload_name"]).dropna(subset=LOAD)
    kinds = ["workload", *(column for column in options if options[column] == "workload" and column != LOAD)]
    lines = []
    for _, same_traffic in points.groupby(kinds, sort=False, dropna=False):
        rivals = telling_apart(same_traffic, [LOAD], POINT_COLUMNS) or ["system"]
        outcomes = [
            f"{name_of(curve.iloc[0], rivals)} {_outcome(curve)}"
            for _, curve in same_traffic.groupby(rivals, sort=False, dropna=False)
        ]
        traffic = " ".join(filter(None, (name_of(same_traffic.iloc[0], [column]) for column in kinds)))
        lines.append(f"Under {traffic}: {'; '.join(outcomes)}.")
    return lines


def _outcome(curve: pd.DataFrame) -> str:
    loads = curve[LOAD]
    if (first := saturation_of(curve.to_dict("records"))) is None:
        return f"carries a load of {loads.max():g}"
    if first == loads.min():
        return f"is saturated at a load of {first:g}"
    return f"saturates between {loads[loads < first].max():g} and {first:g}"
