"""The printed logs of nccl-tests and rccl-tests."""

import re

from parasim.analysis.compare.readers import nccl_variables
from parasim.analysis.compare.readers.nccl import Table, runs_of
from parasim.analysis.compare.readers.nccl_devices import Device
from parasim.analysis.compare.readers.text import cells, printed
from parasim.analysis.compare.runs import Hints, Run

_STARTING = re.compile(r"Collective test starting:\s*(?:\S*/)?(\w+?)(?:_perf\w*)?\b", re.I)
_PROGRAM = re.compile(r"\b([a-z_]{1,30})_perf", re.I)
_RANK = re.compile(
    r"#\s*Rank\s+(\d{1,9})\s+(?:Group\s+(\d{1,9})\s+)?Pid\s+\d+\s+on\s+(\S+)\s+device\s+\d+\s*(?:\[\S*\])?(.*)",
    re.I,
)
_DOTS = re.compile(r"[#\s<(\[]*(?:\.\s?\.|…|⋮|.{0,40}\b(?:snip|omitted|truncated)\b)", re.I)


def heading(line: str) -> list[str]:
    """The columns' names, if this is the line that has them."""
    columns = cells(line.lower().lstrip('#" ')) if "busbw" in line.lower() else []
    return columns if columns[:3] == ["size", "count", "type"] else []


def read(path: str, lines: list[str], whole_lines: list[str], hints: Hints) -> list[Run]:
    """`whole_lines` still have NCCL's messages."""
    return [run for table in _tables(path, lines, whole_lines) for run in runs_of(table, path, hints)]


def _tables(path: str, lines: list[str], whole_lines: list[str]) -> list[Table]:
    tables, command = [Table(f"{path}, line 1")], ""
    of_shell: dict[str, str] = {}  # NCCL's variables for all later tests
    of_command: dict[str, str] = {}  # and for the next one
    for number, (line, whole_line) in enumerate(zip(lines, whole_lines, strict=True), start=1):
        starting, rank, columns = _STARTING.search(line), _RANK.search(line), heading(line)
        halves = re.findall("out-of-place|in-place", line.lower()) if line.startswith("#") else []
        table = tables[-1]
        if (
            starting
            or (table.columns and (rank or columns or halves))
            or (rank and int(rank[1]) in table.devices.by_rank)
        ):
            tables.append(table := Table(f"{path}, line {number}"))
        if "NCCL" in whole_line:
            of_shell |= nccl_variables.exported(line)
            of_command |= nccl_variables.on_command_line(line)
            is_running = table.columns and not table.has_footer
            (table.variables if is_running else of_command).update(nccl_variables.reported(whole_line))
        if starting:
            table.name = starting[1]
        elif rank:
            table.devices.by_rank[int(rank[1])] = Device(int(rank[2] or 0), rank[3], rank[4].strip(' ,;"'))
            table.devices.ends_in_dots = False
        elif halves:
            table.halves = halves
        elif columns:
            table.columns, table.command, command = columns, command, ""
            table.variables, of_command = of_shell | of_command | table.variables, {}
        elif re.search("avg bus bandwidth|out of bounds values|# *osu ", line.lower()):
            table.has_footer = True
        elif table.columns and not table.has_footer and (row := cells(line)) and printed(row[0]):
            _add_row(table, number, row)
        elif program := _PROGRAM.search(line):
            command = program[1]
        elif not table.columns and _DOTS.match(line):
            table.devices.ends_in_dots = True
    return [table for table in tables if table.columns or table.name]


def _add_row(table: Table, number: int, row: list[str]) -> None:
    """Other output may cut a row in pieces. Only the first has a type in its third cell."""
    has_type = len(row) > 2 and row[2][0].isalpha()
    if not has_type and table.rows and len(table.rows[-1][1]) < len(table.columns):
        table.rows[-1][1].extend(row)
    else:
        table.rows.append((number, row))
