"""A study's record, runs and points, as they may be published."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from parasim.errors import InputError, located
from parasim.report.local_paths import ShortPaths
from parasim.report.points import points_of
from parasim.study import layout
from parasim.study.results.record import Record
from parasim.study.results.table import FIRST_COLUMNS, read_results


def read_study(folder: Path) -> tuple[Record, pd.DataFrame, pd.DataFrame]:
    record, runs = _without_local_paths(Record.read(folder), _read_table(folder / Path(layout.TABLE).name))
    with located(folder):
        return record, runs, points_of(runs)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        table = read_results(path)
        table = table.astype(dict.fromkeys(["finish_mean_s", "finish_max_s"], float))
        if table[FIRST_COLUMNS][["ranks", "finish_mean_s", "finish_max_s"]].isna().any(axis=None):
            raise ValueError("a row lacks its rank count or its finish time")
        return table.astype({"ranks": int, "seed": int})
    except InputError:
        raise
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not as a study writes it ({error}). Delete it and run the study again"
        ) from None


def _without_local_paths(record: Record, table: pd.DataFrame) -> tuple[Record, pd.DataFrame]:
    failed = [cell for run in record.failures for cell in run.values()]
    short = ShortPaths(table, [record.settings, *failed])
    record = replace(
        record, settings=short.text(record.settings), failures=list(map(short.row, record.failures))
    )
    return record, short.table(table)
