"""Reading CSV tables as programs and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from parasim.errors import InputError
from parasim.io.files import PathLike, read_text

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
_DIGIT_GROUPING = re.compile(r"(?<=\d)[ '’_\u00a0\u202f](?=\d{3}\b)")
_SHOWS_DECIMAL_MARK = re.compile(r"[+-]?[\d.,]*([.,])\d+(?:[eE][+-]?\d+)?")
MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+|[+-]?[1-9]\d{0,2}(?:,\d{3})+")

Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """One row, by the keys of the columns asked for. An optional column that the file lacks has no key."""

    path: PathLike
    line: int
    cells: dict[str, str]
    titles: dict[str, str]  # as the file has them
    decimal_mark: str  # empty if the file does not show which it uses
    first_cell: str = ""  # that is not empty, in any column

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    def text(self, key: str) -> str:
        return self.cells.get(key, "")

    def number(self, key: str, default: float | None = None) -> float:
        """A finite number, 0 or more. An empty cell gives `default`, if there is one."""
        text = _DIGIT_GROUPING.sub("", self.text(key))
        if not text and default is not None:
            return default
        if not self.decimal_mark and text.count(",") == 1 and MAY_BE_THOUSANDS.fullmatch(text):
            raise self.error(key, f"{text!r} may hold a decimal comma or thousands. Write it without a comma")
        decimal = self.decimal_mark or "."
        thousands = "." if decimal == "," else ","
        whole, mark, fraction = text.partition(decimal)
        if MAY_BE_THOUSANDS.fullmatch(whole):
            whole = whole.replace(thousands, "")
        try:
            value = math.nan if thousands in whole else float(whole + "." * len(mark) + fraction)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise self.error(key, f"expected a number, 0 or more, not {self.text(key)!r}")
        return value

    @contextmanager
    def blamed(self, key: str) -> Iterator[None]:
        """Report an InputError as this cell's."""
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None

    def error(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.place}, column {self.titles.get(key, key)!r}: {cause}")


def read_table(
    path: PathLike, columns: Columns, optional: Collection[str] = (), may_be_misspelt: bool = False
) -> list[Row]:
    """The rows under the header. `columns` maps each key to the titles that its column may have, best first.

    Letter case, spaces and punctuation other than `%` do not count in titles. The delimiter and the decimal
    mark are found from the file. Rows above the header, empty rows and repeats of the header are skipped.
    With `may_be_misspelt`, a file that lacks an optional column must have no unknown one.
    """
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_line, header = _find_header(path, text, columns, optional)
    places = _places(header, columns)
    titles = {key: header[place] for key, place in places.items()}
    missing = [key for key in columns if key not in places]
    others = [title for place, title in enumerate(header) if title and place not in places.values()]
    if may_be_misspelt and missing and others:
        raise InputError(
            f"{path}, line {header_line}: the column {others[0]!r} is unknown, and there is none called "
            f"{columns[missing[0]][0]!r}. Rename it if it is that one, or else add that one"
        )
    records = []
    for line, cells in _records(path, text, delimiter):
        if line <= header_line or not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(header)}")
        cells += [""] * (len(header) - len(cells))
        records.append(
            (line, {key: cells[place] for key, place in places.items()}, next(filter(None, cells)))
        )
    if not records:
        raise InputError(f"{path}: there are no rows under the header")
    mark = decimal_mark_of([cell for _, cells, _ in records for cell in cells.values()])
    return [Row(path, line, cells, titles, mark, first) for line, cells, first in records]


def split_line(line: str, delimiter: str, number: int) -> list[str]:
    """The cells of line `number`, without spaces around them, and without empty ones at its end."""
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise InputError(f"line {number}: not CSV: {error}") from None
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _records(path: PathLike, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not CSV: {error}") from None


def _find_header(
    path: PathLike, text: str, columns: Columns, optional: Collection[str]
) -> tuple[str, int, list[str]]:
    required = [key for key in columns if key not in optional]
    fewest_missing = required
    for delimiter in _DELIMITERS:
        for line, cells in islice(_records(path, text, delimiter), _MAX_TITLE_ROWS):
            places = _places(cells, columns)
            missing = [key for key in required if key not in places]
            if not missing:
                return delimiter, line, cells
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = "; ".join(" or ".join(map(repr, columns[key])) for key in fewest_missing)
    raise InputError(f"{path}: the table's header lacks these columns: {wanted}")


def _places(header: list[str], columns: Columns) -> dict[str, int]:
    present = [_plain(title) for title in header]
    found = {key: [t for t in map(_plain, titles) if t in present] for key, titles in columns.items()}
    return {key: present.index(titles[0]) for key, titles in found.items() if titles}


def _plain(title: str) -> str:
    return re.sub(r"[^a-z0-9%]", "", title.lower().replace("µ", "u").replace("μ", "u"))


def decimal_mark_of(cells: Iterable[str]) -> str:
    """The mark of the first number that shows it: `1,5` and `1.234,567` do, `1,234` does not."""
    for cell in cells:
        number = _DIGIT_GROUPING.sub("", cell) if len(cell) < 50 else ""
        if (shown := _SHOWS_DECIMAL_MARK.fullmatch(number)) and not MAY_BE_THOUSANDS.fullmatch(number):
            return shown[1]
    return ""
