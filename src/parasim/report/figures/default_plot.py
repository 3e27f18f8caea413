"""The plot of a study that gives none: the finish time over whichever lists vary."""

from parasim import limits
from parasim.report.saturation import LOAD
from parasim.study.config.plots import Plot
from parasim.study.plots.rows import (
    Options,
    Row,
    are_numbers,
    as_plotted,
    groups,
    lists_of,
    telling_apart,
    values_of,
)

# The earlier a list is here, the sooner it is compared within a panel and not across panels.
_ORDER = (
    "algorithm",
    "engine_asked",
    "overrides",
    "faults",
    "processor",
    "system",
    "ranks",
    "system_label",
    "workload",
)
_MOST_COLOURS, _MOST_DASHES = 7, 3


def default_plot(points: list[Row], options: Options) -> Plot:
    is_traffic = bool(points) and all(point.get("saturated") is not None for point in points)
    x, lists, rows = _x_and_lists(points, options, LOAD if is_traffic and LOAD in options else None)
    # A workload with no size cannot share an axis of sizes.
    apart = ["workload"] if x == "bytes" and None in values_of(rows, x) else []
    lists = [column for column in lists if column not in apart]
    series, panels = lists[:1], lists[1:]

    def count(*columns: str) -> int:
        return len(groups(rows, columns))

    # Rows and columns show two lists. A short one more can go into the dashes of the series.
    if len(panels) > 2 or count(*apart, *panels) > limits.MAX_PANELS:
        short = [column for column in panels if count(column) <= _MOST_DASHES]
        if short and count(*series) <= _MOST_COLOURS:
            series.append(min(short, key=count))
    panels.sort(key=lambda column: -_place(column, options))  # an entry's name stays before its options
    panels = [*apart, *(each for each in panels if each not in series)]
    return Plot(x=x, y="latency_s" if is_traffic else "time_s", series=series, panels=panels)


def _place(column: str, options: Options) -> int:
    owner = options.get(column, column)
    return _ORDER.index(owner if owner in _ORDER else "processor")


def _x_and_lists(points: list[Row], options: Options, x: str | None) -> tuple[str, list[str], list[Row]]:
    """The column along the axis, unless `x` gives it, the other lists that vary, and the points under those lists."""
    # A workload with a rank count of its own has the same on each system of a family.
    entry = ["workload", "system_name", *(column for column in options if options[column] == "system")]
    grows = len(groups(points, [*entry, "ranks"])) > len(groups(points, entry))
    grows = grows and not telling_apart(points, [*entry, "ranks"], ["system"])
    named = [x] if x else []
    x = x or ("bytes" if len(set(values_of(points, "bytes")) - {None}) > 1 else "ranks" if grows else None)
    # An algorithm's options are lists of their own only for want of an axis, or of colours.
    keeps_labels = x and len(values_of(points, "algorithm")) <= _MOST_COLOURS
    lists = lists_of(points, options, [*named, "algorithm"] if keeps_labels else named)
    rows = [as_plotted(point, options, lists) for point in points]
    by_entry = grows or any(len(values_of(points, column)) > 1 for column in entry[2:])
    left_out = {x, "bytes", "system_label"} if by_entry else {x, "bytes", "system"}
    if not grows:
        left_out.add("ranks")
    lists = [each for each in lists if each not in left_out and len(values_of(rows, each)) > 1]
    lists.sort(key=lambda column: _place(column, options))
    if x is None:
        numeric = [column for column in lists if are_numbers(values_of(rows, column))]
        longest = max(numeric, key=lambda column: len(values_of(rows, column)), default=None)
        x = longest or (lists[-1] if lists else "algorithm")
    return x, [column for column in lists if column != x], rows
