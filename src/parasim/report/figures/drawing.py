"""From a chart to a figure that is as wide as a paper's column, or as its page."""

from collections.abc import Mapping

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parasim.report.figures import marks
from parasim.report.figures.axes import LETTER_INCHES, LINE_INCHES, wrapped
from parasim.report.figures.chart import Chart, Key, marks_in, words
from parasim.report.figures.choice_of_scales import categories, colour_scale, x_scales, y_quantity, y_scales
from parasim.report.figures.lettering import add_heading, add_legend, add_panel_titles
from parasim.report.figures.panels import MOST_COLUMNS, PanelSize, panel_grid
from parasim.report.figures.scales import NAME_LETTERS, Categories, Direction, Scale, round_log_ticks
from parasim.study.plots.rows import are_numbers

_MOST_IN_LEGEND = 28  # as many looks as a reader can tell apart
_MOST_SERIES_IN_A_COLUMN = 12
_MOST_CELLS_IN_A_COLUMN, _MOST_CELLS_IN_A_PAGE = 5, 16  # across
_THINNEST_BAR_INCHES, _LYING_BAR_INCHES, _CELL_INCHES, _COLOUR_BAR_INCHES = 0.05, 0.1, 0.24, 0.7


def figure_of(chart: Chart, title: str) -> Figure:
    return _Drawing(chart).figure(title)


