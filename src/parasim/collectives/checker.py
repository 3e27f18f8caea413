"""Proving a schedule right, by running it on symbolic data.

The vector is cut into cells, at every point where some message's part starts or stops. A position's value of a
cell is the set of positions whose contributions it holds. Sets are the bits of Python integers.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray, occurrence
from parasim.collectives.parts import NOTHING, runs
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Entry, Step
from parasim.errors import InputError
from parasim.graph.ir import REDUCING_OPCODES
from parasim.io.wording import abridged

_SPOT_CHECK_BUDGET = 2_000_000  # in cells
_CELLS_PER_STEP = 1_000  # what a step costs in itself
_WITHOUT_BLOCKS = ("all-reduce", "broadcast", "reduce", "barrier")


class ScheduleError(InputError):
    """A schedule does not perform its collective. The message says where and why."""


class _Carried(NamedTuple):
    """An entry for each run of cells that a message of one step carries."""

    message: IntArray
    first: IntArray
    length: IntArray


def check_schedule(schedule: Schedule) -> None:
    """Raise ScheduleError unless the schedule is right, in whatever order its steps may run."""
    _Run(schedule, schedule.steps).check()


class SpotChecks:
    """Checks schedules as they come, until a fixed amount of work is spent or one fails."""

    def __init__(self) -> None:
        self._budget = _SPOT_CHECK_BUDGET
        self._has_failed = False
        self._seen: set[tuple[str, int]] = set()

    def doubt_about(self, schedule: Schedule) -> str | None:
        """What to say after the algorithm's name: a mistake, or that the first schedule of a kind is not checked."""
        if self._has_failed:
            return None
        kind = schedule.opcode, schedule.n
        is_first = kind not in self._seen
        self._seen.add(kind)
        what = f"{schedule.opcode} on {schedule.n} ranks"
        if not (run := self._affordable_run(schedule)):
            return f"is not checked as {what}, which takes long: use `parasim check`" if is_first else None
        try:
            run.check()
        except ScheduleError as error:
            self._has_failed = True
            return f"is not a correct {what}: {error}"
        return None

    def _affordable_run(self, schedule: Schedule) -> "_Run | None":
        if schedule.messages > self._budget:
            return None
        steps = schedule.steps
        cost = _CELLS_PER_STEP * len(steps) + schedule.messages
        if cost > self._budget:
            return None
        run = _Run(schedule, steps)
        cost += schedule.n * run.cells + sum(int(carried.length.sum()) for carried in run.carried)
        if cost > self._budget:
            return None
        self._budget -= cost
        return run


