"""The order in which SuperSim lets the sends of one instant enter their interfaces.

A rank that wakes makes each of its sends an event for later in the same instant. Events wait in a binary heap that has
no rule for ties, so they leave it in an order that follows from how full it is. That is played through here, on a heap
with blanks for the network's events.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import (
    OutOfRoom,
    Records,
    compiled,
    inlined,
    records,
    select,
    unsigned,
    wide,
)
from parasim.engines.jit.draws import below, first_state, next_state
from parasim.engines.jit.machine import highest_bit

# A packet has an event only while it is in a router or on a link, where a rank has a few hundred at most.
# The order depends on the logarithm of their count.
MOST_PACKETS_IN_FLIGHT = 256
_MOST_BLANKS = 1 << 16
_MOST_ROUNDS = 64
BURST = 8  # so many sends of one wake are seldom left in order

# An entry is its kind above its number. The highest kind goes first, and a row that is not in use is blank.
_KIND_SHIFT = 32
_BLANK, _SEND, _WAKE = (kind << _KIND_SHIFT for kind in range(3))
_ONE_WAKE_SOONER = 1 << _KIND_SHIFT


class Ties(NamedTuple):
    heap: IntArray  # from row 1 on. Only its first `blank_rows` have been cleared
    sends_until: IntArray  # by wake of this instant, from 1 on: how far it filled the outbox
    delays_before: IntArray  # by place in the outbox at time 0: the delays begun since the send before
    queues_fed: IntArray  # by rank: how many queues of its interface have had a packet at this instant
    burst: IntArray  # by node: the number, from 1 on, of the latest burst that it was sent in
    place: IntArray  # by node: how many sends had left before its latest, if its messages are long
    counts: Records


def new_ties(nodes: int, capacity: int, ranks: int, interface_queues: int, seed: int) -> Ties:
    """With room for `capacity` wakes, and as many sends, at an instant."""
    fields = ("wakes", "rounds", "sent", "packets", "bursts", "long_sends", "interface_queues", "random")
    counts = records(1, blank_rows=np.int64, **dict.fromkeys(fields, np.int64))
    counts.interface_queues, counts.random = interface_queues, first_state(seed, 0)
    return Ties(
        heap=np.empty(2 * capacity + ranks * interface_queues + _MOST_BLANKS + 2, np.int64),
        sends_until=np.zeros(capacity + 1, np.int32),
        delays_before=np.zeros(capacity + 1, np.int32),
        queues_fed=np.zeros(ranks, np.int64),
        burst=np.zeros(nodes, np.uint32),
        place=np.zeros(nodes, np.int64),
        counts=counts,
    )


@inlined
def end_wake(ties: Ties, sends: IntArray, packets_received: int) -> None:
    """`sends` are those of the instant so far."""
    counts = ties.counts[0]
    counts.packets -= packets_received
    own_sends = sends[ties.sends_until[unsigned(counts.wakes)] :]
    if len(own_sends) >= BURST:
        counts.bursts += 1
        for send in own_sends:
            ties.burst[unsigned(send)] = counts.bursts
    counts.wakes += 1
    if counts.wakes == len(ties.sends_until):
        raise OutOfRoom
    ties.sends_until[unsigned(counts.wakes)] = len(sends)


@inlined
def end_instant(ties: Ties, nodes: Records, sends: IntArray, now: int, later_wakes: int) -> None:
    """Put the instant's `sends` into their order. `later_wakes` counts the delays and receives still to end."""
    counts = ties.counts[0]
    # The instants before the first send are all taken to be in lock step. Later ones stand alone.
    counts.rounds = min(counts.rounds * (counts.sent == 0) + (now > 0), _MOST_ROUNDS)
    if len(sends) > 1:
        reorder(ties, nodes, sends, min(later_wakes + _network_events(ties), _MOST_BLANKS), counts.rounds)
    for send in sends:
        if nodes[unsigned(send)].packets == MOST_PACKETS_IN_FLIGHT:
            ties.place[unsigned(send)] = counts.sent
            counts.long_sends += 1
        counts.sent += 1
        receive = nodes[unsigned(send)].partner
        if receive >= 0:
            counts.packets += nodes[unsigned(receive)].packets
    counts.wakes = 0


