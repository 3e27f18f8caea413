"""What a figure shows: a plot's values by panel and series, with their names."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError
from parasim.graph.facts import STEP_PARTS
from parasim.io.wording import counted
from parasim.report.designs import front, rival_designs
from parasim.report.figures.headings import heading_of
from parasim.report.saturation import LOAD, saturation_of
from parasim.report.selection import name_of, value_name
from parasim.study.config.plots import STEP_SPLIT, Plot
from parasim.study.plots.arrangement import Arrangement, arrange
from parasim.study.plots.checking import missing_prices
from parasim.study.plots.rows import Options, Row, are_numbers, groups, telling_apart, values_of
from parasim.study.results.columns import MEASURES

Key = tuple[Any, ...]  # the values of the columns that make a panel or a series


class Mark(NamedTuple):
    x: Any
    y: float
    low: float  # the range over seeds
    high: float
    is_repeated: bool  # along x, where it was not simulated anew


Panel = dict[Key, list[Mark]]  # by series


@dataclass(frozen=True)
class Chart:
    plot: Plot
    kind: str
    panel_columns: list[str]
    panels: dict[Key, Panel]
    series: list[Key]
    y_heading: str
    caption: list[str]  # what all points share, and what else a reader must know
    remarks: list[str]  # what it leaves out
    is_stacked: bool = False  # then a mark reaches from `low` to `high`
    fronts: dict[Key, list[list[Mark]]] = field(default_factory=dict)  # by panel, one for each piece of work
    saturation: dict[Key, dict[Key, float]] = field(default_factory=dict)  # loads, by panel and series

    def x_name(self, value: Any) -> str:
        if self.plot.x in ("algorithm", "processor", "overrides", "faults") or value is None:
            return words([self.plot.x], (value,))
        return value_name(self.plot.x, value)

    def shown(self) -> tuple[list[str], dict[Key, Panel], str]:
        """The columns and panels that can be read, and a sentence if those are not all."""
        columns, panels, held = self.panel_columns, self.panels, []
        while len(panels) > limits.MAX_PANELS and len(columns) > 1:
            first = next(iter(panels))[0]
            held.append(words(columns[:1], (first,)))
            columns, panels = columns[1:], {key[1:]: each for key, each in panels.items() if key[0] == first}
        panels = dict(list(panels.items())[: limits.MAX_PANELS])
        if len(panels) == len(self.panels):
            return columns, panels, ""
        only = f"only {', '.join(held)} is shown: " if held else ""
        return columns, panels, f"{only}{len(panels)} of {len(self.panels)} panels (figures.csv has all)"


def marks_in(*panels: Panel) -> list[Mark]:
    return [mark for panel in panels for marks in panel.values() for mark in marks]


def is_result(column: str) -> bool:
    """Rather than a list's value under another name."""
    return column in MEASURES and column not in ("collective_bytes", "collective_ranks")


def words(columns: Sequence[str], key: Key) -> str:
    name = name_of(dict(zip(columns, key, strict=True)), columns)
    return name or ", ".join("no size" if column == "bytes" else f"{column} not set" for column in columns)


