"""summary.csv and its box plots: the spread of finish times over ranks and over seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.io.files import PathLike, read_json, replacing
from parasim.report.figures.axes import colour, wrapped
from parasim.report.figures.output import blank_figure, house_style
from parasim.report.local_paths import with_short_paths
from parasim.report.points import POINT_COLUMNS
from parasim.report.selection import name_of, varying
from parasim.report.what_ran import label_of
from parasim.study.results.statistics import summarise
from parasim.study.results.table import write_csv

_POINT = list(POINT_COLUMNS)
_MOST_BOXES = 12
_BOX = {"whislo": "whisker_low_s", "q1": "p25_s", "med": "p50_s", "q3": "p75_s", "whishi": "whisker_high_s"}


def write_summary(series_files: Iterable[PathLike], table_path: Path) -> None:
    """Write the table, and the figure beside it."""
    rows = [row for file in series_files for row in read_json(file) if "error" not in row]
    write_csv(summary_table(rows), table_path)
    table = summary_table(
        [row | {"algorithm": label_of(row["algorithm"], row["algorithms_used"])} for row in rows]
    )
    with house_style(), replacing(table_path.with_suffix(".png")) as scratch:
        box_plots(with_short_paths(table)).savefig(scratch, dpi=150)


def summary_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """For each point: a row over the ranks for each seed, and with several seeds a row over those."""
    points: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for row in rows:
        points.setdefault(tuple(row.get(column, "") for column in _POINT), []).append(row)
    lines = []
    for point, runs in points.items():
        names = dict(zip(_POINT, point, strict=True))
        lines += [names | {"over": "ranks", "seed": run["seed"]} | run["over_ranks"] for run in runs]
        if len(runs) > 1:
            means, seeds = ([run[key] for run in runs] for key in ("finish_mean_s", "seed"))
            lines.append(names | {"over": "seeds", "seed": ""} | summarise(means, seeds))
    return pd.DataFrame(lines, columns=[*_POINT, "over", "seed", *summarise([0])])


def box_plots(table: pd.DataFrame) -> Figure:
    spread = table.assign(
        width=(table["max_s"] - table["min_s"]) / table["mean_s"].where(table["mean_s"] > 0)
    )
    spread = spread[spread["width"] > 0].sort_values("width", ascending=False, kind="stable")
    panels = {str(over): rows.drop_duplicates(_POINT) for over, rows in spread.groupby("over")}
    if not panels:
        return blank_figure("No finish time differs between ranks or between seeds.")
    columns = varying(table, [column for column in _POINT if column != "ranks"]) or ["workload"]
    heights = [1.1 + 0.36 * min(len(rows), _MOST_BOXES) for rows in panels.values()]
    figure = Figure(figsize=(8.5, sum(heights) + 0.3))
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for axes, (over, rows) in zip(grid.flat, panels.items(), strict=True):
        _boxes(axes, rows.head(_MOST_BOXES), columns)
        widest = f": the {_MOST_BOXES} widest of {len(rows)} points" if len(rows) > _MOST_BOXES else ""
        axes.set_title(f"Over {over}{widest}")
        axes.set_xlabel(
            f"{'Finish' if over == 'ranks' else 'Mean finish'} time against its mean over {over} (%)"
        )
    figure.supxlabel(
        "Box: quartiles and median. Whiskers: within 1.5 boxes of it. Circles: the farthest outliers."
    )
    return figure


def _boxes(axes: Axes, rows: pd.DataFrame, columns: list[str]) -> None:
    boxes = []
    for _, row in rows.iloc[::-1].iterrows():
        percent = 100 * (row[[*_BOX.values(), "min_s", "max_s"]].astype(float) / row["mean_s"] - 1)
        box = {name: percent[column] for name, column in _BOX.items()}
        fliers = [each for each in percent[["min_s", "max_s"]] if not box["whislo"] <= each <= box["whishi"]]
        boxes.append(box | {"fliers": fliers, "label": wrapped(name_of(row, columns), 56)})
    axes.bxp(boxes, orientation="horizontal", widths=0.6, medianprops={"color": colour(1)})
    axes.tick_params(axis="y", labelsize=8)
    axes.grid(axis="y", visible=False)
