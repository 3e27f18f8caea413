"""The figure of a study that has none of its own: the finish time over whichever lists vary."""

import math

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.report.axes import colour, look, ranks_axis, size_axis, time_axis, wrapped
from parasim.report.selection import name_of, split, varying
from parasim.report.sheet import Sheet
from parasim.report.winner import deciding_times, has_root

# The earlier a list is here, the sooner it is compared within a panel and not across panels.
_LISTS = (
    "algorithm",
    "engine_asked",
    "overrides",
    "processor",
    "system_family",
    "system",
    "ranks",
    "workload",
)
_MOST_SERIES = 7  # a further list joins the series only up to this many
_MOST_IN_LEGEND = 28
_MOST_PANELS = 24
_HATCHES = ("", "////", "....", "xxxx")


def draw(table: pd.DataFrame, sheet: Sheet) -> None:
    table = table.assign(time_s=deciding_times(table))
    x, by_series, by_panel = _roles(table)
    names = [name for name, _ in split(table, by_series)]
    panels = split(table, by_panel)
    for title, rows in panels:
        for name, each in split(rows, by_series):
            times = _over_seeds(each, x)
            sheet.record(f"1 {title}".strip(), name or "all", times.index, times["mean"])

    shown = panels[:_MOST_PANELS]
    columns = min(len(shown), 2 if len(shown) == 4 else 3 if len(shown) <= 9 else 4)
    lines = math.ceil(len(shown) / columns)
    width = max(3.6 * columns, 5.5)
    legend_columns = max(1, int(width / (0.9 + 0.065 * min(60, max(map(len, names))))))
    legend_lines = math.ceil(min(len(names), _MOST_IN_LEGEND) / legend_columns)
    figure = Figure(figsize=(width, 2.9 * lines + 0.8 + 0.2 * legend_lines))
    handles: dict[str, Artist] = {}
    for place, (title, rows) in enumerate(shown, start=1):
        axes = figure.add_subplot(lines, columns, place)
        axes.set_title(wrapped(title, 44))
        series = {name: _over_seeds(each, x) for name, each in split(rows, by_series)}
        is_numeric = x in ("bytes", "ranks") and rows[x].notna().all()
        if is_numeric:
            handles |= _lines(axes, series, names, x)
            # Panels of one workload share a scale, to be compared at a glance.
            comparable = table[table["workload"].isin(rows["workload"])]["time_s"]
            axes.update_datalim([(rows[x].max(), comparable.min()), (rows[x].max(), comparable.max())])
            time_axis(axes, comparable, what=_measure(rows))
        else:
            handles |= _bars(axes, series, names)
            time_axis(axes, pd.concat(series.values())["max"], from_zero=True, what=_measure(rows))
    if by_series:
        listed = [name for name in names if name in handles][:_MOST_IN_LEGEND]
        figure.legend(
            [handles[name] for name in listed],
            [wrapped(name, 60) for name in listed],
            loc="outside lower center",
            ncols=legend_columns,
        )
    caption = _caption(table, len(panels), len(names))
    figure.suptitle(wrapped(sheet.title, int(11 * width)) + "\n" + wrapped(caption, int(12 * width)), size=10)
    sheet.save("1", figure)


def _roles(table: pd.DataFrame) -> tuple[str, list[str], list[str]]:
    """The column on the x axis, those that tell series apart, and those that tell panels apart."""
    has_families = (table.groupby(["workload", "system_family"])["ranks"].nunique() > 1).any()
    ignored = {"system"} if has_families else {"system_family", "ranks"}
    lists = varying(table, [column for column in _LISTS if column not in ignored])
    if table["bytes"].nunique() > 1:
        x = "bytes"
    elif has_families:
        x = "ranks"
    else:
        x = lists[-1] if lists else "algorithm"
    lists = [column for column in lists if column != x]
    # A workload with no size cannot share an axis of sizes.
    apart = ["workload"] if x == "bytes" and table["bytes"].isna().any() else []
    lists = [column for column in lists if column not in apart]
    in_series = 2 if len(lists) > 2 and len(split(table, lists[:2])) <= _MOST_SERIES else 1
    return x, lists[:in_series], [*apart, *reversed(lists[in_series:])]


def _measure(rows: pd.DataFrame) -> str:
    rooted = has_root(rows)
    return (
        "Last rank's finish time" if rooted.all() else "Finish time" if rooted.any() else "Mean finish time"
    )


def _over_seeds(rows: pd.DataFrame, x: str) -> pd.DataFrame:
    is_numeric = x in ("bytes", "ranks") and rows[x].notna().all()
    places = rows[x] if is_numeric else rows.apply(lambda row: name_of(row, [x]), axis="columns")
    return rows["time_s"].groupby(places, sort=bool(is_numeric)).agg(["mean", "min", "max"])


def _lines(axes: Axes, series: dict[str, pd.DataFrame], names: list[str], x: str) -> dict[str, Artist]:
    handles: dict[str, Artist] = {}
    for name, times in series.items():
        style = look(names.index(name))
        (handles[name],) = axes.plot(times.index, times["mean"], **style)  # type: ignore[arg-type]
        axes.fill_between(times.index, times["min"], times["max"], color=style["color"], alpha=0.2, lw=0)
    (size_axis if x == "bytes" else ranks_axis)(axes, pd.concat(series.values()).index)
    return handles


def _bars(axes: Axes, series: dict[str, pd.DataFrame], names: list[str]) -> dict[str, Artist]:
    together = pd.concat(series.values())
    places = list(dict.fromkeys(together.index))
    width = 0.8 / len(series)
    handles: dict[str, Artist] = {}
    for slot, (name, times) in enumerate(series.items()):
        index = names.index(name)
        centres = [places.index(place) - 0.4 + (slot + 0.5) * width for place in times.index]
        spread = np.abs([times["mean"] - times["min"], times["max"] - times["mean"]])
        hatch = _HATCHES[index // _MOST_SERIES % len(_HATCHES)]
        bars = axes.bar(centres, times["mean"], width, yerr=spread, fc=colour(index), ec="white", hatch=hatch)
        handles[name] = bars[0]
    labels = [wrapped(place, 32) for place in places]
    is_crowded = len(places) * max(map(len, labels)) > 48
    axes.set_xticks(range(len(places)), labels, size=8)
    if is_crowded:
        axes.set_xticks(range(len(places)), labels, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.75, len(places) - 0.25)
    axes.grid(axis="x", visible=False)
    return handles


def _caption(table: pd.DataFrame, panels: int, series: int) -> str:
    """What all points share, and what the figure leaves out."""
    system = "system" if table["system"].nunique() == 1 else "system_family"
    shared = ["workload", system, "algorithm", "bytes", "processor", "overrides", "engine_asked"]
    constant = [column for column in shared if not varying(table, [column]) and table[column].iloc[0] != ""]
    parts = [name_of(table.iloc[0], constant)]
    if (seeds := table["seed"].nunique()) > 1:
        parts.append(f"mean and range of {seeds} seeds")
    if has_root(table).nunique() > 1:
        parts.append("the last rank for a collective with a root, else the mean over ranks")
    if panels > _MOST_PANELS:
        parts.append(f"the first {_MOST_PANELS} of {panels} panels (figures.csv has all)")
    if series > _MOST_IN_LEGEND:
        parts.append(f"the legend names {_MOST_IN_LEGEND} of {series} series")
    return "; ".join(filter(None, parts))
