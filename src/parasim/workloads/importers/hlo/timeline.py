"""The steps so far, and the rolling of a loop's iterations into a Loop.

A graph's loop can hold only iterations that are closed: each awaits the transfers that it starts, and no
others, and receives the messages that it sends, and no others.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from parasim.workloads.importers.hlo import caveats
from parasim.workloads.importers.hlo.messages import Messages, Route
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.steps import (
    Caveat,
    Loop,
    Place,
    Start,
    Step,
    Transfer,
    Wait,
    outside_loops,
    started_and_awaited,
)
from parasim.workloads.importers.hlo.transfers import PAIRED, Devices
from parasim.workloads.importers.hlo.values import Unknown, Value, ranks_where


class Mark(NamedTuple):
    """A point to go back to."""

    steps: int
    spread: dict[object, Start]


class Timeline:
    def __init__(self, devices: Devices, messages: Messages) -> None:
        self.steps: list[Step] = []
        self.spread: dict[object, Start] = {}  # collectives that fusions have started, by channel
        self.blamed: set[Op] = set()  # what kept a branch or a count from being known
        self._devices, self._messages = devices, messages
        self._surplus: Counter[Route] = Counter()  # of sends over recvs

    def add(self, *steps: Step) -> None:
        self.steps += steps
        for route, change in self._changes(steps):
            self._surplus[route] += change

    def blame(self, value: Value) -> str:
        """Why the value decides nothing, for a warning. If a loop is the cause, it will be unrolled."""
        if not isinstance(value, Unknown):
            return ""
        self.blamed.add(value.cause)
        return f", which depends on {value}"

    def narrowed(self, op: Op, place: Place, chosen: np.ndarray) -> Place:
        """The place of those ranks that the op lets on."""
        if chosen.all() or not chosen.any():
            return place if chosen.all() else place._replace(ranks=frozenset())
        if self._devices.ranks != self._devices.count:
            self.add(Caveat(caveats.SCALED_IDS, op.name))
        ranks = place.ranks & ranks_where(chosen)
        return Place(ranks, place.runs * len(ranks) / len(place.ranks))

    def mark(self) -> Mark:
        return Mark(len(self.steps), dict(self.spread))

    def undo(self, mark: Mark) -> None:
        self.take_back(mark)
        self.spread = dict(mark.spread)

    def take_back(self, mark: Mark) -> list[Step]:
        """Remove the steps since the mark, to add them in another form."""
        steps, self.steps[mark.steps :] = self.steps[mark.steps :], []
        for route, change in self._changes(steps):
            self._surplus[route] -= change
        return steps

    def _are_messages_closed(self, steps: list[Step]) -> bool:
        """Whether the steps, if they came next, would receive just what they send."""
        surplus: Counter[Route] = Counter()
        for route, change in self._changes(steps):
            surplus[route] += change
        return not any(change or self._surplus[route] for route, change in surplus.items())

    def is_closed(self, steps: list[Step]) -> bool:
        started, awaited = started_and_awaited(steps)
        return set(started) == awaited and self._are_messages_closed(steps)

    def add_rotated(self, loop: Op, count: int, first: list[Step], second: list[Step]) -> bool:
        """Add `count` like iterations, given the first two, as a Loop from the middle of one to the middle of
        the next. Returns whether there is such a point, at which nothing is under way."""
        if first != second:
            return False
        mark = self.mark()
        for cut, step in enumerate(first, start=1):
            self.add(step)
            if isinstance(step, Wait | Transfer) and self.is_closed(body := first[cut:] + second[:cut]):
                self.add(Loop(loop, count - 1, body, []), *second[cut:])
                return True
        self.take_back(mark)
        return False

    def add_iterations(self, loop: Op, iterations: list[list[Step]]) -> None:
        """Add them one by one, but each run of like and closed ones as a Loop."""
        for _, run in groupby(iterations):
            alike = list(run)
            if len(alike) > 1 and all(map(self.is_closed, alike)):
                self.add(Loop(loop, len(alike), alike[0], []))
            else:
                self.add(*(step for steps in alike for step in steps))

    def _changes(self, steps: Iterable[Step]) -> Iterator[tuple[Route, int]]:
        for step in outside_loops(steps):
            if isinstance(step, Transfer) and step.op.action in PAIRED:
                for side, route in self._messages.open_ends(step.op, step.ranks):
                    yield route, 1 if side == "send" else -1
