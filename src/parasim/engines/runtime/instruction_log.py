"""The log of every executed instruction, in the columns of ParaGraph's own."""

import csv
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.engines.result import Trace
from parasim.graph.ir import COMMUNICATION_OPCODES
from parasim.io.files import PathLike, replacing, spreadsheet_safe
from parasim.io.rank_patterns import is_rank_pattern, rank_path
from parasim.translation.activities import activity_of
from parasim.translation.program import Kind

COLUMNS = ("processor_id", "instruction_name", "opcode", "ready", "started", "finished", "clock", "wall")

_BOOKKEEPING = (Kind.JOIN, Kind.MERGE, Kind.LOOP_END, Kind.BRANCH, Kind.ACQUIRE, Kind.RELEASE)
# The name's ending and the opcode of the steps that translation puts inside a communication.
_STEPS = {
    Kind.SEND: ("_send_to_{}", "send-start"),
    Kind.RECV: ("_recv_from_{}", "recv-done"),
    Kind.DELAY: ("_send_overhead", "delay"),
}
_REDUCTION = ("_reduction", "delay")
_ROWS_A_CHUNK = 65_536


class _Row(NamedTuple):
    name: str
    opcode: str
    ready: float
    started: float
    finished: float
    clock: float


@dataclass(slots=True)
class _Running:
    """An instruction with work inside it, and what that work has come to so far."""

    ready: float
    started: float = math.inf
    clock: float = 0.0


def write_log(trace: Trace, path: PathLike, skip_zeros: bool = False) -> None:
    """A file a rank if the name holds `%d`, or else one for all. `skip_zeros` drops rows that took no time."""
    program = trace.program
    (logged,) = np.nonzero(~np.isin(program.kind, _BOOKKEEPING)[trace.node])
    rank_of = program.rank[trace.node[logged]]
    by_rank = np.split(logged[np.argsort(rank_of, kind="stable")], offsets(np.bincount(rank_of))[1:-1])
    ranks = {rank: executions for rank, executions in enumerate(by_rank) if len(executions)}

    def lines(rank: int) -> Iterator[list[object]]:
        for row in _rows(trace, ranks[rank]):
            if row.clock or not skip_zeros:
                times = (*row[2:], row.finished - row.started)
                yield [rank, spreadsheet_safe(row.name), row.opcode, *(f"{time:.12f}" for time in times)]

    if is_rank_pattern(path):
        for rank in ranks:
            _write_csv(rank_path(path, rank), lines(rank))
    else:
        _write_csv(path, (line for rank in ranks for line in lines(rank)))


def _write_csv(path: PathLike, lines: Iterable[list[object]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(lines)


def _rows(trace: Trace, executions: IntArray) -> Iterator[_Row]:
    """Those of one rank. An instruction with work inside starts with the first of it, and sums its clocks."""
    running: dict[int, _Running] = {}  # by origin
    for node, kind, number, peer, ready, started, finished in _in_seconds(trace, executions):
        name, opcode, *_ = origin = trace.program.origins[number]
        parent, clock = running.get(origin.parent), finished - started
        if kind == Kind.ENTER:
            running[number] = _Running(ready)
            continue
        if kind == Kind.EXIT:
            inside = running.pop(number)
            if inside.started == math.inf and opcode in COMMUNICATION_OPCODES:
                opcode = "null"  # the rank has no part in it
            ready, started, clock = inside.ready, min(inside.started, finished), inside.clock
        elif number in running:
            ending, opcode = _STEPS.get(kind, _REDUCTION)
            other = peer if peer >= 0 else "switch" if activity_of(trace.program, node) < 0 else "group"
            name, parent = name + ending.format(other), running[number]
        if parent:
            parent.started = min(parent.started, started)
            parent.clock += clock
        yield _Row(name, opcode, ready, started, finished, clock)


def _in_seconds(trace: Trace, executions: IntArray) -> Iterator[tuple]:
    program = trace.program
    for first in range(0, len(executions), _ROWS_A_CHUNK):
        chunk = executions[first : first + _ROWS_A_CHUNK]
        about = (column[trace.node[chunk]] for column in (program.kind, program.origin, program.peer))
        times = (
            column[chunk] / trace.units_per_second for column in (trace.ready, trace.started, trace.finished)
        )
        yield from zip(*(column.tolist() for column in (trace.node[chunk], *about, *times)), strict=True)
