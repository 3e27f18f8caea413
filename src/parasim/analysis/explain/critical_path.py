"""The chain of causes that leads from the start to the last rank's finish."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from parasim.analysis.explain.executions import Executions
from parasim.arrays import offsets
from parasim.errors import ParaSimError
from parasim.translation.activities import activity_of
from parasim.translation.program import Kind


class Step(NamedTuple):
    """Work or a message's flight. Its times are its own, and are not taken from its neighbours on the path."""

    instruction: str
    opcode: str
    activity: str
    rank: int  # for a message's flight, the sender. For a compact form's transfer, the last member to arrive
    peer: int  # or -1
    start_s: float
    end_s: float
    delays_others: bool  # the next step does not depend on it, but had to wait for its core

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class _Moment(Enum):
    READY = auto()
    STARTED = auto()
    ACTED = auto()
    FINISHED = auto()


def critical_path(executions: Executions) -> list[Step]:
    """In the order of time. Where several causes tie, it follows one of them."""
    program = executions.program
    ends = [executions.rows_of(node)[-1] for node in program.exits[: executions.ranks]]
    last = max(ends, key=lambda row: executions.finished[row])
    return list(_Causes(executions).steps_before(last))[::-1]


def by_instruction(path: list[Step]) -> list[dict[str, Any]]:
    """The path's time for each instruction and activity, the longest first."""
    groups: dict[tuple[str, str, str], list[Step]] = defaultdict(list)
    for step in path:
        groups[step.instruction, step.opcode, step.activity].append(step)
    length_s = sum(step.duration_s for step in path)
    rows: list[dict[str, Any]] = []
    for (instruction, opcode, activity), steps in groups.items():
        total_s = sum(step.duration_s for step in steps)
        rows.append(
            {
                "instruction": instruction,
                "opcode": opcode,
                "activity": activity,
                "steps": len(steps),
                "total_s": total_s,
                "share": total_s / length_s,
                "delaying_others_s": sum((step.duration_s for step in steps if step.delays_others), 0.0),
            }
        )
    return sorted(rows, key=lambda row: -row["total_s"])


def _causes_of_grants(run: Executions) -> dict[int, int]:
    """For each wait for a resource, the row that ended it: the group's last member, or else the release before."""
    (rows,) = np.nonzero((run.kind == Kind.ACQUIRE) | (run.kind == Kind.RELEASE))
    leaders = run.program.partner[run.node]
    last_member = {leaders[row]: row for row in rows[np.argsort(run.ready[rows], kind="stable")].tolist()}
    causes: dict[int, int] = {}
    latest_release: dict[float, int] = {}
    for row in rows.tolist():
        resource = run.program.parameter[run.node[row]]
        if int(run.kind[row]) == Kind.RELEASE:
            latest_release[resource] = row
        elif run.finished[row] > run.ready[row]:
            member = last_member[leaders[row]]
            causes[row] = member if run.ready[member] == run.finished[row] else latest_release[resource]
    return causes


class _Causes:
    def __init__(self, executions: Executions) -> None:
        self.executions = executions
        program = executions.program
        (loop_ends,) = np.nonzero(program.kind == Kind.LOOP_END)
        before = np.concatenate([program.before, loop_ends])
        after = np.concatenate([program.after, program.partner[loop_ends]])
        self._predecessors = before[np.argsort(after, kind="stable")]
        self._first_predecessor = offsets(np.bincount(after, minlength=len(program)))
        (holders,) = np.nonzero(executions.holds)
        self._holders = holders[np.lexsort([executions.acted[holders], executions.rank[holders]])]
        self._released = executions.acted[self._holders]
        self._first_holder = offsets(np.bincount(executions.rank[holders], minlength=program.ranks))
        self._granted_after = _causes_of_grants(executions)

    def steps_before(self, row: int) -> Iterator[Step]:
        """Ask of each moment why it came no sooner, back to a rank's first node."""
        run, moment, delays_others = self.executions, _Moment.FINISHED, False
        while True:
            if moment is _Moment.FINISHED and row in self._granted_after:
                row, moment = self._granted_after[row], _Moment.READY
                delays_others = int(run.kind[row]) == Kind.RELEASE
            elif moment is _Moment.FINISHED:
                delays_others = run.finished[row] > run.acted[row]
                row = self._holder(row, run.finished[row]) if delays_others else row
                moment = _Moment.ACTED
            elif moment is _Moment.ACTED:
                if int(run.kind[row]) == Kind.RECV and run.started[row] < run.arrived[row] == run.acted[row]:
                    send = run.awaited_send[row]
                    what = "message" if activity_of(run.program, run.node[row]) < 0 else "transfer"
                    for step in self._step(send, what, run.acted[send], run.arrived[row], False):
                        yield step._replace(peer=int(run.rank[row]))  # also by way of switches that reduce
                    row, delays_others = send, False
                    continue
                if run.holds[row] or int(run.kind[row]) == Kind.JOIN:
                    yield from self._step(
                        row, run.activity(row), run.started[row], run.acted[row], delays_others
                    )
                moment = _Moment.STARTED
            elif moment is _Moment.STARTED:
                if delays_others := run.started[row] > run.ready[row]:
                    row, moment = self._holder(row, run.started[row]), _Moment.ACTED
                else:
                    moment = _Moment.READY
            elif run.node[row] == run.program.entries[run.rank[row]]:
                return
            else:
                row, moment = self._last_predecessor(row), _Moment.FINISHED

    def _step(self, row: int, activity: str, start: Any, end: Any, delays_others: bool) -> Iterator[Step]:
        run, units = self.executions, self.executions.trace.units_per_second
        if end > start:
            ranks = [int(run.rank[row]), int(run.program.peer[run.node[row]])]
            rank, peer = ranks[::-1] if run.kind[row] == Kind.RECV else ranks
            times = float(start / units), float(end / units)
            yield Step(*run.name(row), activity, rank, peer, *times, bool(delays_others))

    def _last_predecessor(self, row: int) -> int:
        run, node = self.executions, self.executions.node[row]
        for earlier in self._predecessors[self._first_predecessor[node] : self._first_predecessor[node + 1]]:
            rows = run.rows_of(earlier)
            if (count := rows.searchsorted(row)) and run.finished[rows[count - 1]] == run.ready[row]:
                return int(rows[count - 1])
        raise self._unexplained(row)

    def _holder(self, row: int, time: Any) -> int:
        """The work that gave up a core of the rank at `time`, so that the rank's queue moved on."""
        run, rank = self.executions, self.executions.rank[row]
        first, end = self._first_holder[rank : rank + 2]
        released = self._released[first:end]
        holders = self._holders[first:end][released.searchsorted(time) : released.searchsorted(time, "right")]
        if not len(holders):
            raise self._unexplained(row)
        # The analytic engine has a clock for each kind of work in place of cores.
        return int(min(holders, key=lambda holder: abs(run.kind[holder] - run.kind[row])))

    def _unexplained(self, row: int) -> ParaSimError:
        run = self.executions
        return ParaSimError(
            f"a fault in ParaSim: the trace shows no cause for the wait of rank {run.rank[row]} "
            f"in {run.program.describe(run.node[row])}"
        )
