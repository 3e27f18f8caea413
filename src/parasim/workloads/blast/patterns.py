"""Traffic patterns: where each terminal sends. Each function here makes one for so many terminals."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.errors import InputError

Pattern = Callable[[np.random.Generator, IntArray], IntArray]  # draws a destination for each of these sources


def _among(first: IntArray, count: int = 1) -> Pattern:
    """Any of the `count` terminals from `first[source]` on."""
    return lambda random, sources: first[sources] + random.integers(count, size=sources.shape)


def uniform_random(terminals: int, send_to_self: bool = False) -> Pattern:
    if send_to_self:
        return _among(np.zeros(terminals, np.int64), terminals)
    if terminals < 2:
        raise InputError("uniform_random needs 2 terminals or more")
    return lambda random, sources: (sources + random.integers(1, terminals, sources.shape)) % terminals


def loopback(terminals: int) -> Pattern:
    return _among(np.arange(terminals))


def bit_complement(terminals: int) -> Pattern:
    if terminals.bit_count() != 1:
        raise InputError(f"bit_complement needs a power of two of terminals, not {terminals}")
    return _among(np.arange(terminals)[::-1])


def random_exchange(terminals: int) -> Pattern:
    if terminals < 2:
        raise InputError("random_exchange needs 2 terminals or more")
    half = terminals // 2
    return _among(np.where(np.arange(terminals) < half, half, 0), half)


def tornado(terminals: int, widths: Sequence[int], per_router: int, enabled: Sequence[bool]) -> Pattern:
    """Just under half way round each enabled dimension."""
    if per_router * prod(widths) != terminals:
        raise InputError(
            f"tornado is set for {per_router * prod(widths)} terminals, but the network has {terminals}"
        )
    places = np.arange(terminals).reshape(*widths[::-1], per_router)
    shifts = [-((width - 1) // 2) * is_on for width, is_on in zip(widths, enabled, strict=True)]
    return _among(np.roll(places, shifts[::-1], tuple(range(len(widths)))).ravel())


def group_attack(terminals: int, per_group: int, group_mode: int | str, destination_mode: str) -> Pattern:
    """Each group sends to one other: so many groups on, `half` way round, or its `opposite`."""
    groups, left_over = divmod(terminals, per_group)
    if left_over:
        raise InputError(f"group_attack cannot divide {terminals} terminals into groups of {per_group}")
    group, place = np.divmod(np.arange(terminals), per_group)
    if isinstance(group_mode, str):
        target = groups - 1 - group if group_mode == "opposite" else (group + groups // 2) % groups
    elif abs(group_mode) < groups:
        target = (group + group_mode) % groups
    else:
        raise InputError(f"group_attack cannot send {group_mode} groups on, as there are only {groups}")
    if destination_mode == "random":
        return _among(target * per_group, per_group)
    return _among(target * per_group + (place if destination_mode == "peer" else per_group - 1 - place))


def matrix(weights: FloatArray) -> Pattern:
    """By the weights in the source's row. A row of zeros must be that of a terminal that never sends."""
    terminals, sums = len(weights), weights.cumsum(axis=1)
    # Row s rises from s to s + 1, so that one search serves all sources.
    bounds = (np.arange(terminals)[:, None] + sums / np.where(sums[:, -1:], sums[:, -1:], 1)).ravel()

    def draw(random: np.random.Generator, sources: IntArray) -> IntArray:
        fractions = random.integers(2**32, size=sources.shape) / 2**32  # whose sum with a source is exact
        return bounds.searchsorted(sources + fractions, "right") - sources * terminals

    return draw
