"""From a chart to a figure that is as wide as a paper's column, or as its page."""

import math
from collections.abc import Callable, Iterable

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parasim.report.figures import marks
from parasim.report.figures.axes import wrapped
from parasim.report.figures.chart import Chart, Key, Mark, Panel, words
from parasim.report.figures.headings import heading_of
from parasim.report.figures.panels import PanelGrid, panel_grid
from parasim.report.figures.scales import (
    LETTER_INCHES,
    Categories,
    Direction,
    Numbers,
    Quantity,
    Results,
    Scale,
    lie_evenly_on_log_scale,
    round_log_ticks,
)
from parasim.study.plots.rows import are_numbers
from parasim.study.results.columns import MEASURES, unit_of

_COLUMN_INCHES, _PAGE_INCHES = 3.5, 7.1
_LINE_INCHES = 0.14  # of text
_TALLEST_PANEL_INCHES = 9
_MOST_IN_LEGEND = 28  # as many looks as a reader can tell apart


def figure_of(chart: Chart, title: str) -> Figure:
    return _Drawing(chart).figure(title)


def _marks_in(panels: Iterable[Panel]) -> list[Mark]:
    return [mark for panel in panels for series in panel.values() for mark in series]


class _Drawing:
    def __init__(self, chart: Chart) -> None:
        self._chart, self._plot = chart, chart.plot
        columns, self._panels, self._cut = chart.shown()
        self._marks = _marks_in(self._panels.values())
        present = {key for panel in self._panels.values() for key in panel}
        self._looks = marks.looks_of([key for key in chart.series if key in present])
        self._x = self._x_scales()
        self._is_heatmap = chart.kind == "heatmap"
        places = max(
            (len(each.names) for each in self._x.values() if isinstance(each, Categories)), default=0
        )
        most_columns = max(1, min(4, 16 // places)) if self._is_heatmap else 4
        self._grid: PanelGrid = panel_grid(columns, list(self._panels), most_columns)
        across = self._grid.shape[1]
        is_wide = across > 1 or len(self._looks) > 12 or (self._is_heatmap and places > 5)
        self._inches = _PAGE_INCHES if is_wide else _COLUMN_INCHES
        self._width = (self._inches - 0.6) / across - 0.15  # of a panel
        self._height = max(1.25, min(2.6, 0.68 * self._width, 5 / self._grid.shape[0]))
        # Bars lie down where their names could not stand side by side, or they would be too thin.
        self._lying = chart.kind == "bar" and any(
            isinstance(scale, Categories)
            and (not scale.fits_upright(self._width) or self._width < 0.05 * places * len(self._looks))
            for scale in self._x.values()
        )
        if self._lying:
            self._stack([*next(iter(self._x.values())).names.values()], 0.1 * len(self._looks) + 0.08)  # type: ignore[union-attr]
        if self._is_heatmap:
            self._stack([words(self._plot.series, key) for key in self._looks], 0.24, beside=0.7)

    def _stack(self, names: list[str], least_inches: float, beside: float = 0) -> None:
        """Size the panels for names down their left side."""
        lines = [wrapped(name, 30).split("\n") for name in names]
        taken = LETTER_INCHES * max((len(line) for each in lines for line in each), default=0) + beside + 0.4
        if self._inches - taken < 1.7:
            self._inches = _PAGE_INCHES
        self._width = (self._inches - taken) / self._grid.shape[1] - 0.15
        each_inches = max(least_inches, _LINE_INCHES * max(map(len, lines)) + 0.05)
        self._height = min(max(0.5, len(names) * each_inches), _TALLEST_PANEL_INCHES)

    def figure(self, title: str) -> Figure:
        figure = Figure()
        rows, columns = self._grid.shape
        grid = figure.subplots(rows, columns, squeeze=False)
        panels = {key: grid[place] for key, place in self._grid.places.items()}
        handles = self._draw_heatmaps(figure, panels) if self._is_heatmap else self._draw(figure, panels)
        for axes in set(grid.flat) - set(panels.values()):
            axes.set_axis_off()
        titles = {place: wrapped(text, int(self._width / 0.07)) for place, text in self._grid.titles.items()}
        for place, text in titles.items():
            grid[place].set_title(text)
        for row, text in self._grid.row_titles.items():
            place = {
                "xy": (1, 0.5),
                "xycoords": "axes fraction",
                "xytext": (5, 0),
                "textcoords": "offset points",
            }
            text = wrapped(text, max(12, int(self._height / 0.07)))
            grid[row, -1].annotate(text, **place, rotation=-90, ha="left", va="center", ma="center", size=8.5)
        lines = self._legend(figure, handles) + self._heading(figure, title, len(handles))
        lines += sum(
            max((text.count("\n") + 1.3 for (at, _), text in titles.items() if at == row and text), default=0)
            for row in range(rows)
        )
        slanted = [
            label.get_text()
            for axes in panels.values()
            for label in axes.get_xticklabels()
            if label.get_rotation()
        ]
        below = 0.7 * LETTER_INCHES * min(30, max(map(len, slanted), default=0)) + 0.5
        figure.set_size_inches(self._inches, rows * (self._height + 0.15) + below + lines * _LINE_INCHES)
        return figure

    def _draw(self, figure: Figure, panels: dict[Key, Axes]) -> dict[Key, Artist]:
        handles: dict[Key, Artist] = {}
        y = self._y_scales()
        for key, axes in panels.items():
            panel, x = self._panels[key], self._x[key]
            if self._chart.kind == "bar":
                handles |= marks.bars(axes, panel, x, self._looks, self._lying)
            else:
                handles |= marks.lines(axes, panel, x, self._looks, joined=self._chart.kind == "line")
            if self._plot.baseline_values:
                (axes.axvline if self._lying else axes.axhline)(1, color="0.3", linewidth=0.7, zorder=1)
        self._apply(figure, panels, y if self._lying else self._x, "x")
        self._apply(figure, panels, self._x if self._lying else y, "y")
        return handles

    def _draw_heatmaps(self, figure: Figure, panels: dict[Key, Axes]) -> dict[Key, Artist]:
        series = self._plot.series
        keys = sorted(self._looks) if all(map(are_numbers, self._looks)) else list(self._looks)
        rows = Categories("", {key: words(series, key) for key in keys})
        values = [mark.y for mark in self._marks]
        quantity, low, high = self._quantity(values), min(values), max(values)
        is_log = low > 0 and self._is_y_log(values)
        colours = ScalarMappable((LogNorm if is_log else Normalize)(low, high), "viridis")
        if (
            self._plot.baseline_values and low > 0
        ):  # white is the baseline, and twice is as far from it as half
            reach = max(high, 1 / low, 1.01)
            colours, is_log = ScalarMappable(LogNorm(1 / reach, reach), "RdBu_r"), True
        elif low == high:
            colours.set_norm(CenteredNorm(low, abs(low) / 10 or 1))
        for key, axes in panels.items():
            x = self._x[key]
            assert isinstance(x, Categories)
            inches = self._width / len(x.names) if self._height / len(keys) > _LINE_INCHES else 0
            marks.cells(axes, self._panels[key], x, rows, colours, quantity, inches)
        self._apply(figure, panels, self._x, "x")
        self._apply(figure, panels, dict.fromkeys(panels, rows), "y")
        tall = self._grid.shape[0] * self._height
        bar = figure.colorbar(colours, ax=figure.axes, aspect=tall / 0.1, pad=0.02)
        bar.set_label(wrapped(quantity.label, max(14, int(tall / LETTER_INCHES))))
        most = max(3, min(7, int(tall / 0.2)))
        bar.set_ticks(round_log_ticks(*colours.get_clim(), most) if is_log else MaxNLocator(most))
        bar.formatter = FuncFormatter(lambda value, _: quantity.text(value))
        bar.minorticks_off()
        return {}

    def _x_scales(self) -> dict[Key, Scale]:
        """One scale for all panels, but for those whose points have no x, such as a workload without a size."""
        column, chart = self._plot.x, self._chart
        keep_apart = chart.kind in ("line", "scatter")
        lacking = [
            key for key, panel in self._panels.items() if all(mark.x is None for mark in _marks_in([panel]))
        ]
        lacking = lacking if keep_apart else []
        others = [panel for key, panel in self._panels.items() if key not in lacking]
        values = list(dict.fromkeys(mark.x for mark in _marks_in(others)))
        if are_numbers(value for value in values if value is not None):
            values.sort(key=lambda value: -math.inf if value is None else value)
        scale: Scale = Categories(heading_of(column), {value: chart.x_name(value) for value in values})
        if keep_apart and values and are_numbers(values):
            if column in MEASURES and not column.startswith(("collective_bytes", "collective_ranks")):
                is_log = self._is_log("x", 0 < 20 * values[0] < values[-1])
                scale = Results(Quantity.of(heading_of(column), column, values), values, is_log, False)
            else:
                scale = Numbers(column, values, self._is_log("x", lie_evenly_on_log_scale(values)))
        without = Categories(scale.label, {None: chart.x_name(None)} if lacking else {})
        return {key: without if key in lacking else scale for key in self._panels}

    def _y_scales(self) -> dict[Key, Scale]:
        """All panels share a scale, or else those of a row do, unless that would flatten one of them."""
        places = self._grid.places
        tops = {key: max(mark.high for mark in _marks_in([panel])) for key, panel in self._panels.items()}
        quantity = self._quantity([mark.high for mark in self._marks])

        def scale_of(keys: list[Key]) -> Results:
            values = [
                end
                for mark in _marks_in(map(self._panels.__getitem__, keys))
                for end in (mark.low, mark.high)
            ]
            is_ratio = bool(self._plot.baseline_values)
            from_zero = self._chart.kind == "bar" or not (is_ratio or self._chart.kind == "scatter")
            is_log = self._is_y_log(values)
            from_zero = from_zero and (self._chart.kind == "bar" or not is_log)
            return Results(quantity, values + [1] * is_ratio, is_log, from_zero)

        sharing: list[Callable[[Key], object]] = [
            lambda _: 0,
            lambda key: places[key][self._lying],
            lambda key: places[key][not self._lying],
            lambda key: key,
        ]
        for group_of in sharing:
            groups = [[key for key in places if group_of(key) == each] for each in set(map(group_of, places))]
            scales = [scale_of(keys) for keys in groups]
            if all(
                max(scale.values) <= (100 if scale.is_log else 8) * min(tops[key] for key in keys)
                for keys, scale in zip(groups, scales, strict=True)
            ):
                break
        return {key: scale for keys, scale in zip(groups, scales, strict=True) for key in keys}

    def _quantity(self, values: list[float]) -> Quantity:
        return Quantity.of(self._chart.y_heading, "" if self._plot.baseline_values else self._plot.y, values)

    def _is_y_log(self, values: list[float]) -> bool:
        """A bar's length, a rate and a share are read against zero."""
        may_be = self._chart.kind != "bar" and (
            unit_of(self._plot.y) in ("s", "bytes") or self._plot.baseline_values
        )
        return self._is_log("y", bool(may_be) and 0 < 5 * min(values) < max(values))

    def _is_log(self, direction: Direction, by_default: bool) -> bool:
        return by_default if self._plot.log is None else direction in self._plot.log

    def _apply(
        self, figure: Figure, panels: dict[Key, Axes], scales: dict[Key, Scale], direction: Direction
    ) -> None:
        """Ticks are named, and the axis too, only where the neighbour below or on the left does not do it."""
        scale_at = {place: scales[key] for key, place in self._grid.places.items()}
        for key, axes in panels.items():
            row, column = self._grid.places[key]
            scale, inches = scales[key], self._width if direction == "x" else self._height
            scale.apply(axes, direction, inches)
            neighbour = scale_at.get((row + 1, column) if direction == "x" else (row, column - 1))
            if neighbour is scale:
                axes.tick_params(direction, labelbottom=False, labelleft=False)
            is_named = not (direction == "y" and isinstance(scale, Categories))
            if direction == "y" and is_named and self._grid.shape[0] > 1:
                figure.supylabel(scale.label, size=8)
            elif neighbour is None and is_named:
                axes.set(**{f"{direction}label": wrapped(scale.label, int(1.15 * inches / LETTER_INCHES))})

    def _legend(self, figure: Figure, handles: dict[Key, Artist]) -> float:
        """Below the panels. Returns its height in lines."""
        keys = [key for key in self._looks if key in handles][:_MOST_IN_LEGEND]
        if not self._plot.series or not keys:
            return 0
        letters = int((self._inches - 0.7) / LETTER_INCHES)
        names = {key: wrapped(words(self._plot.series, key), letters) for key in keys}
        longest = max(len(line) for name in names.values() for line in name.split("\n"))
        most = max(1, int(self._inches / (0.55 + LETTER_INCHES * longest)))
        # Where there is room, a column for each value of the first list, or else of the others.
        columns = math.ceil(len(keys) / math.ceil(len(keys) / most))
        for part in (slice(1), slice(1, None)):
            if 1 < len(values := list(dict.fromkeys(key[part] for key in keys))) <= most:
                keys, columns = [key for value in values for key in keys if key[part] == value], len(values)
                break
        entries = [handles[key] for key in keys], [names[key] for key in keys]
        figure.legend(*entries, loc="outside lower center", ncols=columns, columnspacing=1.2)
        return 1 + 1.1 * math.ceil(sum(name.count("\n") + 1 for name in names.values()) / columns)

    def _heading(self, figure: Figure, title: str, series: int) -> float:
        """The title, and under it the caption in smaller type. Returns their height in lines."""
        parts = [*self._chart.caption, *self._chart.remarks, self._cut]
        if series > _MOST_IN_LEGEND:
            parts.append(f"the legend names {_MOST_IN_LEGEND} of {series} series")
        caption = wrapped("; ".join(filter(None, parts)), int(self._inches / 0.058), lines=12)
        title = wrapped(title, int(self._inches / 0.085))
        # The layout makes room only for the figure's own title, so the caption stands in that title's blank lines.
        blank_lines = math.ceil((caption.count("\n") + 1) * 0.78)
        heading = figure.suptitle(title + "\n " * blank_lines, size=9.5)
        place = {"xy": (0.5, 0), "xycoords": heading, "ha": "center", "va": "bottom"}
        figure.add_artist(Annotation(caption, **place, size=7, color="0.3", in_layout=False))  # type: ignore[arg-type]
        return 1.15 * (title.count("\n") + 1 + blank_lines) + 0.5
