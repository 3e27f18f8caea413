"""The routers' unbounded queues of flits in one pool, whose memory does not grow with the size of messages.

An entry is `stamp << FLIT_BITS | VC << MESSAGE_BITS | message`. A stamp of 0 or more is the cycle from which one
flit may leave. A negative stamp stands for that many flits, too deep in the queue for their cycles to matter.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import OutOfRoom, Records, compiled, inlined, records, unsigned
from parasim.engines.jit.machine import WORDS_PER_LINE, prefetch

MESSAGE_BITS = 24
MESSAGE_MASK = (1 << MESSAGE_BITS) - 1
FLIT_BITS = MESSAGE_BITS + 1
FLIT_MASK = (1 << FLIT_BITS) - 1
LONGEST_WINDOW = 128  # cycles, and so flits that a queue can send before more are added
NO_FLIT = 2**63 - 1  # an entry that is never ready

_ROWS_AHEAD = 16  # ports take their turns roughly in the order of their rows
_FIRST_CAPACITY = 256
_REGROUP_ENTRIES = 16_384
_REGROUP_STRETCHES = 1024


class Queues(NamedTuple):
    """A queue is pool[head:tail], within its region pool[floor : limit + 1]. Free room starts at pool[0].

    `hidden` counts a queue's flits beyond one an entry, and none of them are before `singles_end`.
    """

    rows: Records
    pool: IntArray
    place_of_message: IntArray


def new_queues(count: int, messages: int, room: int) -> Queues:
    fields = ("head", "tail", "floor", "limit", "hidden", "singles_end")
    pool = np.empty(room * (count * 8 * _FIRST_CAPACITY + (1 << 24)), np.int64)
    pool[0] = 1
    return Queues(records(count, **dict.fromkeys(fields, np.int64)), pool, np.zeros(messages, np.int64))


@inlined
def prefetch_ends(queues: Queues, queue: int) -> None:
    """A large network's queues leave the cache between two windows. Fetching several at once hides the wait."""
    row = queues.rows[unsigned(queue)]
    for line in range(2):
        prefetch(queues.pool, row.head + line * WORDS_PER_LINE)
    for line in range(3):
        prefetch(queues.pool, row.tail + line * WORDS_PER_LINE)
    prefetch(queues.rows, queue + _ROWS_AHEAD)


@inlined
def push(queues: Queues, queue: int, entry: int) -> None:
    row = queues.rows[unsigned(queue)]
    if row.tail == row.limit:
        _make_room(row, queues.pool, queues.place_of_message)
    tail = row.tail
    queues.pool[unsigned(tail)] = entry
    row.tail = tail + 1


@inlined
def expose(pool: IntArray, row: Records, window: int) -> None:
    """Make the first `window` flits single entries. The gap below the head is there to take them."""
    place = max(row.head, row.singles_end)
    while row.hidden and place < min(row.head + window, row.tail):
        entry = pool[unsigned(place)]
        if entry < 0:
            head, flits = row.head, _flits_in(entry)
            added = min(flits - 1, head + LONGEST_WINDOW - place)
            for index in range(head, place):
                pool[unsigned(index - added)] = pool[unsigned(index)]
            for index in range(place - added, place):
                pool[unsigned(index)] = entry & FLIT_MASK
            row.head, row.hidden = head - added, row.hidden - added
            if added < flits - 1:
                pool[unsigned(place)] = entry + (added << FLIT_BITS)
                break
            pool[unsigned(place)] = entry & FLIT_MASK
        place += 1
    row.singles_end = place


@inlined
def drop(row: Records, flits: int) -> None:
    """An empty queue starts again at the bottom of its region, which is likely in the cache."""
    row.head += flits
    if flits and row.head == row.tail:
        row.head = row.tail = row.singles_end = row.floor + LONGEST_WINDOW


@inlined
def _flits_in(entry: int) -> int:
    return max(-(entry >> FLIT_BITS), 1)


@compiled
def _make_room(row: Records, pool: IntArray, place_of_message: IntArray) -> None:
    if row.tail - row.head > _REGROUP_ENTRIES:
        _regroup(row, pool, place_of_message)
    length, capacity = row.tail - row.head, row.limit - row.floor - LONGEST_WINDOW
    if 2 * (length + 1) > capacity:
        capacity = max(_FIRST_CAPACITY, 2 * capacity, 2 * (length + 1))
        row.floor, row.limit = pool[0], pool[0] + LONGEST_WINDOW + capacity
        if row.limit + 1 >= len(pool):
            raise OutOfRoom
        pool[0] = row.limit + 1
    elif row.head <= row.floor + LONGEST_WINDOW:
        return
    head, old_head = row.floor + LONGEST_WINDOW, row.head
    for index in range(length):
        pool[unsigned(head + index)] = pool[unsigned(old_head + index)]
    row.head, row.tail, row.singles_end = head, head + length, head


@compiled
def _regroup(row: Records, pool: IntArray, place_of_message: IntArray) -> None:
    """Within each short stretch of a very long queue, gather each message's flits into one entry.

    This is exact where messages follow each other. Where they interleave, a flit moves by about a stretch.
    """
    stretch = (row.tail - row.head + row.hidden) // _REGROUP_STRETCHES
    start = end = row.head + LONGEST_WINDOW
    gathered = 0
    for place in range(start, row.tail):
        message, flits = pool[place] & MESSAGE_MASK, _flits_in(pool[place])
        earlier = place_of_message[message]
        if start <= earlier < end and pool[earlier] & MESSAGE_MASK == message:
            pool[earlier] = -(_flits_in(pool[earlier]) + flits) << FLIT_BITS | pool[earlier] & FLIT_MASK
        else:
            pool[end] = pool[place]
            place_of_message[message] = end
            end += 1
        gathered += flits
        if gathered >= stretch:
            start, gathered = end, 0
    row.hidden += row.tail - end
    row.tail = end
