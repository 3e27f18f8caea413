"""The steps so far, and the rolling of a loop's iterations into a Loop.

A graph's loop can hold only iterations that are closed: each awaits the transfers that it starts, and no
others, and receives the messages that it sends, and no others.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from parasim.workloads.hlo.messages import Messages, Route
from parasim.workloads.hlo.module import Op
from parasim.workloads.hlo.steps import Fork, Loop, Step, Transfer, Wait, outside_loops
from parasim.workloads.hlo.transfers import PAIRED


class Timeline:
    def __init__(self, messages: Messages) -> None:
        self.steps: list[Step] = []
        self._messages = messages
        self._surplus: Counter[Route] = Counter()  # of sends over recvs

    def add(self, *steps: Step) -> None:
        self.steps += steps
        for route, change in self._changes(steps):
            self._surplus[route] += change

    def take_back(self, length: int) -> list[Step]:
        """Remove the steps that came after there were `length`."""
        steps, self.steps[length:] = self.steps[length:], []
        for route, change in self._changes(steps):
            self._surplus[route] -= change
        return steps

    def are_messages_closed(self, steps: list[Step]) -> bool:
        """Whether the steps, if they came next, would receive just what they send."""
        surplus: Counter[Route] = Counter()
        for route, change in self._changes(steps):
            surplus[route] += change
        return not any(change or self._surplus[route] for route, change in surplus.items())

    def is_closed(self, steps: list[Step]) -> bool:
        inside = list(outside_loops(steps))
        started = {step.start for step in inside if isinstance(step, Fork)}
        awaited = {start for step in inside if isinstance(step, Wait) for start in step.starts}
        return started == awaited and self.are_messages_closed(steps)

    def add_rotated(self, loop: Op, count: int, first: list[Step], second: list[Step]) -> bool:
        """Add `count` like iterations, given the first two, as a Loop from the middle of one to the middle of
        the next. Returns whether there is such a point, at which nothing is under way."""
        length = len(self.steps)
        for cut, step in enumerate(first if first == second else [], start=1):
            self.add(step)
            if isinstance(step, Wait | Transfer) and self.is_closed(body := first[cut:] + second[:cut]):
                self.add(Loop(loop, count - 1, body, []), *second[cut:])
                return True
        self.take_back(length)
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
