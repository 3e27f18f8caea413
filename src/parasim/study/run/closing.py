"""The last lines of a run: what a study warned of, found and failed at, and where to read on."""

from collections import Counter
from pathlib import Path

from parasim.errors import warn
from parasim.io.files import read_json, read_text
from parasim.study import layout
from parasim.study.results import seals

_MOST_WARNINGS, _MOST_FAILURES = 10, 3


def closing_lines(study: str, figures_recipe: str = "") -> list[str]:
    """Empty if the run did not get as far as the study's table. It gives the points' warnings too."""
    rows_file, findings, table = (
        Path(pattern.format(study=study)) for pattern in (layout.ROWS, layout.FINDINGS, layout.TABLE)
    )
    if not rows_file.exists():
        return []
    rows = read_json(rows_file)
    page = table.with_name(layout.PAGE)
    has_page = seals.current_seal(findings, figures_recipe) is not None
    lines = [f"  {line}" for line in read_text(findings).splitlines()] if has_page else []

    warned = Counter(line for row in rows for line in row.get("warnings", "").splitlines())
    for message, points in warned.most_common(_MOST_WARNINGS):
        warn(f"{message} ({points:,} of the points)")
    if len(warned) > _MOST_WARNINGS:
        warn(f"{table} holds {len(warned) - _MOST_WARNINGS:,} more warnings")

    if failures := [row["error"] for row in rows if "error" in row]:
        lines.append(
            f"Error: {len(failures):,} of {len(rows):,} points failed, and {table.name} lacks them. "
            f"See {layout.FAILURES.format(study=study)}"
        )
        lines += ["  " + failure.partition("\n")[0] for failure in failures[:_MOST_FAILURES]]
    return [*lines, f"Open {page}" if has_page else f"The table is {table}"]
