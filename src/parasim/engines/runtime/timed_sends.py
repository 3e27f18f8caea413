"""Messages that belong to no graph: each is sent at a set time, or in answer to another.

To a network kernel they are SEND nodes that follow the program's own. They have no rows among its nodes.
engines/blast/ writes the rows ahead of the clock, a span of time at once, and reads them when they have arrived.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit import heap
from parasim.engines.jit.compiling import Records, inlined, records, unsigned

PAUSE = 0  # the row that is no message, but makes the kernel return at its time. As a link it means none
PAUSE_EXECUTIONS = 1 << 40  # what it counts as, which is more than any kernel does in one call
# A kernel takes a message at the first clock edge at or after it is handed over. SuperSim's interface takes it at
# the first edge after its creation, which is the same if it is handed over so many time units later.
HAND_OVER = 1


class TimedSends(NamedTuple):
    rows: Records
    packets: Records  # [row, packet] in the order of arrival. It has no columns unless they are logged


def new_timed_sends(rows: int = 0, packets: int = 0) -> TimedSends:
    return TimedSends(
        records(
            rows,
            created=np.int64,  # heap.NEVER for a response that is not yet due
            arrived=np.int64,
            packet_latencies=np.int64,  # summed over the `packets` that have arrived
            packets=np.int32,
            next=np.int32,  # the request that is created next
            response=np.int32,
            processing_cycles=np.int32,  # from its arrival until the response
        ),
        records(rows * packets, arrived=np.int64, flits=np.int64).reshape(rows, packets),
    )


@inlined
def run_timed_sends(rows: Records, events: Records, outbox: IntArray, state: Records) -> int:
    """Send what is due. Returns how many sends that put into the outbox."""
    first, now = state.first_timed, state.now
    while heap.first_time(events) == now and events[1].id >= first:
        node = heap.pop(events)
        if node == first + PAUSE:
            state.executed += PAUSE_EXECUTIONS
            break
        outbox[unsigned(state.sends)] = node
        state.sends += 1
        following = rows[unsigned(node - first)].next
        if following != PAUSE:
            heap.push(events, rows[unsigned(following)].created + HAND_OVER, first + following)
    return state.sends


@inlined
def note_arrival(rows: Records, events: Records, state: Records, node: int, time: int) -> None:
    """As soon as the kernel knows the `time`, which may be beyond the next pause."""
    row = rows[unsigned(node - state.first_timed)]
    row.arrived = time
    if row.response != PAUSE:
        due = max((time // state.terminal_cycle + row.processing_cycles) * state.terminal_cycle, time)
        rows[unsigned(row.response)].created = due
        heap.push(events, due + HAND_OVER, state.first_timed + row.response)


@inlined
def note_packet(timed: TimedSends, number: int, flits: int, time: int) -> None:
    row = timed.rows[unsigned(number)]
    if row.packets < timed.packets.shape[1]:
        packet = timed.packets[number, row.packets]
        packet.arrived, packet.flits = time, flits
    row.packets += 1
    row.packet_latencies += time - row.created
