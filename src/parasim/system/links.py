"""The table of links. Its nodes are numbered switches first, then ranks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import FloatArray, IntArray

NO_LINK = -1


class Channel(NamedTuple):
    """What a link is like. Either value may be an array, to vary from link to link."""

    bytes_per_s: ArrayLike
    latency_s: ArrayLike


class Attachment(NamedTuple):
    """How ranks hang on the switches of a regular topology."""

    ranks: int  # on each switch that has any
    ports: int  # of each rank: its links to the switch, each way
    channel: Channel


@dataclass(frozen=True, eq=False)
class Links:
    """One-way links: those from ranks, by rank; those from switches to ranks, by rank; those between switches."""

    source: IntArray
    target: IntArray
    bytes_per_s: FloatArray
    latency_s: FloatArray
    direction: IntArray  # 1 if it leads down a dimension of a torus or a mesh, else 0

    def __len__(self) -> int:
        return len(self.source)


class LinkList:
    """Collects links, many at a time, in the order of the table."""

    def __init__(self, switches: int) -> None:
        limits.check_limit("routers", switches, limits.MAX_ROUTERS)
        self.switches = switches
        self._batches: list[tuple[slice, tuple[int, ...], tuple[ArrayLike, ...]]] = []
        self._count = self._of_ranks = 0

    def __len__(self) -> int:
        return self._count

    def attach(self, switches: int, attachment: Attachment) -> int:
        """Hang ranks on the first so many switches. Returns the number of ranks."""
        ranks = switches * attachment.ranks
        limits.check_limit("ranks", ranks, limits.MAX_RANKS)
        self.attach_each(np.arange(ranks) // attachment.ranks, attachment.ports, attachment.channel)
        return ranks

    def attach_each(self, switch_of_rank: IntArray, ports: int, channel: Channel) -> None:
        """The channel's arrays, if it has any, have a row a rank."""
        rank = self.switches + np.arange(len(switch_of_rank))[:, np.newaxis]
        switch = np.repeat(switch_of_rank[:, np.newaxis], ports, axis=1)
        self._of_ranks = 2 * switch.size
        self.add(rank, switch, channel)
        self.add(switch, rank, channel)

    def check_room(self, more: int) -> None:
        limits.check_limit("links", self._count - self._of_ranks + more, limits.MAX_LINKS)

    def add(self, source: IntArray, target: IntArray, channel: Channel, direction: int = 0) -> IntArray:
        """Returns the links' numbers, in the shape to which the arguments broadcast."""
        columns = (source, target, *channel, direction)
        spread, first = np.broadcast(*columns), self._count
        self.check_room(spread.size)
        self._count += spread.size
        self._batches.append((slice(first, self._count), spread.shape, columns))
        return np.arange(first, self._count).reshape(spread.shape)

    def table(self) -> Links:
        types = (np.int64, np.int64, np.float64, np.float64, np.int8)
        table: list[np.ndarray] = [np.empty(self._count, each) for each in types]
        for rows, shape, columns in self._batches:
            for whole, values in zip(table, columns, strict=True):
                whole[rows].reshape(shape)[...] = values
        return Links(*table)
