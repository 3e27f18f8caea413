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
    communications: int  # of all ranks: a measure of the simulation's


@dataclass
class _Clock:
    main: float = 0.0
    beside: float = 0.0
    communications: int = 0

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
    communications = step.mesh.stage_ranks * sum(clock.communications for clock in clocks)
    return Rehearsal(max(clock.end for clock in clocks), walk.actions, communications)


def seconds_of(actions: list[Action], mesh: Mesh, seconds: Seconds) -> float:
    """For actions with no message between stages."""
    return _Walk(mesh, seconds).alone(actions).end


class _Walk:
    def __init__(self, mesh: Mesh, seconds: Seconds) -> None:
        self.actions = 0
        self._mesh, self._seconds = mesh, seconds
        self._arrivals: dict[tuple[int, int, int], deque[float]] = defaultdict(deque)  # source, target, tag
        self._alone: dict[
            int, tuple[_Clock, list[Action]]
        ] = {}  # by the list's id, which keeping it reserves

    def alone(self, actions: list[Action]) -> _Clock:
        if id(actions) not in self._alone:
            clock = _Clock()
            deque(self.through(actions, 0, clock), maxlen=0)
            self._alone[id(actions)] = clock, actions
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
                    clock.communications += 1
                case Await():
                    clock.main = clock.end
                case Repeat() if action.name == "microbatches" and self._mesh.stages > 1:
                    for _ in range(action.count):
                        inner = _Clock(clock.main, communications=clock.communications)
                        yield from self.through(action.actions, stage, inner)
                        clock.main, clock.communications = inner.end, inner.communications
                case Repeat() | Alongside() | Beside():
                    self._nested(action, clock)

    def _nested(self, action: Repeat | Alongside | Beside, clock: _Clock) -> None:
        inner, count = self.alone(action.actions), action.count if isinstance(action, Repeat) else 1
        clock.communications += count * inner.communications
        if isinstance(action, Beside):
            clock.beside = clock.end + inner.end
        elif isinstance(action, Alongside):
            clock.main += max(action.compute.seconds, inner.end)
        else:
            clock.main += count * inner.end

    def _message(self, action: Communicate, stage: int, clock: _Clock) -> Iterator[bool]:
        peer = (stage + (1 if action.axis == NEXT else -1)) % self._mesh.stages
        clock.communications += 1
        if action.opcode == "send":
            self._arrivals[stage, peer, action.tag].append(clock.main + self._seconds(action, self._mesh))
            return
        arrivals = self._arrivals[peer, stage, action.tag]
        while not arrivals:
            yield True
        clock.main = max(clock.main, arrivals.popleft())
