"""First-in, first-out queues of packets, as linked lists in one pool.

An element is a run: flits of one message, which leave as full packets and perhaps a short one at the end.
A queue is any record with `head` and `tail`. Its tail is an empty run, which the next push fills.
"""

from typing import NamedTuple

import numpy as np

from parasim.engines.kernel.jit import OutOfRoom, Records, compiled, inlined, records, unsigned

DEEP_PACKETS = 16_384
_STRETCHES = 1024
_RECENT_RUNS = 1 << 18


class Runs(NamedTuple):
    pool: Records  # row 0 heads the list of free runs, and counts in `flits` those ever used
    recent: Records  # a hash table of the latest run of a message in a deep queue


def new_runs(capacity: int, *queue_tables: Records) -> Runs:
    """Also makes every row of the tables an empty queue."""
    pool = records(min(capacity, 2**31 - 1), next=np.int32, message=np.int32, flits=np.int64)
    used = 1
    for queues in queue_tables:
        queues.head = queues.tail = np.arange(used, used + len(queues))
        used += len(queues)
    pool.flits[0] = used
    recent = records(_RECENT_RUNS, key=np.int64, run=np.int64, place=np.int64)
    return Runs(pool, recent)


@inlined
def push(pool: Records, queue: Records, message: int, flits: int) -> None:
    spare = pool[0]
    tail = spare.next + 0
    if tail:
        spare.next = pool[unsigned(tail)].next
    else:
        tail = spare.flits
        if tail == len(pool):
            raise OutOfRoom
        spare.flits += 1
    pool[unsigned(tail)].flits = 0
    run = pool[unsigned(queue.tail)]
    run.message, run.flits, run.next, queue.tail = message, flits, tail, tail


@inlined
def pop(pool: Records, queue: Records, packet_flits: int) -> tuple[int, int]:
    """The message and the flits of the first packet."""
    head = queue.head
    run, spare = pool[unsigned(head)], pool[0]
    flits = min(run.flits, packet_flits)
    run.flits -= flits
    if not run.flits:
        queue.head, run.next, spare.next = run.next, spare.next, head
    return run.message + 0, flits


@compiled
def push_deep(runs: Runs, number: int, queue: Records, message: int, flits: int, packet_flits: int) -> None:
    """Join the message's latest run if that is in the last thousandth of the queue, so as to bound memory.

    This is exact where messages follow each other. Where they interleave, a packet moves up by that much.
    """
    key = (number + 1) << 32 | message
    recent = runs.recent[(number * 40_503 + message) & (_RECENT_RUNS - 1)]
    is_near = recent.key == key and queue.ever_queued - recent.place < queue.queued // _STRETCHES
    if is_near and runs.pool[recent.run].flits % packet_flits == 0:
        runs.pool[recent.run].flits += flits
    else:
        recent.key, recent.run, recent.place = key, queue.tail, queue.ever_queued
        push(runs.pool, queue, message, flits)
