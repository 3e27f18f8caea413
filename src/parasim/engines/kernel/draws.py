"""Random numbers: Knuth's 64-bit linear congruential generator, of which only the high bits are used."""

import numpy as np

from parasim.engines.kernel.jit import inlined

_LOW_32 = 2**32 - 1


def first_state(seed: int, stream: int) -> int:
    return int(np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64).view(np.int64)[0])


@inlined
def next_state(state: int) -> int:
    return state * 6364136223846793005 + 1442695040888963407


@inlined
def below(state: int, count: int) -> int:
    """The state as a whole number from 0 to count - 1."""
    return ((state >> 32) & _LOW_32) * count >> 32


@inlined
def keyed_fraction(state: int, key: int, index: int) -> float:
    """The index-th number in [0, 1) of the sequence `key`, whatever else has been drawn."""
    for part in (key, index, 0):
        state = next_state(state ^ part)
        state = next_state(state ^ ((state >> 32) & _LOW_32))
    return ((state >> 11) & (2**53 - 1)) / 2.0**53
