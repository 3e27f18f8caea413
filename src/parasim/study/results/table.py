"""A study's table: results.csv, and CSV files that a spreadsheet opens safely."""

import re
from collections.abc import Iterable

import pandas as pd

from parasim.errors import InputError
from parasim.io.files import FORMULA_START, PathLike, read_json, spreadsheet_safe, write_file

FORMAT_VERSION = 1
FIRST_COLUMNS = [
    *("workload", "system", "ranks", "algorithm", "bytes", "engine", "seed"),
    *("finish_mean_s", "finish_std_s", "finish_min_s", "finish_max_s"),
    *("processor", "overrides", "system_family", "engine_asked", "sweeps"),
]
_TEXT_COLUMNS = [
    *("workload", "system", "algorithm", "engine", "processor", "overrides", "system_family"),
    *("engine_asked", "sweeps", "algorithms_used", "warnings", "collective", "bound_by", "trace"),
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
    numeric = [column for column in pd.read_csv(path, nrows=0).columns if column not in _TEXT_COLUMNS]
    table = pd.read_csv(
        path,
        converters=dict.fromkeys(_TEXT_COLUMNS, lambda text: re.sub(f"^'(?={FORMULA_START})", "", text)),
        keep_default_na=False,
        na_values={column: [""] for column in numeric},
    )
    if "format_version" in table and (table.pop("format_version") != FORMAT_VERSION).any():
        raise InputError(
            f"{path}: this ParaSim reads format_version {FORMAT_VERSION}. Was it made by a newer one?"
        )
    return table.astype({"bytes": float})


def in_sweep(table: pd.DataFrame, sweep: str) -> pd.DataFrame:
    """The rows that the study's sweep of this name asks for."""
    return table[[sweep in names.split("; ") for names in table["sweeps"]]]
