"""What `parasim compare` prints for a table of training runs or of collectives."""

from typing import TYPE_CHECKING, Any

import click

from parasim.analysis.compare.outcome import Comparison
from parasim.analysis.compare.table_kinds import RUNS
from parasim.cli.output import print_json, print_table
from parasim.io.units import format_time

if TYPE_CHECKING:
    import pandas as pd

_OF_ERRORS = ("median", "90th percentile", "median with sign")


def print_tables(comparison: Comparison, as_json: bool) -> None:
    table, errors, are_runs = comparison.table, comparison.errors, comparison.kind == RUNS
    if as_json:
        print_json(
            {"runs" if are_runs else "times": table.to_dict("records"), "errors": errors.to_dict("records")}
        )
    elif are_runs:
        heading = ("id", "measured", "simulated", "error", "memory GB", "measured", "")
        print_table([heading, *map(_cells, table.itertuples())])
        if len(errors):
            click.echo()
            _print_errors(errors, "error of", "family", "runs")
    else:
        _print_errors(errors, "size", "cluster", "times")


def _cells(run: Any) -> list[str]:
    if not run.simulated_s > 0:
        return [run.id, *[""] * 5, "left out"]
    times = [format_time(run.measured_s), format_time(run.simulated_s), f"{run.error:+.1%}"]
    memory = [f"{gb:.1f}" if gb > 0 else "" for gb in (run.simulated_memory_gb, run.measured_memory_gb)]
    return [run.id, *times, *memory, "doubtful" * run.doubtful]


def _print_errors(summary: "pd.DataFrame", *titles: str) -> None:
    rows = [
        [*names, f"{median:.1%}", f"{p90:.1%}", f"{bias:+.1%}"]
        for *names, median, p90, bias in summary.itertuples(index=False)
    ]
    print_table([(*titles, *_OF_ERRORS), *rows])
