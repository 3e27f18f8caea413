"""Following a module's calls, branches, loops and asynchronous ops, to find what each rank does.

A device runs its ops one after another, in the order of the text, which is the schedule if there is one.
Only asynchronous communication runs beside them, from its start to its done, wherever that is.
"""

import math
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.errors import InputError
from parasim.workloads.hlo import caveats
from parasim.workloads.hlo.merge import MergedProfile
from parasim.workloads.hlo.module import Computation, Module, Op
from parasim.workloads.hlo.options import ImportOptions
from parasim.workloads.hlo.steps import (
    Branch,
    Caveat,
    Delay,
    Draw,
    Fork,
    Loop,
    Ranks,
    Start,
    Step,
    Transfer,
    Wait,
    outside_loops,
)
from parasim.workloads.hlo.timeline import Timeline
from parasim.workloads.hlo.timing import Timing
from parasim.workloads.hlo.transfers import Devices, is_network_follow_up, is_network_transfer
from parasim.workloads.hlo.trip_counts import LoopFacts
from parasim.workloads.hlo.values import (
    Evaluator,
    Pending,
    Unknown,
    Value,
    either,
    forgotten,
    member,
    pending_in,
)
from parasim.workloads.hlo.work import Work

_MOST_COUNTED = 10_000  # iterations of a loop that is run to find its count: it may never end


class _Place(NamedTuple):
    """Who comes to an op, and how often."""

    ranks: Ranks
    runs: float


class _Mark(NamedTuple):
    """A point to go back to."""

    steps: int
    spread: dict[object, Start]


