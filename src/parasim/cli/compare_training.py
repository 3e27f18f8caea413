"""`parasim compare` for a table of training runs."""

import re
from pathlib import Path
from typing import Any

import click

from parasim.cli.output import print_json, print_table
from parasim.errors import InputError
from parasim.io.files import read_text
from parasim.io.units import format_time

_TELLING_TITLES = {"steps", "gpuspernode", "nvlinkdomain", "ffnhidden", "seqlen", "globalbatch", "microbatch"}
_MOST_TITLE_LINES = 50


def is_table_of_runs(path: str) -> bool:
    """By its header, whatever its name. A pipe cannot be read twice, so it is taken for a log."""
    if not Path(path).is_file():
        return False
    lines = read_text(path).splitlines()[:_MOST_TITLE_LINES]
    headers = (re.split(r"[,;\t|]", re.sub(r"[^a-z,;\t|]", "", line.lower())) for line in lines)
    return any(len(_TELLING_TITLES.intersection(titles)) > 1 for titles in headers)


def compare_tables(paths: tuple[str, ...], output: str | None, as_json: bool) -> None:
    from parasim.analysis.compare import training_runs
    from parasim.study.results.table import write_csv

    if logs := [path for path in paths if not is_table_of_runs(path)]:
        raise InputError(f"{logs[0]} is not a table of training runs, as another file is. Compare them apart")
    target = None if output is None else Path(output) / "comparison.csv"
    if target and target.resolve() in [Path(path).resolve() for path in paths]:
        raise InputError(f"--output {output} would overwrite {target}. Name another folder")
    table = training_runs.compare([row for path in paths for row in training_runs.read_rows(path)])
    summary = training_runs.summary(table)
    if as_json:
        print_json({"runs": table.to_dict("records"), "errors": summary.to_dict("records")})
    else:
        print_table(
            [
                ("id", "measured", "simulated", "error", "memory GB", "measured", ""),
                *map(_cells, table.itertuples()),
            ]
        )
        if len(summary):
            click.echo()
            heading = ("error of", "family", "runs", "median", "90th percentile", "median with sign")
            print_table([heading, *map(_summary_cells, summary.itertuples())])
    if target:
        from parasim.analysis.compare.training_drawing import draw

        write_csv(table, target)
        draw(table, target.parent)


def _cells(run: Any) -> list[str]:
    if not run.simulated_s > 0:
        return [run.id, *[""] * 5, "left out"]
    times = [format_time(run.measured_s), format_time(run.simulated_s), f"{run.error:+.1%}"]
    memory = [f"{gb:.1f}" if gb > 0 else "" for gb in (run.simulated_memory_gb, run.measured_memory_gb)]
    return [run.id, *times, *memory, "doubtful" * run.doubtful]


def _summary_cells(row: Any) -> list[object]:
    return [
        row.what,
        row.family,
        row.runs,
        f"{row.median_error:.1%}",
        f"{row.p90_error:.1%}",
        f"{row.bias:+.1%}",
    ]
