"""What the ranks do, in order, once a module's control flow has been followed.

Steps are equal if they do the same, so that equal iterations can be told.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.work import Work

Ranks = frozenset[int]


class Place(NamedTuple):
    """Who comes to an op, and how often."""

    ranks: Ranks
    runs: float


@dataclass(frozen=True, slots=True)
class Delay:
    op: Op
    ranks: Ranks
    work: Work
    seconds: float


@dataclass(frozen=True, slots=True)
class Transfer:
    op: Op
    ranks: Ranks
    roots: tuple[int, ...] = ()  # for each operand, its root's place in the group, if an operand gives them


@dataclass(eq=False, slots=True)
class Start:
    """Names one execution of an asynchronous op."""

    op: Op
    ranks: Ranks


@dataclass(frozen=True, slots=True)
class Fork:
    """Steps that run beside those that follow, until a Wait."""

    steps: list[Step]
    start: Start = field(compare=False)


@dataclass(frozen=True, slots=True)
class Wait:
    op: Op
    ranks: Ranks
    starts: tuple[Start, ...] = field(compare=False)


@dataclass(frozen=True, slots=True)
class Loop:
    """Each iteration awaits the transfers that it starts, and receives the messages that it sends."""

    op: Op
    count: int
    body: list[Step]
    condition: list[Step]


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    probability: float
    steps: list[Step]


@dataclass(frozen=True, slots=True)
class Draw:
    """A conditional whose branch is left to chance."""

    op: Op
    branches: list[Branch]


@dataclass(frozen=True, slots=True)
class Caveat:
    wording: str
    name: str


Step = Delay | Transfer | Fork | Wait | Loop | Draw | Caveat


def outside_loops(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps at any depth, but for those in a Loop."""
    for step in steps:
        yield step
        if isinstance(step, Fork):
            yield from outside_loops(step.steps)
        elif isinstance(step, Draw):
            for branch in step.branches:
                yield from outside_loops(branch.steps)


def started_and_awaited(steps: Iterable[Step]) -> tuple[list[Start], set[Start]]:
    """The asynchronous ops that the steps start, in order, and those that they wait for. Loops are left out."""
    inside = list(outside_loops(steps))
    started = [step.start for step in inside if isinstance(step, Fork)]
    return started, {start for step in inside if isinstance(step, Wait) for start in step.starts}
