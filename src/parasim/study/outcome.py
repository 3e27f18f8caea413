"""The last job of a study: say what it made, what it warned of and what failed."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from parasim.errors import ParaSimError, warn
from parasim.files import read_json, write_file
from parasim.study import layout

_MOST_SHOWN = 10


def conclude(series_files: Iterable[Path], folder: Path) -> str:
    """A line about the study in `folder`, or an error that names its failed points."""
    rows_by_file = {file: read_json(file) for file in series_files}
    rows = [row for rows in rows_by_file.values() for row in rows]
    warned = Counter(line for row in rows for line in row.get("warnings", "").splitlines())
    for message, points in warned.most_common(_MOST_SHOWN):
        warn(f"{message} ({points} of the points)")

    failures = [row["error"] for row in rows if "error" in row]
    listing = folder / layout.FAILURES
    listing.unlink(missing_ok=True)
    if not failures:
        return f"{folder}: {len(rows):,} points"
    write_file(listing, "\n".join([*failures, ""]))
    for file, its_rows in rows_by_file.items():
        if any("error" in row for row in its_rows):
            file.unlink()  # so that the next run tries its failed points again
    summary = f"{len(failures):,} of {len(rows):,} points failed, and results.csv lacks them. See {listing}"
    raise ParaSimError("\n  ".join([summary, *failures[:_MOST_SHOWN]]))
