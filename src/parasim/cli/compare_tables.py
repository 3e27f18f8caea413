"""`parasim compare` for a table of training runs or of collectives."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from parasim.cli.output import print_json, print_table
from parasim.errors import InputError
from parasim.io.files import read_text
from parasim.io.units import format_time

if TYPE_CHECKING:
    import pandas as pd

# The kinds of table, each with titles of which any two tell it.
_RUNS, _COLLECTIVES = "training runs", "collectives"
_TELLING_TITLES = {
    _RUNS: {"steps", "gpuspernode", "nvlinkdomain", "ffnhidden", "seqlen", "globalbatch", "microbatch"},
    _COLLECTIVES: {"curve", "gpuspernode", "timeus"},
}
_MOST_TITLE_LINES = 50
_OF_ERRORS = ("median", "90th percentile", "median with sign")


def kind_of_table(path: str) -> str | None:
    """By its header, whatever its name. A pipe cannot be read twice, so it is taken for a log."""
    lines = read_text(path).splitlines()[:_MOST_TITLE_LINES] if Path(path).is_file() else []
    headers = (re.split(r"[,;\t|]", re.sub(r"[^a-z,;\t|]", "", line.lower())) for line in lines)
    kinds = (
        kind
        for titles in headers
        for kind, telling in _TELLING_TITLES.items()
        if len(telling & {*titles}) > 1
    )
    return next(kinds, None)


def compare_tables(paths: tuple[str, ...], output: str | None, as_json: bool) -> None:
    from parasim.study.results.table import write_csv

    kinds = {path: kind_of_table(path) for path in paths}
    kind = next(filter(None, kinds.values()))
    if others := [path for path in paths if kinds[path] != kind]:
        raise InputError(f"{others[0]} is not a table of {kind}, as another file is. Compare them apart")
    target = None if output is None else Path(output) / "comparison.csv"
    if target and target.resolve() in [Path(path).resolve() for path in paths]:
        raise InputError(f"--output {output} would overwrite {target}. Name another folder")
    table = (_compare_runs if kind == _RUNS else _compare_collectives)(paths, as_json)
    if target:
        from parasim.analysis.compare import table_drawing

        write_csv(table, target)
        table_drawing.draw(table, target.parent)


def _compare_runs(paths: tuple[str, ...], as_json: bool) -> "pd.DataFrame":
    from parasim.analysis.compare import training_runs

    table = training_runs.compare([row for path in paths for row in training_runs.read_rows(path)])
    summary = training_runs.summary(table)
    if as_json:
        print_json({"runs": table.to_dict("records"), "errors": summary.to_dict("records")})
        return table
    heading = ("id", "measured", "simulated", "error", "memory GB", "measured", "")
    print_table([heading, *map(_cells, table.itertuples())])
    if len(summary):
        click.echo()
        _print_errors(summary, "error of", "family", "runs")
    return table


def _compare_collectives(paths: tuple[str, ...], as_json: bool) -> "pd.DataFrame":
    from parasim.analysis.compare import collective_times

    table = collective_times.compare([each for path in paths for each in collective_times.read_points(path)])
    summary = collective_times.summary(table)
    if as_json:
        print_json({"times": table.to_dict("records"), "errors": summary.to_dict("records")})
    else:
        _print_errors(summary, "size", "cluster", "times")
    return table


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
