"""How much faster each algorithm is than the study's first, over the message size."""

import math

import pandas as pd
from matplotlib.figure import Figure

from parasim.report.figures.axes import look, size_axis, wrapped
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.points import along, points_of
from parasim.report.selection import split, varying
from parasim.report.winner import SETTING_COLUMNS

_MOST_PANELS = 12


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    points = points_of(table).dropna(subset="bytes")
    points = points.assign(is_baseline=points["algorithm_asked"] == table["algorithm"].iloc[0])
    baseline = " or ".join(points.loc[points["is_baseline"], "algorithm"].unique())
    others = list(points.loc[~points["is_baseline"], "algorithm"].unique())
    panels = [(title, _ratios(rows)) for title, rows in split(points, varying(points, SETTING_COLUMNS))]
    panels = [(title, ratios) for title, ratios in panels if not ratios.empty]
    if not panels:
        output.save("1", blank_figure("A speed-up needs two algorithms at the same message size"))
        return
    for title, ratios in panels:
        for name, ratio in ratios.items():
            output.record(f"1 {title}".strip(), str(name), ratio.dropna().index, ratio.dropna())
    if len(panels) > _MOST_PANELS:
        output.remarks.append(f"figure1 shows {_MOST_PANELS} of {len(panels)} panels; figures.csv has all")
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
    caption = f"Above 1 is faster than {baseline}"
    if wrong := list(points.loc[~points["is_correct"], "algorithm"].unique()):
        caption += f"; wrong results from {', '.join(wrong)}"
    figure.suptitle(f"{wrapped(output.title, 60)}\n{wrapped(caption, 70)}", size=10)
    output.save("1", figure)


def _ratios(points: pd.DataFrame) -> pd.DataFrame:
    """A row a size and a column an algorithm, where the baseline ran too."""
    baseline = along(points[points["is_baseline"]], "bytes")["time_s"]
    others = points[~points["is_baseline"] & (points["time_s"] > 0)].groupby("algorithm", sort=False)
    ratios = pd.DataFrame({name: baseline / along(each, "bytes")["time_s"] for name, each in others})
    return ratios.dropna(how="all").dropna(axis="columns", how="all")
