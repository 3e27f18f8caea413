"""Events by cycle and kind. A day of the calendar is one cycle, and its days are reused in a ring.

The events of one day and kind fill chunks of a pool, so that they are written and read in sequence.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import OutOfRoom, Records, compiled, inlined, records, unsigned, wide
from parasim.engines.jit.heap import NEVER

_CHUNK = 64  # events
_STRETCH = 64  # days that are skipped at once if all are empty


class Calendar(NamedTuple):
    events: Records
    ends: IntArray  # [day, kind]: the index after its newest event, or 0
    earlier: IntArray  # by chunk: the end of the chunk before it, or the next free chunk
    chunks_by_day: IntArray
    chunks_by_stretch: IntArray
    chunks: Records


def new_calendar(kinds: int, longest_delay: int, chunks: int) -> Calendar:
    days = max(_STRETCH, 1 << longest_delay.bit_length())
    chunks = min(chunks, (2**31 - 1) // _CHUNK)
    return Calendar(
        events=records(chunks * _CHUNK, subject=np.int32, message=np.int32, flits=np.int32),
        ends=np.zeros((days, kinds), np.int32),
        earlier=np.zeros(chunks, np.int32),
        chunks_by_day=np.zeros(days, np.int32),
        chunks_by_stretch=np.zeros(days // _STRETCH, np.int32),
        chunks=records(1, made=np.int64, free=np.int64, in_use=np.int64),
    )


@inlined
def schedule(calendar: Calendar, cycle: int, kind: int, subject: int) -> Records:
    """Returns the new event, for its other fields to be filled in."""
    day = _day(calendar, cycle)
    end = wide(calendar.ends[day, unsigned(kind)])
    if end & (_CHUNK - 1) == 0:
        end = _add_chunk(calendar, day, end)
    calendar.ends[day, unsigned(kind)] = end + 1
    event = calendar.events[unsigned(end)]
    event.subject = subject
    return event


@inlined
def take_batch(calendar: Calendar, cycle: int, kind: int) -> tuple[int, int]:
    """Remove some of the cycle's events of one kind: events[first:end]. `end` is 0 if there are none."""
    day = _day(calendar, cycle)
    end = wide(calendar.ends[day, unsigned(kind)])
    if not end:
        return 0, 0
    chunk = (end - 1) // _CHUNK
    calendar.ends[day, unsigned(kind)] = calendar.earlier[unsigned(chunk)]
    return chunk * _CHUNK, end


@inlined
def release_batch(calendar: Calendar, cycle: int, first: int) -> None:
    chunks, chunk = calendar.chunks[0], first // _CHUNK
    calendar.earlier[unsigned(chunk)], chunks.free = chunks.free, chunk
    _count_chunks(calendar, _day(calendar, cycle), -1)


@inlined
def has_events(calendar: Calendar, cycle: int) -> bool:
    return calendar.chunks_by_day[_day(calendar, cycle)] > 0


@inlined
def next_cycle(calendar: Calendar, cycle: int) -> int:
    """The first cycle from this one on that has an event, or NEVER."""
    if not calendar.chunks[0].in_use:
        return NEVER
    while not has_events(calendar, cycle):
        if not calendar.chunks_by_stretch[_day(calendar, cycle) // unsigned(_STRETCH)]:
            cycle |= _STRETCH - 1
        cycle += 1
    return cycle


@inlined
def _day(calendar: Calendar, cycle: int) -> int:
    return unsigned(cycle & (len(calendar.chunks_by_day) - 1))


@inlined
def _count_chunks(calendar: Calendar, day: int, change: int) -> None:
    calendar.chunks_by_day[day] += change
    calendar.chunks_by_stretch[day // unsigned(_STRETCH)] += change
    calendar.chunks[0].in_use += change


@compiled
def _add_chunk(calendar: Calendar, day: int, earlier_end: int) -> int:
    chunks = calendar.chunks[0]
    chunk = chunks.free
    if chunk:
        chunks.free = calendar.earlier[chunk]
    else:
        chunk = chunks.made = chunks.made + 1
        if chunk == len(calendar.earlier):
            raise OutOfRoom
    calendar.earlier[chunk] = earlier_end
    _count_chunks(calendar, day, 1)
    return chunk * _CHUNK
