"""Figures 5, 7 and 8 of the ParaGraph paper: ours as lines and bars, the paper's values as marks.

Each figure draws whatever its sweep holds. Series carry the paper's names in figures.csv.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parasim.io.units import format_size, significant
from parasim.report.figures.axes import colour, dashes, marker, size_axis, time_axis, wrapped
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.paper.comparison import FIXED_IN_PAPER, compare, paper_points, summarise, with_paper
from parasim.report.paper.crossovers import crossovers
from parasim.report.points import along, points_of
from parasim.report.selection import split, varying
from parasim.study.results.table import in_sweep

_PAPER_NAMES = {
    "ring-2d-grid": "Bidirectional Ring",
    "mesh-sle-published": "Mesh SLE",
    "mesh-ile-published": "Mesh ILE",
    "torus-sle": "Torus SLE",
    "torus-ile": "Torus ILE",
}
_CORRECTED = {"mesh-sle": "mesh-sle-published", "mesh-ile": "mesh-ile-published"}
_MISPRINTS_OF_7B = {"torus-sle": " (printed as ILE)", "torus-ile": " (printed as SLE)"}
_SIDES: dict[object, str] = {"ring-2d-grid": "left", "torus-sle": "right", 1e4: "left", 1e7: "right"}
_TORUS = re.compile(r"torus-([\dx]+)c(\d+)(?:b(\d+))?")
_LINES_NOTE = "Lines: ParaSim. Open marks: the paper."
_BARS_NOTE = "Bars: ParaSim, with the standard deviation over ranks. Open marks: the paper."

Panel = tuple[Callable[["_Panel", pd.DataFrame], None], str, str, pd.DataFrame]  # drawer, id, title, rows


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    compared = compare(points_of(table))
    summary = summarise(compared)
    output.write_table("comparison.csv", compared)
    output.write_table("comparison_summary.csv", summary)
    for setting, points, median, p90, worst in summary.itertuples(index=False):
        output.remarks.append(
            f"Error against {points} points of the paper{'' if setting == 'all' else f' ({setting})'}: "
            f"median {median:.2f}%, 90th percentile {p90:.2f}%, maximum {worst:.2f}%"
        )
    table = table.dropna(subset="bytes")
    output.save("5", _figure(table, _panels_of_5, output, _LINES_NOTE))
    output.save("7", _figure(table, _panels_of_7, output, _LINES_NOTE))
    output.save("8", _figure(table, _panels_of_8, output, _BARS_NOTE))


def _points_in(sweep: str, table: pd.DataFrame) -> pd.DataFrame:
    """With the seeds that this sweep asks for."""
    return with_paper(points_of(in_sweep(table, sweep)))


def _panels_of_5(table: pd.DataFrame) -> Iterator[Panel]:
    for algorithm, rows in split(_points_in("figure5", table), ["algorithm"]):
        yield _systems_by_size, f"5-{_SIDES.get(algorithm, algorithm)}", _name(algorithm), rows


def _panels_of_7(table: pd.DataFrame) -> Iterator[Panel]:
    systems = split(_points_in("figure7a", table), ["system"])
    for system, rows in systems:
        yield _algorithms_by_size, "7a" if len(systems) == 1 else f"7a {system}", f"(a) {system}", rows
    if len(rows := _points_in("figure7b", table)):
        yield _scaling_by_size, "7b", "(b) Systems of growing size", rows


def _panels_of_8(table: pd.DataFrame) -> Iterator[Panel]:
    for size, rows in split(_points_in("figure8", table), ["bytes"]):
        yield (
            _algorithms_by_ports,
            f"8-{_SIDES.get(rows['bytes'].iloc[0], size)}",
            f"All-reduce of {size}",
            rows,
        )


def _figure(
    table: pd.DataFrame, panels_of: Callable[[pd.DataFrame], Iterator[Panel]], output: FigureFolder, note: str
) -> Figure:
    """A row of panels, and another for each value of a list that the paper holds fixed."""
    settings = split(table, varying(table, FIXED_IN_PAPER))
    lines = [(setting, panels) for setting, rows in settings if (panels := list(panels_of(rows)))]
    if not lines:
        return blank_figure("The study has no point for this figure.")
    columns = max(len(panels) for _, panels in lines)
    figure = Figure(figsize=(max(4.5 * columns, 5.5), 3.7 * len(lines) + 0.2))
    for line, (setting, panels) in enumerate(lines):
        for column, (drawer, identifier, title, rows) in enumerate(panels):
            axes = figure.add_subplot(len(lines), columns, line * columns + column + 1)
            axes.set_title(wrapped(f"{title}: {setting}" if setting else title, 56))
            drawer(_Panel(axes, output, identifier, setting), rows)
    figure.supxlabel(note, color="0.3")
    return figure


class _Panel:
    def __init__(self, axes: Axes, output: FigureFolder, identifier: str, setting: str) -> None:
        self.axes = axes
        self._output, self._identifier, self._setting = output, identifier, setting
        self.legend: dict[str, Any] = {}

    def record(self, series: str, xs: Any, ys: Any) -> None:
        self._output.record(
            self._identifier, f"{series}, {self._setting}" if self._setting else series, xs, ys
        )

    def curve(
        self, name: str, rows: pd.DataFrame, style: tuple[int, int, int], recorded_as: str = ""
    ) -> None:
        """Our line and the paper's marks. `style` numbers its colour, dashes and marker."""
        times = along(rows, "bytes")
        line: dict[str, Any] = {"color": colour(style[0]), "linestyle": dashes(style[1])}
        mark: dict[str, Any] = {"marker": marker(style[2]), "markerfacecolor": "none"}
        self.axes.plot(times.index, times["finish_mean_s"], marker="." if len(times) == 1 else "", **line)
        self.axes.plot(times.index, times["paper_mean_s"], color=line["color"], linestyle="", **mark)
        self.legend[name] = Line2D([], [], **line, **(mark if times["paper_mean_s"].notna().any() else {}))
        self.record(recorded_as or name, times.index, times["finish_mean_s"])

    def finish_curves(self, rows: pd.DataFrame) -> None:
        size_axis(self.axes, rows["bytes"])
        time_axis(self.axes, rows["finish_mean_s"])
        self.axes.legend(self.legend.values(), self.legend.keys(), loc="upper left")


