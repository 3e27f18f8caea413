"""What every topology comes down to: routers, the links between them, and a routing table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parasim.arrays import FloatArray, IntArray, offsets
from parasim.collectives.grid import Grid
from parasim.network.settings import Reader

ARRIVED = -1  # in a routing table: this is the destination's router


@dataclass(frozen=True)
class Routing:
    """Where a packet may go next. It takes any one of the options of its set, each equally likely.

    A packet's phase is what routing must remember of its way so far, such as having crossed a wrap-around link.
    It is 0 at first, and then follows from the link and the virtual channel (VC) just taken.
    """

    table: IntArray  # [phase, router, destination's router] -> set, or ARRIVED
    set_start: IntArray  # set s is options[set_start[s] : set_start[s + 1]]
    options: IntArray  # link * VCs + VC
    phase_after: IntArray  # [link, VC]


class OptionSets:
    """Collects the sets of a routing table, many at a time."""

    def __init__(self) -> None:
        self._sizes: list[IntArray] = [np.empty(0, np.int64)]
        self._options: list[IntArray] = [np.empty(0, np.int64)]
        self._count = 0

    def add(self, options: IntArray) -> IntArray:
        """A set for each row, of its entries that are not negative. Returns the sets' numbers."""
        self._sizes.append((options >= 0).sum(axis=1))
        self._options.append(options[options >= 0])
        self._count += len(options)
        return np.arange(self._count - len(options), self._count, dtype=np.int32)

    def routing(self, table: IntArray, phase_after: IntArray) -> Routing:
        return Routing(
            table, offsets(np.concatenate(self._sizes)), np.concatenate(self._options), phase_after
        )


@dataclass(frozen=True)
class Topology:
    router_names: list[str]
    router_of_rank: IntArray
    interface_ports: int  # links between a rank and its router, each way
    link_source: IntArray  # of the one-way links between routers
    link_target: IntArray
    link_latency: IntArray  # in cycles
    route: Callable[[int], Routing]  # given the number of VCs
    grid: Grid | None = None
    link_speed: FloatArray | float = 1.0  # in flits a cycle

    @property
    def ranks(self) -> int:
        return len(self.router_of_rank)

    @property
    def routers(self) -> int:
        return len(self.router_names)


def ranks_per_router(network: Reader) -> int:
    """SuperSim's `concentration` counts ports, not ranks."""
    ranks, left_over = divmod(network.integer("/concentration"), network.integer("/interface_ports", most=64))
    if left_over:
        raise network.error("/concentration", "must be a multiple of interface_ports")
    return ranks
