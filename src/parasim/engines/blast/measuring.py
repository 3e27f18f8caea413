"""What is measured of one application, and of all together."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.blast.sources import Messages, Pool
from parasim.engines.jit.compiling import Records
from parasim.engines.jit.heap import NEVER

_LEAST_DELIVERED = 0.95  # of the flits that were created meanwhile
_PLAINLY_DELIVERED = 0.85  # the same, early in a window
_MOST_GROWTH = 1.1  # of the latency, from the first half of a window to the second
_STANDARD_ERRORS = 4  # by which either must exceed chance


class Logged(NamedTuple):
    """Complete transactions, for a message log."""

    messages: Messages
    packets: Records  # [transaction, message, packet]


@dataclass(frozen=True, eq=False)
class Measurement:
    """A packet's latency is from its message's creation to its tail.

    Rates are shares of the speed of a rank's links. From SuperSim's settings they are flits a terminal and cycle.
    """

    injected_rate: float
    delivered_rate: float
    saturated: bool
    packets: int
    latency_cycles: float | None  # the mean. None if no packet was logged, as in a saturated network
    latency_s: float | None
    is_background: bool = field(repr=False)
    end_cycle: int = field(repr=False)
    terminal_rates: FloatArray = field(repr=False)  # [created, delivered of its own, received][terminal]
    applications: tuple["Measurement", ...] = field(default=(), repr=False)
    logged: list[Logged] = field(default_factory=list, repr=False)

    def figures(self) -> dict[str, Any]:
        names = ("latency_s", "latency_cycles", "injected_rate", "delivered_rate", "saturated")
        return {name: getattr(self, name) for name in names}


class Tally:
    def __init__(self, terminals: int, packet_flits: int) -> None:
        self.packet_flits = packet_flits
        self.flits = np.zeros((3, terminals))  # as `Measurement.terminal_rates`
        self.packets, self.latencies = 0, 0.0
        self.logged: list[Logged] = []
        self._created_squares = 0.0
        self._halves = np.zeros((3, 2))  # of the window: messages, their latencies, and the squares of those

    def count_flits(self, messages: Messages, since: int, until: int) -> None:
        created, arrived = ((since <= time) & (time < until) for time in (messages.created, messages.arrived))
        ends = ((messages.source, created), (messages.source, arrived), (messages.destination, arrived))
        for total, (terminal, counts) in zip(self.flits, ends, strict=True):
            total += np.bincount(terminal[counts], messages.flits[counts], len(total))
        self._created_squares += np.square(messages.flits[created], dtype=float).sum()

    def log(self, pool: Pool, messages: Messages, middle: int = NEVER) -> None:
        """Of complete transactions."""
        rows, latency = pool.timed.rows, (messages.arrived - messages.created).astype(float)
        packets = -(-messages.flits // self.packet_flits)
        is_cut = packets > 1
        if (rows.packets[messages.row[is_cut]] != packets[is_cut]).any():
            raise AssertionError("the network kernel has not told of each packet")
        self.packets += int(packets.sum())
        self.latencies += latency[~is_cut].sum() + rows.packet_latencies[messages.row[is_cut]].sum(
            dtype=float
        )
        is_late = messages.created >= middle
        for sums, half in zip(self._halves.T, (latency[~is_late], latency[is_late]), strict=True):
            sums += len(half), half.sum(), np.square(half).sum()
        if pool.timed.packets.size:
            self.logged.append(Logged(messages, pool.timed.packets[messages.row]))

    def falls_behind(self, plainly: bool = False) -> bool:
        created, delivered, _ = self.flits.sum(axis=1)
        chance = _STANDARD_ERRORS * np.sqrt(self._created_squares)
        share = _PLAINLY_DELIVERED if plainly else _LEAST_DELIVERED
        return bool(delivered < min(share * created, created - chance))

    def latency_grows(self) -> bool:
        """This finds an overload that is slight, or that of a few terminals."""
        counts, sums, squares = self._halves
        if counts.min() < 2:
            return False
        early, late = means = sums / counts
        chance = _STANDARD_ERRORS * np.sqrt(abs((squares / counts - means**2) / counts).sum())
        return bool(late > max(_MOST_GROWTH * early, early + chance))
