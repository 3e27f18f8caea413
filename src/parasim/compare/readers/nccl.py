"""The logs of nccl-tests and rccl-tests."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from parasim import limits
from parasim.collectives.bandwidth import GIGABYTE, SHARED_OPCODES, bus_factor, squashed
from parasim.compare.readers.text import (
    MICROSECOND,
    Printed,
    cells,
    factor_range,
    nodes_in_order,
    printed,
    rank_count,
)
from parasim.compare.runs import COLLECTIVES, OPCODE_BY_SQUASHED_NAME, Hints, Run, Timing
from parasim.errors import InputError, located, warn
from parasim.graph.ir import REDUCING_OPCODES

_STARTING = re.compile(r"Collective test starting:\s*(?:\S*/)?(\w+?)(?:_perf\w*)?\b", re.I)
_PROGRAM = re.compile(r"\b([a-z_]{1,30})_perf", re.I)
_RANK = re.compile(
    r"#\s*Rank\s+(\d{1,9})\s+(?:Group\s+(\d{1,9})\s+)?Pid\s+\d+\s+on\s+(\S+)\s+device\s+\d+\s*(?:\[\S*\])?(.*)",
    re.I,
)
_ROOTED = ("broadcast", "reduce", "gather", "scatter")
_TIMES = ("time", "cputime")


class _Rank(NamedTuple):
    group: int
    host: str
    device: str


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


@dataclass
class _Test:
    line: int
    name: str = ""  # as the log states it
    command: str = ""  # the program that an earlier line mentions
    ranks: dict[int, _Rank] = field(default_factory=dict)
    halves: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    has_footer: bool = False


def heading(line: str) -> list[str]:
    """The columns' names, if this is the line that has them."""
    columns = cells(line.lower().lstrip('#" ')) if "busbw" in line.lower() else []
    return columns if columns[:3] == ["size", "count", "type"] else []


def read(path: str, lines: list[str], hints: Hints) -> list[Run]:
    runs = []
    for test in _tests(lines):
        source = f"{path}, line {test.line}"
        with located(source):
            runs += _runs(test, source, Path(path).stem, hints)
    return runs


def _tests(lines: list[str]) -> list[_Test]:
    tests, command = [_Test(1)], ""
    for number, line in enumerate(lines, start=1):
        starting, rank, columns = _STARTING.search(line), _RANK.search(line), heading(line)
        halves = re.findall("out-of-place|in-place", line.lower()) if line.startswith("#") else []
        test = tests[-1]
        if (
            starting
            or (test.columns and (rank or columns or halves))
            or (rank and int(rank[1]) in test.ranks)
        ):
            tests.append(test := _Test(number))
        if starting:
            test.name = starting[1]
        elif rank:
            test.ranks[int(rank[1])] = _Rank(int(rank[2] or 0), rank[3], rank[4].strip(' ,;"'))
        elif halves:
            test.halves = halves
        elif columns:
            test.columns, test.command, command = columns, command, ""
        elif re.search("avg bus bandwidth|out of bounds values|# *osu ", line.lower()):
            test.has_footer = True
        elif test.columns and not test.has_footer and (row := cells(line)) and printed(row[0]):
            test.rows.append((number, row))
        elif program := _PROGRAM.search(line):
            command = program[1]
    return [test for test in tests if test.columns or test.name]