def _systems_by_size(panel: _Panel, rows: pd.DataFrame) -> None:
    shapes: dict[str, int] = {}
    bandwidths: dict[str, int] = {}
    for system, series in split(rows, ["system"]):
        shape, bandwidth = _shape_and_bandwidth(system)
        dash = shapes.setdefault(shape, len(shapes))
        style = bandwidths.setdefault(bandwidth, len(bandwidths)), dash, dash
        panel.curve(f"{shape} {bandwidth}".strip(), series, style)
    panel.finish_curves(rows)


def _algorithms_by_size(panel: _Panel, rows: pd.DataFrame) -> None:
    for algorithm, series in _by_algorithm(rows):
        index = _colour_of(algorithm, rows)
        panel.curve(_name(algorithm), series, (index, int(algorithm in _CORRECTED), index))
    panel.finish_curves(rows)


def _scaling_by_size(panel: _Panel, rows: pd.DataFrame) -> None:
    systems = split(rows, ["system"])
    grids = [match[1] if (match := _TORUS.fullmatch(system)) else system for system, _ in systems]
    stars: dict[str, Line2D] = {}
    for index, (system, of_system) in enumerate(systems):
        grid = grids[index] if grids.count(grids[index]) == 1 else system
        curves = split(of_system, ["algorithm"])
        for dash, (algorithm, series) in enumerate(curves):
            name = f"{grid} {_name(algorithm)}"
            panel.curve(name, series, (index, dash, dash), name + _MISPRINTS_OF_7B.get(algorithm, ""))
        if len(curves) > 1:
            times = {algorithm: along(series, "bytes")["finish_mean_s"] for algorithm, series in curves}
            stars |= _mark_crossovers(panel, system, grid, times, colour(index))
    if stars:
        look: dict[str, Any] = {"title_fontsize": 8, "fontsize": 7.5, "handlelength": 1, "markerscale": 0.8}
        legend = panel.axes.legend(
            stars.values(), stars.keys(), title="Crossovers", loc="lower right", **look
        )
        panel.axes.add_artist(legend)
    panel.finish_curves(rows)