class _Run:
    def __init__(self, schedule: Schedule, steps: list[Step]) -> None:
        self.schedule, self.steps, self.n = schedule, steps, schedule.n
        self.bit = np.array([1 << position for position in range(self.n)], object)
        self.everyone = (1 << self.n) - 1
        blocks = 1 if schedule.opcode in _WITHOUT_BLOCKS else self.n
        # One division of whole numbers: equal fractions give equal floats.
        bounds, ends = np.arange(blocks + 1) / blocks, []
        for step in steps:
            part = step.part if len(step.source) else NOTHING
            message, start, stop, units = part.intervals(len(step.source))
            ends.append((message, start / units, stop / units))
        self.cuts = np.unique(np.concatenate([bounds, *(each for _, *pair in ends for each in pair)]))
        self.cells = len(self.cuts) - 1
        self.block_of = np.searchsorted(bounds, self.cuts[:-1], side="right") - 1
        self.carried = []
        for message, *pair in ends:
            first, last = np.searchsorted(self.cuts, pair)
            self.carried.append(_Carried(message, first, last - first))

    def check(self) -> None:
        if self.schedule.opcode == "barrier":
            self._check_barrier()
            return
        largest = max([self.n * self.cells, *(carried.length.sum() for carried in self.carried)])
        limits.check_limit("pieces of data to follow in one check", largest, limits.MAX_CHECKED_PIECES)
        # By position * cells + cell: the contributions that are there, and those that are there more than once.
        self.held, expected = (
            np.broadcast_to(each, (self.n, self.cells)).astype(object).ravel() for each in self._ends()
        )
        self.twice, self.stored_in, self.added_in, self.sent_in = np.zeros((4, len(self.held)), object)
        behind: dict[Entry, int] = {}  # a step and all that it waits for
        for number, (step, carried) in enumerate(zip(self.steps, self.carried, strict=True)):
            behind[step] = 1 << number
            for earlier in step.after:
                behind[step] |= behind[earlier]
            if len(step.source):
                self._run_step(number, step, carried, ~behind[step])
        self._check_result(expected)

    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """What each position holds of each cell at first, and must hold at last. 0 is nothing, or anything."""
        position, block = self.schedule.positions[:, np.newaxis], self.block_of
        own, everyone = self.bit[position], np.array(self.everyone, object)
        is_root, is_share = position == 0, position == block
        match self.schedule.opcode:
            case "all-reduce":
                return own, everyone
            case "reduce":
                return own, np.where(is_root, everyone, 0)
            case "reduce-scatter":
                return own, np.where(is_share, everyone, 0)
            case "all-gather":
                return np.where(is_share, own, 0), self.bit[block]
            case "gather":
                return np.where(is_share, own, 0), np.where(is_root, self.bit[block], 0)
            case "broadcast":
                return np.where(is_root, own, 0), self.bit[:1]
            case "scatter":
                return np.where(is_root, own, 0), np.where(is_share, self.bit[:1], 0)
        origin = (position - block) % self.n  # in an all-to-all
        if (pair_sizes := self.schedule.pair_sizes) is None:
            return own, self.bit[origin]
        return own, np.where(pair_sizes.matrix[origin, position] > 0, self.bit[origin], 0)

    def _run_step(self, number: int, step: Step, carried: _Carried, unordered: int) -> None:
        """`unordered` is the set of steps that this one does not wait for."""
        if step.reduce and self.schedule.opcode not in REDUCING_OPCODES:
            raise ScheduleError(f"step {number} reduces, but {self.schedule.opcode} has nothing to reduce")
        run, cell = runs(carried.first, carried.length)
        message = carried.message[run]
        source, target = (
            ends[message].astype(np.int64) * self.cells + cell for ends in (step.source, step.target)
        )
        self._check_sizes(number, step, message, source)

        writers = self.stored_in[source] | self.added_in[source]
        self._check_order(number, source, writers & unordered, "sends", "writes it")
        values, twice = self.held[source], self.twice[source]
        if (missing := source[values == 0]).size:
            raise ScheduleError(
                f"step {number}: {self._who(missing[0], 'sends')}, which it does not hold yet"
            )
        self.sent_in[source] |= 1 << number

        verb = "reduces into" if step.reduce else "overwrites"
        self._check_order(number, target, self.sent_in[target] & unordered, verb, "sends it")
        writers = self.stored_in[target] if step.reduce else self.stored_in[target] | self.added_in[target]
        self._check_order(number, target, writers & unordered, verb, "writes it too")  # sums commute
        if step.reduce:
            self._add(target, values, twice)
            self.added_in[target] |= 1 << number
            return
        self.held[target], self.twice[target] = values, twice
        self.stored_in[target] |= 1 << number
        if (clashes := target[(self.held[target] != values) | (self.twice[target] != twice)]).size:
            raise ScheduleError(
                f"step {number}: {self._who(clashes[0], 'receives')} in two messages that differ, "
                "and one overwrites the other"
            )

    def _add(self, target: IntArray, values: np.ndarray, twice: np.ndarray) -> None:
        turns = occurrence(target)
        for turn in range(turns.max(initial=-1) + 1):
            now = turns == turn
            places = target[now]
            self.twice[places] |= twice[now] | self.held[places] & values[now]
            self.held[places] |= values[now]

    def _check_sizes(self, number: int, step: Step, message: IntArray, places: IntArray) -> None:
        size, count = self.schedule.size, len(step.source)
        due = np.bincount(message, self._bytes_at(places), minlength=count)
        sent = np.full(count, step.sizes(size))
        if (wrong := np.flatnonzero(np.abs(sent - due) > 1e-9 * due + 1e-15 * size)).size:
            index = wrong[0]
            raise ScheduleError(
                f"step {number}: the message from position {step.source[index]} to {step.target[index]} has "
                f"{sent[index]:.10g} bytes, but must carry {due[index]:.10g} bytes of data"
            )

    def _bytes_at(self, places: IntArray) -> FloatArray:
        cell = places % self.cells
        share = np.diff(self.cuts)[cell]
        if (pair_sizes := self.schedule.pair_sizes) is None:
            return share * self.schedule.size
        # A block keeps the size that it had where it started, wherever it has been passed on to.
        origin = np.array([bits.bit_length() - 1 for bits in self.held[places]], np.int64)
        return share * self.n * pair_sizes.matrix[origin, (origin + self.block_of[cell]) % self.n]

    def _check_order(self, number: int, places: IntArray, rivals: np.ndarray, verb: str, other: str) -> None:
        if (clashes := np.flatnonzero(rivals)).size:
            rival = _members(rivals[clashes[0]])[-1]
            raise ScheduleError(
                f"step {number}: {self._who(places[clashes[0]], verb)} without waiting for step {rival}, "
                f"which {other}. Put that step in its `after`"
            )

    def _check_result(self, expected: np.ndarray) -> None:
        wrong = np.flatnonzero((expected != 0) & ((self.held != expected) | (self.twice != 0)))
        if not wrong.size:
            return
        held, twice, due = self.held[wrong[0]], self.twice[wrong[0]], expected[wrong[0]]
        mistakes = {
            "lacks {}": due & ~held,
            "holds {} in its place": held & ~due,
            "counts {} more than once": twice,
        }
        reasons = [text.format(f"the data of {_positions(bits)}") for text, bits in mistakes.items() if bits]
        raise ScheduleError(f"at the end, {self._who(wrong[0], 'has')} wrong: it {' and '.join(reasons)}")

    def _check_barrier(self) -> None:
        # Whose arrival each position knows of, once it has finished the step.
        heard: dict[Entry, np.ndarray] = {}
        for step in self.steps:
            before = np.bitwise_or.reduce([self.bit, *(heard[earlier] for earlier in step.after)])
            heard[step] = before.copy()
            if len(step.source):
                np.bitwise_or.at(heard[step], step.target, before[step.source])
        for position, known in enumerate(np.bitwise_or.reduce([self.bit, *heard.values()])):
            if late := self.everyone & ~known:
                raise ScheduleError(f"position {position} can leave before the arrival of {_positions(late)}")

    def _who(self, place: int, verb: str) -> str:
        position, cell = divmod(int(place), self.cells)
        start, stop = self.cuts[cell : cell + 2]
        if self.schedule.opcode not in _WITHOUT_BLOCKS:
            some = "" if np.count_nonzero(self.block_of == self.block_of[cell]) == 1 else "a part of "
            what = f"{some}block {self.block_of[cell]}"
        elif self.cells == 1:
            what = "the vector"
        else:
            what = f"the vector from {_fraction(start)} to {_fraction(stop)}"
        return f"position {position} {verb} {what}"


def _fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(10**7)


def _members(bits: int) -> list[int]:
    return [index for index in range(bits.bit_length()) if bits >> index & 1]


def _positions(bits: int) -> str:
    members = _members(bits)
    return f"position{'s' * (len(members) > 1)} {abridged(members, 8)}"
