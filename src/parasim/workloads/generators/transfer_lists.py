"""Reading and checking a list of transfers, from Python or from a CSV file."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.files import PathLike
from parasim.io.tables import Row, read_table
from parasim.io.units import parse_size, parse_time, whole_number
from parasim.options import number

_COLUMNS = {
    "source": ("source", "src", "from", "sender"),
    "target": ("target", "destination", "dst", "dest", "to", "receiver"),
    "size": ("size", "bytes", "size_bytes"),
    "start_s": ("start_s", "start", "start_time", "start_time_s"),
}


class Transfer(NamedTuple):
    source: int
    target: int
    size: float
    start_s: float


def listed_transfers(rows: Iterable[Any]) -> list[Transfer]:
    transfers = []
    for index, row in enumerate(rows):
        limits.check_limit("transfers", index + 1, limits.MAX_TRANSFERS, at_least=True)
        values = list(row) if isinstance(row, Iterable) and not isinstance(row, str | Mapping | set) else []
        with located(f"transfer {index}"):
            if len(values) not in (3, 4):
                raise InputError(
                    f"it must be (source, target, size, start_s) or the first three, not {row!r:.60}"
                )
            transfers.append(_checked(*values))
    if not transfers:
        raise InputError("there are no transfers")
    return transfers


def read_transfers(path: PathLike) -> list[Transfer]:
    """Without a column of starts, all start at 0."""
    transfers = []
    for row in read_table(path, _COLUMNS, optional=["start_s"], may_be_misspelt=True):
        size, start_s = _quantity(row, "size", parse_size), _quantity(row, "start_s", parse_time, default=0.0)
        source, target = row.number("source"), row.number("target")
        with located(row.place):
            transfers.append(_checked(source, target, size, start_s))
    return transfers


def _quantity(row: Row, key: str, parse: Callable[[str], float], default: float | None = None) -> float:
    """A number as the file writes them, or one with a unit."""
    text = row.text(key)
    if not text[-1:].isalpha():
        return row.number(key, default)
    with row.blamed(key):
        return parse(text)


def _checked(source: Any, target: Any, size: Any, start_s: Any = 0.0) -> Transfer:
    transfer = Transfer(
        whole_number("the source", number(source), least=0),
        whole_number("the target", number(target), least=0),
        parse_size(size),
        parse_time(start_s, "the start"),
    )
    limits.check_limit("ranks", max(transfer.source, transfer.target) + 1, limits.MAX_RANKS)
    limits.check_limit("bytes", transfer.size, limits.MAX_BYTES)
    if transfer.source == transfer.target:
        raise InputError(f"rank {transfer.source} cannot send to itself")
    return transfer