class _Drawing:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        columns, self._panels, self._cut = chart.shown()
        whole = {id(panel): key for key, panel in chart.panels.items()}  # `shown` may shorten the keys
        self._fronts = {key: chart.fronts.get(whole[id(panel)], []) for key, panel in self._panels.items()}
        self._saturation = {
            key: chart.saturation.get(whole[id(panel)], {}) for key, panel in self._panels.items()
        }
        present = {key for panel in self._panels.values() for key in panel}.union(*self._saturation.values())
        self._looks = marks.looks_of([key for key in chart.series if key in present])
        self._places = categories(chart, *self._panels.values())
        cells = len(self._places.names) if chart.kind == "heatmap" else 1
        most_columns = max(1, min(MOST_COLUMNS, _MOST_CELLS_IN_A_PAGE // cells))
        self._grid = panel_grid(columns, list(self._panels), most_columns)
        is_wide = len(self._looks) > _MOST_SERIES_IN_A_COLUMN or cells > _MOST_CELLS_IN_A_COLUMN
        self._size = PanelSize.in_grid(self._grid, is_wide or any(self._fronts.values()))
        # Bars lie down where their names could not stand side by side, or they would be too thin.
        abreast = 1 if chart.is_stacked else len(self._looks)
        bar_inches = self._size.width / len(self._places.names) / abreast
        self._lying = chart.kind == "bar" and (
            bar_inches < _THINNEST_BAR_INCHES or not self._places.fits_upright(self._size.width)
        )
        if self._lying:
            group_inches = _LYING_BAR_INCHES * (abreast + 0.8)
            self._size = self._size.beside_names(self._grid, self._places, group_inches)
        if chart.kind == "heatmap":
            self._size = self._size.beside_names(
                self._grid, self._heatmap_rows(), _CELL_INCHES, _COLOUR_BAR_INCHES
            )

    def figure(self, title: str) -> Figure:
        figure = Figure(figsize=(self._size.figure_width, 1))
        everywhere = figure.subplots(*self._grid.shape, squeeze=False)
        panels = {key: everywhere[place] for key, place in self._grid.places.items()}
        for axes in set(everywhere.flat) - set(panels.values()):
            axes.set_axis_off()
        handles = (
            self._draw_heatmaps(figure, panels)
            if self._chart.kind == "heatmap"
            else self._draw(figure, panels)
        )
        caption = [*self._chart.caption, *self._chart.remarks, self._cut]
        if len(handles) > _MOST_IN_LEGEND:
            caption.append(f"the legend names {_MOST_IN_LEGEND} of {len(handles)} series")
        figure.set_figheight(
            add_heading(figure, title, "; ".join(filter(None, caption)))
            + add_panel_titles(everywhere, self._grid, self._size)
            + self._grid.shape[0] * (self._size.height + LINE_INCHES)
            + max(map(_inches_below, panels.values()))
            + add_legend(figure, self._chart.plot.series, dict(list(handles.items())[:_MOST_IN_LEGEND]))
        )
        return figure

    def _draw(self, figure: Figure, panels: dict[Key, Axes]) -> dict[Key, Artist]:
        """Returns what stands for each series in the legend."""
        chart = self._chart
        handles: dict[Key, Artist] = {}
        beside = {
            key: (column, row) if self._lying else (row, column)
            for key, (row, column) in self._grid.places.items()
        }
        x, y = x_scales(chart, self._panels), y_scales(chart, self._panels, beside)
        for key, axes in panels.items():
            if chart.is_stacked:
                handles |= marks.stacks(axes, self._panels[key], x[key], self._lying)
            elif chart.kind == "bar":
                handles |= marks.bars(axes, self._panels[key], x[key], self._looks, self._lying)
            else:
                handles |= marks.lines(
                    axes, self._panels[key], x[key], self._looks, joined=chart.kind == "line"
                )
            for front in self._fronts[key]:
                marks.front(axes, front, x[key])
            if chart.plot.baseline_values:
                (axes.axvline if self._lying else axes.axhline)(1, color="0.3", linewidth=0.7, zorder=1)
        self._apply(figure, panels, y if self._lying else x, "x")
        self._apply(figure, panels, x if self._lying else y, "y")
        for key, axes in panels.items():
            handles = marks.saturation(axes, self._panels[key], self._saturation[key], self._looks) | handles
        return {key: handles[key] for key in self._looks if key in handles}

    def _heatmap_rows(self) -> Categories:
        keys = sorted(self._looks) if all(map(are_numbers, self._looks)) else list(self._looks)
        return Categories("", {key: words(self._chart.plot.series, key) for key in keys})

    def _draw_heatmaps(self, figure: Figure, panels: dict[Key, Axes]) -> dict[Key, Artist]:
        rows, values = self._heatmap_rows(), [mark.y for mark in marks_in(*self._panels.values())]
        quantity, colours = y_quantity(self._chart, values), colour_scale(self._chart, values)
        is_tall_enough = self._size.height / len(rows.names) > LINE_INCHES
        inches = self._size.width / len(self._places.names) if is_tall_enough else 0
        for key, axes in panels.items():
            marks.cells(axes, self._panels[key], self._places, rows, colours, quantity, inches)
        self._apply(figure, panels, dict.fromkeys(panels, self._places), "x")
        self._apply(figure, panels, dict.fromkeys(panels, rows), "y")
        height = self._grid.shape[0] * self._size.height
        bar = figure.colorbar(colours, ax=figure.axes, aspect=10 * height, pad=0.02)
        bar.set_label(wrapped(quantity.label, max(16, int(height / LETTER_INCHES))))
        most = max(3, min(7, int(height / 0.18)))
        is_log = isinstance(colours.norm, LogNorm)
        bar.set_ticks(round_log_ticks(*colours.get_clim(), most) if is_log else MaxNLocator(most))
        bar.formatter = FuncFormatter(lambda value, _: quantity.text(value))
        bar.minorticks_off()
        return {}

    def _apply(
        self, figure: Figure, panels: dict[Key, Axes], scales: Mapping[Key, Scale], direction: Direction
    ) -> None:
        """Ticks are named, and the axis too, only where the neighbour below or on the left does not do it."""
        scale_at = {place: scales[key] for key, place in self._grid.places.items()}
        inches = self._size.width if direction == "x" else self._size.height
        for key, axes in panels.items():
            (row, column), scale = self._grid.places[key], scales[key]
            scale.apply(axes, direction, inches)
            neighbour = scale_at.get((row + 1, column) if direction == "x" else (row, column - 1))
            if neighbour is scale:
                axes.tick_params(direction, labelbottom=False, labelleft=False)
            if direction == "y" and isinstance(scale, Categories):
                continue  # the names beside it say enough
            if direction == "y" and self._grid.shape[0] > 1:
                figure.supylabel(scale.label, size=8)
            elif neighbour is None:
                axes.set(**{f"{direction}label": wrapped(scale.label, int(1.15 * inches / LETTER_INCHES))})


def _inches_below(axes: Axes) -> float:
    """What the ticks' names and the label take."""
    slanted = [len(label.get_text()) for label in axes.get_xticklabels() if label.get_rotation()]
    return 0.5 + 0.7 * LETTER_INCHES * min(NAME_LETTERS, max(slanted, default=0))
