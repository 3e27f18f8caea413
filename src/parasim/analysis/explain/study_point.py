"""Finding one point of a study, by its row in results.csv or by the values of its columns."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from parasim.errors import InputError, collected_warnings, located, unknown, warn
from parasim.io.files import spreadsheet_safe
from parasim.io.tables import Row, read_table
from parasim.io.units import format_size, parse_size
from parasim.study import layout
from parasim.study.config.model import Study
from parasim.study.plan.planning import Planner
from parasim.study.plan.points import Point
from parasim.study.plan.rendering import check_system
from parasim.study.results.columns import CONDITION_COLUMNS, RATE_UNITS, in_unit_of, options_in, unit_of
from parasim.study.results.record import doubts_about

_NAMES = ("workload", "system", "algorithm", *CONDITION_COLUMNS)
SELECTORS = (
    "workload",
    "system",
    "ranks",
    "algorithm",
    "bytes",
    "engine",
    "seed",
    "processor",
    "overrides",
    "faults",
)
_VALUES_SHOWN = 12
_ADVICE = "If the study ran with --config or --configfile, give the same here"


def point_in_row(study: Study, number: int) -> Point:
    """Row 1 is the first under the header."""
    for doubt in doubts_about(_table(study).parent):
        warn(f"{_table(study).parent}: {doubt}")
    rows = _rows(study)
    if not 1 <= number <= len(rows):
        raise InputError(f"{_table(study)} has the rows 1 to {len(rows):,}, and no row {number}")
    row = rows[number - 1]
    if fitting := [point for point in _points(study) if _is_row_of(point, row)]:
        return min(fitting, key=lambda point: _ranks_apart(point, row))
    raise InputError(
        f"{_table(study)}: row {number} is no point of the study as the config now has it. {_ADVICE}"
    )


def selected_point(study: Study, selectors: Sequence[str]) -> Point:
    """The only point that fits every COLUMN=VALUE."""
    points = _points(study)
    columns = [*SELECTORS, *options_in(point.setup.columns["options"] for point in points)]
    for selector in selectors:
        column, equals, value = (part.strip() for part in selector.partition("="))
        column = "bytes" if column.lower() == "size" else column.lower()
        if not equals:
            raise InputError(f"with --study, expected COLUMN=VALUE such as bytes=1MB, not {selector!r}")
        if column not in columns:
            raise unknown("column", column, columns)
        with located(selector):
            spellings = _spellings(column, value)
        fitting = [point for point in points if spellings & _values_of(point, column)]
        if not fitting:
            raise InputError(
                f"no point of {study.name!r} is left with {selector}. There is {_choice(points, column)}"
            )
        points = fitting
    if len(points) > 1:
        varying = [column for column in SELECTORS if len({_shown(point, column) for point in points}) > 1]
        lines = [f"{len(points):,} points of {study.name!r} fit. Give --row, or choose among"]
        raise InputError("\n  ".join(lines + [_choice(points, column) for column in varying]))
    return points[0]


def check_against_table(study: Study, point: Point, finish_s: float) -> None:
    """Warn if results.csv has another time for the point."""
    rows = [row for row in (_rows(study) if _table(study).exists() else []) if _is_row_of(point, row)]
    row = min(rows, key=lambda row: _ranks_apart(point, row), default=None)
    if row is not None and not math.isclose(row.number("finish_max_s"), finish_s, rel_tol=1e-9):
        warn(
            f"{_table(study)} has {row.text('finish_max_s')} s for this point, but it now takes "
            f"{finish_s:.12g} s: the config, a file or ParaSim has changed since. {_ADVICE}"
        )


def _points(study: Study) -> list[Point]:
    with collected_warnings([]):  # they are about the sweep, not about one point
        return [point for series in Planner().series(study) for point in series.points]


def _table(study: Study) -> Path:
    return Path(layout.TABLE.format(study=study.folder))


def _rows(study: Study) -> list[Row]:
    columns = (*_NAMES, "ranks", "bytes", "seed", "finish_max_s")
    return read_table(_table(study), {column: [column] for column in columns}, optional=["faults"])


def _is_row_of(point: Point, row: Row) -> bool:
    names: Mapping[str, Any] = point.setup.columns
    return (
        all(
            row.text(column) in (names[column].strip(), spreadsheet_safe(names[column]).strip())
            for column in _NAMES
        )
        and row.number("seed") == point.seed
        and row.number("bytes", 0) == (point.size or 0)
    )


def _ranks_apart(point: Point, row: Row) -> float:
    """Several rank counts may need the same cluster, and a file may keep a count of its own."""
    return abs(row.number("ranks") - point.setup.workload.ranks)


def _spellings(column: str, value: str) -> set[object]:
    if column == "bytes":
        return {parse_size(value)}
    if unit_of(column) in RATE_UNITS:
        with suppress(ValueError):  # a bare number is in the column's unit
            return {value, str(float(value))}
        return {str(in_unit_of(column, value))}
    if column == "system":
        with suppress(InputError):  # it may be an entry's name
            return {value.lower(), check_system(value).lower()}
    return {value.lower()}


def _values_of(point: Point, column: str) -> set[object]:
    if column == "bytes":
        return {point.size}
    family = [point.columns["system_family"], point.columns["system_name"]] if column == "system" else []
    return {text.lower() for text in (_shown(point, column), *family)}


def _shown(point: Point, column: str) -> str:
    if column != "bytes":
        return str(point.columns.get("engine_asked" if column == "engine" else column, ""))
    if point.size is None:
        return ""
    short = format_size(point.size).replace(" ", "")
    return short if parse_size(short) == point.size else f"{point.size:.17g}"


def _choice(points: list[Point], column: str) -> str:
    values = [value or "''" for value in dict.fromkeys(_shown(point, column) for point in points)]
    return f"{column}=" + " | ".join(values[:_VALUES_SHOWN] + ["…"] * (len(values) > _VALUES_SHOWN))
