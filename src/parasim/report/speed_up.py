"""How much faster each algorithm is than the study's first, over the message size."""

import math

import pandas as pd
from matplotlib.figure import Figure

from parasim.report.axes import look, size_axis, wrapped
from parasim.report.selection import split, varying
from parasim.report.sheet import Sheet, blank_figure
from parasim.report.winner import deciding_times

_PANEL_LISTS = ("workload", "system", "processor", "overrides", "engine_asked")
_MOST_PANELS = 12


def draw(table: pd.DataFrame, sheet: Sheet) -> None:
    baseline, *others = table["algorithm"].unique()
    table = table.assign(time_s=deciding_times(table)).dropna(subset="bytes")
    panels = [(title, _ratios(rows, baseline)) for title, rows in split(table, varying(table, _PANEL_LISTS))]
    panels = [(title, ratios) for title, ratios in panels if not ratios.empty]
    if not panels:
        sheet.save("1", blank_figure("A speed-up needs two algorithms at the same message size"))
        return
    for title, ratios in panels:
        for name, ratio in ratios.items():
            sheet.record(f"1 {title}".strip(), str(name), ratio.dropna().index, ratio.dropna())
    if len(panels) > _MOST_PANELS:
        sheet.remarks.append(f"figure1 shows {_MOST_PANELS} of {len(panels)} panels; figures.csv has all")
        panels = panels[:_MOST_PANELS]

    columns, lines = min(len(panels), 3), math.ceil(len(panels) / 3)
    figure = Figure(figsize=(max(3.6 * columns, 5.5), 2.9 * lines + 0.8 + 0.2 * len(others)))
    handles = {}
    for place, (title, ratios) in enumerate(panels, start=1):
        axes = figure.add_subplot(lines, columns, place, sharey=figure.axes[0] if figure.axes else None)
        axes.axhline(1, color="black", linewidth=0.8)
        for name, ratio in ratios.items():
            (handles[name],) = axes.plot(ratio.dropna(), **look(others.index(name)))  # type: ignore[arg-type]
        size_axis(axes, ratios.index)
        axes.set(title=wrapped(title, 44), ylabel="Speed-up")
    figure.legend(handles.values(), [wrapped(str(name), 60) for name in handles], loc="outside lower center")
    figure.suptitle(f"{wrapped(sheet.title, 60)}\nAbove 1 is faster than {wrapped(baseline, 60)}", size=10)
    sheet.save("1", figure)


def _ratios(rows: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """A row a size and a column an algorithm. Seeds are averaged first."""
    times = rows.pivot_table(index="bytes", columns="algorithm", values="time_s")
    if baseline not in times:
        return pd.DataFrame()
    return times.where(times > 0).rdiv(times[baseline], axis="index").drop(columns=baseline).dropna(how="all")
