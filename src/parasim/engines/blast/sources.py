"""The terminals of one application: drawing their transactions, and following them until they are complete."""

import math
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.heap import NEVER
from parasim.engines.runtime.timed_sends import PAUSE, new_timed_sends
from parasim.engines.runtime.traffic import Traffic
from parasim.workloads.blast.model import Blast

_MESSAGES_PER_SPAN = 16_384  # enough to hide the cost of a call, and few enough to stay in the cache
_LEAST_TRANSACTIONS = 4  # of a terminal in a span


class Messages(NamedTuple):
    """A row for each transaction: its requests, then their responses. What has not happened has the time NEVER."""

    row: IntArray  # in the pool
    source: IntArray
    destination: IntArray
    flits: IntArray
    created: IntArray
    arrived: IntArray

    def of(self, transactions: np.ndarray) -> "Messages":
        return Messages(*(column.compress(transactions, axis=0) for column in self))


class PoolFull(Exception):
    pass


class Pool:
    """The timed sends, with the rows of `traffic` that stand for them."""

    def __init__(self, traffic: Traffic, logged_packets: int) -> None:
        self.traffic, rows = traffic, len(traffic.flits)
        self.timed = new_timed_sends(rows, logged_packets)
        self._free, self._count = np.arange(rows - 1, PAUSE, -1), rows - 1
        unsent = new_timed_sends(1).rows
        unsent.created = unsent.arrived = NEVER
        self._unsent = unsent.view(f"V{unsent.itemsize}", np.ndarray)  # as bytes, a row is copied at once

    def take(self, shape: tuple[int, ...]) -> IntArray:
        end, self._count = self._count, self._count - math.prod(shape)
        if self._count < 0:
            raise PoolFull
        taken = self._free[self._count : end].reshape(shape).copy()
        rows = self.timed.rows
        rows.view(self._unsent.dtype, np.ndarray).put(taken, self._unsent)
        return taken

    def give_back(self, rows: IntArray) -> None:
        self._free[self._count : self._count + rows.size] = rows.ravel()
        self._count += rows.size

    def messages(self, rows: IntArray, now: int) -> Messages:
        traffic, timed = self.traffic, self.timed.rows
        columns = (traffic.source, traffic.destination, traffic.flits, timed.created, timed.arrived)
        messages = Messages(rows, *(column[rows] for column in columns))
        messages.arrived[messages.arrived >= now] = NEVER
        return messages


def order_of(cycles: IntArray) -> IntArray:
    """A stable sort. Those of a span mostly fit into 16 bits, which NumPy sorts by digits."""
    later = cycles - cycles.min(initial=NEVER)
    return later.astype(np.min_scalar_type(later.max(initial=0))).argsort(kind="stable")


def transactions_per_span(blast: Blast) -> int:
    """Of its busiest terminal."""
    return max(_MESSAGES_PER_SPAN // messages_per_round(blast), _LEAST_TRANSACTIONS)


def messages_per_round(blast: Blast) -> int:
    """With one transaction from each terminal."""
    return len(blast.rates) * blast.transaction_size * (2 if blast.responses else 1)


class Sources:
    """Injection is paced: after F flits a terminal waits F / rate cycles, rounded up or down at random."""

    def __init__(self, blast: Blast, cycle: int, random: np.random.Generator) -> None:
        self.blast, self.cycle, self.random = blast, cycle, random
        self.active = np.flatnonzero(blast.rates)
        self.mean_gap = blast.sizes.mean * blast.transaction_size / blast.rates.max()  # the shortest
        self.open = np.empty((0, messages_per_round(blast) // len(blast.rates)), np.int64)  # rows of the pool
        self._rates = blast.rates[self.active, None]
        longest = self._gaps(np.full(self._rates.shape, blast.sizes.most))[:, 0]
        self._next = random.integers(1, 3 * longest + 1, endpoint=True)  # by active terminal, in cycles

    @property
    def span(self) -> int:
        """In cycles. Each span has a pass over the open transactions, so it should create about as many."""
        transactions = max(transactions_per_span(self.blast), len(self.open) / len(self.blast.rates))
        return max(int(transactions * self.mean_gap), 1)

    @property
    def longest_mean_gap(self) -> float:
        return float(self.mean_gap * self._rates.max() / self._rates.min())

    def stop(self) -> None:
        self._next[:] = NEVER

    def create(self, pool: Pool, until: int) -> IntArray:
        """The transactions of the cycles before `until`. Returns the rows of their requests."""
        blast = self.blast
        requests: list[IntArray] = [np.empty(0, np.int64)]
        draws = blast.transaction_size if blast.draws_each_request else 1
        while (soonest := self._next.min()) < until:
            count = int((until - soonest) / self.mean_gap) + 2
            flits = blast.sizes.draw(self.random, (len(self.active), count, draws))
            # As in SuperSim, the gap is that of a transaction whose requests all have the size of its last.
            cycles = np.column_stack([self._next, self._gaps(flits[:, :, -1])]).cumsum(axis=1)
            is_due = cycles[:, :-1] < until
            self._next = cycles[np.arange(len(cycles)), is_due.sum(axis=1)]
            sources = self.active[is_due.nonzero()[0], None].repeat(draws, axis=1)
            requests.append(self._post(pool, sources, flits[is_due], cycles[:, :-1][is_due]).ravel())
        return np.concatenate(requests)

    def _gaps(self, flits: IntArray) -> IntArray:
        cycles = flits * self.blast.transaction_size / self._rates
        return (cycles + self.random.random(cycles.shape)).astype(np.int64)

    def _post(self, pool: Pool, sources: IntArray, flits: IntArray, cycles: IntArray) -> IntArray:
        blast, traffic, timed = self.blast, pool.traffic, pool.timed.rows
        in_order = pool.take((len(cycles), self.open.shape[1]))  # of time, as the kernel will read them
        self.open, rows = np.concatenate([self.open, in_order]), np.empty_like(in_order)
        rows[order_of(cycles)] = in_order
        requests, responses = rows[:, : blast.transaction_size], rows[:, blast.transaction_size :]
        destinations = blast.pattern(self.random, sources)
        traffic.source[requests], traffic.destination[requests] = sources, destinations
        traffic.flits[requests], timed.created[requests] = flits, cycles[:, None] * self.cycle
        traffic.protocol_class[requests] = blast.protocol_class
        if blast.responses:
            traffic.protocol_class[responses] = blast.responses.protocol_class
            traffic.source[responses], traffic.destination[responses] = destinations, sources
            traffic.flits[responses] = blast.responses.sizes.draw(self.random, responses.shape)
            timed.response[requests] = responses
            timed.processing_cycles[requests] = blast.responses.processing_cycles
        return in_order[:, : blast.transaction_size]

    def close_complete(self, pool: Pool, messages: Messages) -> None:
        """`messages` are those of the open transactions."""
        is_complete = messages.arrived.max(axis=1) != NEVER
        pool.give_back(self.open.compress(is_complete, axis=0))
        self.open = self.open.compress(~is_complete, axis=0)
