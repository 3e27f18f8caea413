"""Figures 9 to 12 of the ParaGraph paper: ours as bars, the paper's values as marks.

Each figure draws whatever its sweep holds. Series carry the paper's names in figures.csv.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.report.figures.axes import COLOURS, colour, time_axis, wrapped
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.paper import step_bars
from parasim.report.selection import split

_TITLES = {
    "9": "Simulated step time over the traced one",
    "10": "Simulated communication time over the traced one",
    "11": "Share of a step spent communicating",
    "12": "Communication time of one step",
}
_Y_LABELS = {"9": "% of the traced step", "10": "% of the traced communication", "11": "% of the step"}
_IN_LEGEND = {
    step_bars.ROOFLINE: "Roofline compute",
    step_bars.TRACED: "Traced compute",
    step_bars.TRACED_SHARE: "Traced",
    step_bars.SIMULATED_SHARE: "Simulated",
}
_HATCHES = ("", "/////", ".....", "xxxxx", "-----", "\\\\\\\\\\")
_MOST_LABELLED = 30  # bars that get their value written on them
_MOST_INCHES = 24


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    bars = step_bars.bars_of(table)
    summary = step_bars.summarise(bars)
    output.write_table("comparison.csv", step_bars.compare(bars))
    output.write_table("comparison_summary.csv", summary)
    for figure, setting, count, median, worst, unit, rankings, agreed in summary.itertuples(index=False):
        output.remarks.append(
            f"Figure {figure}{setting and f' ({setting})'} against {count} bars of the paper: "
            f"median error {median:.2f}, maximum {worst:.2f} {unit}"
            + (f"; the algorithms rank as in the paper in {agreed} of {rankings} groups" if rankings else "")
        )
    for number in _TITLES:
        of_figure = bars[bars["figure"] == number]
        for bar in of_figure.to_dict("records"):
            series = ", ".join(filter(None, [bar["series"], bar["setting"]]))
            output.record(number, series, [bar["app"]], [bar["ours"]])
        untraced = [app for app in bars["app"][bars["traced_ranks"].isna()].unique() if number in ("9", "10")]
        output.save(number, _figure(number, of_figure, untraced))


def _figure(number: str, bars: pd.DataFrame, untraced: list[str]) -> Figure:
    if bars.empty:
        return blank_figure(f"Figure {number} needs a profile with traced times among the workloads.")
    panels, styles = split(bars, ["setting"]), _styles(number, bars)
    names = [wrapped(_legend_name(series), 60) for series in styles]
    width = min(max(7.0, 1.5 + bars["app"].nunique() * max(0.9, 0.15 * len(styles))), _MOST_INCHES)
    columns = max(1, min(len(names), 4, int(width / (0.5 + 0.06 * max(map(len, names))))))
    figure = Figure(figsize=(width, 3.1 * len(panels) + 0.9 + 0.2 * len(names) / columns))
    handles: dict[str, Any] = {}
    for place, (_, rows) in enumerate(panels):
        axes = figure.add_subplot(len(panels), 1, place + 1)
        handles |= _panel(axes, number, rows, styles)
        axes.set_title(wrapped(rows["setting"].iloc[0], 90))
    figure.legend([handles[series] for series in styles], names, loc="outside lower center", ncols=columns)
    caption = wrapped(_caption(bars, untraced), int(13 * width))
    figure.suptitle(f"{_TITLES[number]}\n{caption}".strip(), size=9.5)
    return figure


def _panel(axes: Axes, number: str, rows: pd.DataFrame, styles: dict[str, dict[str, Any]]) -> dict[str, Any]:
    handles, labels = {}, []
    width = 0.84 / rows.groupby("app").size().max()
    for place, (app, of_app) in enumerate(rows.groupby("app", sort=False)):
        in_order = sorted(of_app.to_dict("records"), key=lambda bar: list(styles).index(bar["series"]))
        for slot, bar in enumerate(in_order):
            centre = place + (slot - (len(in_order) - 1) / 2) * width
            (handles[bar["series"]],) = axes.bar(centre, bar["ours"], 0.88 * width, **styles[bar["series"]])
            axes.plot(centre, bar["paper"], "D", color="black", mfc="white", ms=3.2, mew=0.7)
            if number in _Y_LABELS and len(rows) <= _MOST_LABELLED:
                _write_value(axes, centre, bar["ours"], pd.Series([bar["ours"], bar["paper"]]).max())
        labels.append(wrapped(str(app), 16) + _ranks_note(number, of_app))
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.6, len(labels) - 0.4)
    axes.grid(axis="x", visible=False)
    axes.margins(y=0.1)
    if number in _Y_LABELS:
        axes.set_ylabel(_Y_LABELS[number])
    else:
        time_axis(axes, rows["ours"], what="Communication time")
        if axes.get_yscale() == "log":  # or the shortest bar would have next to no height
            axes.set_ylim(bottom=rows["ours"].min() / 3)
    if number in ("9", "10"):
        axes.axhline(100, color="0.5", lw=0.8, zorder=0.9)
    return handles


def _write_value(axes: Axes, centre: float, value: float, top: float) -> None:
    text = f"{value:.3g}" if value < 1000 else f"{value:,.0f}"
    axes.annotate(text, (centre, top), (0, 4), textcoords="offset points", ha="center", size=7)


def _styles(number: str, bars: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By series, in the order in which to draw them. Figure 12 has a colour a system, a hatch an algorithm."""
    firsts = bars.drop_duplicates("series")
    if number == "12":
        firsts = firsts.sort_values("ranks", kind="stable")
        shades, hatches = (firsts[column].factorize()[0].tolist() for column in ("system", "algorithm"))
    else:
        if number == "10":
            order = {algorithm: place for place, algorithm in enumerate(step_bars.PAPER_NAMES)}
            firsts = firsts.sort_values("algorithm", key=lambda names: names.map(order), kind="stable")
        shades = list(range(len(firsts)))
        hatches = [shade // len(COLOURS) for shade in shades]
    styles = {}
    for shade, hatch, series in sorted(zip(shades, hatches, firsts["series"], strict=True)):
        edge = "0.7" if series == step_bars.TRACE else colour(shade)
        pattern = _HATCHES[hatch % len(_HATCHES)]
        styles[series] = {"ec": edge, "fc": "white" if pattern else edge, "hatch": pattern, "lw": 0.8}
    return styles


def _legend_name(series: str) -> str:
    quantity, comma, rest = series.partition(", ")
    return _IN_LEGEND.get(quantity, quantity) + comma + rest


def _ranks_note(number: str, of_app: pd.DataFrame) -> str:
    """A ratio to a trace of another size is no measure of accuracy."""
    traced = of_app["traced_ranks"]
    differs = number in ("9", "10") and (traced != of_app["ranks"]).any()
    return f"\n(traced on {traced.iloc[0]:,.0f})" if differs else ""


def _caption(bars: pd.DataFrame, untraced: list[str]) -> str:
    simulated = bars[bars["system"] != ""]
    shared = [simulated[column].unique() for column in ("system", "algorithm", "processor")]
    parts = [
        ", ".join(values[0] for values in shared if len(values) == 1 and values[0]),
        "open marks: the paper" if bars["paper"].notna().any() else "",
        f"left out for want of a trace: {', '.join(untraced)}" if untraced else "",
    ]
    return "; ".join(filter(None, parts))
