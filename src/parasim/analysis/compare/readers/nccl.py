"""What a table of nccl-tests or rccl-tests says, whether it was printed or written as JSON."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from parasim import limits
from parasim.analysis.compare.readers.nccl_devices import DeviceList, Layout
from parasim.analysis.compare.readers.text import (
    MICROSECOND,
    Printed,
    factor_range,
    nodes_in_order,
    printed,
    rank_count,
)
from parasim.analysis.compare.runs import COLLECTIVES, OPCODE_BY_SQUASHED_NAME, Hints, Run, Timing
from parasim.collectives.bandwidth import GIGABYTE, SHARED_OPCODES, bus_factor, squashed
from parasim.errors import InputError, located, warn
from parasim.graph.ir import REDUCING_OPCODES, ROOTED_OPCODES
from parasim.io.wording import abridged

_TIMES = ("time", "cputime")
_MOST_ROUNDING = 0.0101  # of an algbw from which a time is worked out: 0.50 is good enough


@dataclass
class Table:
    """One test, with its cells as text."""

    source: str
    name: str = ""  # as the file states it
    command: str = ""  # the program that an earlier line mentions
    devices: DeviceList = field(default_factory=DeviceList)
    halves: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    row_word: str = "line"  # what the rows' numbers count
    has_footer: bool = False
    variables: dict[str, str] = field(default_factory=dict)  # NCCL's


class _Row(NamedTuple):
    size: int
    elements: int
    type: str
    redop: str  # empty if there is none
    has_root: bool
    time_us: Printed
    algbw: Printed
    busbw: Printed
    checks: list[str]  # out of place, then in place


def runs_of(table: Table, path: str, hints: Hints) -> list[Run]:
    """A run for each type and reduction, or none if the test is not wanted or of no use."""
    with located(table.source):
        return _runs(table, Path(path).stem, hints)


def _runs(table: Table, file_name: str, hints: Hints) -> list[Run]:
    source, named = table.source, OPCODE_BY_SQUASHED_NAME.get(squashed(table.name))
    if table.name and hints.opcode not in (None, named):
        return []
    if table.name and not named:
        warn(f"{source}: left out, as ParaSim has no collective like {table.name}")
        return []
    rows = _rows(table, hints.in_place)
    if not rows:
        warn(f"{source}: left out, as the {named or 'last'} test has no timings: was it cut short?")
        return []
    if not table.has_footer:
        warn(f"{source}: the test stops before its footer, after {len(rows)} timings")
    if any(re.match("[1-9][0-9.]*(e[+]|$)", check) for row in rows for check in row.checks):
        warn(f"{source}: the test found wrong values, so its times may mean little")

    layout = None
    if table.devices.by_rank:
        layout = table.devices.layout(source, hints, lambda ranks: bool(_possible(table, rows, ranks)))
    ranks = len(layout.groups[0]) if layout else hints.ranks
    opcode = named or _infer_opcode(table, rows, ranks, file_name, hints)
    if hints.opcode not in (None, opcode):
        return []
    ranks = rank_count(opcode, replace(hints, ranks=ranks), _factors(rows))
    groups, nodes = layout or Layout((tuple(range(ranks)),), nodes_in_order(ranks, hints))
    variants = defaultdict(list)
    for row in _without_launch_times(rows, source) if "cputime" in table.columns else rows:
        timing = Timing(row.size, row.time_us.value * MICROSECOND, row.busbw.value)
        variants[f"{row.type} {row.redop}".strip()].append(timing)
    return [
        Run(
            source,
            opcode,
            nodes,
            tuple(timings),
            groups,
            table.devices.names,
            variant if len(variants) > 1 else "",
            nccl_variables=table.variables,
        )
        for variant, timings in variants.items()
    ]


def _rows(table: Table, in_place: bool) -> list[_Row]:
    """Without those of size 0, which move nothing."""
    starts = [index for index, name in enumerate(table.columns) if name in _TIMES]
    if table.rows and (not starts or (in_place and len(starts) == 1 and table.halves != ["in-place"])):
        raise InputError(f"the table has no column of {'in-place ' if in_place else ''}times")
    read = [(line, _row(row, table.columns, starts, in_place)) for line, row in table.rows]
    if damaged := [line for line, row in read if row is None]:
        warn(
            f"{table.source}: left out {table.row_word} {abridged(damaged, 5)}: not a whole row, or its "
            "size over its time in µs is not its algbw"
        )
    return [row for _, row in read if row and row.size]


def _row(row: list[str], columns: list[str], starts: list[int], in_place: bool) -> _Row | None:
    if "redop" in columns and len(row) > 3 and not row[3][0].isalpha():
        row = [*row[:3], "none", *row[3:]]  # an old all-to-all leaves it blank
    start = starts[-1] if in_place else starts[0]
    if len(row) < min(start + 4, len(columns)) or len(row) < start + 3:
        return None
    size, count, time, algbw, busbw = map(printed, [*row[:2], *row[start : start + 3]])
    if not (size and count and time and algbw and busbw) or size.value > limits.MAX_BYTES:
        return None
    if size.value and columns[start] == "time" and not _is_rate(size.value, time, algbw):
        return None
    named = dict(zip(columns, row, strict=False))
    redop, root = named.get("redop", "none").lower(), named.get("root", "-1")
    if not re.fullmatch("-1|[0-9]+", root):
        return None
    checks = [cell for name, cell in zip(columns, row, strict=False) if name in ("#wrong", "error")]
    leading = (int(size.value), int(count.value), row[2], "" if redop == "none" else redop, root != "-1")
    return _Row(*leading, time, algbw, busbw, checks)


def _is_rate(size: float, time_us: Printed, algbw: Printed) -> bool:
    if not time_us.value:
        return False
    slowest, fastest = (
        size / (time_us.value + way * time_us.slack) / MICROSECOND / GIGABYTE for way in (1, -1)
    )
    return slowest - algbw.slack <= algbw.value <= fastest + algbw.slack


def _without_launch_times(rows: list[_Row], source: str) -> list[_Row]:
    """With -C 1 the column is the host's time to launch, and only algbw tells the collective's own."""
    precise = [row for row in rows if row.algbw.slack <= _MOST_ROUNDING * row.algbw.value]
    if precise and all(_is_rate(row.size, row.time_us, row.algbw) for row in rows):
        return rows  # the host waited for each collective, as with -z 1
    if len(precise) < len(rows):
        warn(
            f"{source}: left out {len(rows) - len(precise)} of the {len(rows)} rows. With -C 1 a time must be worked "
            "out from algbw, and theirs has too few digits. For small sizes, run the test without -C 1"
        )
    return [
        row._replace(time_us=Printed(row.size / row.algbw.value / GIGABYTE / MICROSECOND, 0))
        for row in precise
    ]


def _factors(rows: list[_Row]) -> tuple[float, float]:
    return factor_range((row.algbw, row.busbw) for row in rows)


def _possible(table: Table, rows: list[_Row], ranks: int | None) -> list[str]:
    """The collectives that give such a table on so many ranks."""
    if table.name:
        opcodes = [OPCODE_BY_SQUASHED_NAME[squashed(table.name)]]
    else:
        opcodes = [
            each
            for each in (*COLLECTIVES, "sendrecv")
            if _suits_columns(each, table.columns, rows[-1], ranks)
        ]
    least, most = _factors(rows)
    return [opcode for opcode in opcodes if not ranks or least <= bus_factor(opcode, ranks) <= most]


def _infer_opcode(table: Table, rows: list[_Row], ranks: int | None, file_name: str, hints: Hints) -> str:
    """Older logs do not name it. The table rules most out; among the rest, any mention of a name decides."""
    possible = _possible(table, rows, ranks)
    if not possible:
        raise InputError(f"its columns, busbw and algbw are those of no collective on {ranks} ranks")
    name = squashed(file_name)
    in_name = [opcode for opcode in possible if squashed(opcode) in name]
    for mentioned in (
        [OPCODE_BY_SQUASHED_NAME.get(squashed(table.command))],
        in_name,
        possible,
        [hints.opcode],
    ):
        if len(mentioned) == 1 and mentioned[0] in possible:
            return str(mentioned[0])
    if hints.opcode:
        return possible[0]  # whichever it is, it is not the one that is wanted
    raise InputError(f"it does not say whether it timed {' or '.join(possible)}: give --collective")


def _suits_columns(opcode: str, columns: list[str], row: _Row, ranks: int | None) -> bool:
    if (opcode in ROOTED_OPCODES) != row.has_root:
        return False
    if opcode != "sendrecv" and (opcode in REDUCING_OPCODES) != bool(row.redop):
        return False
    if (
        "root" not in columns
        and opcode in ("all-gather", "all-to-all")
        and ("redop" in columns) != (opcode == "all-to-all")
    ):
        return False
    # These two have no in-place form to check.
    is_checked = [check.upper() != "N/A" for check in row.checks]
    if (
        len(is_checked) == 2
        and is_checked[0]
        and is_checked[1] == (opcode in ("all-to-all", "sendrecv"))
        and "#wrong" in columns
    ):
        return False
    width = _element_bytes(row.type)
    if not width or ranks == 1:
        return True
    return (opcode in SHARED_OPCODES) == (row.size > row.elements * width)


def _element_bytes(name: str) -> int | None:
    bits = re.fullmatch(r"(?:u?int|b?float)(8|16|32|64)", name.lower())
    return int(bits[1]) // 8 if bits else {"half": 2, "float": 4, "double": 8}.get(name.lower())
