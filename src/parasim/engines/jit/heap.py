"""A priority queue of (time, item) in a record array. Row 0 holds the count; equal times go by item."""

import numpy as np

from parasim.engines.jit.compiling import (
    OutOfRoom,
    Records,
    compiled,
    inlined,
    select,
    unset_records,
    unsigned,
)

NEVER = 2**63 - 1
SPARE_ROWS = 2


def new_heap(capacity: int) -> Records:
    heap = unset_records(capacity + SPARE_ROWS, time=np.int64, id=np.int64)
    heap[:SPARE_ROWS] = 0, 0
    return heap


@inlined
def first_time(heap: Records) -> int:
    return heap[1].time if heap[0].id else NEVER


@compiled
def push(heap: Records, time: int, item: int) -> None:
    hole = heap[0].id + 1
    if hole + 1 >= len(heap):
        raise OutOfRoom
    heap[0].id = hole
    _rise(heap, hole, time, item)


@compiled
def pop(heap: Records) -> int:
    """Remove the first item and return it."""
    first, count = heap[1].id, heap[0].id - 1
    heap[0].id = count
    time, item = heap[count + 1].time, heap[count + 1].id
    # The hole sinks to the bottom and the last row rises from there: it seldom has far to go.
    hole = 1
    while 4 * hole + 3 <= count:  # two levels at once, so that no comparison waits for another
        upper, left, right = (
            _first_of(heap, 2 * hole),
            _first_of(heap, 4 * hole),
            _first_of(heap, 4 * hole + 2),
        )
        lower = select(upper & 1 == 1, right, left)
        _move(heap, upper, hole)
        _move(heap, lower, upper)
        hole = lower
    while 2 * hole <= count:
        child = _first_of(heap, 2 * hole)
        _move(heap, child, hole)
        hole = child
    if hole <= count:  # otherwise the last row has itself moved up
        _rise(heap, hole, time, item)
    return first


@inlined
def _first_of(heap: Records, left: int) -> int:
    """That row or the next."""
    right = heap[unsigned(left + 1)]
    return left + _precedes(right.time, right.id, heap[unsigned(left)])


@inlined
def _move(heap: Records, source: int, target: int) -> None:
    _put(heap[unsigned(target)], heap[unsigned(source)].time, heap[unsigned(source)].id)


@inlined
def _rise(heap: Records, hole: int, time: int, item: int) -> None:
    while hole > 1:
        parent = heap[unsigned(hole >> 1)]
        if not _precedes(time, item, parent):
            break
        _put(heap[unsigned(hole)], parent.time, parent.id)
        hole >>= 1
    _put(heap[unsigned(hole)], time, item)


@inlined
def _precedes(time: int, item: int, row: Records) -> bool:
    return (time < row.time) | ((time == row.time) & (item < row.id))


@inlined
def _put(row: Records, time: int, item: int) -> None:
    row.time, row.id = time, item
