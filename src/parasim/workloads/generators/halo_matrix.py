"""SuperSim's halo matrix: a square table whose cell (source, destination) is a message's size in flits."""

import re
from functools import lru_cache
from typing import NamedTuple

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.files import PathLike, read_text, replacing
from parasim.io.tables import MAY_BE_THOUSANDS, split_line

HaloMatrix = list[dict[int, int]]  # matrix[source][destination] is flits; pairs without a message are absent

_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]*)?(?:e[+-]?[0-9]+)?", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#+\s")  # but not a spreadsheet's #N/A


class _Row(NamedTuple):
    line: int
    cells: list[str]


def write_halo_matrix(matrix: HaloMatrix, path: PathLike) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="") as file:
        for messages in matrix:
            cells = ["0"] * len(matrix)
            for destination, flits in messages.items():
                cells[destination] = str(flits)
            file.write(",".join(cells) + "\n")


def read_halo_matrix(path: PathLike) -> HaloMatrix:
    """Read the table, also as a spreadsheet saves it: any usual separator, titles, and labels."""
    text = read_text(path)
    with located(path):
        rows = _without_labels(_rows_with_numbers(text))
        limits.check_limit("ranks", len(rows), limits.MAX_RANKS)
        return [_messages(row, len(rows)) for row in rows]


def _rows_with_numbers(text: str) -> list[_Row]:
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if not _COMMENT.match(line)}
    fullest = max(lines.values(), key=lambda line: line.count("0"), default="")  # a row, not a title
    separator = next((mark for mark in ";\t|," if mark in fullest), None)
    rows = [
        _Row(number, split_line(line, separator, number) if separator else line.split())
        for number, line in lines.items()
    ]
    rows = [row for row in rows if any(row.cells)]
    has_numbers = [index for index, row in enumerate(rows) if _is_numeric(row.cells)]
    if not has_numbers:
        raise InputError("it has no row of numbers; a halo matrix has a row and a column for each rank")
    return rows[has_numbers[0] : has_numbers[-1] + 1]


def _is_numeric(cells: list[str]) -> bool:
    """Whether at least half of the cells are numbers, which is not so in a title or a row of names."""
    return 2 * sum(1 for cell in cells if _NUMBER.fullmatch(cell)) >= len(cells)


def _without_labels(rows: list[_Row]) -> list[_Row]:
    """Drop a first row and a first column that only number or name the ranks."""
    width = len(rows[-1].cells)
    top, left = rows[0].cells, [row.cells[0] for row in rows]
    has_corner = not _NUMBER.fullmatch(top[0]) and _counts_up(top[1:])
    if (len(rows) > width and _counts_up(top)) or (len(rows) == width > 2 and has_corner):
        rows, left = rows[1:], left[1:]
    if width == len(rows) + 1 and (_counts_up(left) or not any(map(_NUMBER.fullmatch, left))):
        rows = [_Row(row.line, row.cells[1:]) for row in rows]
    return rows


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(first + index) for index in range(len(cells))] for first in (0, 1))


def _messages(row: _Row, ranks: int) -> dict[int, int]:
    with located(f"line {row.line}"):
        if len(row.cells) != ranks:
            raise InputError(
                f"{len(row.cells)} values in a table of {ranks} rows; "
                "a halo matrix is square, with 0 for no message"
            )
        return {destination: flits for destination, cell in enumerate(row.cells) if (flits := _flits(cell))}


@lru_cache(maxsize=1024)
def _flits(cell: str) -> int:
    if MAY_BE_THOUSANDS.fullmatch(cell):
        raise InputError(f"{cell!r} may be in thousands or have decimals; write it with digits only")
    flits = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else -1.0
    if not (0 <= flits <= limits.MAX_BYTES and flits.is_integer()):
        raise InputError(f"{cell[:40]!r} is not a whole number of flits, 0 or more")
    return int(flits)
