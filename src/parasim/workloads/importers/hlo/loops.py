"""Following a loop: once for all its iterations if they are alike, and otherwise an iteration at a time."""

from collections.abc import Callable

import numpy as np

from parasim import limits
from parasim.errors import InputError
from parasim.workloads.importers.hlo import caveats
from parasim.workloads.importers.hlo.merge import MergedProfile
from parasim.workloads.importers.hlo.module import Computation, Module, Op
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.importers.hlo.steps import Caveat, Loop, Place
from parasim.workloads.importers.hlo.timeline import Timeline
from parasim.workloads.importers.hlo.trip_counts import LoopFacts
from parasim.workloads.importers.hlo.values import Value, either, forgotten, on_each_rank

_MOST_COUNTED = 10_000  # iterations of a loop that is run to find its count: it may never end


class Loops:
    """`run` adds a computation's steps to the timeline, and returns its result."""

    def __init__(
        self,
        module: Module,
        options: ImportOptions,
        profile: MergedProfile | None,
        timeline: Timeline,
        run: Callable[[Computation, tuple[Value, ...], Place], Value],
    ) -> None:
        self.facts = LoopFacts(module)
        self.trip_counts: dict[Op, int] = {}  # as simulated; the highest, where ranks differ
        self.ops_left = module.entry.expanded_ops + limits.MAX_UNROLLED_OPS  # for `run` to count down
        self._options, self._profile, self._timeline, self._run = options, profile, timeline, run

    def add(self, loop: Op, state: Value, place: Place) -> Value:
        """Add the loop's steps, and return its last state."""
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
        return self.facts.counts.get(loop)

    def _rolled(self, loop: Op, state: Value, place: Place, count: int, may_guess: bool) -> Value | None:
        """Add the loop as a Loop, if its iterations are alike. Returns its last state, or None if they are not."""
        if self.ops_left < -limits.MAX_UNROLLED_OPS:  # loops in loops are tried over and over
            raise InputError(f"its loops exceed ParaSim's limit of {limits.MAX_UNROLLED_OPS:,} unrolled ops")
        mark, within = self._timeline.mark(), place._replace(runs=place.runs * count)
        self._timeline.blamed.discard(loop)
        state, tested_at, _ = self._iteration(loop, self._in_any_iteration(loop, state), within)
        if may_guess or loop not in self._timeline.blamed:
            first, cut = self._timeline.take_back(mark), tested_at - mark.steps
            if self._timeline.is_closed(first):
                self._timeline.add(Loop(loop, count, first[:cut], first[cut:]))
                return self._in_any_iteration(loop, state)
            if count > 2:
                self._timeline.add(*first)
                state, _, _ = self._iteration(loop, self._in_any_iteration(loop, state), within)
                second = self._timeline.take_back(mark)[len(first) :]
                if self._timeline.add_rotated(loop, count, first, second):
                    return self._in_any_iteration(loop, state)
        self._timeline.undo(mark)
        return None

    def _unrolled(self, loop: Op, state: Value, place: Place, count: int | None) -> Value | None:
        """Add each iteration with its own values. Without `count`, each rank goes on while its condition holds.

        Returns the last state, or None if the end is not known or too far.
        """
        mark = self._timeline.mark()
        lengths: list[int] = []  # of each iteration, in steps
        goes_on = self._run(loop.callees[1], (state,), place)
        self._timeline.undo(mark)
        while count is None or len(lengths) < count:
            length, ops_left, chosen = len(self._timeline.steps), self.ops_left, None
            if count is None:
                chosen = on_each_rank(goes_on)
                if chosen is None or len(lengths) == _MOST_COUNTED:
                    self._timeline.blame(goes_on)
                    self._timeline.undo(mark)
                    return None
                if not (place := self._timeline.narrowed(loop, place, chosen)).ranks:
                    break
            after, _, goes_on = self._iteration(loop, state, place)
            state = after if chosen is None or chosen.all() else either(after, state, loop, chosen)
            if chosen is not None and not chosen.all():
                goes_on = either(goes_on, np.zeros(1, bool), loop, chosen)
            lengths.append(len(self._timeline.steps) - length)
            if (ops_left - self.ops_left) * max(0, (count or 0) - len(lengths)) > self.ops_left:
                self._timeline.undo(mark)
                return None
        steps = iter(self._timeline.take_back(mark))
        self._timeline.add_iterations(loop, [[next(steps) for _ in range(length)] for length in lengths])
        self.trip_counts[loop] = len(lengths)
        return state

    def _iteration(self, loop: Op, state: Value, place: Place) -> tuple[Value, int, Value]:
        """The state after the body, the number of steps by then, and the condition's result."""
        state = self._run(loop.callees[0], (state,), place)
        return state, len(self._timeline.steps), self._run(loop.callees[1], (state,), place)

    def _in_any_iteration(self, loop: Op, state: Value) -> Value:
        is_invariant = self.facts.is_invariant.get(loop, [])
        if not isinstance(state, tuple) or len(state) != len(is_invariant):
            return state if is_invariant == [True] else forgotten(state, loop)
        return tuple(
            each if same else forgotten(each, loop) for each, same in zip(state, is_invariant, strict=True)
        )