def _mark_crossovers(
    panel: _Panel, system: str, grid: str, times: dict[str, pd.Series], shade: str
) -> dict[str, Line2D]:
    """Star the crossovers of the paper's two algorithms, or else of the first two. Returns entries of a legend."""
    pair = sorted(times, key=lambda algorithm: algorithm not in _MISPRINTS_OF_7B)[:2]
    which = f", {' and '.join(map(_name, pair))}" if len(times) > 2 else ""
    theirs = "".join(f" (paper: {_rounded(size)})" for size in _crossovers_in_paper(system, pair))
    stars = {}
    for size, time in crossovers(*(times[algorithm] for algorithm in pair)):
        panel.record(f"{grid} crossover", [size], [time])
        (star,) = panel.axes.plot(size, time, "*", color=shade, ms=11, mec="black", mew=0.6, zorder=4)
        stars[f"{grid}{which}: {_rounded(size)}{theirs}"] = star
    return stars


def _crossovers_in_paper(system: str, pair: list[str]) -> list[float]:
    """From all the sizes of its figure 7b, whichever we ran."""
    paper = paper_points()
    paper = paper[(paper["system"] == system) & paper["figures"].str.contains("7b")]
    curves = [along(paper[paper["algorithm"] == algorithm], "bytes")["paper_mean_s"] for algorithm in pair]
    return [size for size, _ in crossovers(*curves)]


def _algorithms_by_ports(panel: _Panel, rows: pd.DataFrame) -> None:
    named = {system: _shape_and_bandwidth(system) for system in rows["system"]}
    has_one_shape = len({shape for shape, _ in named.values()}) == 1
    labels = {system: (has_one_shape and parts[1]) or " ".join(parts) for system, parts in named.items()}
    algorithms = _by_algorithm(rows)
    width = 0.84 / len(algorithms)
    for slot, (algorithm, series) in enumerate(algorithms):
        times = along(series, "system")
        centres = [list(labels).index(system) - 0.42 + (slot + 0.5) * width for system in times.index]
        shade = colour(_colour_of(algorithm, rows))
        fill: dict[str, Any] = (
            {"fc": "white", "hatch": "//////"} if algorithm in _CORRECTED else {"fc": shade}
        )
        spread: dict[str, Any] = {"yerr": times["finish_std_s"], "error_kw": {"lw": 0.8, "capsize": 1.5}}
        bars = panel.axes.bar(
            centres, times["finish_mean_s"], 0.88 * width, ec=shade, lw=0.8, **fill, **spread
        )
        panel.axes.plot(centres, times["paper_mean_s"], "D", color="black", mfc="white", ms=3.2, mew=0.7)
        panel.legend[_name(algorithm)] = bars[0]
        panel.record(_name(algorithm), [labels[system] for system in times.index], times["finish_mean_s"])
    panel.axes.set_xticks(range(len(labels)), [wrapped(label, 12) for label in labels.values()])
    panel.axes.set_xlabel("Injection bandwidth of a rank")
    panel.axes.grid(axis="x", visible=False)
    panel.axes.margins(y=0.35)  # room for the legend
    time_axis(panel.axes, rows["finish_mean_s"], from_zero=True)
    panel.axes.legend(
        panel.legend.values(), panel.legend.keys(), loc="upper right", ncols=2, handlelength=1.4
    )


def _by_algorithm(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """In the paper's order, with a corrected mesh after the published one."""
    return sorted(
        split(rows, ["algorithm"]), key=lambda each: (_colour_of(each[0], rows), each[0] in _CORRECTED)
    )


def _name(algorithm: str) -> str:
    if algorithm in _CORRECTED:
        return f"{_PAPER_NAMES[_CORRECTED[algorithm]]}, corrected"
    return _PAPER_NAMES.get(algorithm, algorithm)


def _colour_of(algorithm: str, rows: pd.DataFrame) -> int:
    """A corrected mesh has the colour of the published one."""
    order = dict.fromkeys(_CORRECTED.get(each, each) for each in [*_PAPER_NAMES, *rows["algorithm"]])
    return list(order).index(_CORRECTED.get(algorithm, algorithm))


def _shape_and_bandwidth(system: str) -> tuple[str, str]:
    """`4x4 2 cores` and `4x BW`, as the paper has it."""
    if not (match := _TORUS.fullmatch(system)):
        return system, ""
    grid, cores, ports = match.groups("1")
    return f"{grid} {cores} {'core' if cores == '1' else 'cores'}", f"{ports}x BW"


def _rounded(size: float) -> str:
    return format_size(significant(size, 3))
