"""The "HLO stats" table of the TensorFlow and XProf profilers: a row for each op that ran."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from parasim.errors import InputError, warn
from parasim.io.files import PathLike
from parasim.io.tables import Row, read_table
from parasim.io.units import parse_read_rate, parse_time
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.parser import parse_lone_op
from parasim.workloads.importers.hlo.work import Work

_COLUMNS = {
    "text": ("HLO op text", "HLO op", "HLO op expression"),
    "category": ("Category", "HLO op category"),
    "occurrences": ("#Occurrences",),
    "self_us": ("Avg. self time (us)",),
    "gflops": ("Measured GFLOP/s", "Model GFLOP/s", "Normalized GFLOP/s"),
    "gibps": ("Measured Memory BW (GiB/s)",),
}
NOTEWORTHY_SHARE = 0.01  # of the time: leaving out more gets a warning
_WITHOUT_TEXT = ("", "idle", "unknown")
_SUMMARY = re.compile(
    r"[^=/]{0,80}\b(sub-?)?totals?\b[^=/]*|(sum|summe|gesamt\w*|totale|average|avg|mean|median)\W*", re.I
)
_IMPOSSIBLE_GFLOPS = 1e9  # an exaflop on one device: the profiler's way of printing XLA's "unknown"


@dataclass(frozen=True, slots=True)
class ProfileRow:
    op: Op | None  # None where the profiler could not tell what ran
    occurrences: int  # over all devices
    seconds: float  # of one occurrence, without the ops inside it
    work: Work | None  # from the measured rates, if the row has any
    category: str = ""


def read_profile(path: PathLike) -> list[ProfileRow]:
    table = read_table(path, _COLUMNS, optional=("category", "gflops", "gibps"))
    rows = [_parsed(row) for row in _profilers_own([row for row in table if not _is_summary(row)])]
    rows = _without_sums(rows) if len(rows) > 2 else rows
    if not any(row.op for row in rows):
        raise InputError(f"{path}: no row holds the text of an HLO op")
    return [row for row in rows if row.occurrences]


def _is_summary(row: Row) -> bool:
    """A spreadsheet's `Total` or `Average`, in place of the op or at the start of a row without one."""
    return bool(_SUMMARY.fullmatch(row.text("text") or row.first_cell))


def _profilers_own(table: list[Row]) -> list[Row]:
    """The profiler gives a category also to a row without an op. A subtotal has a label there, or nothing."""
    categories = {row.text("category").lower() for row in table if row.text("text")} | {"idle", "unknown"}
    added = {row.line for row in table if row.text("category").lower() not in categories}
    if added:
        warn(
            f"{table[0].path}, line {min(added)}: left out {len(added)} row(s) with neither an op nor the "
            "category of one, as a spreadsheet's totals have"
        )
    return [row for row in table if row.line not in added]


def _without_sums(rows: list[ProfileRow]) -> list[ProfileRow]:
    """Whatever it is called, a row without an op that adds up the other rows' occurrences and times is none."""
    occurrences, seconds = sum(row.occurrences for row in rows), sum(row.seconds for row in rows)
    return [
        row
        for row in rows
        if row.op
        or 2 * row.occurrences != occurrences
        or not math.isclose(2 * row.seconds, seconds, rel_tol=1e-3)
    ]


def _parsed(row: Row) -> ProfileRow:
    occurrences, seconds = row.number("occurrences"), _quantity(row, "self_us", 1e-6, parse_time)
    if not occurrences.is_integer():
        raise row.error("occurrences", f"expected a whole number, not {row.text('occurrences')!r}")
    if row.text("text").lower() in _WITHOUT_TEXT:
        return ProfileRow(None, int(occurrences), seconds, None)
    with row.blamed("text"):
        op = parse_lone_op(row.text("text"), row.line)
    has_rates = row.text("gflops") and row.text("gibps") and row.number("gflops") < _IMPOSSIBLE_GFLOPS
    work = None
    if has_rates:
        per_second = Work(row.number("gflops") * 1e9, 0, _quantity(row, "gibps", 2**30, parse_read_rate))
        work = per_second.times(seconds)
    return ProfileRow(op, int(occurrences), seconds, work, row.text("category").lower())


def _quantity(row: Row, key: str, column_unit: float, read: Callable[[str], float]) -> float:
    """A cell's own unit, as in `1.2 ms`, comes before that of its column."""
    text = row.text(key)
    if not (text[:1].isdigit() and text[-1].isalpha()):
        return row.number(key) * column_unit
    number = re.sub(r"(?<=[\d.,])[^\d.,]+$", "", text)
    amount = replace(row, cells={key: number}).number(key)
    with row.blamed(key):
        return read(f"{amount!r}{text.removeprefix(number)}")


def share_of_time(part: list[ProfileRow], rows: list[ProfileRow]) -> float:
    spent, whole = (sum(row.occurrences * row.seconds for row in each) for each in (part, rows))
    return spent / whole if whole else 0.0
