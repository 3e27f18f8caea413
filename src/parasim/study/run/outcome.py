"""The last job of a study: say what it made, what it warned of and what failed."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from parasim.errors import ParaSimError, warn
from parasim.io.files import read_json, write_file
from parasim.study import layout
from parasim.study.results import seals

_MOST_SHOWN = 10


def conclude(series_files: Iterable[Path], folder: Path) -> str:
    """A line about the study in `folder`, or an error that names its failed points."""
    rows = [row for file in series_files for row in read_json(file)]
    warned = Counter(line for row in rows for line in row.get("warnings", "").splitlines())
    for message, points in warned.most_common(_MOST_SHOWN):
        warn(f"{message} ({points} of the points)")

    failures = [row["error"] for row in rows if "error" in row]
    listing = folder / layout.FAILURES
    listing.unlink(missing_ok=True)
    seals.unseal(listing)
    if not failures:
        return f"{folder}: {len(rows):,} points"
    write_file(listing, "\n".join([*failures, ""]))
    seals.seal(listing)
    summary = f"{len(failures):,} of {len(rows):,} points failed, and results.csv lacks them. See {listing}"
    raise ParaSimError("\n  ".join([summary, *failures[:_MOST_SHOWN]]))
