"""The routers' unbounded queues of flits in one pool, whose memory does not grow with the size of messages.

An entry is `stamp << FLIT_BITS | VC << MESSAGE_BITS | message`. A stamp of 0 or more is the cycle from which one
flit may leave. A negative stamp stands for that many flits, too deep in the queue for their cycles to matter.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import OutOfRoom, Records, compiled, inlined, unsigned
from parasim.engines.jit.machine import WORDS_PER_LINE, cache_lines, prefetch

MESSAGE_BITS = 24
MESSAGE_MASK = (1 << MESSAGE_BITS) - 1
FLIT_BITS = MESSAGE_BITS + 1
FLIT_MASK = (1 << FLIT_BITS) - 1
CYCLE = 1 << FLIT_BITS  # as a stamp
LONGEST_WINDOW = 128  # cycles, and so flits that a queue can send before more are added
NO_FLIT = 2**63 - 1  # an entry that is never ready

_ROWS_AHEAD = 16  # ports take their turns roughly in the order of their rows
_FIRST_CAPACITY = 256
_SHARED_REGION = _FIRST_CAPACITY + WORDS_PER_LINE
_SPARE_ENTRIES = 1 << 24
_REGROUP_ENTRIES = 16_384
_REGROUP_STRETCHES = 1024


class Queues(NamedTuple):
    """A queue is pool[head:tail], and may grow up to `limit`. Free room starts at pool[0].

    An empty queue lies in a region at `shared`, which all routers use in turn, so that it is in the cache.
    If flits stay beyond their window, the queue moves to its own region, pool[floor : ceiling + 1].

    `hidden` counts a queue's flits beyond one an entry, and none of them are before `singles_end`.
    """

    rows: Records
    pool: IntArray
    place_of_message: IntArray  # for regrouping, which checks what it finds there


def new_queues(
    count: int, messages: int, room: int, place: IntArray | None = None, flits: int = _SPARE_ENTRIES
) -> Queues:
    """Queues with the same `place` share a region. All must send from it before another takes flits.

    A run with few `flits` first tries a small pool. That can lie in memory that the process already has, where
    a large one is mapped anew, at a fault for each page.
    """
    fields = ("head", "tail", "limit", "shared", "floor", "ceiling", "hidden", "singles_end")
    rows = cache_lines(count, **dict.fromkeys(fields, np.int64))
    shared = WORDS_PER_LINE + (np.arange(count) if place is None else place) * _SHARED_REGION
    rows.head = rows.tail = rows.shared = shared
    rows.limit = shared + _FIRST_CAPACITY
    spare = min(flits, _SPARE_ENTRIES) if room == 1 else _SPARE_ENTRIES
    pool = np.empty(room * (count * 9 * _FIRST_CAPACITY + spare), np.int64)
    pool[0] = shared.max() + _SHARED_REGION
    return Queues(rows, pool, np.empty(messages, np.int64))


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
    while not try_push(queues, queue, entry):
        _make_room(queues.rows[unsigned(queue)], queues.pool, queues.place_of_message)


@inlined
def try_push(queues: Queues, queue: int, entry: int) -> bool:
    """Returns whether there was room."""
    row = queues.rows[unsigned(queue)]
    tail = row.tail
    if tail == row.limit:
        return False
    row.tail = tail + 1
    queues.pool[unsigned(tail)] = entry
    return True


@inlined
def try_push_two(queues: Queues, queue: int, entry: int, next_queue: int, next_entry: int) -> bool:
    """Both or neither. One by one, the second would wait to learn whether the first has moved its tail."""
    row, next_row = queues.rows[unsigned(queue)], queues.rows[unsigned(next_queue)]
    tail, next_tail = row.tail, next_row.tail + (queue == next_queue)
    if tail == row.limit or next_tail == next_row.limit:
        return False
    row.tail, next_row.tail = tail + 1, next_tail + 1
    queues.pool[unsigned(tail)], queues.pool[unsigned(next_tail)] = entry, next_entry
    return True


@inlined
def expose(pool: IntArray, row: Records, window: int) -> None:
    """Make the first `window` flits single entries. The gap below the head is there to take them."""
    if not row.hidden:
        return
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
def drop(pool: IntArray, row: Records, flits: int) -> None:
    """Those that the queue has sent in this window."""
    row.head += flits
    if row.head == row.tail:
        row.head = row.tail = row.shared
        row.limit = row.shared + _FIRST_CAPACITY
    elif row.limit != row.ceiling:
        _leave_shared_region(row, pool)


@compiled
def _leave_shared_region(row: Records, pool: IntArray) -> None:
    if not row.ceiling:
        _new_region(row, pool, _FIRST_CAPACITY)
    _move(row, pool, row.floor + LONGEST_WINDOW + row.head - row.shared)


@inlined
def _new_region(row: Records, pool: IntArray, capacity: int) -> None:
    row.floor, row.ceiling = pool[0], pool[0] + LONGEST_WINDOW + capacity
    if row.ceiling + 1 >= len(pool):
        raise OutOfRoom
    pool[0] = row.ceiling + 1


@inlined
def _move(row: Records, pool: IntArray, head: int) -> None:
    """To that place in its own region."""
    old_head, length = row.head, row.tail - row.head
    for index in range(length):
        pool[unsigned(head + index)] = pool[unsigned(old_head + index)]
    row.head, row.tail, row.limit, row.singles_end = head, head + length, row.ceiling, head


@inlined
def _flits_in(entry: int) -> int:
    return max(-(entry >> FLIT_BITS), 1)


@compiled
def _make_room(row: Records, pool: IntArray, place_of_message: IntArray) -> None:
    if row.limit != row.ceiling:
        _leave_shared_region(row, pool)
        if row.tail < row.limit:
            return
    if row.tail - row.head > _REGROUP_ENTRIES:
        _regroup(row, pool, place_of_message)
    length, capacity = row.tail - row.head, row.ceiling - row.floor - LONGEST_WINDOW
    if 2 * (length + 1) > capacity:
        _new_region(row, pool, max(2 * capacity, 2 * (length + 1)))
    elif row.head <= row.floor + LONGEST_WINDOW:
        return
    _move(row, pool, row.floor + LONGEST_WINDOW)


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
    row.tail, row.singles_end = end, row.head
