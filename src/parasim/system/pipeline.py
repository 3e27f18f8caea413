"""A router as a pipeline of parts, for all that the plain output-queued router of hardware.py cannot describe."""

from dataclasses import dataclass
from enum import Enum, auto

from parasim.system.routing.schemes import Scheme
from parasim.system.routing.selection import CongestionSensor


class Arbiter(Enum):
    ROUND_ROBIN = auto()
    LEAST_RECENT = auto()
    RANDOM = auto()
    RANDOM_START = auto()  # the first after a random place
    OLDEST = auto()
    YOUNGEST = auto()


@dataclass(frozen=True)
class Scheduler:
    """Lets one flit a cycle through an output."""

    arbiter: Arbiter
    needs_whole_packet: bool  # a head waits for the credits of all its flits
    locks: bool  # the output serves one packet until its tail
    unlocks_when_idle: bool


@dataclass(frozen=True)
class Allocator:
    """Matches the heads of packets with free output VCs."""

    of_outputs: Arbiter = Arbiter.ROUND_ROBIN
    of_heads: Arbiter = Arbiter.ROUND_ROBIN
    heads_pick_first: bool = False
    rounds: int = 1
    slips: bool = True  # only the arbiters of a match move on
    is_wavefront: bool = False  # `of_outputs` then says how the first diagonal moves


@dataclass(frozen=True)
class InputSide:
    """Of a router that allocates VCs and crosses its crossbar flit by flit."""

    allocator: Allocator
    waits_for_switch: bool  # a head asks for a VC only once the packet before it has gone
    stores_packets: bool
    crossbar: Scheduler


@dataclass(frozen=True)
class ProtocolClass:
    vcs: int
    scheme: Scheme | None = None  # None if it carries no traffic
    fixes_message_queue: bool = False
    injects_adaptively: bool = False


@dataclass(frozen=True)
class Pipeline:
    """An input-queued router has only an input side, an output-queued one only an output side."""

    cycle: int  # of the router's own clock, in time units
    crossing: int  # in those cycles
    input_side: InputSide | None
    output_side: Scheduler | None
    interface: Scheduler
    ages_at_each_router: bool  # arbiters see when a packet came, and not when it was made
    sensor: CongestionSensor | None
    classes: tuple[ProtocolClass, ...]
