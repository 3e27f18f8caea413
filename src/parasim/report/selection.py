"""Splitting a table by the lists that vary in it, so that unlike points are never drawn as one series."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from parasim.io.units import format_size, format_time, parse_size, parse_time
from parasim.study.results.columns import MEASURES, RATE_UNITS, TAKEN, unit_of
from parasim.system.faults.options import NO_FAULTS


def varying(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if table[column].nunique(dropna=False) > 1]


def split(table: pd.DataFrame, columns: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each combination of these columns, with its name, in the order of the config."""
    if not columns:
        return [("", table)]
    groups = table.groupby(list(columns), sort=False, dropna=False)
    return [(name_of(rows.iloc[0], columns), rows) for _, rows in groups]


def name_of(row: pd.Series | Mapping[Any, Any], columns: Iterable[str]) -> str:
    cells = {"system": row["system_title"]} if "system_title" in row else {}
    return ", ".join(filter(None, (_in_words(column, cells.get(column, row[column])) for column in columns)))


def value_name(column: str, value: float | str) -> str:
    """A cell alone, with the unit that its column's name tells."""
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else ""
    if unit_of(column) == "bytes":
        return _size_name(float(value))
    if unit_of(column) == "s":
        name = format_time(value)
        return name if math.isclose(parse_time(name), value, rel_tol=1e-14) else f"{value:.15g} s"
    return f"{value:,.15g} {RATE_UNITS.get(unit_of(column), '')}".rstrip()


def _size_name(size: float) -> str:
    """Two sizes never share a name."""
    name = format_size(size)
    return name if math.isclose(parse_size(name), size, rel_tol=1e-14) else f"{size:,.15g} B"


def _in_words(column: str, value: float | str) -> str:
    if column == "bytes":
        return value_name(column, value)
    if column not in TAKEN or column in (*MEASURES, "seed"):  # a number or an option
        return f"{column}={name}" if (name := value_name(column, value)) else ""
    if column == "ranks":
        return f"{value:,} ranks"
    if (column, value) == ("algorithm", "default"):
        return "default algorithms"
    if (column, value) == ("faults", NO_FAULTS):
        return "no faults"
    if column == "engine_asked":
        return f"{value} engine"
    return str(value or "") or {"overrides": "no overrides", "processor": "no processor"}.get(column, "")
