"""First-in, first-out queues of packets, as chains of chunks in one pool.

An entry, `flits << MESSAGE_BITS | message`, is a run: flits of one message, which leave as full packets and
perhaps a short one at the end. A queue is any record with `head` and `tail`, and is empty if they are equal.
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

MESSAGE_BITS = 24
MESSAGE_MASK = (1 << MESSAGE_BITS) - 1
LONGEST_RUN = 1 << 38  # flits
DEEP_PACKETS = 16_384
_CHUNK = 64  # entries
_CACHE_LINE = 8  # entries
_STRETCHES = 1024
_RECENT_RUNS = 1 << 18
_FREE, _MADE = 0, 1


class Runs(NamedTuple):
    pool: IntArray  # its first chunk holds only the first free chunk and the number of chunks made
    following: IntArray  # by chunk: the next one of its queue, or the next free one
    recent: Records  # a hash table of the latest run of a message in a deep queue


def new_runs(chunks: int, *queue_tables: Records) -> Runs:
    """Also makes every row of the tables an empty queue."""
    chunks = min(chunks, (2**31 - 1) // _CHUNK)
    pool, made = np.zeros(chunks * _CHUNK, np.int64), 1
    for queues in queue_tables:
        numbers = np.arange(made, made + len(queues))
        queues.head = queues.tail = (
            numbers * _CHUNK + numbers % _CHUNK
        )  # out of step, to spread over the cache
        made += len(queues)
    pool[_MADE] = made
    recent = records(_RECENT_RUNS, key=np.int64, run=np.int64, place=np.int64)
    return Runs(pool, np.zeros(chunks, np.int32), recent)


@inlined
def push(runs: Runs, queue: Records, message: int, flits: int) -> None:
    tail = queue.tail + 1
    runs.pool[unsigned(tail - 1)] = flits << MESSAGE_BITS | message
    if tail & (_CHUNK - 1) == 0:
        tail = _add_chunk(runs, tail // _CHUNK - 1) * _CHUNK
    queue.tail = tail


@inlined
def first_flits(runs: Runs, queue: Records) -> int:
    """Of the first run. Means nothing if the queue is empty."""
    return runs.pool[unsigned(queue.head)] >> MESSAGE_BITS


@inlined
def pop(runs: Runs, queue: Records, packet_flits: int) -> tuple[int, int]:
    """The message and the flits of the first packet."""
    pool, head = runs.pool, wide(queue.head)
    run = pool[unsigned(head)]
    flits = min(run >> MESSAGE_BITS, packet_flits)
    if flits < run >> MESSAGE_BITS:
        pool[unsigned(head)] = run - (flits << MESSAGE_BITS)
    elif (head + 1) & (_CHUNK - 1):
        # An empty queue goes back to the start of its cache line.
        queue.head = select(head + 1 == queue.tail, head & -_CACHE_LINE, head + 1)
        queue.tail = select(head + 1 == queue.tail, head & -_CACHE_LINE, wide(queue.tail))
    else:
        chunk = unsigned(head // _CHUNK)
        queue.head = runs.following[chunk] * _CHUNK
        runs.following[chunk], pool[_FREE] = pool[_FREE], chunk
    return run & MESSAGE_MASK, flits


@compiled
def push_deep(runs: Runs, number: int, queue: Records, message: int, flits: int, packet_flits: int) -> None:
    """Join the message's latest run if that is in the last thousandth of the queue, so as to bound memory.

    This is exact where messages follow each other. Where they interleave, a packet moves up by that much.
    """
    key = (number + 1) << MESSAGE_BITS | message
    recent = runs.recent[(number * 40_503 + message) & (_RECENT_RUNS - 1)]
    is_near = recent.key == key and queue.ever_queued - recent.place < queue.queued // _STRETCHES
    if is_near and (runs.pool[recent.run] >> MESSAGE_BITS) % packet_flits == 0:
        runs.pool[recent.run] += flits << MESSAGE_BITS
    else:
        recent.key, recent.run, recent.place = key, queue.tail, queue.ever_queued
        push(runs, queue, message, flits)


@compiled
def _add_chunk(runs: Runs, last: int) -> int:
    chunk = runs.pool[_FREE]
    if chunk:
        runs.pool[_FREE] = runs.following[chunk]
    else:
        chunk = runs.pool[_MADE]
        if chunk == len(runs.following):
            raise OutOfRoom
        runs.pool[_MADE] += 1
    runs.following[last] = chunk
    return chunk
