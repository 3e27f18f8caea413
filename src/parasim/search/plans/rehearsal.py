"""A step's time if no two communications ever slowed each other. One rank stands for each stage."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from parasim.search.plans.timing import Seconds
from parasim.workloads.training.actions import Action, Alongside, Await, Beside, Communicate, Compute, Repeat
from parasim.workloads.training.parallel.mesh import NEXT, Mesh
from parasim.workloads.training.stage import Stage
from parasim.workloads.training.step import Step

_MESSAGES = ("send", "recv")


class Rehearsal(NamedTuple):
    step_s: float
    actions: int  # that it went through: a measure of its own cost


@dataclass
class _Clock:
    main: float = 0.0
    beside: float = 0.0

    @property
    def end(self) -> float:
        return max(self.main, self.beside)


def rehearse(step: Step, seconds: Seconds) -> Rehearsal:
    walk, clocks = _Walk(step.mesh, seconds), [_Clock() for _ in range(step.mesh.stages)]
    running = deque(
        walk.through(Stage(index, step).actions(), index, clock) for index, clock in enumerate(clocks)
    )
    while running:
        stage = running.popleft()
        if next(stage, False):
            running.append(stage)
    return Rehearsal(max(clock.end for clock in clocks), walk.actions)


def seconds_of(actions: list[Action], mesh: Mesh, seconds: Seconds) -> float:
    """For actions with no message between stages."""
    return _Walk(mesh, seconds).alone_s(actions)


class _Walk:
    def __init__(self, mesh: Mesh, seconds: Seconds) -> None:
        self.actions = 0
        self._mesh, self._seconds = mesh, seconds
        self._arrivals: dict[tuple[int, int, int], deque[float]] = defaultdict(deque)  # source, target, tag
        self._alone: dict[int, tuple[float, list[Action]]] = {}  # by the list's id, which keeping it reserves

    def alone_s(self, actions: list[Action]) -> float:
        if id(actions) not in self._alone:
            clock = _Clock()
            deque(self.through(actions, 0, clock), maxlen=0)
            self._alone[id(actions)] = clock.end, actions
        return self._alone[id(actions)][0]

    def through(self, actions: list[Action], stage: int, clock: _Clock) -> Iterator[bool]:
        """Yields whenever it waits for a message that is not yet sent."""
        self.actions += len(actions)
        for action in actions:
            match action:
                case Compute():
                    clock.main += action.seconds
                case Communicate() if action.opcode in _MESSAGES:
                    yield from self._message(action, stage, clock)
                case Communicate():
                    clock.main += self._seconds(action, self._mesh)
                case Await():
                    clock.main = clock.end
                case Repeat() if action.name == "microbatches" and self._mesh.stages > 1:
                    for _ in range(action.count):
                        inner = _Clock(clock.main)
                        yield from self.through(action.actions, stage, inner)
                        clock.main = inner.end
                case Repeat() | Alongside() | Beside():
                    self._nested(action, clock)

    def _nested(self, action: Repeat | Alongside | Beside, clock: _Clock) -> None:
        inner_s = self.alone_s(action.actions)
        if isinstance(action, Beside):
            clock.beside = clock.end + inner_s
        elif isinstance(action, Alongside):
            clock.main += max(action.compute.seconds, inner_s)
        else:
            clock.main += action.count * inner_s

    def _message(self, action: Communicate, stage: int, clock: _Clock) -> Iterator[bool]:
        peer = (stage + (1 if action.axis == NEXT else -1)) % self._mesh.stages
        if action.opcode == "send":
            self._arrivals[stage, peer, action.tag].append(clock.main + self._seconds(action, self._mesh))
            return
        arrivals = self._arrivals[peer, stage, action.tag]
        while not arrivals:
            yield True
        clock.main = max(clock.main, arrivals.popleft())
