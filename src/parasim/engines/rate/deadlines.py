"""A priority queue of items whose times change. It is `jit.heap` with a note of where each item is."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit import heap
from parasim.engines.jit.compiling import Records, compiled, inlined, unsigned, wide


class Deadlines(NamedTuple):
    rows: Records
    row_of_item: IntArray  # 0 if it has no deadline


def new_deadlines(items: int) -> Deadlines:
    return Deadlines(heap.new_heap(items), np.zeros(items, np.int32))


@inlined
def set_time(deadlines: Deadlines, item: int, time: int) -> None:
    row = wide(deadlines.row_of_item[unsigned(item)])
    if not row:
        row = deadlines.rows[0].id = deadlines.rows[0].id + 1
    _settle(deadlines, row, time, item)


@inlined
def pop(deadlines: Deadlines) -> int:
    """Remove an item of the earliest time, and return it."""
    rows = deadlines.rows
    first, last = rows[1].id, rows[unsigned(rows[0].id)]
    rows[0].id -= 1
    if rows[0].id:
        _settle(deadlines, wide(1), last.time, last.id)
    deadlines.row_of_item[unsigned(first)] = 0
    return first


@compiled
def _settle(deadlines: Deadlines, hole: int, time: int, item: int) -> None:
    """Move the hole up or down to where the item belongs. Among equal times it stays where it is."""
    rows, count = deadlines.rows, deadlines.rows[0].id
    while True:
        other = 2 * hole
        if hole > 1 and time < rows[unsigned(hole >> 1)].time:
            other = hole >> 1
        else:
            other += other < count and rows[unsigned(other + 1)].time < rows[unsigned(other)].time
            if other > count or rows[unsigned(other)].time >= time:
                break
        _put(deadlines, hole, rows[unsigned(other)].time, rows[unsigned(other)].id)
        hole = other
    _put(deadlines, hole, time, item)


@inlined
def _put(deadlines: Deadlines, row: int, time: int, item: int) -> None:
    deadlines.rows[unsigned(row)].time, deadlines.rows[unsigned(row)].id = time, item
    deadlines.row_of_item[unsigned(item)] = row
