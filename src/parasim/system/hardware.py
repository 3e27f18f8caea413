"""The inside of a rank and of a switch."""

from dataclasses import dataclass

import numpy as np

from parasim.arrays import IntArray
from parasim.system.pipeline import Pipeline
from parasim.system.routing.selection import Balancing


@dataclass(frozen=True)
class EndPoint:
    cores: int
    bytes_per_flit: int
    packet_flits: int
    units_per_second: float  # all times in an engine are whole units
    shuffles_sends: bool  # those of one instant, as SuperSim's event queue does
    message_overhead_s: float  # a send holds a core for this long
    protocol_class: int = 0  # of its messages
    class_of_opcode: tuple[tuple[str, int], ...] = ()  # the instructions whose messages have another


@dataclass(frozen=True)
class Depth:
    """The flits that an input queue holds: so many for each cycle of its channel's latency, within bounds."""

    per_cycle: float
    least: int
    most: int

    def at(self, latency: IntArray | int) -> IntArray:
        return np.minimum(np.maximum(np.ceil(self.per_cycle * latency), self.least), self.most).astype(
            np.int64
        )


@dataclass(frozen=True)
class Router:
    """The plain output-queued router, unless it has a `pipeline`. Depths are in flits."""

    cycle_s: float  # the step in which it works
    vcs: int
    routing_s: float
    transfer_s: float
    crossbar_s: float
    interface_s: float  # of the interface's crossbar
    input_depth: Depth
    interface_credits: Depth
    output_depth: int | None  # None is infinite
    fixes_message_queue: bool  # a message's packets all take one port and VC of the interface
    injects_adaptively: bool  # into the emptiest queue of the interface
    ejects_on_same_parity: bool  # a torus that routes by port keeps a packet on odd or on even VCs to the end
    balancing: Balancing | None
    pipeline: Pipeline | None = None  # it takes the place of the four fields above