def chart_of(plot: Plot, points: list[Row], options: Options) -> Chart:
    """Each of the `points` has `low` and `high`, the range of the plot's y over its seeds."""
    if advice := missing_prices(plot, points):
        raise InputError(advice)
    if plot.y == STEP_SPLIT:
        return _stacked(plot, points, options)
    arranged = arrange(plot, points, options)
    needed = [plot.y, plot.x] if plot.x in MEASURES else [plot.y]
    rows = [row for row in arranged.rows if all(row.get(column) is not None for column in needed)]
    saturated = [row for row in arranged.rows if row.get("saturated") and row.get(plot.y) is None]
    remarks = _left_out(len(arranged.rows) - len(rows) - len(saturated), f"no {' or no '.join(needed)}")
    if plot.baseline_values:
        count, rows = len(rows), [row for row in rows if (row["baseline"] or {}).get(plot.y)]
        remarks += _left_out(count - len(rows), "no baseline")
    if not rows and saturated:
        raise InputError("the network is saturated at every point, so none has a latency. Give lower loads")
    if not rows:
        raise InputError(
            f"no point has {' and '.join(needed)}{' and a baseline' * bool(plot.baseline_values)}"
        )
    panels = {
        key: {series: _marks(plot, own) for series, own in groups(panel, plot.series).items()}
        for key, panel in groups(rows, arranged.panels).items()
    }
    kind = plot.kind or _kind_for(plot.x, values_of([*rows, *saturated], plot.x))
    caption = _caption(plot, kind, arranged, [*rows, *saturated])
    series = list(groups([*rows, *saturated], plot.series))
    chart = Chart(plot, kind, arranged.panels, panels, series, _y_heading(plot, rows), caption, remarks)
    if saturated:
        chart = _with_saturation(chart, arranged.rows, len(saturated))
    return _with_fronts(chart, rows) if plot.has_front else chart


def _with_saturation(chart: Chart, rows: list[Row], count: int) -> Chart:
    """`count` of the rows have no latency, as the network is saturated."""
    if (chart.plot.x, chart.kind) != (LOAD, "line"):
        return replace(chart, remarks=chart.remarks + _left_out(count, "a saturated network"))
    curves = {
        key: groups(panel, chart.plot.series)
        for key, panel in groups([row for row in rows if row[LOAD]], chart.panel_columns).items()
    }
    saturation = {
        key: {series: load for series, own in panel.items() if (load := saturation_of(own)) is not None}
        for key, panel in curves.items()
    }
    lost = sum(key not in chart.panels for key in curves)
    remarks = [f"{counted(lost, 'panel')} with only saturated points left out"] * bool(lost)
    caption = [*chart.caption, "× marks the first load that saturates the network"]
    return replace(chart, saturation=saturation, caption=caption, remarks=chart.remarks + remarks)


def _with_fronts(chart: Chart, rows: list[Row]) -> Chart:
    plot = chart.plot
    fronts = {
        key: [
            _marks(plot, front(rivals, plot.x, plot.y)) for rivals in rival_designs(panel) if len(rivals) > 1
        ]
        for key, panel in groups(rows, chart.panel_columns).items()
    }
    told = "circled on the grey front: designs that beat all cheaper ones at the same work"
    return replace(chart, fronts=fronts, caption=chart.caption + [told] * any(fronts.values()))


def _stacked(plot: Plot, points: list[Row], options: Options) -> Chart:
    """The bars of the step time, each cut into a series for each part."""
    plot = plot.model_copy(update={"y": plot.y_column, "kind": "bar"})
    points = [row if row.get("bubble_s") is not None else row | {plot.y: None} for row in points]
    whole, arranged = chart_of(plot, points, options), arrange(plot, points, options)
    rows = [row for row in arranged.rows if row[plot.y] is not None]
    parts = {(name,): part for part, name in STEP_PARTS.items() if any(row[part] for row in rows)}
    panels: dict[Key, Panel] = {}
    for key, own in groups(rows, arranged.panels).items():
        panels[key] = {series: [] for series in parts}
        for row in own:
            top = 0.0
            for series, part in parts.items():
                panels[key][series].append(
                    Mark(row.get(plot.x), row[part], top, top := top + row[part], False)
                )
    caption = [each.replace("mean and range", "mean") for each in whole.caption]
    by_part = plot.model_copy(update={"series": ["step_part"]})
    return replace(whole, plot=by_part, panels=panels, series=list(parts), caption=caption, is_stacked=True)


def _left_out(count: int, lack: str) -> list[str]:
    return [f"{counted(count, 'point')} with {lack} left out"] if count else []


