"""Overlap is not free: a collective in the background takes cores and memory bandwidth from the computation."""

from dataclasses import replace

from parasim.workloads.training.actions import Action, Await, Beside, Communicate, Compute, Repeat
from parasim.workloads.training.parallel.mesh import Mesh
from parasim.workloads.training.step import Step


def with_contention(actions: list[Action], step: Step) -> list[Action]:
    """Each Beside lengthens the next computation, or the last one if it runs on into another pass."""
    slowed, lost_s = list(actions), 0.0
    last: tuple[int, Compute] | None = None
    for place, action in enumerate(actions):
        match action:
            case Beside():
                lost_s += step.timing.contention_s(
                    sum(sent_bytes(each, step.mesh) for each in action.actions)
                )
            case Await():
                lost_s = 0.0
            case Repeat():
                slowed[place] = replace(action, actions=with_contention(action.actions, step))
            case Compute():
                slowed[place] = longer = _longer(action, lost_s)
                last, lost_s = (place, longer), 0.0
    if last:
        slowed[last[0]] = _longer(last[1], lost_s)
    return slowed


def _longer(compute: Compute, seconds: float) -> Compute:
    return replace(compute, seconds=compute.seconds + seconds) if seconds else compute


def sent_bytes(action: Action, mesh: Mesh) -> float:
    if not isinstance(action, Communicate):
        return 0.0
    phases = 2 if action.opcode == "all-reduce" else 1
    return phases * action.bytes * (1 - 1 / mesh.size(action.axis))
