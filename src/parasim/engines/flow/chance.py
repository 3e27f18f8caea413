"""Random numbers of the distributions that the queues need, read from tables of their quantiles."""

from functools import cache
from statistics import NormalDist

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.jit.compiling import Records, inlined, records, unsigned
from parasim.engines.jit.draws import below, first_state, next_state

_QUANTILES = 1024


def new_dice(seed: int) -> Records:
    table = (np.float64, _QUANTILES)
    dice = records(1, state=np.int64, normal=table, exponential=table)
    dice.state, dice.normal, dice.exponential = first_state(seed, 2), *_quantiles()
    return dice


@cache
def _quantiles() -> tuple[FloatArray, FloatArray]:
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    return np.array([NormalDist().inv_cdf(level) for level in levels]), -np.log(levels)


@inlined
def pick(dice: Records, count: int) -> int:
    dice.state = next_state(dice.state)
    return below(dice.state, count)


@inlined
def uniform(dice: Records) -> float:
    return pick(dice, 2**30) / 2**30


@inlined
def normal(dice: Records) -> float:
    return dice.normal[unsigned(pick(dice, _QUANTILES))]


@inlined
def exponential(dice: Records) -> float:
    return dice.exponential[unsigned(pick(dice, _QUANTILES))]