def _marks(plot: Plot, rows: list[Row]) -> list[Mark]:
    marks = []
    for row in rows:
        divisor = row["baseline"][plot.y] if plot.baseline_values else 1
        y, low, high = (row[column] / divisor for column in (plot.y, "low", "high"))
        marks.append(Mark(row.get(plot.x), y, low, high, plot.x in row.get("lacks", ())))
    return sorted(marks) if are_numbers(mark.x for mark in marks) else marks


def _kind_for(x: str, values: list[Any]) -> str:
    if is_result(x):
        return "scatter"
    numbers = [value for value in values if value is not None]
    return "line" if len(numbers) > 1 and are_numbers(numbers) and x != "seed" else "bar"


def _y_heading(plot: Plot, rows: list[Row]) -> str:
    heading, by_last_rank = heading_of(plot.y), values_of(rows, "by_last_rank")
    if plot.y == "time_s" and len(by_last_rank) == 1:
        heading = heading_of("finish_max_s" if by_last_rank[0] else "finish_mean_s")
    return f"{heading} ÷ baseline" if plot.baseline_values else heading


def _caption(plot: Plot, kind: str, arranged: Arrangement, rows: list[Row]) -> list[str]:
    shared = [
        column for column in arranged.lists if len(values_of(rows, column)) == 1 and rows[0].get(column) != ""
    ]
    unsaid = {"system", "ranks"} if "system_label" in shared else set()
    if rows[0].get("saturated") is not None:  # synthetic traffic has no collectives
        unsaid.add("algorithm")
    shared.sort(key=lambda column: column not in ("workload", "system", "system_label"))
    parts = [
        name_of({column: rows[0].get(column) for column in shared}, [c for c in shared if c not in unsaid])
    ]
    if plot.baseline_values:
        baseline = next(row["baseline"] for row in rows)
        columns = list(plot.baseline_values)
        parts.append(f"baseline: {words(columns, tuple(map(baseline.get, columns)))}")
    if (seeds := max(values_of(rows, "seeds"))) > 1:
        up_to = "up to " * (len(values_of(rows, "seeds")) > 1)
        parts.append(f"mean {'and range ' * (kind != 'heatmap')}of {up_to}{seeds} seeds")
    if changing := _changing_along_x(plot, arranged, rows):
        parts.append(
            f"the points of a series {'also ' * (plot.x not in MEASURES)}differ in {', '.join(changing)}"
        )
    if lacked := dict.fromkeys(option for row in rows for option in row.get("lacks", ())):
        parts.append(f"an entry without {' or '.join(lacked)} is repeated for each value")
    if plot.y == "time_s" and len(values_of(rows, "by_last_rank")) > 1:
        parts.append("the mean over ranks for a lone collective without a root, else the last rank")
    if {"cost", "power_w"} & {*plot.roles, plot.y}:
        parts += [f"prices: {note}" for note in values_of(rows, "prices_note") if note]
    if wrong := values_of((row for row in rows if not row["is_correct"]), "algorithm"):
        parts.append(f"wrong results from {', '.join(wrong)}")
    if unfit := [row for row in rows if row.get("fits") == "false"]:
        named = dict.fromkeys(name_of(row, [*telling_apart(rows, [], arranged.lists)]) for row in unfit)
        which = (
            f"{len(unfit)} of the {len(rows)} points"
            if len(named) > 2 or "" in named
            else " and ".join(named)
        )
        parts.append(f"too large for the processor's memory: {which}")
    return list(filter(None, parts))


def _changing_along_x(plot: Plot, arranged: Arrangement, rows: list[Row]) -> list[str]:
    """The lists that x alone tells apart, less those that go without saying."""
    placing = [*plot.series, *arranged.panels]
    implied = {plot.x, "bytes" if plot.x == "collective_bytes" else "system_label"}
    if plot.x.startswith(("system", "workload", "collective_ranks")):
        implied |= {"ranks", "system_label", "system" if plot.x.startswith("system") else "bytes"}
    return [
        {"system_label": "system", "bytes": "size", "engine_asked": "engine"}.get(column, column)
        for column in arranged.lists
        if column not in implied and telling_apart(rows, placing, [column])
    ]
