"""The timeline, in the Trace Event Format that Perfetto opens. A rank is a process, and a lane a thread."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from parasim.analysis.explain.critical_path import Step
from parasim.analysis.explain.executions import NONE, Executions
from parasim.analysis.explain.pipeline import Pass
from parasim.arrays import IntArray
from parasim.errors import warn
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.files import PathLike, replacing
from parasim.translation.activities import other_end
from parasim.translation.program import Kind

MAX_SLICES = 300_000
_TRACKS = ("critical path", "loops and calls", "collectives", "compute", "sends", "receives", "arrivals")
_Event = dict[str, Any]


class _Slice(NamedTuple):
    track: str
    name: str
    start_ns: int  # Perfetto's resolution. Lanes are dealt after rounding, so rounding makes no overlap.
    end_ns: int
    fields: _Event
    origin: int = NONE  # if it may hold the slices of the instructions inside it


def write_timeline(
    run: Executions,
    path: list[Step],
    file: PathLike,
    ranks: Sequence[int] | None = None,
    passes: Sequence[Pass] = (),
) -> dict[str, Any]:
    """Returns which ranks it shows, and when it ends if it had to be cut short."""
    timeline = _Timeline(run)
    shown = timeline.ranks_that_fit(path) if ranks is None else sorted(set(ranks))
    if ranks is None and len(shown) < run.ranks:
        warn(
            f"the timeline shows {len(shown):,} of the {run.ranks:,} ranks, as it holds at most "
            f"{MAX_SLICES:,} slices. Choose others with --timeline-ranks"
        )
    rows, until_s = timeline.rows_that_fit(shown, path)
    if until_s is not None:
        warn(f"the timeline ends at {until_s:.4g} s, as it holds at most {MAX_SLICES:,} slices")
        path = [step for step in path if step.start_s < until_s]
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with replacing(file) as scratch, scratch.open("w", encoding="utf-8") as out:
        out.write('{"displayTimeUnit": "ns", "traceEvents": [')
        events = chain(timeline.pipeline(passes[:MAX_SLICES]), timeline.events(rows, shown, path))
        for index, event in enumerate(events):
            out.write(("," if index else "") + "\n" + encode(event))
        out.write("\n]}\n")
    return {"ranks": shown, "until_s": until_s}


class _Timeline:
    def __init__(self, run: Executions) -> None:
        self.run = run
        self._threads = 0
        (receives,) = np.nonzero(run.kind == Kind.RECV)
        self._receive = np.full(len(run.node), NONE)  # of each send
        self._receive[run.send[receives]] = receives
        self._end = run.acted.copy()  # an ENTER stands for its whole instruction
        self._end[self._in_instruction_order(Kind.ENTER)] = run.finished[
            self._in_instruction_order(Kind.EXIT)
        ]
        lasts = self._end > run.started
        self._slices = lasts.astype(np.int8) + ((run.kind == Kind.SEND) & (run.has_network | ~lasts))
        self._slices[receives] += 1

    def _in_instruction_order(self, kind: Kind) -> IntArray:
        (rows,) = np.nonzero(self.run.kind == kind)
        return rows[np.lexsort([self.run.origin[rows], self.run.rank[rows]])]

    def ranks_that_fit(self, path: list[Step]) -> list[int]:
        """The rank on which the critical path ends, and then the lowest."""
        ranks = np.arange(self.run.program.ranks)
        ranks = ranks[np.argsort(ranks != (_rank_at_end(path[-1]) if path else 0), kind="stable")]
        totals = np.cumsum(np.bincount(self.run.rank, self._slices, len(ranks))[ranks])
        return sorted(ranks[: max(1, int((totals <= MAX_SLICES - len(path)).sum()))].tolist())

    def rows_that_fit(self, ranks: list[int], path: list[Step]) -> tuple[IntArray, float | None]:
        (rows,) = np.nonzero(np.isin(self.run.rank, ranks) & (self._slices > 0))
        starts_s = self.run.started[rows] / self.run.trace.units_per_second
        all_starts_s = np.concatenate([starts_s.repeat(self._slices[rows]), [step.start_s for step in path]])
        if len(all_starts_s) <= MAX_SLICES:
            return rows, None
        until_s = float(np.partition(all_starts_s, MAX_SLICES)[MAX_SLICES])
        return rows[starts_s < until_s], until_s

    def pipeline(self, passes: Sequence[Pass]) -> Iterator[_Event]:
        """A row for each stage. Perfetto colours a slice by its name less the digits."""
        process = self.run.program.ranks + 2
        if passes:
            yield from _naming("process", {"pid": process}, "pipeline", 0)
        for stage, own in groupby(passes, lambda each: each.stage):
            self._threads += 1
            owner = {"pid": process, "tid": process + self._threads}
            yield from _naming("thread", owner, f"stage {stage}", self._threads)
            for each in own:
                start_ns, end_ns = round(each.start_s * 1e9), round(each.end_s * 1e9)
                name = f"{'F' if each.is_forward else 'B'}{each.microbatch}"
                fields = {
                    "ts": start_ns / 1000,
                    "dur": (end_ns - start_ns) / 1000,
                    "args": {"chunk": each.chunk},
                }
                yield {"ph": "X", "name": name, "cat": "pipeline", **owner, **fields}

    def events(self, rows: IntArray, ranks: list[int], path: list[Step]) -> Iterator[_Event]:
        yield from self._process(1, "critical path", map(_slice_of_step, path))
        is_shown = np.zeros(len(self.run.node) + 1, bool)  # the last is for NONE
        is_shown[rows] = True
        rows = rows[np.argsort(self.run.rank[rows], kind="stable")]
        by_rank = np.split(rows, np.searchsorted(self.run.rank[rows], ranks[1:]))
        for rank, own in zip(ranks, by_rank, strict=True):
            slices = (each for row in own.tolist() for each in self._slices_of(row, is_shown))
            yield from self._process(rank + 2, f"rank {rank}", slices)

    def _slices_of(self, row: int, is_shown: np.ndarray) -> Iterator[_Slice]:
        run, kind = self.run, int(self.run.kind[row])  # NumPy is slow to compare with an enum
        name, opcode = run.name(row)
        start, end = self._ns(run.started[row]), self._ns(self._end[row])
        if kind == Kind.ENTER:
            track = "collectives" if opcode in COLLECTIVE_OPCODES else "loops and calls"
            yield _Slice(track, name, start, end, {"args": {"opcode": opcode}}, int(run.origin[row]))
        elif run.holds[row] and (run.has_network or kind <= Kind.REDUCE):
            activity = run.activity(row)
            title = name if activity in ("compute", "input") else f"{name}: {activity}"
            yield _Slice("compute", title, start, end, {"args": {"opcode": opcode, "activity": activity}})
        if kind not in (Kind.SEND, Kind.RECV):
            return
        other, size = other_end(run.program, run.node[row]), float(run.program.bytes[run.node[row]])
        fields: _Event = {"args": {"instruction": name, "bytes": size}}
        if kind == Kind.SEND:
            receive, departed = self._receive[row], self._ns(run.departed[row])
            arrived = end if receive == NONE else self._ns(run.arrived[receive])
            flow = {"bind_id": hex(row + 1), "flow_out": True} if is_shown[receive] else {}
            yield _Slice("sends", f"to {other}", departed, arrived, fields | flow)
            return
        if self._end[row] > run.started[row]:
            yield _Slice("receives", f"wait for {other}", start, end, fields)
        send, arrived = int(run.send[row]), self._ns(run.arrived[row])
        if is_shown[send]:
            fields = fields | {"bind_id": hex(send + 1), "flow_in": True}
            # Perfetto must meet an arrow's tail before its head.
            arrived = max(arrived, self._ns(run.departed[send]) + 1)
        yield _Slice("arrivals", f"from {other}", arrived, arrived, fields)

    def _ns(self, time: Any) -> int:
        return round(float(time) / self.run.trace.units_per_second * 1e9)

    def _process(self, number: int, name: str, slices: Iterable[_Slice]) -> Iterator[_Event]:
        yield from _naming("process", {"pid": number}, name, number)
        by_track: dict[str, list[_Slice]] = defaultdict(list)
        for each in slices:
            by_track[each.track].append(each)
        for track in _TRACKS:
            for index, lane in enumerate(self._lanes(by_track[track])):
                self._threads += 1
                thread = self.run.program.ranks + 2 + self._threads  # no process has this number
                owner = {"pid": number, "tid": thread}
                yield from _naming(
                    "thread", owner, f"{track} ({index + 1})" if index else track, self._threads
                )
                for _, title, start_ns, end_ns, fields, _ in lane:
                    times = {"ts": start_ns / 1000, "dur": (end_ns - start_ns) / 1000}
                    yield {"ph": "X", "name": title, "cat": track, **owner, **times, **fields}

    def _lanes(self, slices: list[_Slice]) -> list[list[_Slice]]:
        """On one lane slices follow each other, or lie inside the instruction that holds them."""
        lanes: list[list[_Slice]] = []
        open_on: list[list[_Slice]] = []  # by lane, the outermost first
        free: list[int] = []
        taken: list[tuple[int, int]] = []  # until when, and which lane
        for each in sorted(slices, key=lambda each: (each.start_ns, -each.end_ns, each.origin)):
            while taken and taken[0][0] <= each.start_ns:
                heapq.heappush(free, heapq.heappop(taken)[1])
            holding = (lane for _, lane in taken if self._nests(each, open_on[lane]))
            lane = NONE if each.origin == NONE else next(holding, NONE)
            if lane == NONE:
                if not free:
                    free.append(len(lanes))
                    lanes.append([])
                    open_on.append([])
                lane = heapq.heappop(free)
                heapq.heappush(taken, (each.end_ns, lane))
                open_on[lane].clear()
            lanes[lane].append(each)
            open_on[lane].append(each)
        return lanes

    def _nests(self, inner: _Slice, still_open: list[_Slice]) -> bool:
        """Whether the slice belongs inside the innermost open one. Drops those that have ended."""
        while still_open[-1].end_ns <= inner.start_ns:
            still_open.pop()
        origin, outer = inner.origin, still_open[-1]
        while origin not in (NONE, outer.origin):
            origin = self.run.program.origins[origin].parent
        return origin != NONE and inner.end_ns <= outer.end_ns


def _naming(what: str, owner: _Event, name: str, place: int) -> Iterator[_Event]:
    yield {"ph": "M", "name": f"{what}_name", **owner, "args": {"name": name}}
    yield {"ph": "M", "name": f"{what}_sort_index", **owner, "args": {"sort_index": place}}


def _rank_at_end(step: Step) -> int:
    return step.peer if step.activity in ("message", "transfer") else step.rank


def _slice_of_step(step: Step) -> _Slice:
    is_message = step.activity == "message"
    place = f"from rank {step.rank} to {step.peer}" if is_message else f"on rank {step.rank}"
    place = f"once rank {step.rank} is there" if step.activity == "transfer" else place
    start_ns, end_ns = (round(time * 1e9) for time in (step.start_s, step.end_s))
    name = f"{step.instruction}: {step.activity} {place}"
    return _Slice("critical path", name, start_ns, end_ns, {"args": step._asdict()})
