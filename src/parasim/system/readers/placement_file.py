"""Placement files: a list of positions, or a table of ranks and their positions."""

import re
from typing import NamedTuple

from parasim.errors import InputError
from parasim.io.tables import MAY_BE_THOUSANDS, split_line

_RANK_TITLES = ("rank", "process", "task")
_POSITION_TITLES = ("position", "node", "terminal", "host", "npu")  # of several, the first counts
_TITLE = re.compile(rf"(?:mpi)?({'|'.join(_RANK_TITLES + _POSITION_TITLES)})(?:s|id|index|no|number)?")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's #REF!
_NUMBER = re.compile(r"[+-]?[0-9]{1,18}(?:\.[0-9]*)?(?:e[+-]?[0-9]{1,2})?", re.I)
_MAY_BE_A_VALUE = re.compile(r"\d|^(?:#.*|\W*|nan?|n/a|inf(?:inity)?|null|none)$", re.I)
_SEPARATORS = ";|,:=\t"
_FORMS = "one row or one column of positions, or two columns under the header `rank,position`"


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_separated: bool  # by more than spaces

    @property
    def titles(self) -> list[str]:
        """What each cell names, or nothing."""
        matches = (_TITLE.fullmatch(re.sub(r"[\W_]", "", cell.lower())) for cell in self.cells)
        return [match[1] if match else "" for match in matches]

    def number(self, column: int) -> float:
        cell = self.cells[column] if column < len(self.cells) else ""
        if not cell:
            raise InputError(f"line {self.line}: column {column + 1} is empty")
        if not _NUMBER.fullmatch(cell) or MAY_BE_THOUSANDS.fullmatch(cell):
            raise InputError(f"line {self.line}: expected a whole number in plain digits, not {cell!r:.60}")
        return float(cell)


def parse_positions(text: str) -> list[float]:
    """By rank. A value that is passed over would move all later ranks, so anything doubtful is refused."""
    comments, text = _COMMENT.findall(text), _COMMENT.sub("", text)
    if re.fullmatch(r"\s*\[[^\[\]]*\]\s*", text):  # a list, as JSON, Python or NumPy prints it
        return _in_order(_rows(re.sub(r"[\[\]]", "", text)))
    rows = _rows(text)
    first = next((index for index, row in enumerate(rows) if _NUMBER.fullmatch(row.cells[0])), len(rows))
    for index in reversed(range(first)):
        if _is_header(header := rows[index], rows[-1]):
            return _under_header(header, [row for row in rows[index + 1 :] if row.cells != header.cells])
    for title in rows[:first]:
        if title.is_separated or _MAY_BE_A_VALUE.search(" ".join(title.cells)):
            raise InputError(
                f"line {title.line}: expected {_FORMS}. If this line is a title, put # before it"
            )
    rows = rows[first:]
    if len(rows) <= 1 or len(rows[0].cells) == 1:
        return _one_row_or_column(rows)
    rank = int(any(map(_names_position_then_rank, comments)))
    return _by_rank(rows, rank, position=1 - rank, width=2)


def _names_position_then_rank(comment: str) -> bool:
    """NumPy's `savetxt` writes a header as a comment."""
    cells = re.split(f"[{_SEPARATORS}]", comment)
    titles = _Row(0, cells if len(cells) > 1 else comment.strip("# ").split(), False).titles
    return len(titles) == 2 and titles[0] in _POSITION_TITLES and titles[1] in _RANK_TITLES


def _rows(text: str) -> list[_Row]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        separator = next((mark for mark in _SEPARATORS if mark in line), None)
        cells = split_line(line, separator or " ", number)
        if cells or line.strip() == '""':  # as a spreadsheet saves the empty cell of a single column
            rows.append(_Row(number, cells or [""], bool(separator) and len(cells) > 1))
    return rows


def _is_header(row: _Row, last: _Row) -> bool:
    """A title such as `Ranks of my job` is none."""
    return all(row.titles) or (any(row.titles) and (row.is_separated or len(row.cells) == len(last.cells)))


def _under_header(header: _Row, rows: list[_Row]) -> list[float]:
    titles, width = header.titles, len(header.cells)
    rank = next((titles.index(title) for title in _RANK_TITLES if title in titles), None)
    position = next((titles.index(title) for title in _POSITION_TITLES if title in titles), None)
    if width == 1 and position is not None:
        return _one_row_or_column(rows)
    if width == 2 and rank is not None and header.is_separated:
        position = 1 - rank
    if rank is None and not header.cells[0]:  # the index of a data frame
        rank = 0
    if rank is None or position is None:
        missing = "position" if position is None else "rank"
        raise InputError(f"line {header.line}: the header needs a column `{missing}`")
    return _by_rank(rows, rank, position, width)


def _one_row_or_column(rows: list[_Row]) -> list[float]:
    if len(rows) > 1:
        _check_width(rows, 1)
    return _in_order(rows)


def _in_order(rows: list[_Row]) -> list[float]:
    return [row.number(column) for row in rows for column in range(len(row.cells))]


def _by_rank(rows: list[_Row], rank: int, position: int, width: int) -> list[float]:
    _check_width(rows, width)
    position_of = {row.number(rank): row.number(position) for row in rows}
    if missing := set(range(len(rows))) - position_of.keys():
        raise InputError(
            f"its {len(rows)} rows must name each rank from 0 once, but none has rank {min(missing)}"
        )
    return [position_of[each] for each in range(len(rows))]


def _check_width(rows: list[_Row], width: int) -> None:
    for row in rows:
        if len(row.cells) > width:
            raise InputError(f"line {row.line} has {len(row.cells)} values, not {width}: expected {_FORMS}")
