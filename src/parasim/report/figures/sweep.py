"""The figure of a study that has none of its own: the finish time over whichever lists vary."""

import math

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.report.figures.axes import colour, look, ranks_axis, size_axis, time_axis, wrapped
from parasim.report.figures.output import FigureFolder
from parasim.report.points import along, points_of, telling_apart
from parasim.report.selection import name_of, split, varying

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


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    points = points_of(table)
    x, by_series, by_panel = _roles(points)
    names = [name for name, _ in split(points, by_series)]
    panels = split(points, by_panel)
    for title, rows in panels:
        for name, each in split(rows, by_series):
            times = _series(each, x)
            output.record(f"1 {title}".strip(), name or "all", times.index, times["time_s"])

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
        series = {name: _series(each, x) for name, each in split(rows, by_series)}
        is_numeric = x in ("bytes", "ranks") and rows[x].notna().all()
        if is_numeric:
            handles |= _lines(axes, series, names, x)
            # Panels of one workload share a scale, to be compared at a glance.
            comparable = points[points["workload"].isin(rows["workload"])]["time_s"]
            axes.update_datalim([(rows[x].max(), comparable.min()), (rows[x].max(), comparable.max())])
            time_axis(axes, comparable, what=_measure(rows))
        else:
            handles |= _bars(axes, series, names)
            time_axis(axes, pd.concat(series.values())["most_s"], from_zero=True, what=_measure(rows))
    if by_series:
        listed = [name for name in names if name in handles][:_MOST_IN_LEGEND]
        figure.legend(
            [handles[name] for name in listed],
            [wrapped(name, 60) for name in listed],
            loc="outside lower center",
            ncols=legend_columns,
        )
    caption = _caption(points, len(panels), len(names))
    figure.suptitle(
        wrapped(output.title, int(11 * width)) + "\n" + wrapped(caption, int(12 * width)), size=10
    )
    output.save("1", figure)


def _roles(points: pd.DataFrame) -> tuple[str, list[str], list[str]]:
    """The column on the x axis, those that tell series apart, and those that tell panels apart."""
    grows = (points.groupby(["workload", "system_family"])["ranks"].nunique() > 1).any()
    # A workload with a rank count of its own has the same on each system of a family.
    has_families = grows and not telling_apart(points, ["workload", "system_family", "ranks"], ["system"])
    ignored = {"system"} if has_families else {"system_family", "ranks"}
    lists = varying(points, [column for column in _LISTS if column not in ignored])
    if points["bytes"].nunique() > 1:
        x = "bytes"
    elif has_families:
        x = "ranks"
    else:
        x = lists[-1] if lists else "algorithm"
    lists = [column for column in lists if column != x]
    # A workload with no size cannot share an axis of sizes.
    apart = ["workload"] if x == "bytes" and points["bytes"].isna().any() else []
    lists = [column for column in lists if column not in apart]
    apart += telling_apart(points, [x, *lists, *apart])
    in_series = 2 if len(lists) > 2 and len(split(points, lists[:2])) <= _MOST_SERIES else 1
    return x, lists[:in_series], [*apart, *reversed(lists[in_series:])]


def _measure(points: pd.DataFrame) -> str:
    last = points["by_last_rank"]
    return "Last rank's finish time" if last.all() else "Finish time" if last.any() else "Mean finish time"


def _series(points: pd.DataFrame, x: str) -> pd.DataFrame:
    """Indexed by the value of `x` if that is a number, else by its name."""
    series = along(points, x)
    if x in ("bytes", "ranks") and series[x].notna().all():
        return series
    return series.set_axis([name_of(point, [x]) for _, point in series.iterrows()])


def _lines(axes: Axes, series: dict[str, pd.DataFrame], names: list[str], x: str) -> dict[str, Artist]:
    handles: dict[str, Artist] = {}
    for name, times in series.items():
        style = look(names.index(name))
        (handles[name],) = axes.plot(times.index, times["time_s"], **style)  # type: ignore[arg-type]
        axes.fill_between(
            times.index, times["least_s"], times["most_s"], color=style["color"], alpha=0.2, lw=0
        )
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
        spread = np.abs([times["time_s"] - times["least_s"], times["most_s"] - times["time_s"]])
        hatch = _HATCHES[index // _MOST_SERIES % len(_HATCHES)]
        bars = axes.bar(
            centres, times["time_s"], width, yerr=spread, fc=colour(index), ec="white", hatch=hatch
        )
        handles[name] = bars[0]
    labels = [wrapped(place, 32) for place in places]
    is_crowded = len(places) * max(map(len, labels)) > 48
    axes.set_xticks(range(len(places)), labels, size=8)
    if is_crowded:
        axes.set_xticks(range(len(places)), labels, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.75, len(places) - 0.25)
    axes.grid(axis="x", visible=False)
    return handles


def _caption(points: pd.DataFrame, panels: int, series: int) -> str:
    """What all points share, and what the figure leaves out."""
    system = "system" if points["system"].nunique() == 1 else "system_family"
    shared = ["workload", system, "algorithm", "bytes", "processor", "overrides", "engine_asked"]
    constant = [column for column in shared if not varying(points, [column]) and points[column].iloc[0] != ""]
    parts = [name_of(points.iloc[0], constant)]
    if (seeds := points["seeds"].max()) > 1:
        parts.append(f"mean and range of {'up to ' if varying(points, ['seeds']) else ''}{seeds} seeds")
    if varying(points, ["by_last_rank"]):
        parts.append("the mean over ranks for a lone collective without a root, else the last rank")
    if wrong := list(points.loc[~points["is_correct"], "algorithm"].unique()):
        parts.append(f"wrong results from {', '.join(wrong)}")
    if panels > _MOST_PANELS:
        parts.append(f"the first {_MOST_PANELS} of {panels} panels (figures.csv has all)")
    if series > _MOST_IN_LEGEND:
        parts.append(f"the legend names {_MOST_IN_LEGEND} of {series} series")
    return "; ".join(filter(None, parts))
