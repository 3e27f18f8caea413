"""The figure of a table of training runs or collectives: simulated against measured, and the error of each row."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from parasim.report.figures.axes import colour, marker, size_axis, wrapped
from parasim.report.figures.output import StyledFigure, house_style

_BAND = 0.2
_MOST_SERIES = 12


def draw(table: pd.DataFrame) -> Figure:
    with house_style():
        return _of_collectives(table) if "curve" in table else figure_of(table)


def figure_of(table: pd.DataFrame) -> Figure:
    runs = table.dropna(subset="simulated_s")
    series = "family" if runs["family"].all() and runs["family"].nunique() <= _MOST_SERIES else "gpu"
    has_memory = bool(runs["memory_error"].notna().any())
    figure = StyledFigure(figsize=(3.9 * (2 + has_memory), 4.7))
    times, errors, *memory = figure.subplots(1, 2 + has_memory)
    for index, (name, own) in enumerate(runs.groupby(series)):
        look = {"color": colour(index), "marker": marker(index), "linestyle": "", "markersize": 4.5}
        times.plot([], [], label=_label(name), **look)
        for is_doubtful, rows in own.groupby("doubtful"):
            style = look | {"markerfacecolor": "none" if is_doubtful else colour(index)}
            times.plot(rows["measured_s"], rows["simulated_s"], **style)
            errors.plot(rows["gpus"], rows["error"], **style)
            for axes in memory:
                axes.plot(rows["measured_memory_gb"], rows["simulated_memory_gb"], **style)
    _against_measured(times, runs[["measured_s", "simulated_s"]], "step time (s)")
    for axes in memory:
        _against_measured(axes, runs[["measured_memory_gb", "simulated_memory_gb"]].dropna(), "memory (GB)")
    _around_zero(errors)
    errors.set_xscale("log", base=2)
    errors.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    errors.set(xlabel="GPUs", ylabel="Error of the step time")
    hollow = "; hollow marks are doubtful runs" * bool(runs["doubtful"].any())
    figure.suptitle(f"Training steps, simulated and measured. Grey is ±{_BAND:.0%}{hollow}")
    figure.legend(loc="outside lower center", ncols=4 + 2 * has_memory)
    return figure


def _of_collectives(table: pd.DataFrame) -> Figure:
    figure = StyledFigure(figsize=(8.5, 4.7))
    times, errors = figure.subplots(1, 2)
    for index, (name, own) in enumerate(table.groupby("cluster")):
        look = {"color": colour(index), "marker": marker(index), "linestyle": "", "markersize": 3}
        times.plot(own["measured_s"] * 1e3, own["simulated_s"] * 1e3, label=_label(name), **look)
        errors.plot(own["bytes"], own["error"], **look)
    _against_measured(times, table[["measured_s", "simulated_s"]] * 1e3, "time (ms)")
    _around_zero(errors)
    size_axis(errors, table["bytes"])
    errors.set_ylabel("Error of the time")
    figure.suptitle(f"Collectives, simulated and measured. Grey is ±{_BAND:.0%}")
    if table["cluster"].nunique() <= _MOST_SERIES:
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def _label(name: object) -> str:
    return wrapped(str(name).replace("$", r"\$"), 24, lines=2)


def _around_zero(axes: Axes) -> None:
    axes.axhline(0, color="black", linewidth=0.6, zorder=1.8)
    axes.axhspan(-_BAND, _BAND, color="0.92", zorder=-1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _against_measured(axes: Axes, values: pd.DataFrame, quantity: str) -> None:
    low, high = values.min().min() / 1.5, values.max().max() * 1.5
    ends = pd.Series([low, high])
    axes.plot(ends, ends, color="black", linewidth=0.6, zorder=1.8)
    axes.fill_between(ends, ends * (1 - _BAND), ends * (1 + _BAND), color="0.92", zorder=-1)
    axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high))
    axes.set(xlabel=f"Measured {quantity}", ylabel=f"Simulated {quantity}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
