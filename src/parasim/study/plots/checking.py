"""All that can be wrong with a plot before its points are simulated."""

from collections.abc import Iterable, Mapping, Sequence

from parasim import limits
from parasim.errors import InputError, located, unknown, warn
from parasim.study.config.plots import STEP_SPLIT, Plot
from parasim.study.plan.points import Setup
from parasim.study.plots.arrangement import arrange
from parasim.study.plots.rows import Options, Row, are_numbers, groups, having, no_such_value, values_of
from parasim.study.results.columns import MEASURES, NUMBERED_MEASURES, POINT_COLUMNS

_PLANNED = (*POINT_COLUMNS, "seed", "sweeps", "system_label", "system_family", "system_name", "workload_name")
_TEXT_RESULTS = ("algorithms_used", "collective", "trace", "fits", "plan_used", "job")
_PRICES = {
    "cost": "{switch: 10000, nic: 1000, optical_link: 2000}",
    "power_w": "{switch: {power_w: 300}, nic: {power_w: 20}}",
}
# From a size and a seed to the sweeps that ask for it.
Runs = Mapping[tuple[float | None, int], Iterable[str]]


def check_plots(plots: Sequence[Plot], setups: Iterable[tuple[Setup, Runs]], options: Options) -> None:
    rows, planned = [], {*_PLANNED, *options}
    for setup, runs in setups if plots else ():
        columns = setup.columns | {"algorithm_asked": setup.columns["algorithm"]}
        for (size, seed), sweeps in runs.items():
            rows.append(columns | {"bytes": size, "seed": seed, "sweeps": "; ".join(sweeps)})
        # Such a workload may have fewer ranks than its system.
        if any(map(setup.workload.options.get, ("path", "grid"))):
            planned.discard("ranks")
    for number, plot in enumerate(plots, start=1):
        with located(f"plot {number}"):
            _check_columns(plot, rows, options)
            _check_points(plot, rows, options, planned)
        if advice := missing_prices(plot, rows):
            warn(f"plot {number} will be empty: {advice}")


def missing_prices(plot: Plot, rows: Sequence[Row]) -> str | None:
    """What to add to the config, if the plot shows a total that no row has."""
    for total, example in _PRICES.items():
        if total in (plot.x, plot.y) and all(row.get(total) is None for row in rows):
            return f"{total} needs your prices. Add them to the config, as in `prices: {example}`"
    return None


def _check_columns(plot: Plot, rows: list[Row], options: Options) -> None:
    allowed = [
        *_PLANNED,
        *options,
        *(each for each in MEASURES if each not in NUMBERED_MEASURES),
        *_TEXT_RESULTS,
    ]
    for column in (*plot.roles, plot.y_column, *plot.where, *plot.baseline_values):
        if column not in allowed and column not in NUMBERED_MEASURES:
            raise unknown("column", column, [*allowed, *[STEP_SPLIT] * (column == plot.y)])

    def holds_numbers(column: str) -> bool:
        values = [value for value in values_of(rows, column) if value is not None]
        return column in MEASURES or (bool(values) and are_numbers(values))

    if not holds_numbers(plot.y_column):
        raise InputError(
            f"y must be a number, and {plot.y} is none. Give {plot.y} as `series`. "
            f"Allowed: {', '.join(filter(holds_numbers, allowed))}"
        )
    if plot.kind == "heatmap" and plot.y not in MEASURES:
        raise InputError(
            f"a heat map's y is the result that its colours show. Give {plot.y}, its rows, as `series`"
        )
    if "x" in (plot.log or ()) and not holds_numbers(plot.x):
        raise InputError(f"x cannot be logarithmic, as {plot.x} is no number")


def _check_points(plot: Plot, rows: list[Row], options: Options, planned: set[str]) -> None:
    for key, wanted in (("where", plot.where), ("baseline", plot.baseline_values)):
        for column, value in ((name, each) for name in wanted for each in wanted[name]):
            if column in planned and not having(rows, column, value):
                raise InputError(f"{key}: {no_such_value(rows, column, value)}")
    if not planned.issuperset([*plot.roles, *plot.where, *plot.baseline_values]):
        return  # the results decide the panels
    arranged = arrange(plot, rows, options)
    if (count := len(groups(arranged.rows, arranged.panels))) > limits.MAX_PANELS:
        lists = ", ".join(
            f"{name} ({len(values_of(arranged.rows, name))} values)" for name in arranged.panels
        )
        raise InputError(
            f"{count:,} panels are more than the {limits.MAX_PANELS} that can be read. They differ in {lists}. "
            "Choose values with `where`, or add a list to `series`"
        )
