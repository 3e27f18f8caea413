"""What became of each point: the log of a `simulate` job, and from all logs and the store, a study's rows."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from parasim.errors import InputError
from parasim.io.files import write_file
from parasim.io.reads import Reads, collected_reads
from parasim.study import layout
from parasim.study.plan.points import Point, Series
from parasim.study.results import seals
from parasim.study.results.store import PointStore

Outcomes = dict[str, str | None]  # by a point's `run_key`: why it failed, or None


def add(log: Path, point: Point, cause: str | None) -> None:
    """A line a point, so that the count of lines is the job's progress."""
    try:
        with log.open("a", encoding="ascii") as file:
            file.write(json.dumps([point.run_key, cause]) + "\n")
    except OSError as error:
        raise InputError(f"{log}: cannot write it: {error.strerror}") from None


def read(log: Path) -> Outcomes:
    return dict(map(json.loads, log.read_bytes().splitlines())) if log.exists() else {}


def write_rows(series: Iterable[Series], logs: Iterable[Path], study: str, recipe: str) -> Path:
    """A row for each point. That of a failed point holds its cause under `error`, and is listed for the user."""
    outcomes = {run: cause for log in logs for run, cause in read(log).items()}
    reads: Reads = {}
    with collected_reads(reads):
        rows = [
            _row(point, outcomes) | {"sweeps": "; ".join(sweeps)}
            for each in series
            for point, (_, _, sweeps) in zip(each.points, each.runs, strict=True)
        ]
    path, listing = Path(layout.ROWS.format(study=study)), Path(layout.FAILURES.format(study=study))
    seals.unseal(path)
    write_file(path, json.dumps(rows))
    if failures := [row["error"] for row in rows if "error" in row]:
        write_file(listing, "\n".join([*failures, ""]))
        seals.seal(listing)
    else:
        listing.unlink(missing_ok=True)
        seals.unseal(listing)
        seals.seal(path, recipe, reads)
    return path


def _row(point: Point, outcomes: Outcomes) -> dict[str, Any]:
    # What this run has simulated counts even if a file that it read has changed since. The seal will tell.
    is_of_this_run = outcomes.get(point.run_key, "") is None
    if (measured := PointStore().stored(point, even_if_outdated=is_of_this_run)) is not None:
        return point.columns | measured
    cause = outcomes.get(point.run_key) or "its result or one of its inputs changed during the run"
    return point.columns | {"error": f"{point}: {cause}"}
