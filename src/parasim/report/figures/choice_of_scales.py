"""Which scales a chart gets, and which of its panels share one."""

import math
from collections.abc import Callable, Mapping

from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize

from parasim.report.figures.chart import Chart, Key, Panel, is_result, marks_in
from parasim.report.figures.headings import heading_of
from parasim.report.figures.scales import (
    Categories,
    Direction,
    Numbers,
    Quantity,
    Results,
    Scale,
    lie_evenly_on_log_scale,
)
from parasim.report.saturation import LOAD
from parasim.study.plots.rows import are_numbers
from parasim.study.results.columns import unit_of

# The ratios of highest to lowest value beyond which an axis of results is logarithmic.
_LOG_X_RANGE, _LOG_Y_RANGE = 20, 5
# A shared scale flattens a panel whose highest value is so many times lower than the scale's.
_FLAT_IF_LINEAR, _FLAT_IF_LOG = 8, 100
_ROOM_FOR_SATURATION = 1.3  # times the highest latency


def categories(chart: Chart, *panels: Panel) -> Categories:
    """The values of x as places: numbers in their order, and names in the config's."""
    values = list(dict.fromkeys(mark.x for mark in marks_in(*panels)))
    if are_numbers(value for value in values if value is not None):
        values.sort(key=lambda value: -math.inf if value is None else value)
    return Categories(heading_of(chart.plot.x), {value: chart.x_name(value) for value in values})


def x_scales(chart: Chart, panels: Mapping[Key, Panel]) -> dict[Key, Scale]:
    """One for all panels. But a line has no place for a panel without x, such as that of a workload without a size."""
    if chart.kind in ("bar", "heatmap"):
        return dict.fromkeys(panels, categories(chart, *panels.values()))
    has_x = {key: any(mark.x is not None for mark in marks_in(panel)) for key, panel in panels.items()}
    scales = {
        flag: _along_a_line(chart, categories(chart, *(panels[key] for key in panels if has_x[key] == flag)))
        for flag in set(has_x.values())
    }
    return {key: scales[has_x[key]] for key in panels}


def _along_a_line(chart: Chart, places: Categories) -> Scale:
    column, values = chart.plot.x, list(places.names)
    if not are_numbers(values):
        return places
    if column == LOAD:
        loads = [*values, *(load for panel in chart.saturation.values() for load in panel.values())]
        return Results(
            Quantity.of("Offered load", column, loads), loads, _is_log(chart, "x", False), from_zero=True
        )
    if is_result(column):
        is_log = _is_log(chart, "x", 0 < _LOG_X_RANGE * values[0] < values[-1])
        return Results(Quantity.of(places.label, column, values), values, is_log, from_zero=False)
    return Numbers(column, values, _is_log(chart, "x", lie_evenly_on_log_scale(values)))


def y_scales(
    chart: Chart, panels: Mapping[Key, Panel], beside: Mapping[Key, tuple[int, int]]
) -> dict[Key, Scale]:
    """All panels share one, unless that would flatten a panel. Then those do that agree in a number of `beside`."""
    tops = {key: max(mark.high for mark in marks_in(panel)) for key, panel in panels.items()}
    quantity, is_ratio = y_quantity(chart, list(tops.values())), bool(chart.plot.baseline_values)

    def scale_of(keys: list[Key]) -> Results:
        values = [end for key in keys for mark in marks_in(panels[key]) for end in (mark.low, mark.high)]
        values += [_ROOM_FOR_SATURATION * max(values)] * bool(chart.saturation)
        is_log = _is_y_log(chart, values)
        from_zero = chart.kind == "bar" or (chart.kind == "line" and not is_ratio and not is_log)
        return Results(quantity, values + [1] * is_ratio, is_log, from_zero)

    def flattens(scale: Results, key: Key) -> bool:
        return max(scale.values) > (_FLAT_IF_LOG if scale.is_log else _FLAT_IF_LINEAR) * tops[key]

    ways: list[Callable[[Key], object]] = [
        lambda _: 0,
        lambda key: beside[key][0],
        lambda key: beside[key][1],
        lambda key: key,
    ]
    for group_of in ways:
        shared = {
            group: scale_of([key for key in panels if group_of(key) == group])
            for group in set(map(group_of, panels))
        }
        if not any(flattens(shared[group_of(key)], key) for key in panels):
            break
    return {key: shared[group_of(key)] for key in panels}


def y_quantity(chart: Chart, values: list[float]) -> Quantity:
    return Quantity.of(chart.y_heading, "" if chart.plot.baseline_values else chart.plot.y, values)


def colour_scale(chart: Chart, values: list[float]) -> ScalarMappable:
    low, high = min(values), max(values)
    if chart.plot.baseline_values and low > 0:
        reach = max(high, 1 / low, 1.01)  # the baseline is white, and twice as much is as far from it as half
        return ScalarMappable(LogNorm(1 / reach, reach), "RdBu_r")
    if low == high:
        return ScalarMappable(CenteredNorm(low, abs(low) / 10 or 1), "viridis")
    return ScalarMappable(
        (LogNorm if low > 0 and _is_y_log(chart, values) else Normalize)(low, high), "viridis"
    )


def _is_y_log(chart: Chart, values: list[float]) -> bool:
    """A bar's length, a rate and a share are read against zero."""
    may_be = unit_of(chart.plot.y) in ("s", "bytes") or bool(chart.plot.baseline_values)
    return _is_log(
        chart, "y", may_be and chart.kind != "bar" and 0 < _LOG_Y_RANGE * min(values) < max(values)
    )


def _is_log(chart: Chart, direction: Direction, by_default: bool) -> bool:
    return by_default if chart.plot.log is None else direction in chart.plot.log
