"""Random numbers: the high bits of a 64-bit linear congruential generator with Knuth's multiplier."""

from functools import lru_cache

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import inlined, unsigned, wide

_LOW_32 = 2**32 - 1
_MULTIPLIER = 6364136223846793005
_ONE_STEP = np.uint64(_MULTIPLIER), np.uint64(1)
_TWO_STEPS = np.uint64(_MULTIPLIER**2 % 2**64), np.uint64(_MULTIPLIER + 1)


@lru_cache(maxsize=16)
def first_state(seed: int, stream: int) -> int:
    return int(np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64).view(np.int64)[0])


@inlined
def next_state(state: int) -> int:
    return _moved(state, _ONE_STEP)


@inlined
def next_two_states(state: int) -> tuple[int, int]:
    """The second need not wait for the first."""
    return _moved(state, _ONE_STEP), _moved(state, _TWO_STEPS)


@inlined
def _moved(state: int, step: tuple[np.uint64, np.uint64]) -> int:
    """Unsigned, as LLVM assumes that signed numbers never overflow. Without the JIT, `*` and `+` would warn."""
    return wide(np.add(np.multiply(unsigned(wide(state)), step[0]), step[1]))


@inlined
def below(state: int, count: int) -> int:
    """The state as a whole number from 0 to count - 1."""
    return ((state >> 32) & _LOW_32) * count >> 32


@inlined
def scatter(state: int, items: int, bins: IntArray) -> int:
    """Throw each item into a random one of the empty `bins`. Returns the generator's new state."""
    if items < 4 * len(bins) or len(bins) & (len(bins) - 1):
        for _ in range(items):
            state = next_state(state)
            bins[unsigned(below(state, len(bins)))] += 1
        return state
    # Split in halves again and again, tossing 32 coins with each draw.
    bins[0], filled = items, 1
    while filled < len(bins):
        for index in range(filled):
            heads = 0
            for coins in range(bins[index], 0, -32):
                state = next_state(state)
                heads += ones((state >> 32) & (_LOW_32 >> max(32 - coins, 0)))
            bins[index], bins[filled + index] = bins[index] - heads, heads
        filled *= 2
    return state


@inlined
def ones(bits: int) -> int:
    count = 0
    while bits:  # compiles to one instruction
        bits, count = bits & (bits - 1), count + 1
    return count


@inlined
def keyed_fraction(state: int, key: int, index: int) -> float:
    """The index-th number in [0, 1) of the sequence `key`, whatever else has been drawn."""
    for part in (key, index, 0):
        state = next_state(state ^ part)
        state = next_state(state ^ ((state >> 32) & _LOW_32))
    return ((state >> 11) & (2**53 - 1)) / 2.0**53
