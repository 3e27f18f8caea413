"""The figure of a comparison: time and bus bandwidth by size, a row of panels for each run."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.analysis.compare.comparison import LogComparison, errors_of
from parasim.report.figures.axes import colour, size_axis, time_axis, wrapped
from parasim.report.figures.output import StyledFigure, house_style

_MOST_RUNS = 12


def draw(comparison: LogComparison) -> Figure:
    shown = list(zip(comparison.runs, comparison.tables, strict=True))[:_MOST_RUNS]
    with house_style():
        figure = StyledFigure(figsize=(8.5, 0.5 + 2.9 * len(shown)))
        calibrated = ", calibrated" if comparison.fitted else ""
        left_out = f" (the first {_MOST_RUNS} runs)" if len(comparison.runs) > _MOST_RUNS else ""
        figure.suptitle(wrapped(f"Measured, and simulated on {comparison.system}{calibrated}{left_out}", 90))
        for (run, table), row in zip(shown, figure.subfigures(len(shown), squeeze=False).flat, strict=True):
            errors = errors_of(table)
            row.suptitle(
                wrapped(
                    f"{run.title}: median error {errors['median_error']:.1%} over the {errors['over']} sizes",
                    110,
                ),
                size=9.5,
            )
            times, rates = row.subplots(1, 2)
            _panel(times, table, "s")
            time_axis(times, [*table["measured_s"], *table["simulated_s"]], what="Time")
            times.legend(loc="upper left")
            _panel(rates, table, "busbw_gb_per_s")
            rates.set_ylim(0, 1.05 * rates.dataLim.y1)
            rates.set_ylabel("Bus bandwidth (GB/s)")
    return figure


def _panel(axes: Axes, table: pd.DataFrame, quantity: str) -> None:
    axes.plot(table["bytes"], table[f"simulated_{quantity}"], color=colour(0), label="simulated")
    is_mixed = table["fitted"].nunique() > 1
    for is_fitted, rows in table.groupby("fitted", sort=False):
        label = "measured" + ((", fitted" if is_fitted else ", held out") if is_mixed else "")
        face = "white" if is_mixed and not is_fitted else colour(1)
        axes.plot(rows["bytes"], rows[f"measured_{quantity}"], "o", color=colour(1), mfc=face, label=label)
    size_axis(axes, table["bytes"])