def _runs(test: _Test, source: str, file_name: str, hints: Hints) -> list[Run]:
    named = OPCODE_BY_SQUASHED_NAME.get(squashed(test.name))
    if test.name and hints.opcode not in (None, named):
        return []
    if test.name and not named:
        warn(f"{source}: left out, as ParaSim has no collective like {test.name}")
        return []
    rows = _rows(test, source, hints.in_place)
    if not rows:
        warn(f"{source}: left out, as the {named or 'last'} test has no timings: was it cut short?")
        return []
    if not test.has_footer:
        warn(f"{source}: the test stops before its footer, after {len(rows)} timings")
    if any(re.fullmatch("[1-9][0-9]*", check) for row in rows for check in row.checks):
        warn(f"{source}: the test found wrong values, so its times may mean little")

    factors = factor_range((row.algbw, row.busbw) for row in rows)
    groups = _groups(test.ranks)
    opcode = named or _infer_opcode(test, rows, len(groups[0]) if groups else hints.ranks, file_name, hints)
    if hints.opcode not in (None, opcode):
        return []
    groups = groups or (tuple(range(rank_count(opcode, hints, factors))),)
    if not factors[0] <= bus_factor(opcode, len(groups[0])) <= factors[1]:
        raise InputError(
            f"its busbw and algbw are not those of {opcode} on the {len(groups[0])} ranks that it lists"
        )
    hosts = [test.ranks[rank].host for rank in sorted(test.ranks)]
    number = {host: index for index, host in enumerate(dict.fromkeys(hosts))}
    nodes = tuple(number[host] for host in hosts) or nodes_in_order(len(groups[0]), hints)
    device = " and ".join(dict.fromkeys(rank.device for rank in test.ranks.values()))
    variants = defaultdict(list)
    for row in rows:
        timing = Timing(row.size, row.time_us.value * MICROSECOND, row.busbw.value)
        variants[f"{row.type} {row.redop}".strip()].append(timing)
    return [
        Run(source, opcode, nodes, tuple(timings), groups, device, variant if len(variants) > 1 else "")
        for variant, timings in variants.items()
    ]


def _rows(test: _Test, source: str, in_place: bool) -> list[_Row]:
    """Without those of size 0, which move nothing."""
    starts = [index for index, name in enumerate(test.columns) if name in _TIMES]
    if test.rows and (not starts or (in_place and len(starts) == 1 and test.halves != ["in-place"])):
        raise InputError(f"the table has no column of {'in-place ' if in_place else ''}times")
    read = [(line, _row(row, test.columns, starts, in_place)) for line, row in test.rows]
    if damaged := [str(line) for line, row in read if row is None]:
        more = f" and {len(damaged) - 5} more" if len(damaged) > 5 else ""
        warn(
            f"{source}: left out line {', '.join(damaged[:5])}{more}: not a whole row, or its size over its time "
            "in µs is not its algbw"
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
    if size.value and not _is_rate(size.value, time, algbw):
        return None
    named = dict(zip(columns, row, strict=False))
    redop, has_root = named.get("redop", "none").lower(), named.get("root", "-1") != "-1"
    checks = [cell for name, cell in zip(columns, row, strict=False) if name in ("#wrong", "error")]
    leading = (int(size.value), int(count.value), row[2], "" if redop == "none" else redop, has_root)
    return _Row(*leading, time, algbw, busbw, checks)


def _is_rate(size: float, time_us: Printed, algbw: Printed) -> bool:
    if not time_us.value:
        return False
    slowest, fastest = (
        size / (time_us.value + way * time_us.slack) / MICROSECOND / GIGABYTE for way in (1, -1)
    )
    return slowest - algbw.slack <= algbw.value <= fastest + algbw.slack


def _groups(ranks: dict[int, _Rank]) -> tuple[tuple[int, ...], ...]:
    for missing in sorted(set(range(len(ranks))) - ranks.keys())[:1]:
        raise InputError(f"the line of rank {missing} is missing from the list of devices")
    limits.check_limit("ranks", len(ranks), limits.MAX_RANKS)
    groups = defaultdict(list)
    for rank in sorted(ranks):
        groups[ranks[rank].group].append(rank)
    if len({len(members) for members in groups.values()}) > 1:
        raise InputError("its groups of ranks differ in size, so one table cannot describe them")
    return tuple(map(tuple, groups.values()))


def _infer_opcode(test: _Test, rows: list[_Row], ranks: int | None, file_name: str, hints: Hints) -> str:
    """Older logs do not name it. The table rules most out; among the rest, any mention of a name decides."""
    least, most = factor_range((row.algbw, row.busbw) for row in rows)
    possible = [
        opcode
        for opcode in (*COLLECTIVES, "sendrecv")
        if _suits_columns(opcode, test.columns, rows[-1], ranks)
        and (not ranks or least <= bus_factor(opcode, ranks) <= most)
    ]
    if not possible:
        raise InputError(f"its columns, busbw and algbw are those of no collective on {ranks} ranks")
    name = squashed(file_name)
    in_name = [opcode for opcode in possible if squashed(opcode) in name]
    for mentioned in (
        [OPCODE_BY_SQUASHED_NAME.get(squashed(test.command))],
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
    if (opcode in _ROOTED) != row.has_root:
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
