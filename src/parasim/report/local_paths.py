"""Pages and figures get published, and an absolute path tells of a user and a machine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_POINTER = r"/(?:simulator|network|metadata_handler|workload|debug|parasim)\b(?![.-])"
_START = re.compile(rf"(?:(?<![^\s\"'`=,(\[{{])|file://)(?!{_POINTER})(?=/[^\s/])")
_PLAIN_FOLDER = re.compile(r"(?:/[^\s/,\"']+)+/")
_LONGEST_PATH = 4096


class ShortPaths:
    """Paths start with `.` below the current folder, with `~` below the home folder, and else with `…`.

    Different folders keep as much of their ends as tells them apart, so that different points never share a name.
    """

    def __init__(self, table: pd.DataFrame | None = None, texts: Iterable[str] = ()) -> None:
        cells = (
            [] if table is None else [cell for name in _text_columns(table) for cell in table[name].unique()]
        )
        found = {folder for text in (*cells, *texts) if isinstance(text, str) for folder in _folders_in(text)}
        roots = {f"{os.path.expanduser('~')}/": "~/", f"{Path.cwd()}/": "./"}  # noqa: PTH111 (it never fails)
        self._short = {
            folder: mark + folder.removeprefix(root)
            for root, mark in roots.items()
            for folder in found
            if folder.startswith(root)
        }
        outside = {folder: folder.split("/")[1:] for folder in found - self._short.keys()}
        kept = 1
        while len({tuple(parts[-kept:]) for parts in outside.values()}) < len(outside):
            kept += 1
        self._short |= {folder: "…/" + "/".join(parts[-kept:]) for folder, parts in outside.items()}

    def text(self, text: str) -> str:
        for start in reversed(list(_START.finditer(text))):
            folder = _folder_at(text, start.end())
            if folder in self._short:
                text = text[: start.start()] + self._short[folder] + text[start.end() + len(folder) :]
        return text

    def row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {column: self.text(cell) if isinstance(cell, str) else cell for column, cell in row.items()}

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self._short:
            return table
        cells = {
            name: self.row({cell: cell for cell in table[name].unique()}) for name in _text_columns(table)
        }
        return table.assign(**{name: table[name].map(short) for name, short in cells.items()})


def with_short_paths(table: pd.DataFrame) -> pd.DataFrame:
    return ShortPaths(table).table(table)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if table[name].dtype.kind == "O"]


def _folders_in(text: str) -> set[str]:
    return {_folder_at(text, start.end()) for start in _START.finditer(text)} - {""}


def _folder_at(text: str, start: int) -> str:
    """With its last slash. Only the disk can tell whether a space or a comma belongs to the path."""
    plain = _PLAIN_FOLDER.match(text, start)
    end = plain.end() if plain else start + 1
    while (slash := text.find("/", end, start + _LONGEST_PATH)) > 0 and os.path.isdir(text[start:slash]):  # noqa: PTH112
        end = slash + 1
    return text[start:end] if end > start + 1 else ""
