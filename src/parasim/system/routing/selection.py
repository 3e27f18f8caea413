"""Which of its candidates a packet takes: any at random, or with `Balancing` the least congested."""

from dataclasses import dataclass
from enum import IntEnum


class Scope(IntEnum):
    """What a reading covers: one VC, or more of its port."""

    VC = 0
    MEAN = 1
    LEAST = 2
    MOST = 3


@dataclass(frozen=True)
class CongestionSensor:
    counts_output: bool  # the flits in an output queue or crossing the router to it
    counts_downstream: bool  # those that have left it and whose credits have not come back
    scope: Scope  # LEAST and MOST are the lesser and the greater of the VC's load and its port's mean
    is_normalised: bool  # by the room in the queues that it counts
    latency_s: float
    granularity: int  # readings are rounded to multiples of its inverse, unless it is 0
    minimum: float


@dataclass(frozen=True)
class Balancing:
    """A packet takes the least congested of its minimal options."""

    sensor: CongestionSensor
    scope: Scope  # a VC's own reading, or the mean, least or most of those of its port
    keeps_earlier_best: bool  # SuperSim's single router also draws from the best of each first few options
