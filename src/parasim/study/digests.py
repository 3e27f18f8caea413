"""Digests of what a result depends on. They name the stored results, so a stale one is never found."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from parasim.errors import InputError, ParaSimError
from parasim.io.files import PathLike

_PACKAGE = Path(__file__).parent.parent
_DIGITS = 20

_IMPORT = re.compile(r"^ *from parasim([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# The sources that decide each stage's output, as patterns under the package. All that they import counts too.
GRAPH_SOURCES = ("study/config/workload_kinds/*.py", "workloads/**/*.py", "workloads/**/*.json")
RESULT_SOURCES = (
    *GRAPH_SOURCES,
    "study/run/jobs.py",
    "engines/**/*.py",  # an engine is imported by its name
    "collectives/libraries/**/*.json",
)
PLAN_SOURCES = (*RESULT_SOURCES, "search/plans/search.py")
COMPARISON_SOURCES = (*RESULT_SOURCES, "cli/compare_tables.py", "analysis/compare/comparing.py")
TABLE_SOURCES = ("study/results/table.py",)
SUMMARY_SOURCES = (*TABLE_SOURCES, "report/figures/summary.py")
FIGURE_SOURCES = (
    "report/**/*.py",
    "report/**/*.csv",
    "report/**/*.mplstyle",
    "report/page/templates/*",
    *TABLE_SOURCES,
)


def digest(*values: object) -> str:
    """The digest of plain values: whatever JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:_DIGITS]


def file_digest(path: PathLike) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read it: {getattr(error, 'strerror', error)}") from None


@cache
def source_digest(patterns: tuple[str, ...]) -> str:
    return digest({path.relative_to(_PACKAGE).as_posix(): file_digest(path) for path in sources_of(patterns)})


def sources_of(patterns: tuple[str, ...]) -> set[Path]:
    """The package's files that match, and those that these import, however indirectly."""
    found: set[Path] = set()
    assert all(any(_PACKAGE.glob(pattern)) for pattern in patterns)
    new = {path for pattern in patterns for path in _PACKAGE.glob(pattern) if path.name[0] != "."}
    while new:
        found |= new
        new = {each for path in new if path.suffix == ".py" for each in _imported_by(path)} - found
    return found


@cache
def _imported_by(source: Path) -> list[Path]:
    """By a pattern, since parsing the package would take longer than a small study."""
    modules = set()
    for parent, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        module = _PACKAGE.joinpath(*parent.split("."))
        modules |= {module, *(module / name for name in re.findall(r"\w+", names) if module.is_dir())}
    files = (module / "__init__.py" if module.is_dir() else module.with_suffix(".py") for module in modules)
    return [file for file in files if file.exists()]


def settings_digest(settings: Any, folder: Path) -> str:
    """The digest of settings and of every file that they name."""
    return digest(settings, list(map(file_digest, files_named(settings, folder))))


def files_named(settings: Any, folder: Path) -> list[Path]:
    """Those that exist, here or in `folder`, the settings' own."""
    # A name may go on after a colon, as in `algorithms.py:ring`.
    names = {name for text in _texts_in(settings) if "." in text for name in (text, text.rpartition(":")[0])}
    paths = [base / name for name in sorted(names) for base in (Path(), folder)]
    # Unlike Path.is_file, this takes text that cannot be a path.
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113


def check_unchanged(what: object, planned_key: str, key: str) -> None:
    """An edit made while jobs wait would store the new result under the old digest."""
    if key != planned_key:
        raise ParaSimError(f"{what} changed after the study was planned. Run the command again")


def _texts_in(values: Any) -> Iterator[str]:
    if isinstance(values, str):
        yield values
    elif isinstance(values, dict | list):
        for value in values.values() if isinstance(values, dict) else values:
            yield from _texts_in(value)
