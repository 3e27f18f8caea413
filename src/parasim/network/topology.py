"""What every topology comes down to: routers, the links between them, and a routing table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray, offsets
from parasim.collectives.grid import Grid
from parasim.network.settings import Reader

ARRIVED = -1  # in a routing table: this is the destination's router


@dataclass(frozen=True)
class Routing:
    """Where a packet may go next. It takes any one of the options of its set, each equally likely.

    A packet's phase is what routing must remember of its way so far, such as having crossed a wrap-around link.
    It is 0 at first, and then follows from the link and the virtual channel (VC) just taken.
    Only routers that hold ranks are destinations: the table's other columns mean nothing.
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


def on_vcs(links: IntArray, vcs: int, first: int = 0, step: int = 1) -> IntArray:
    """For each row of links, the options that take one of them on every `step`-th VC. -1 is no link."""
    options = links[:, :, np.newaxis] * vcs + np.arange(first, vcs, step)
    return options.reshape(len(links), -1)


class _LinkColumns(TypedDict):
    link_source: IntArray
    link_target: IntArray
    link_latency: IntArray


class Links:
    """Collects one-way links, many at a time."""

    def __init__(self) -> None:
        self._table = np.empty((3, 0), np.int64)

    def __len__(self) -> int:
        return self._table.shape[1]

    def check_room(self, more: int) -> None:
        limits.check_limit("links", len(self) + more, limits.MAX_LINKS)

    def add(self, source: IntArray, target: IntArray, latency: IntArray | int) -> IntArray:
        """Returns the links' numbers, in the shape to which the arguments broadcast."""
        first, added = len(self), np.array(np.broadcast_arrays(source, target, latency), np.int64)
        self.check_room(added[0].size)
        self._table = np.hstack([self._table, added.reshape(3, -1)])
        return np.arange(first, len(self)).reshape(added.shape[1:])

    def columns(self) -> _LinkColumns:
        source, target, latency = self._table
        return {"link_source": source, "link_target": target, "link_latency": latency}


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
    link_direction: IntArray | int = 0  # routing by load draws a direction first, then compares its links
    rank_link_speed: FloatArray | float = 1.0  # by rank: of each link between it and its router
    rank_link_latency: IntArray | None = None  # by rank, where it is not the settings' external latency
    # [router, axis]. Coordinates on a grid, (column, level) in a fat tree, (member, group) in a dragonfly.
    router_places: IntArray | None = None

    @property
    def ranks(self) -> int:
        return len(self.router_of_rank)

    @property
    def routers(self) -> int:
        return len(self.router_names)


def ranks_per_router(network: Reader) -> int:
    """SuperSim's `concentration` counts ports, not ranks."""
    ranks, left_over = divmod(
        network.integer("/concentration"), network.integer("/interface_ports", most=limits.MAX_PORTS)
    )
    if left_over:
        raise network.error("/concentration", "must be a multiple of interface_ports")
    return ranks


def is_scaled(network: Reader) -> bool:
    """Whether a channel's latency grows with the distance between its routers."""
    return bool(network.modelled("/channel_mode", ["fixed", "scalar"], default="fixed") == "scalar")


def scaled_latency(network: Reader, pointer: str, distance: IntArray) -> IntArray:
    """The scalar at `pointer` times the distance, rounded up. SuperSim holds the scalar in single precision."""
    if not 1e-6 <= network.number(pointer) <= 1e6:
        raise network.error(pointer, "must be between 1e-6 and 1e6")
    return np.ceil(float(np.float32(network.number(pointer))) * abs(distance)).astype(np.int64)
