"""Counterparts of the paper's figures 13 and 14: reduction in the processors and in the switches."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.io.units import significant
from parasim.report.figures.axes import colour, look, size_axis, time_axis, wrapped
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.points import along, points_of
from parasim.report.selection import name_of, split, varying
from parasim.study.results.table import in_sweep

_SETTINGS = ["overrides", "faults", "processor", "engine_asked"]  # each combination gets a row of panels
_CASE = ["workload", *_SETTINGS, "system", "algorithm", "bytes"]
_NAMES = {
    "unidir-ring": "ring, in the processors",
    "direct": "direct exchange, in the processors",
    "in-network": "in the switches",
}
_TREE = re.compile(r"fattree-[\dx]+c\d+(?:t(\d+))?(?:b\d+)?")
_PLACEMENT = re.compile(r"\S*placement=(linear|random)(?![\w.])")
_CAVEAT = "With our own settings: a counterpart of the ParaGraph paper's figure {}, not a reproduction."


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    cases = {number: _cases(in_sweep(table, f"figure{number}")) for number in ("13", "14")}
    output.write_table("table.csv", pd.concat(cases, names=["figure"]).reset_index(level=0))
    algorithms = points_of(table)["algorithm"].unique().tolist()
    for number, rows in (("13", cases["13"].dropna(subset="bytes")), ("14", cases["14"])):
        if rows.empty:
            output.save(number, blank_figure(f"The sweep figure{number} has no points."))
        else:
            output.save(number, _figure(number, rows, algorithms, output))


def _cases(table: pd.DataFrame) -> pd.DataFrame:
    """When the last rank ends, over seeds."""
    points = points_of(table, last_rank=True).rename(columns={"compute_mean_s": "compute_s"})
    return points[[*_CASE, "time_s", "least_s", "most_s", "compute_s"]]


def _figure(number: str, cases: pd.DataFrame, algorithms: list[str], output: FigureFolder) -> Figure:
    across, other = ("system", "workload") if number == "13" else ("workload", "bytes")
    settings, columns = varying(cases, [*_SETTINGS, other]), cases[across].unique().tolist()
    parts, short = split(cases, settings), cases.assign(overrides=_without_common_words(cases["overrides"]))
    figure = Figure(figsize=(max(3.3 * len(columns), 7.5), 1 + 2.7 * len(parts)))
    grid = figure.subplots(len(parts), len(columns), squeeze=False, sharey=number == "13" or "col")
    for panels, (_, part) in zip(grid, parts, strict=True):
        setting = _PLACEMENT.sub(r"\1 placement", name_of(short.loc[part.index].iloc[0], settings))
        for axes, column in zip(panels, columns, strict=True):
            rows = part[part[across] == column]
            axes.set_title("\n".join(wrapped(line, 44) for line in (_tree_name(column), setting) if line))
            for algorithm, series in rows.groupby("algorithm", sort=False):
                name = ", ".join(filter(None, [column, setting, str(algorithm)]))
                times = along(series, "bytes" if number == "13" else "system")["time_s"]
                output.record(number, name, times.index, times)
            if rows.empty:
                continue
            if number == "13":
                _draw_lines(axes, rows, algorithms, cases["time_s"])
            else:
                _draw_bars(axes, rows, algorithms, cases.loc[cases[across] == column, "most_s"])
    legend = {
        label: handle
        for axes in grid.flat
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    figure.suptitle(f"{output.title}\n{_CAVEAT.format(number)}")
    return figure


def _without_common_words(texts: pd.Series) -> pd.Series:
    common = set.intersection(*(set(text.split()) for text in texts))
    return texts.map(lambda text: " ".join(word for word in text.split() if word not in common))


def _tree_name(name: str) -> str:
    tree = _TREE.fullmatch(name)
    return f"{tree[1] or 1}:1 fat tree ({name})" if tree else name


def _draw_lines(axes: Axes, rows: pd.DataFrame, algorithms: list[str], all_times: pd.Series) -> None:
    for algorithm, series in rows.sort_values("bytes").groupby("algorithm", sort=False):
        index, label = algorithms.index(str(algorithm)), _NAMES.get(str(algorithm), algorithm)
        style: dict[str, Any] = look(index) | {"fillstyle": "none"}
        axes.plot(series["bytes"], series["time_s"], label=label, **style)
    size_axis(axes, rows["bytes"])
    axes.tick_params(axis="x", labelsize=7)
    time_axis(axes, all_times, what="All-reduce time")
    largest = rows[rows["bytes"] == rows["bytes"].max()]
    # A logarithmic axis hides a factor of two, so the times at the largest size are spelled out.
    lines = [f"{row.algorithm}: {significant(1e3 * row.time_s, 3):g} ms" for row in largest.itertuples()]
    text = "\n".join([f"At {name_of(largest.iloc[0], ['bytes'])}", *lines])
    axes.text(0.04, 0.97, text, transform=axes.transAxes, va="top", fontsize=8)


def _draw_bars(axes: Axes, rows: pd.DataFrame, algorithms: list[str], all_times: pd.Series) -> None:
    systems, width = rows["system"].unique().tolist(), 0.84 / len(algorithms)
    for algorithm, series in rows.groupby("algorithm", sort=False):
        index, times = algorithms.index(str(algorithm)), series["time_s"]
        places = series["system"].map(systems.index) + (index - (len(algorithms) - 1) / 2) * width
        spread = np.maximum([times - series["least_s"], series["most_s"] - times], 0)
        label = _NAMES.get(str(algorithm), algorithm)
        bars = axes.bar(places, times, width, yerr=spread, color=colour(index), label=label)
        axes.bar_label(bars, [f"{significant(1e3 * time, 3):g}" for time in times], fontsize=7, padding=1)
    # The least of each system's bars, since an algorithm adds its reductions to the busy time.
    compute_s, middles = rows.groupby("system", sort=False)["compute_s"].min(), np.arange(len(systems))
    axes.hlines(compute_s, middles - 0.5, middles + 0.5, "black", ":", label="computation alone")
    axes.set_xticks(range(len(systems)), [wrapped(_tree_name(each).split(" (")[0], 14) for each in systems])
    axes.set(ylim=(0, 1.12 * all_times.max() or 1), ylabel="Step time (ms)")
    axes.yaxis.set_major_formatter(lambda time, _: f"{1e3 * time:g}")
    axes.grid(axis="x", visible=False)
