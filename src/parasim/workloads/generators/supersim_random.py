"""The random numbers that SuperSim gets from a seed: C++'s `mt19937_64`, seeded through a `seed_seq`.

The C++ standard defines both, in [rand.eng.mers] and [rand.util.seedseq]. Neither Python nor NumPy has them.
"""

from collections.abc import Iterator
from itertools import islice

_WORDS = 312
_LOW_31, _LOW_32 = 2**31 - 1, 2**32 - 1


def draws(seed: int, skip: int = 0) -> Iterator[int]:
    """Numbers of 64 bits, without the first `skip`."""
    halves = _seed_sequence([seed >> 32 & _LOW_32, seed & _LOW_32], 2 * _WORDS)
    state = [low | high << 32 for low, high in zip(halves[::2], halves[1::2], strict=True)]
    return islice(twister(state), skip, None)


def shuffle(items: list[int], numbers: Iterator[int]) -> None:
    """Swap each item with one up to itself. As in GCC's `std::shuffle`, one number serves two items."""
    others = [0] if items else []
    if items and len(items) % 2 == 0:
        others.append(next(numbers) * 2 >> 64)
    for index in range(len(others), len(items), 2):
        others += divmod(next(numbers) * (index + 1) * (index + 2) >> 64, index + 2)
    for index, other in enumerate(others):
        items[index], items[other] = items[other], items[index]


def twister(state: list[int]) -> Iterator[int]:
    while True:
        for index in range(_WORDS):
            joined = state[index] & ~_LOW_31 | state[(index + 1) % _WORDS] & _LOW_31
            word = state[(index + _WORDS // 2) % _WORDS] ^ joined >> 1 ^ (joined & 1) * 0xB5026F5AA96619E9
            state[index] = word
            word ^= word >> 29 & 0x5555555555555555
            word ^= word << 17 & 0x71D67FFFEDA60000
            word ^= word << 37 & 0xFFF7EEE000000000
            yield word ^ word >> 43


def _seed_sequence(seeds: list[int], count: int) -> list[int]:
    """`count` numbers of 32 bits, for a count of at least 623."""
    words, near, far = [0x8B8B8B8B] * count, (count - 11) // 2, (count + 11) // 2
    salts = [len(seeds), *seeds, *[0] * count]
    for index in range(count):
        first, second = (index + near) % count, (index + far) % count
        mixed = 1664525 * _fold(words[index] ^ words[first] ^ words[index - 1]) & _LOW_32
        words[index] = (mixed + index + salts[index]) & _LOW_32
        words[first] = (words[first] + mixed) & _LOW_32
        words[second] = (words[second] + words[index]) & _LOW_32
    for index in range(count):
        first, second = (index + near) % count, (index + far) % count
        mixed = 1566083941 * _fold((words[index] + words[first] + words[index - 1]) & _LOW_32) & _LOW_32
        words[index] = (mixed - index) & _LOW_32
        words[first] ^= mixed
        words[second] ^= words[index]
    return words


def _fold(word: int) -> int:
    return word ^ word >> 27