class ControlFlow:
    """`steps` is the module's program."""

    def __init__(
        self,
        module: Module,
        devices: Devices,
        options: ImportOptions,
        profile: MergedProfile | None,
        timing: Timing,
        timeline: Timeline,
    ) -> None:
        self.trip_counts: dict[Op, int] = {}  # as simulated; the highest, where ranks differ
        self._devices, self._options, self._profile = devices, options, profile
        self._timing, self._timeline = timing, timeline
        self._loops = LoopFacts(module)
        has_choices = None in self._loops.counts.values() or any(
            op.action == "conditional" or op.is_set("has_dynamic_root") for op in module.ops()
        )
        self._evaluator = Evaluator(devices, has_choices)
        self._communicating: set[Op] = set()
        for op in module.ops():
            inside = (inner for callee in op.callees for inner in callee.ops)
            if is_network_transfer(op) or not self._communicating.isdisjoint(inside):
                self._communicating.add(op)
        self._spread: dict[object, Start] = {}  # collectives that fusions have started, by channel
        self._needed: set[Op] = set()  # what kept a branch or a count from being known
        self._ops_left = module.entry.expanded_ops + limits.MAX_UNROLLED_OPS
        self._run(module.entry, (), _Place(frozenset(range(devices.ranks)), 1))
        self.steps = timeline.steps

    def _run(self, computation: Computation, arguments: tuple[Value, ...], place: _Place) -> Value:
        self._ops_left -= len(computation.ops)
        values: dict[Op, Value] = {}
        for op in computation.ops:
            operands = tuple(values[operand] for operand in op.operands)
            with op.blamed():
                if op.is_follow_up:
                    values[op] = self._follow_up(op, operands, place)
                elif op.is_start:
                    values[op] = self._start(op, operands, place)
                elif op.opcode == "parameter":
                    self._op(op, (), place)
                    values[op] = member(arguments, int(op.literal), op)
                else:
                    values[op] = self._op(op, operands, place)
        return values[computation.root]

    def _op(self, op: Op, operands: tuple[Value, ...], place: _Place) -> Value:
        if op.action == "fusion" and op in self._communicating:
            self._communicating_fusion(op, place)
        elif self._timing.given_seconds(op) is not None:
            self._delay(op, place, *self._timing.modelled(op))
        elif op.action == "while":
            return self._loop(op, operands[0], place)
        elif op.action == "conditional":
            return self._conditional(op, operands, place)
        elif op.action in ("call", "async") and op.callees:
            return self._run(op.callees[0], operands, place)
        elif is_network_transfer(op):
            if not self._timing.is_dropped(op):
                self._transfer(op, operands, place)
        else:
            if op in self._communicating:
                self._timeline.add(Caveat(caveats.HIDDEN_TRANSFERS, op.name))
            self._delay(op, place, *self._timing.work_and_seconds(op))
        return self._evaluator.value(op, operands)

    def _delay(self, op: Op, place: _Place, work: Work, seconds: float) -> None:
        if seconds:
            self._timeline.add(Delay(op, place.ranks, work, seconds))

    def _transfer(self, op: Op, operands: tuple[Value, ...], place: _Place) -> None:
        roots: tuple[int, ...] = ()
        if op.is_set("has_dynamic_root"):
            given = operands[-1] if operands else Unknown(op)
            if isinstance(given, np.ndarray) and (given == given[0]).all():
                roots = tuple(map(int, given[0].ravel()))
            else:
                self._timeline.add(Caveat(caveats.UNKNOWN_ROOTS, op.name + self._cause(given)))
        self._timeline.add(Transfer(op, place.ranks, roots))

    def _cause(self, value: Value) -> str:
        """Why the value decides nothing, for a warning. If a loop is the cause, it will be unrolled."""
        if not isinstance(value, Unknown):
            return ""
        self._needed.add(value.cause)
        return f", which depends on {value}"

    def _mark(self) -> _Mark:
        return _Mark(len(self._timeline.steps), dict(self._spread))

    def _since(self, mark: _Mark) -> list[Step]:
        """Takes the steps out of the timeline, to be put back in another form."""
        return self._timeline.take_back(mark.steps)

    def _undo(self, mark: _Mark) -> None:
        self._timeline.take_back(mark.steps)
        self._spread = dict(mark.spread)

    # Asynchronous ops

    def _start(self, op: Op, operands: tuple[Value, ...], place: _Place) -> Pending:
        mark = self._mark()
        result = self._op(op, operands, place)
        if op not in self._communicating or '"is_sync":true' in op.backend_config:
            return Pending((), result)
        steps = self._since(mark)
        inside = list(outside_loops(steps))
        awaited = {start for step in inside if isinstance(step, Wait) for start in step.starts}
        if rest := tuple(
            step.start for step in inside if isinstance(step, Fork) and step.start not in awaited
        ):
            steps.append(Wait(op, place.ranks, rest))  # a wrapper's done ends the sends and recvs in it
        start = Start(op, place.ranks)
        self._timeline.add(Fork(steps, start))
        return Pending((start,), Pending((), Unknown(op)) if rest else result)

    def _follow_up(self, op: Op, operands: tuple[Value, ...], place: _Place) -> Value:
        pending = list(pending_in(operands[:1]))
        starts = tuple(dict.fromkeys(start for each in pending for start in each.starts))
        if not starts:
            self._op(op, operands, place)
        if not pending:
            if is_network_follow_up(op) or op.opcode == "async-done":
                self._timeline.add(Caveat(caveats.UNKNOWN_STARTS, op.name))
            return Unknown(op)
        if op.opcode.endswith("-update"):
            return operands[0]
        if starts:
            self._timeline.add(Wait(op, place.ranks, starts))
        return pending[0].result

    def _communicating_fusion(self, fusion: Op, place: _Place) -> None:
        """A TPU spreads one collective over several fusions, each with a copy of it, and marks the ends."""
        if self._timing.is_dropped(fusion):
            return
        inside = list(fusion.callees[0].walk())
        marks = {op.target for op in inside}
        transfers = {op.attributes.get("channel_id") or op: op for op in inside if is_network_transfer(op)}
        if "AsyncCollectiveDone" in marks:
            starts = tuple(self._spread.pop(channel) for channel in transfers if channel in self._spread)
            lost = Caveat(caveats.UNKNOWN_STARTS, fusion.name)
            self._timeline.add(Wait(fusion, place.ranks, starts) if starts else lost)
        elif "AsyncCollectiveStart" in marks:
            for channel, op in transfers.items():
                self._spread[channel] = Start(op, place.ranks)
                self._timeline.add(Fork([Transfer(op, place.ranks)], self._spread[channel]))
        else:
            self._delay(fusion, place, *self._timing.modelled(fusion))
            for op in filter(is_network_transfer, inside):
                if op.attributes.get("channel_id") not in self._spread:
                    self._transfer(op, (), place)

    # Conditionals

    def _conditional(self, op: Op, operands: tuple[Value, ...], place: _Place) -> Value:
        choice = self._on_each_rank(operands[0])
        if choice is None or op.name in self._options.branch_probabilities:
            return self._draw(op, operands, place)
        last = len(op.callees) - 1  # which also runs for an index out of range
        taken = 1 - choice if choice.dtype == bool else np.where((choice < 0) | (choice > last), last, choice)
        result: Value | None = None
        for index, branch in enumerate(op.callees):
            if (within := self._narrowed(op, place, taken == index)).ranks:
                value = self._run(branch, (member(operands, index + 1, op),), within)
                result = value if result is None else either(value, result, op, taken == index)
        return Unknown(op) if result is None else result

    def _on_each_rank(self, value: Value) -> np.ndarray | None:
        """A scalar, if it is known."""
        return value.ravel() if isinstance(value, np.ndarray) and value.size == len(value) else None

    def _narrowed(self, op: Op, place: _Place, chosen: np.ndarray) -> _Place:
        if chosen.all() or not chosen.any():
            return place if chosen.all() else place._replace(ranks=frozenset())
        if self._devices.ranks != self._devices.count:
            self._timeline.add(Caveat(caveats.SCALED_IDS, op.name))
        ranks = place.ranks.intersection(np.flatnonzero(chosen).tolist())
        return _Place(ranks, place.runs * len(ranks) / len(place.ranks))

    def _draw(self, op: Op, operands: tuple[Value, ...], place: _Place) -> Value:
        count = len(op.callees)
        probabilities = self._options.branch_probabilities.get(op.name, [1 / count] * count)
        if len(probabilities) != count or not math.isclose(sum(probabilities), 1, abs_tol=1e-6):
            raise InputError(f"it has {count} branches, and needs as many probabilities, summing to 1")
        if (choice := self._on_each_rank(operands[0])) is not None and (choice != choice[0]).any():
            self._timeline.add(Caveat(caveats.OVERRULED_BRANCHES, op.name))
        branches, result = [], None
        for index, (callee, probability) in enumerate(zip(op.callees, probabilities, strict=True)):
            if probability:
                mark, within = self._mark(), place._replace(runs=place.runs * probability)
                value = self._run(callee, (member(operands, index + 1, op),), within)
                result = value if result is None else either(value, result, op)
                branches.append(Branch(callee.name, probability, self._since(mark)))
        if len(branches) == 1:
            self._timeline.add(*branches[0].steps)
        else:
            if op.name not in self._options.branch_probabilities:
                name = f"{op.name} ({' or '.join(branch.name for branch in branches)})"
                self._timeline.add(Caveat(caveats.UNKNOWN_BRANCHES, name + self._cause(operands[0])))
            if not all(self._timeline.is_closed(branch.steps) for branch in branches):
                self._timeline.add(Caveat(caveats.ACROSS_BRANCHES, op.name))
            self._timeline.add(Draw(op, branches))
        return Unknown(op) if result is None else result

    # Loops

    def _loop(self, loop: Op, state: Value, place: _Place) -> Value:
        count = self._trip_count(loop, place.runs)
        if count is None:
            if (after := self._unrolled(loop, state, place, None)) is not None:
                return after
            self._timeline.add(Caveat(caveats.UNKNOWN_TRIPS, loop.name))
            count = 1
        self.trip_counts[loop] = count
        if not count:
            return state
        after = self._rolled(loop, state, place, count, may_guess=False)
        if after is None:
            after = self._unrolled(loop, state, place, count)
        if after is None:
            after = self._rolled(loop, state, place, count, may_guess=True)
        if after is None:
            raise InputError(
                f"transfers are under way at every point of its body, so its {count:,} iterations must be "
                f"written out, which exceeds ParaSim's limit of {limits.MAX_UNROLLED_OPS:,} unrolled ops. "
                f"Give fewer with --trip-count {loop.name}=N"
            )
        return after

    def _trip_count(self, loop: Op, runs: float) -> int | None:
        if loop.name in self._options.trip_counts:
            return self._options.trip_counts[loop.name]
        if self._options.loops == "once":
            return 1
        if self._profile and self._options.loops != "module":
            return self._profile.trip_count(loop, runs) or 1
        return self._loops.counts.get(loop)

    def _rolled(self, loop: Op, state: Value, place: _Place, count: int, may_guess: bool) -> Value | None:
        """Add the loop as a Loop, if its iterations are alike. Returns its last state, or None if they are not."""
        if self._ops_left < -limits.MAX_UNROLLED_OPS:  # loops in loops are tried over and over
            raise InputError(f"its loops exceed ParaSim's limit of {limits.MAX_UNROLLED_OPS:,} unrolled ops")
        mark, within = self._mark(), place._replace(runs=place.runs * count)
        self._needed.discard(loop)
        state, tested_at, _ = self._iteration(loop, self._in_any_iteration(loop, state), within)
        if may_guess or loop not in self._needed:
            first, cut = self._since(mark), tested_at - mark.steps
            if self._timeline.is_closed(first):
                self._timeline.add(Loop(loop, count, first[:cut], first[cut:]))
                return self._in_any_iteration(loop, state)
            if count > 2:
                self._timeline.add(*first)
                state, _, _ = self._iteration(loop, self._in_any_iteration(loop, state), within)
                second = self._since(mark)[len(first) :]
                if self._timeline.add_rotated(loop, count, first, second):
                    return self._in_any_iteration(loop, state)
        self._undo(mark)
        return None

    def _unrolled(self, loop: Op, state: Value, place: _Place, count: int | None) -> Value | None:
        """Add each iteration with its own values. Without `count`, each rank goes on while its condition holds.

        Returns the last state, or None if the end is not known or too far.
        """
        mark = self._mark()
        lengths: list[int] = []  # of each iteration, in steps
        goes_on = self._run(loop.callees[1], (state,), place)
        self._undo(mark)
        while count is None or len(lengths) < count:
            length, ops_left, chosen = len(self._timeline.steps), self._ops_left, None
            if count is None:
                chosen = self._on_each_rank(goes_on)
                if chosen is None or len(lengths) == _MOST_COUNTED:
                    self._cause(goes_on)
                    self._undo(mark)
                    return None
                if not (place := self._narrowed(loop, place, chosen)).ranks:
                    break
            after, _, goes_on = self._iteration(loop, state, place)
            state = after if chosen is None or chosen.all() else either(after, state, loop, chosen)
            if chosen is not None and not chosen.all():
                goes_on = either(goes_on, np.zeros(1, bool), loop, chosen)
            lengths.append(len(self._timeline.steps) - length)
            if (ops_left - self._ops_left) * max(0, (count or 0) - len(lengths)) > self._ops_left:
                self._undo(mark)
                return None
        steps = iter(self._since(mark))
        self._timeline.add_iterations(loop, [[next(steps) for _ in range(length)] for length in lengths])
        self.trip_counts[loop] = len(lengths)
        return state

    def _iteration(self, loop: Op, state: Value, place: _Place) -> tuple[Value, int, Value]:
        """The state after the body, the number of steps by then, and the condition's result."""
        state = self._run(loop.callees[0], (state,), place)
        return state, len(self._timeline.steps), self._run(loop.callees[1], (state,), place)

    def _in_any_iteration(self, loop: Op, state: Value) -> Value:
        is_invariant = self._loops.is_invariant.get(loop, [])
        if not isinstance(state, tuple) or len(state) != len(is_invariant):
            return state if is_invariant == [True] else forgotten(state, loop)
        return tuple(
            each if same else forgotten(each, loop) for each, same in zip(state, is_invariant, strict=True)
        )
