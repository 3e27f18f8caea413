"""A plot's points, each in a panel and a series of its own."""

from dataclasses import dataclass

from parasim.errors import InputError
from parasim.study.config.plots import Plot
from parasim.study.plots.rows import (
    Options,
    Row,
    as_plotted,
    groups,
    lists_of,
    selected,
    telling_apart,
    values_of,
)
from parasim.study.results.columns import MEASURES


@dataclass(frozen=True)
class Arrangement:
    """A row gains `is_baseline`, and `baseline`, the row to divide it by. A copy has `lacks`: see `_repeated`."""

    rows: list[Row]
    lists: list[str]  # the columns that together tell the rows apart
    panels: list[str]  # the lists that the plot does not name, then its own `panels`


def arrange(plot: Plot, points: list[Row], options: Options) -> Arrangement:
    rows = selected(points, plot.where)
    if not rows:
        raise InputError("no point has all the values of `where`")
    if "sweeps" in plot.roles:  # a point belongs to each sweep that asks for it
        rows = [row | {"sweeps": name} for row in rows for name in row["sweeps"].split("; ")]
        rows = selected(rows, plot.where)
    baseline = set(map(id, selected(rows, plot.baseline_values))) if plot.baseline_values else set()
    lists = lists_of(rows, options, plot.roles) + ["seed"] * plot.shows_seeds + ["job"] * plot.shows_jobs
    rows = [as_plotted(row, options, lists) | {"is_baseline": id(row) in baseline} for row in rows]
    # Two entries may share a name and all swept options.
    panels = [*telling_apart(rows, plot.roles, [*lists, "workload_label"]), *plot.panels]
    for column in (plot.x, *panels):
        if column in options and options[column] in (plot.x, *plot.series):
            rows = _repeated(rows, column, options[column])
    if plot.baseline_values:
        _pair_with_baseline(plot, rows, lists, panels, options)
    return Arrangement(rows, lists, panels)


def _repeated(rows: list[Row], option: str, owner: str) -> list[Row]:
    """An entry that lacks the option stands beside each of its values, to be compared with all of them."""
    values = [value for value in values_of(rows, option) if value is not None]
    lacking = {name for (name,), own in groups(rows, [owner]).items() if values_of(own, option) == [None]}
    return [
        copy
        for row in rows
        for copy in (
            [row | {option: value, "lacks": (*row.get("lacks", ()), option)} for value in values]
            if values and row[owner] in lacking
            else [row]
        )
    ]


def _pair_with_baseline(
    plot: Plot, rows: list[Row], lists: list[str], panels: list[str], options: Options
) -> None:
    """A row's baseline agrees with it in all but the baseline's own columns."""
    placing = [column for column in (plot.x, *plot.series, *panels) if column not in MEASURES]
    differing = {
        column if column in placing else options.get(column, column) for column in plot.baseline_values
    }
    # A baseline such as "sra-knomial radix=2" fixes an option too.
    of_baseline = [row for row in rows if row["is_baseline"]]
    differing |= {
        column
        for column, owner in options.items()
        if owner in plot.baseline_values and len(values_of(of_baseline, column)) == 1
    }
    if differing & {"system", "system_label"}:
        differing |= {"system_label"} | ({"system"} if "system" not in plot.roles else set())
    if len(placing) < 1 + len(plot.series) + len(panels):  # a result does not tell which points are alike
        placing += telling_apart(rows, placing, lists)
    alike = [column for column in placing if column not in differing]
    for like_rows in groups(rows, alike).values():
        found = [row for row in like_rows if row["is_baseline"]]
        if differences := telling_apart(found, [], lists):
            raise InputError(
                f"the baseline fits several points, which differ in {', '.join(differences)}. Make it name one"
            )
        for row in like_rows:
            row["baseline"] = found[0] if found else None
    if not any(row["baseline"] and not row["is_baseline"] for row in rows):
        raise InputError("no point differs from one of the baseline's in just the baseline's columns")
