"""Following a module's calls, branches, loops and asynchronous ops, to find what each rank does.

A device runs its ops one after another, in the order of the text, which is the schedule if there is one.
Only asynchronous communication runs beside them, from its start to its done, wherever that is.
"""

import math

import numpy as np

from parasim.errors import InputError
from parasim.workloads.importers.hlo import caveats
from parasim.workloads.importers.hlo.loops import Loops
from parasim.workloads.importers.hlo.merge import MergedProfile
from parasim.workloads.importers.hlo.module import Computation, Module, Op
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.importers.hlo.steps import (
    Branch,
    Caveat,
    Delay,
    Draw,
    Fork,
    Place,
    Start,
    Transfer,
    Wait,
    started_and_awaited,
)
from parasim.workloads.importers.hlo.timeline import Timeline
from parasim.workloads.importers.hlo.timing import Timing
from parasim.workloads.importers.hlo.transfers import Devices, is_network_follow_up, is_network_transfer
from parasim.workloads.importers.hlo.values import (
    Evaluator,
    Pending,
    Unknown,
    Value,
    either,
    held_starts,
    member,
    on_each_rank,
    pending_in,
)
from parasim.workloads.importers.hlo.work import Work


class ControlFlow:
    """Adds the module's program to the timeline."""

    def __init__(
        self,
        module: Module,
        devices: Devices,
        options: ImportOptions,
        profile: MergedProfile | None,
        timing: Timing,
        timeline: Timeline,
    ) -> None:
        self._options, self._timing, self._timeline = options, timing, timeline
        self.loops = Loops(module, options, profile, timeline, self._run)
        has_choices = None in self.loops.facts.counts.values() or any(
            op.action == "conditional" or op.is_set("has_dynamic_root") for op in module.ops()
        )
        self._evaluator = Evaluator(devices, has_choices)
        self._communicating: set[Op] = set()
        for op in module.ops():
            inside = (inner for callee in op.callees for inner in callee.ops)
            if is_network_transfer(op) or not self._communicating.isdisjoint(inside):
                self._communicating.add(op)
        self._run(module.entry, (), Place(frozenset(range(devices.ranks)), 1))

    def _run(self, computation: Computation, arguments: tuple[Value, ...], place: Place) -> Value:
        self.loops.ops_left -= len(computation.ops)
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

    def _op(self, op: Op, operands: tuple[Value, ...], place: Place) -> Value:
        if op.action == "fusion" and op in self._communicating:
            self._communicating_fusion(op, place)
        elif self._timing.given_seconds(op) is not None:
            self._as_one_delay(op, place, *self._timing.modelled(op))
        elif op.action == "while":
            return self.loops.add(op, operands[0], place)
        elif op.action == "conditional":
            return self._conditional(op, operands, place)
        elif op.action in ("call", "async") and op.callees:
            return self._run(op.callees[0], operands, place)
        elif is_network_transfer(op):
            if not self._timing.is_dropped(op):
                self._transfer(op, operands, place)
        else:
            self._as_one_delay(op, place, *self._timing.work_and_seconds(op))
        return self._evaluator.value(op, operands)

    def _as_one_delay(self, op: Op, place: Place, work: Work, seconds: float) -> None:
        if op in self._communicating and not is_network_transfer(op):
            self._timeline.add(Caveat(caveats.HIDDEN_TRANSFERS, op.name))
        self._delay(op, place, work, seconds)

    def _delay(self, op: Op, place: Place, work: Work, seconds: float) -> None:
        if seconds:
            self._timeline.add(Delay(op, place.ranks, work, seconds))

    def _transfer(self, op: Op, operands: tuple[Value, ...], place: Place) -> None:
        roots: tuple[int, ...] = ()
        if op.is_set("has_dynamic_root"):
            given = operands[-1] if operands else Unknown(op)
            if isinstance(given, np.ndarray) and (given == given[0]).all():
                roots = tuple(map(int, given[0].ravel()))
            else:
                self._timeline.add(Caveat(caveats.UNKNOWN_ROOTS, op.name + self._timeline.blame(given)))
        self._timeline.add(Transfer(op, place.ranks, roots))

    # Asynchronous ops

    def _start(self, op: Op, operands: tuple[Value, ...], place: Place) -> Pending:
        mark = self._timeline.mark()
        result = self._op(op, operands, place)
        if op not in self._communicating or '"is_sync":true' in op.backend_config:
            return Pending({}, result)
        steps = self._timeline.take_back(mark)
        started, awaited = started_and_awaited(steps)
        if rest := tuple(start for start in started if start not in awaited):
            steps.append(Wait(op, place.ranks, rest))  # a wrapper's done ends the sends and recvs in it
        start = Start(op, place.ranks)
        self._timeline.add(Fork(steps, start))
        return Pending({start: place.ranks}, Pending({}, Unknown(op)) if rest else result)

    def _follow_up(self, op: Op, operands: tuple[Value, ...], place: Place) -> Value:
        pending = list(pending_in(operands[:1]))
        starts = held_starts((operands[:1], place.ranks))
        if not starts:
            self._op(op, operands, place)
        if not pending:
            if is_network_follow_up(op) or op.opcode == "async-done":
                self._timeline.add(Caveat(caveats.UNKNOWN_STARTS, op.name))
            return Unknown(op)
        if op.opcode.endswith("-update"):
            return operands[0]
        self._timeline.add(*(Wait(op, ranks, (start,)) for start, ranks in starts.items()))
        return pending[0].result

    def _communicating_fusion(self, fusion: Op, place: Place) -> None:
        """A TPU spreads one collective over several fusions, each with a copy of it, and marks the ends."""
        if self._timing.is_dropped(fusion):
            return
        inside = list(fusion.callees[0].walk())
        marks = {op.target for op in inside}
        transfers = {op.attributes.get("channel_id") or op: op for op in inside if is_network_transfer(op)}
        if "AsyncCollectiveDone" in marks:
            starts = tuple(
                self._timeline.spread.pop(channel)
                for channel in transfers
                if channel in self._timeline.spread
            )
            lost = Caveat(caveats.UNKNOWN_STARTS, fusion.name)
            self._timeline.add(Wait(fusion, place.ranks, starts) if starts else lost)
        elif "AsyncCollectiveStart" in marks:
            for channel, op in transfers.items():
                self._timeline.spread[channel] = Start(op, place.ranks)
                self._timeline.add(Fork([Transfer(op, place.ranks)], self._timeline.spread[channel]))
        else:
            self._delay(fusion, place, *self._timing.modelled(fusion))
            for op in filter(is_network_transfer, inside):
                if op.attributes.get("channel_id") not in self._timeline.spread:
                    self._transfer(op, (), place)

    # Conditionals

    def _conditional(self, op: Op, operands: tuple[Value, ...], place: Place) -> Value:
        choice = on_each_rank(operands[0])
        if choice is None or op.name in self._options.branch_probabilities:
            return self._draw(op, operands, place)
        last = len(op.callees) - 1  # which also runs for an index out of range
        taken = 1 - choice if choice.dtype == bool else np.where((choice < 0) | (choice > last), last, choice)
        result: Value | None = None
        for index, branch in enumerate(op.callees):
            if (within := self._timeline.narrowed(op, place, taken == index)).ranks:
                value = self._run(branch, (member(operands, index + 1, op),), within)
                result = value if result is None else either(value, result, op, taken == index)
        return Unknown(op) if result is None else result

    def _draw(self, op: Op, operands: tuple[Value, ...], place: Place) -> Value:
        count = len(op.callees)
        probabilities = self._options.branch_probabilities.get(op.name, [1 / count] * count)
        if len(probabilities) != count or not math.isclose(sum(probabilities), 1, abs_tol=1e-6):
            raise InputError(f"it has {count} branches, and needs as many probabilities, summing to 1")
        if (choice := on_each_rank(operands[0])) is not None and (choice != choice[0]).any():
            self._timeline.add(Caveat(caveats.OVERRULED_BRANCHES, op.name))
        branches, result = [], None
        for index, (callee, probability) in enumerate(zip(op.callees, probabilities, strict=True)):
            if probability:
                mark, within = self._timeline.mark(), place._replace(runs=place.runs * probability)
                value = self._run(callee, (member(operands, index + 1, op),), within)
                result = value if result is None else either(value, result, op)
                branches.append(Branch(callee.name, probability, self._timeline.take_back(mark)))
        if len(branches) == 1:
            self._timeline.add(*branches[0].steps)
        else:
            if op.name not in self._options.branch_probabilities:
                name = f"{op.name} ({' or '.join(branch.name for branch in branches)})"
                self._timeline.add(Caveat(caveats.UNKNOWN_BRANCHES, name + self._timeline.blame(operands[0])))
            if not all(self._timeline.is_closed(branch.steps) for branch in branches):
                self._timeline.add(Caveat(caveats.ACROSS_BRANCHES, op.name))
            self._timeline.add(Draw(op, branches))
        return Unknown(op) if result is None else result
