"""Where a set of figures puts its work."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from parasim.io.files import replacing, write_file
from parasim.report.figures.axes import wrapped
from parasim.report.figures.figure_sets import FORMATS, find_figure_set
from parasim.report.local_paths import ShortPaths
from parasim.study.config.plots import Plot
from parasim.study.results.table import read_results, write_csv

_UNDATED = {"png": {}, "pdf": {"CreationDate": None}}  # the same results give the same file


class FigureFolder:
    def __init__(self, folder: Path, title: str, plots: Sequence[Plot] = ()) -> None:
        self.folder = folder
        self.title = title
        self.plots = plots
        self.remarks: list[str] = []  # shown to the user when the job ends
        self.plotted: list[tuple[str, str, object, float]] = []

    def record(self, figure: str, series: str, xs: Iterable[object], ys: Iterable[float]) -> None:
        """Note plotted values for figures.csv, in bytes and seconds whatever the axes show."""
        self.plotted += [(figure, series, x, y) for x, y in zip(xs, ys, strict=True)]

    def save(self, number: str, figure: Figure) -> None:
        for extension in FORMATS:
            with replacing(self.folder / f"figure{number}.{extension}") as scratch:
                figure.savefig(scratch, metadata=_UNDATED[extension])
            figure.set_layout_engine("none")  # the first format has paid for the layout

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table, self.folder / name)


def house_style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", Path(__file__).with_name("paper.mplstyle")])


class StyledFigure(Figure):
    """A figure for users to hold. It keeps its style wherever it is saved, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


def draw_figures(
    name: str | None, title: str, results: Path, plots: Sequence[Mapping[str, Any]] = ()
) -> list[str]:
    """Write the set's files beside `results`. `plots` are as a config writes them. Returns what to tell the user."""
    figure_set, table = find_figure_set(name, len(plots)), read_results(results)
    short = ShortPaths(table)  # in the plots too, whose values must still match the table's
    table, plots = short.table(table), json.loads(short.text(json.dumps(list(plots), ensure_ascii=False)))
    output = FigureFolder(results.parent, title, list(map(Plot.model_validate, plots)))
    with house_style():
        if table.empty:
            for number in figure_set.numbers:
                output.save(number, blank_figure("No point of this study finished."))
            for file in figure_set.tables:
                write_file(output.folder / file, "")
        else:
            import_module(figure_set.module).draw(table, output)
    output.write_table("figures.csv", pd.DataFrame(output.plotted, columns=["figure", "series", "x", "y"]))
    return output.remarks


def blank_figure(reason: str) -> Figure:
    figure = StyledFigure(figsize=(5, 1))
    figure.text(0.5, 0.5, wrapped(reason, 70), ha="center", va="center")
    return figure