@inlined
def _network_events(ties: Ties) -> int:
    """None on an idle network. Otherwise a draw, as some of the packets under way wait in queues."""
    counts = ties.counts[0]
    counts.random = next_state(counts.random)
    packets = min(counts.packets, len(ties.queues_fed) * MOST_PACKETS_IN_FLIGHT, _MOST_BLANKS // 2)
    return packets - below(counts.random, packets // 2 + 1)


@compiled
def reorder(ties: Ties, nodes: Records, outbox: IntArray, blanks: int, rounds: int) -> None:
    """The ranks have woken together `rounds` times, and send in the last. With none, they send as they start.

    An event leaves the heap only after it has added those that it causes.
    """
    heap, cause, fork = ties.heap, _WAKE + rounds * _ONE_WAKE_SOONER, wide(1)
    if rounds:
        _clear_rows(ties, blanks, len(outbox))
        fork = _common_ancestor(blanks, blanks + 2 + ties.counts[0].wakes + len(outbox))
        size = _push(heap, blanks, cause)
        for wake in range(ties.counts[0].wakes):
            size = _push(heap, size, cause - _ONE_WAKE_SOONER + wake)
    else:
        size = _push_first_sends(ties, outbox, blanks, cause)
    size = _pop(heap, size, fork)
    while heap[1] >= _WAKE + _ONE_WAKE_SOONER:
        size = _pop(heap, _push(heap, size, heap[1] - _ONE_WAKE_SOONER), fork)
    while heap[1] >= _WAKE:
        wake = heap[1] - _WAKE
        size = _push_sends(heap, size, outbox[ties.sends_until[wake] : ties.sends_until[wake + 1]])
        size = _pop(heap, size, fork)
    for index in range(len(outbox)):
        outbox[index] = heap[1] - _SEND
        size = _pop(heap, size + _feed_queues(ties, nodes[unsigned(outbox[index])]), fork)
    for send in outbox:
        ties.queues_fed[unsigned(nodes[unsigned(send)].rank)] = 0


@inlined
def _clear_rows(ties: Ties, blanks: int, sends: int) -> None:
    """As far as this instant can read: its blanks, its cause, its wakes, and its sends with the queues they feed."""
    counts = ties.counts[0]
    rows = blanks + 4 + counts.wakes + sends * (1 + counts.interface_queues)
    while counts.blank_rows < min(rows, len(ties.heap)):
        ties.heap[unsigned(counts.blank_rows)] = _BLANK
        counts.blank_rows += 1


@inlined
def _common_ancestor(first: int, last: int) -> int:
    """The lowest row that has these two, and all between them, below it."""
    return max(first >> (highest_bit(first ^ last) + 1), 1)


@inlined
def _push_first_sends(ties: Ties, outbox: IntArray, blanks: int, cause: int) -> int:
    """One event starts all ranks, so the blanks of the delays that they begin come in among their sends."""
    delays, begun = ties.delays_before[: len(outbox) + 1], 0
    for count in delays:
        begun += count
    _clear_rows(ties, max(blanks, begun), len(outbox))
    size = _push(ties.heap, max(blanks - begun, 0), cause)
    for place, send in enumerate(outbox):
        size = _push(ties.heap, size + delays[place], _SEND | wide(send))
    return size + delays[-1]


@inlined
def _feed_queues(ties: Ties, send: Records) -> int:
    """Returns how many queues get their first packet of the instant. Each adds an event for the next cycle."""
    first_fed = min(send.packets, ties.counts[0].interface_queues - ties.queues_fed[unsigned(send.rank)])
    ties.queues_fed[unsigned(send.rank)] += first_fed
    return first_fed


@inlined
def _push_sends(heap: IntArray, size: int, sends: IntArray) -> int:
    for send in sends:
        size = _push(heap, size, _SEND | wide(send))
    return size


@inlined
def _push(heap: IntArray, size: int, entry: int) -> int:
    _rise(heap, size + 1, entry)
    return size + 1


@compiled
def _pop(heap: IntArray, size: int, fork: int) -> int:
    """The hole at the top sinks to the bottom, to the right on a tie, and the last entry rises from there.

    All entries came in below the row `fork`. So all beside the way there is blank, and the hole has no choice.
    """
    last, hole = heap[unsigned(size)], fork
    heap[unsigned(size)] = _BLANK
    size -= 1
    for above in range(highest_bit(fork), 0, -1):
        heap[unsigned(fork >> above)] = heap[unsigned(fork >> (above - 1))]
    child = 2 * hole  # kept beside the hole, so that the next loads need not wait for it
    while child <= size:
        left, right = heap[unsigned(child)], heap[unsigned(child + 1)]
        if left | right == _BLANK:  # as is all below, so the last entry would come back up to here
            break
        goes_left = _precedes(left, right)  # as it does if there is no right, which is then blank
        heap[unsigned(hole)] = select(goes_left, left, right)
        hole, child = select(goes_left, child, child + 1), select(goes_left, 2 * child, 2 * child + 2)
    if size:
        _rise(heap, hole, last)
    return size


@inlined
def _rise(heap: IntArray, hole: int, entry: int) -> None:
    while hole > 1 and _precedes(entry, heap[unsigned(hole >> 1)]):
        heap[unsigned(hole)] = heap[unsigned(hole >> 1)]
        hole >>= 1
    heap[unsigned(hole)] = entry


@inlined
def _precedes(entry: int, other: int) -> bool:
    return unsigned(entry) > unsigned(other | (_ONE_WAKE_SOONER - 1))
