"""Which rows of a pool are in use. The row last given back is the next one taken, as it is likely in the cache.

The array holds two counts, and above them a stack of the rows that are free again.
"""

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import OutOfRoom, inlined, unsigned, wide

_EVER_TAKEN, _FREE, _STACK = range(3)


def new_slots(count: int) -> IntArray:
    slots = np.empty(_STACK + count, np.int32)
    slots[:_STACK] = 0
    return slots


@inlined
def take(slots: IntArray) -> int:
    if slots[_FREE]:
        slots[_FREE] -= 1
        return wide(slots[unsigned(_STACK + slots[_FREE])])
    if _STACK + slots[_EVER_TAKEN] == len(slots):
        raise OutOfRoom
    slots[_EVER_TAKEN] += 1
    return wide(slots[_EVER_TAKEN]) - 1


@inlined
def upcoming(slots: IntArray, takes: int) -> int:
    """For a prefetch: the row that so many takes will end with. Any number, if it has never been in use."""
    return wide(slots[unsigned(max(_STACK + slots[_FREE] - takes, 0))])


@inlined
def give_back(slots: IntArray, slot: int) -> None:
    give_back_if(slots, slot, True)


@inlined
def give_back_if(slots: IntArray, slot: int, condition: bool) -> None:
    """Without a branch. The slot is taken, so the stack has room above its top."""
    slots[unsigned(_STACK + slots[_FREE])] = slot
    slots[_FREE] += condition


@inlined
def any_taken(slots: IntArray) -> bool:
    return slots[_EVER_TAKEN] > slots[_FREE]
