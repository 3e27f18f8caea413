"""Time against cost. A design is a point with a bill, and its rivals are those that ran the same work."""

from collections.abc import Iterable

from parasim.report.rivals import work_in
from parasim.study.plots.rows import Row
from parasim.study.results.columns import POINT_COLUMNS

_OF_THE_DESIGN = ("workload", "system", "ranks", "processor", "overrides", "algorithm")
CONDITIONS = [column for column in POINT_COLUMNS if column not in _OF_THE_DESIGN]
_ROUNDING = 1e-9


def rival_designs(rows: Iterable[Row]) -> list[list[Row]]:
    """Without those that give a wrong result or do not fit in memory."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row["is_correct"] and row.get("fits") != "false":
            work = (*work_of(row), *map(row.get, (*CONDITIONS, "seed", "job")))
            groups.setdefault(repr(work), []).append(row)
    return list(groups.values())


def work_of(row: Row) -> tuple[str, str]:
    """A training step of so many tokens is the same work under any plan, and on any number of ranks."""
    label = row.get("workload_label") or row["workload"]
    if row.get("step_s"):
        return " ".join(work_in(label)), f"{row['tokens_per_s'] * row['step_s']:,.0f} tokens a step"
    return label, f"{row['ranks']:,} ranks"


def front(rivals: list[Row], cost: str, result: str) -> list[Row]:
    """Those that are better than all that cost no more, the cheapest first. Of equals, the first."""
    sign = 1 if result.endswith("_s") and not result.endswith("_per_s") else -1
    found: list[Row] = []
    for row in sorted(rivals, key=lambda row: (row[cost], sign * row[result])):
        if not found or sign * (found[-1][result] - row[result]) > _ROUNDING * row[result]:
            found.append(row)
    return found
