"""One port through one window: which flit leaves in which cycle.

Each function takes entries off queues, writes them to `departures` stamped with the cycle in which they leave,
and returns their number. `now` is the greatest entry of the current cycle, so an entry is ready if it is no
greater than that.
"""

from parasim.arrays import IntArray
from parasim.engines.flit.windows.queues import (
    CYCLE,
    FLIT_BITS,
    FLIT_MASK,
    MESSAGE_BITS,
    NO_FLIT,
    drop,
    expose,
)
from parasim.engines.jit.compiling import Records, inlined, select, unsigned


@inlined
def send(
    pool: IntArray, favoured: Records, other: Records, departures: IntArray, start: int, window: int
) -> int:
    expose(pool, favoured, window)
    expose(pool, other, window)
    if favoured.head == favoured.tail or other.head == other.tail:
        return _send_in_order(
            pool, favoured if other.head == other.tail else other, departures, start, window
        )
    return _send_in_turns(pool, favoured, other, departures, start, window)


@inlined
def _send_in_order(pool: IntArray, queue: Records, departures: IntArray, start: int, window: int) -> int:
    now, end = start << FLIT_BITS | FLIT_MASK, (start + window) << FLIT_BITS
    head, waiting, sent = queue.head, queue.tail - queue.head, 0
    while sent < waiting and now < end:
        entry = pool[unsigned(head + sent)]
        now = max(now, entry | FLIT_MASK)
        departures[unsigned(sent)] = now & (entry | ~FLIT_MASK)
        now, sent = now + CYCLE, sent + 1
    drop(pool, queue, sent)
    return sent


@inlined
def _send_in_turns(
    pool: IntArray, favoured: Records, other: Records, departures: IntArray, start: int, window: int
) -> int:
    """Round robin between two queues that both hold flits."""
    now, end = start << FLIT_BITS | FLIT_MASK, (start + window) << FLIT_BITS
    first, second, favoured_vc = favoured.head, other.head, pool[unsigned(favoured.head)] >> MESSAGE_BITS & 1

    # As long as both have flits from before this window, they simply alternate.
    pairs = min(window // 2, favoured.tail - first, other.tail - second)
    if pairs and max(pool[unsigned(first + pairs - 1)], pool[unsigned(second + pairs - 1)]) <= now:
        for pair in range(pairs):
            stamp = (start + 2 * pair) << FLIT_BITS
            departures[unsigned(2 * pair)] = stamp | pool[unsigned(first + pair)] & FLIT_MASK
            departures[unsigned(2 * pair + 1)] = (stamp + CYCLE) | pool[unsigned(second + pair)] & FLIT_MASK
    else:
        pairs = 0
    first, second, now, sent = first + pairs, second + pairs, now + 2 * pairs * CYCLE, 2 * pairs

    pool[unsigned(favoured.tail)] = pool[unsigned(other.tail)] = NO_FLIT
    first_entry, second_entry = pool[unsigned(first)], pool[unsigned(second)]
    # Reading behind both heads beforehand keeps the loads from waiting for the choice.
    behind_first, behind_second = pool[unsigned(first + 1)], pool[unsigned(second + 1)]
    while True:
        takes_first = first_entry & ~FLIT_MASK <= max(now, second_entry)
        entry = select(takes_first, first_entry, second_entry)
        now = max(now, min(first_entry, second_entry) | FLIT_MASK)  # which need not wait for the choice
        if now >= end:
            break
        first_entry = select(takes_first, second_entry, first_entry)
        second_entry = select(takes_first, behind_first, behind_second)
        first, second = select(takes_first, second, first), select(takes_first, first, second) + 1
        behind_first = select(takes_first, behind_second, behind_first)
        behind_second = pool[unsigned(second + 1)]
        departures[unsigned(sent)] = now & (entry | ~FLIT_MASK)
        now, sent = now + CYCLE, sent + 1

    favoured_sent_last = sent > 0 and departures[unsigned(sent - 1)] >> MESSAGE_BITS & 1 == favoured_vc
    taken = (second if favoured_sent_last else first) - favoured.head
    drop(pool, favoured, taken)
    drop(pool, other, sent - taken)
    return sent
