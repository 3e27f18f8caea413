"""What the terminals send, and how a run is measured. Times are in cycles of the terminals' clock."""

from dataclasses import dataclass

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.workloads.blast.patterns import Pattern


@dataclass(frozen=True, eq=False)
class Sizes:
    """A message has one of these numbers of flits."""

    flits: IntArray
    probabilities: FloatArray | None = None  # None if they are equal

    @property
    def most(self) -> int:
        return int(self.flits.max())

    @property
    def mean(self) -> float:
        return float(np.average(self.flits, weights=self.probabilities))

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> IntArray:
        if len(self.flits) == 1:
            return np.full(shape, self.most)
        return random.choice(self.flits, shape, p=self.probabilities)


@dataclass(frozen=True)
class Responses:
    sizes: Sizes
    processing_cycles: int = 0
    protocol_class: int = 0


@dataclass(frozen=True)
class WarmUp:
    """SuperSim's rule for when to measure. The names are those of its settings."""

    threshold: float  # the share of terminals that must be warm
    interval: int  # flits between a terminal's samples
    window: int  # samples in a fit
    attempts: int
    num_transactions: int  # that each terminal then completes
    max_saturation_cycles: int | None  # None: a saturated network is not logged


@dataclass(frozen=True, eq=False)
class Blast:
    """One application, with a terminal on every rank of the system."""

    rates: FloatArray  # by terminal: flits of requests a cycle
    pattern: Pattern
    sizes: Sizes
    transaction_size: int = 1  # requests
    draws_each_request: bool = False  # or else a transaction has one destination and size
    protocol_class: int = 0
    responses: Responses | None = None
    warm_up: WarmUp | None = None  # None only where the workload has a window
    number: int = 0  # among the applications, for the logs

    @property
    def most_flits(self) -> int:
        return max(self.sizes.most, self.responses.sizes.most if self.responses else 0)


@dataclass(frozen=True)
class Workload:
    name: str  # for messages
    applications: tuple[Blast, ...]
    cycle: int  # in the system's time units
    window: range | None = None  # the cycles to measure, in place of the applications' own rules
    is_background: bool = False  # a graph starts with the measurement, which lasts until the graph ends
    keeps_messages: bool = False  # for a message log
    gives_up_early: bool = False  # within the window, once an overload is plain
    full_rate: float = 1.0  # the flits a terminal and cycle that a measured rate of 1 stands for

    @property
    def most_flits(self) -> int:
        return max(each.most_flits for each in self.applications)


def idle_graph() -> Graph:
    """What an engine is given beside traffic that runs alone."""
    return Graph("traffic", Builder().subroutine("main", []), 0)
