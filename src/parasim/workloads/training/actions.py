"""What a rank does, in order: the plan that its graph is written from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from parasim.graph.pair_sizes import PairSizes


@dataclass(frozen=True, slots=True)
class Compute:
    first: str  # the names of the first and the last piece of work in it
    last: str
    seconds: float
    flops: float = 0.0
    bytes: float = 0.0

    @property
    def name(self) -> str:
        return self.first if self.first == self.last else f"{self.first} to {self.last}"

    def part(self, share: float) -> Compute:
        return Compute(self.first, self.last, self.seconds * share, self.flops * share, self.bytes * share)

    def slowed(self, factor: float) -> Compute:
        return Compute(self.first, self.last, self.seconds * factor, self.flops, self.bytes)


@dataclass(frozen=True, slots=True)
class Read:
    seconds: float
    bytes: float


@dataclass(frozen=True, slots=True)
class Communicate:
    name: str
    opcode: str
    axis: str
    bytes: float
    reduction_s: float = 0.0
    pair_sizes: PairSizes | None = None
    tag: int = 0


@dataclass(frozen=True, slots=True)
class Alongside:
    """The computation and the actions start together, and the rank goes on when both are over."""

    compute: Compute
    actions: list[Action]


@dataclass(frozen=True, slots=True)
class Beside:
    """Starts once the rank has come this far and the previous Beside is over. The rank goes on meanwhile."""

    actions: list[Action]


@dataclass(frozen=True, slots=True)
class Await:
    """Waits until every Beside so far is over."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """Each round ends with an Await."""

    name: str
    count: int
    actions: list[Action]


Action = Compute | Read | Communicate | Alongside | Beside | Await | Repeat


def repeated(name: str, count: int, actions: list[Action]) -> list[Action]:
    return [Repeat(name, count, actions)] if count > 1 else actions * count


def overlaps(actions: list[Action]) -> bool:
    return any(
        overlaps(action.actions) if isinstance(action, Repeat) else isinstance(action, Alongside | Beside)
        for action in actions
    )


def merged(actions: Iterable[Action]) -> list[Action]:
    """With each run of computations as one, which keeps the graph small."""
    short: list[Action] = []
    for action in actions:
        if short and isinstance(action, Compute) and isinstance(before := short[-1], Compute):
            totals = before.seconds + action.seconds, before.flops + action.flops, before.bytes + action.bytes
            short[-1] = Compute(before.first, action.last, *totals)
        else:
            short.append(action)
    return short
