"""Splitting a table by the lists that vary in it, so that unlike points are never drawn as one series."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from parasim.io.units import format_size, parse_size


def varying(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if table[column].nunique(dropna=False) > 1]


def split(table: pd.DataFrame, columns: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each combination of these columns, with its name, in the order of the config."""
    if not columns:
        return [("", table)]
    groups = table.groupby(list(columns), sort=False, dropna=False)
    return [(name_of(rows.iloc[0], columns), rows) for _, rows in groups]


def name_of(row: pd.Series, columns: Iterable[str]) -> str:
    return ", ".join(filter(None, (_in_words(column, row[column]) for column in columns)))


def _size_name(size: float) -> str:
    """Two sizes never share a name."""
    name = format_size(size)
    return name if math.isclose(parse_size(name), size, rel_tol=1e-14) else f"{size:,.15g} B"


def _in_words(column: str, value: float | str) -> str:
    if column == "bytes":
        return "" if pd.isna(value) else _size_name(float(value))
    if column == "ranks":
        return f"{value:,} ranks"
    if (column, value) == ("algorithm", "default"):
        return "default algorithms"
    if column == "engine_asked":
        return f"{value} engine"
    return str(value) or {"overrides": "no overrides", "processor": "no processor"}.get(column, "")
