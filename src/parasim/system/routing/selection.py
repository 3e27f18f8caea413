"""Which of the candidates traffic takes: a system's `Selection`, and the `Balancing` of a router that senses load."""

from dataclasses import dataclass
from enum import IntEnum

from parasim import limits
from parasim.errors import unknown
from parasim.io.units import whole_number

SPRAY, ECMP, ADAPTIVE = SELECTION_RULES = ("spray", "ecmp", "adaptive")


@dataclass(frozen=True)
class Selection:
    """A message is spread evenly over the candidates, hashed to one of them, or split by their free capacity."""

    rule: str = SPRAY
    queue_pairs: int = 1  # ECMP cuts a message into so many equal flows, and hashes each

    def __post_init__(self) -> None:
        rule = str(self.rule).strip().lower()
        if rule not in SELECTION_RULES:
            raise unknown("routing", self.rule, SELECTION_RULES)
        queue_pairs = whole_number("queue_pairs", self.queue_pairs, least=1)
        limits.check_limit("queue pairs", queue_pairs, limits.MAX_QUEUE_PAIRS)
        object.__setattr__(self, "rule", rule)
        object.__setattr__(self, "queue_pairs", queue_pairs)


class Scope(IntEnum):
    """What a reading covers: one VC, or more of its port."""

    VC = 0
    MEAN = 1
    LEAST = 2
    MOST = 3
    SUM = 4  # over the VCs that the packet may take


@dataclass(frozen=True)
class CongestionSensor:
    counts_output: bool  # the flits in an output queue or crossing the router to it
    counts_downstream: bool  # those that have left it and whose credits have not come back
    scope: Scope  # LEAST and MOST are the lesser and the greater of the VC's load and its port's mean
    is_normalised: bool  # by the room in the queues that it counts
    latency_s: float
    granularity: int  # readings are rounded to multiples of its inverse, unless it is 0
    minimum: float
    offset: float = 0.0
    # Flits added in the last `phantom_span` times the channel's latency each count `phantom_share` less.
    phantom_share: float = 0.0
    phantom_span: float = 0.0


@dataclass(frozen=True)
class Balancing:
    """How routing reads the load of a packet's options."""

    sensor: CongestionSensor
    scope: Scope  # a VC's own reading, or the mean, least or most of those of its port
    keeps_earlier_best: bool  # SuperSim's single router also draws from the best of each first few options
