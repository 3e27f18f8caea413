"""Collectives as benchmarks report them: bus bandwidth by size, as a figure, a table and SuperBench's metrics."""

import json
import math

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from parasim.collectives.bandwidth import squashed
from parasim.io.files import write_file
from parasim.report.figures.axes import look, size_axis, wrapped
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.points import along, points_of
from parasim.report.selection import name_of, split, varying
from parasim.study.results.columns import CONDITION_COLUMNS

_SETUP = ["system", "algorithm", *CONDITION_COLUMNS]
_MOST_PANELS = 24
_MOST_IN_LEGEND = 14
_HEADING = (
    f"# {'size':>12} {'time':>12} {'algbw':>9} {'busbw':>9} {'of bound':>9}  algorithm\n"
    f"# {'(B)':>12} {'(us)':>12} {'(GB/s)':>9} {'(GB/s)':>9} {'(%)':>9}"
)


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    points = points_of(table)
    points = points.reindex(columns=points.columns.union(["collective_s", "bound_share"], sort=False))
    rows = points.dropna(subset="collective_s")
    if len(rows) < len(points):
        output.remarks.append(
            f"{len(points) - len(rows)} points are not one collective, and only results.csv has them"
        )
    write_file(output.folder / "collectives.txt", _text(rows))
    write_file(output.folder / "results-summary.jsonl", _superbench_lines(rows))
    output.save("1", _figure(rows, output) if len(rows) else blank_figure("No point is one collective."))


def _by_size(rows: pd.DataFrame) -> pd.DataFrame:
    """The points of one workload and setup, under the names that benchmarks give their numbers."""
    names = {"collective_s": "seconds", "algbw_gb_per_s": "algbw", "busbw_gb_per_s": "busbw"}
    return along(rows, "collective_bytes").rename(columns=names | {"bound_share": "share"})


def _text(rows: pd.DataFrame) -> str:
    lines = []
    for name, own in split(rows, ["workload", *_SETUP]) if len(rows) else []:
        title = " ".join(name.split())
        lines += [
            f"# {title}: {own['collective'].iloc[0]} of {own['collective_ranks'].iloc[0]:.0f} ranks",
            _HEADING,
        ]
        for size, row in _by_size(own).iterrows():
            share = "-" if pd.isna(row["share"]) else f"{100 * row['share']:.1f}"
            numbers = f"{size:14.0f} {row['seconds'] * 1e6:12.2f} {row['algbw']:9.2f} {row['busbw']:9.2f} {share:>9}"
            lines.append(f"{numbers}  {row['algorithms_used'].partition(': ')[2]}")
        lines.append("")
    return "\n".join(lines)


def _superbench_lines(rows: pd.DataFrame) -> str:
    """A setup stands for a node. Where two workloads are the same collective, a label tells them apart."""
    lines = []
    for name, setup in split(rows, _SETUP) if len(rows) else []:
        metrics: dict[str, object] = {"node": name}
        for workload, own in split(setup, ["workload"]):
            opcode = own["collective"].iloc[0]
            is_alone = rows.loc[rows["collective"] == opcode, "workload"].nunique() == 1
            benchmark = "nccl-bw" if is_alone else f"nccl-bw:{workload.replace('/', '_')}"
            metrics[f"{benchmark}/return_code"] = 0
            for size, row in _by_size(own).iterrows():
                values = {"busbw": row["busbw"], "algbw": row["algbw"], "time": row["seconds"] * 1e6}
                metrics |= {f"{benchmark}/{squashed(opcode)}_{size:.0f}_{key}": values[key] for key in values}
        lines.append(json.dumps(metrics) + "\n")
    return "".join(lines)


def _figure(rows: pd.DataFrame, output: FigureFolder) -> Figure:
    by_series = varying(rows, _SETUP) or ["system"]
    names = [name for name, _ in split(rows, by_series)]
    panels = split(rows, ["workload"])
    if len(panels) > _MOST_PANELS:
        output.remarks.append(
            f"figure1 shows {_MOST_PANELS} of {len(panels)} panels; collectives.txt has all"
        )
        panels = panels[:_MOST_PANELS]
    columns = min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    figure = Figure(
        figsize=(max(3.6 * columns, 6.5), 2.7 * lines + 1 + 0.1 * min(len(names), _MOST_IN_LEGEND))
    )
    handles: dict[str, Artist] = {}
    for place, (title, panel) in enumerate(panels, start=1):
        axes = figure.add_subplot(lines, columns, place)
        for name, own in split(panel, by_series):
            sizes, style = _by_size(own), look(names.index(name))
            output.record(f"1 {title}", name, sizes.index, sizes["busbw"] * 1e9)
            (handles[name],) = axes.plot(sizes.index, sizes["busbw"], **style)  # type: ignore[arg-type]
            dots = (3 * names.index(name), (1.5, 4.5))  # staggered, as bounds often coincide
            axes.plot(sizes.index, sizes["busbw"] / sizes["share"], color=style["color"], ls=dots, lw=1.2)
        size_axis(axes, panel["collective_bytes"])
        axes.set(
            title=wrapped(title, 44), ylabel="Bus bandwidth (GB/s)", ylim=(0, 1.05 * axes.dataLim.ymax or 1)
        )
    listed = list(handles)[:_MOST_IN_LEGEND]
    figure.legend(
        [handles[name] for name in listed],
        [wrapped(name, 50) for name in listed],
        loc="outside lower center",
        ncols=2,
    )
    shared = [column for column in _SETUP if column not in by_series and rows[column].iloc[0] != ""]
    caption = "; ".join(filter(None, [name_of(rows.iloc[0], shared), "dotted: the system's bandwidth bound"]))
    figure.suptitle(f"{wrapped(output.title, 70)}\n{wrapped(caption, 80)}", size=10)
    return figure
