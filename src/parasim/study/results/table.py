"""A study's table: results.csv, and CSV files that a spreadsheet opens safely."""

from collections.abc import Iterable
from contextlib import suppress

import pandas as pd

from parasim.errors import InputError
from parasim.io.files import SPREADSHEET_ESCAPE, PathLike, read_json, spreadsheet_safe, write_file
from parasim.study.results.columns import TEXT_COLUMNS

FORMAT_VERSION = 1
FIRST_COLUMNS = [
    *("workload", "system", "ranks", "algorithm", "bytes", "engine", "seed"),
    *("finish_mean_s", "finish_std_s", "finish_min_s", "finish_max_s"),
    *("processor", "overrides", "system_family", "engine_asked", "sweeps"),
]


def aggregate(series_files: Iterable[PathLike], path: PathLike) -> None:
    """Write the finished points of these series as one table."""
    table = pd.DataFrame([row for file in series_files for row in read_json(file) if "error" not in row])
    table = table.drop(columns=["over_ranks", "made_on"], errors="ignore")  # for summary.csv and the page
    table = table.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *table.columns])))
    write_csv(table.assign(format_version=FORMAT_VERSION), path)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if pd.isna(value) else repr(float(value)).removesuffix(".0")
        return spreadsheet_safe(value) if isinstance(value, str) else value

    write_file(path, table.astype(object).map(cell).to_csv(index=False, lineterminator="\n"))


def read_results(path: PathLike) -> pd.DataFrame:
    """results.csv with its text as the user wrote it: `NA` or `007` may be a name."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False).fillna("")
    table = pd.DataFrame({name: _values_of(str(name), cells) for name, cells in table.items()})
    if "format_version" in table and (table.pop("format_version") != FORMAT_VERSION).any():
        raise InputError(
            f"{path}: this ParaSim reads format_version {FORMAT_VERSION}. Was it made by a newer one?"
        )
    return table.assign(faults=table.get("faults", "")).astype({"bytes": float})  # older tables lack it


def _values_of(column: str, cells: pd.Series) -> pd.Series:
    """An option's column holds numbers if all its values are numbers."""
    if column not in TEXT_COLUMNS:
        with suppress(ValueError):
            return pd.to_numeric(cells.mask(cells == ""))
    return cells.str.replace(SPREADSHEET_ESCAPE, "", regex=True)


def in_sweep(table: pd.DataFrame, sweep: str) -> pd.DataFrame:
    """The rows that the study's sweep of this name asks for."""
    return table[[sweep in names.split("; ") for names in table["sweeps"]]]
