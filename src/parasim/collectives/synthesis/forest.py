"""Spanning trees that are shallow, and together keep the busiest link as idle as they can.

Each link has a price, which rises steeply with its load. A few trees at a time are taken out, and grown again
along the cheapest pairs. A link that stays among the busiest gets dearer with each pass over the trees.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from parasim.arrays import FloatArray, IntArray, occurrence
from parasim.collectives.synthesis.evening import even_out
from parasim.collectives.synthesis.pairs import Forest, Pairs

_PASSES = 6
_BATCHES = 32  # in a pass
_MEMORY = 0.5  # the part of the rise in a link's price that it keeps for later passes
# These are in units of what the average edge costs.
_COST_OF_A_LINK = 0.2
_NOISE = 0.1  # so that the trees of one batch do not all take the same pairs


class Aim(NamedTuple):
    steepness: float  # a link with 1% more load costs about so many per cent more
    cost_of_a_level: float  # in units of what the average edge costs
    weight_of_steps: float  # how much it counts that each step is even, beside their sum


def grow_forest(pairs: Pairs, loads: tuple[csr_array, ...], roots: IntArray, aim: Aim, seed: int) -> IntArray:
    """The Forest's two tables, with a tree for each of `roots`. `loads` are [link, pair], for each phase."""
    grower = _Grower(pairs, aim.cost_of_a_level, np.random.default_rng(seed))
    whole = sum(loads[1:], start=loads[0])
    forest = _grown(grower, whole, roots, aim.steepness)
    even_out(forest, pairs, whole, vstack(loads, format="csr"), aim.weight_of_steps, grower.rng)
    return np.array(forest)


def _grown(grower: "_Grower", load: csr_array, roots: IntArray, steepness: float) -> Forest:
    forest = Forest(*np.zeros((2, len(roots), grower.n), np.int32))
    by_pair = load.T.tocsr()
    busy, surcharge = np.zeros((2, load.shape[0]))
    best, least = forest, np.inf

    def load_of(trees: IntArray) -> FloatArray:
        return load @ np.bincount(forest.pair[trees][forest.step[trees] > 0], minlength=load.shape[1])

    for number in range(_PASSES):
        for batch, trees in enumerate(np.array_split(grower.rng.permutation(len(roots)), _BATCHES)):
            cost = np.zeros(load.shape[1])
            if filled := 1 if number else batch / _BATCHES:
                exponent = surcharge + steepness * filled * busy / busy.max()
                price = np.exp(exponent - exponent.max())
                cost = by_pair @ price * (filled * forest.step.size / (price @ busy))
            busy -= load_of(trees)
            forest.pair[trees], forest.step[trees] = grower.grow(roots[trees], cost)
            busy += load_of(trees)
        if busy.max() < least:
            best, least = Forest(forest.pair.copy(), forest.step.copy()), busy.max()
        surcharge += _MEMORY * steepness * (busy / busy.max() - 1)
    return best


class _Grower:
    """Prim's algorithm on several trees at once, with a charge for depth."""

    def __init__(self, pairs: Pairs, cost_of_a_level: float, rng: np.random.Generator) -> None:
        self.pairs, self.rng, self.n = pairs, rng, pairs.members
        self.cost_of_a_level, place = cost_of_a_level, occurrence(pairs.source)
        # [member, place]. A row is filled up with its first pair.
        self.leaving = np.repeat(np.flatnonzero(place == 0)[:, np.newaxis], place.max() + 1, axis=1)
        self.leaving[pairs.source, place] = np.arange(len(place))
        self.peers = pairs.target[self.leaving]

    def grow(self, roots: IntArray, cost: FloatArray) -> Forest:
        n, trees, target = self.n, len(roots), self.pairs.target
        cost = cost + _COST_OF_A_LINK * self.pairs.links
        # A member has to be reached somehow, so only what a pair costs beyond its cheapest counts.
        cheapest = np.full(n, np.inf)
        np.minimum.at(cheapest, target, cost)
        noisy = cost - cheapest[target] + _NOISE * self.rng.random((trees, len(cost)))
        costs = noisy[:, self.leaving].reshape(trees * n, -1)

        # These go by tree * n + member. One that has joined cannot be bettered, and is not offered again.
        first = np.arange(trees) * n
        to_beat, offer = np.full((2, trees * n), np.inf)
        pair, depth = np.zeros((2, trees * n), np.int64)
        member = roots
        for _ in range(n - 1):
            joined = first + member
            to_beat[joined], offer[joined] = -np.inf, np.inf
            below, peers = depth[joined] + 1, first[:, np.newaxis] + self.peers[member]
            bids = costs[joined] + self.cost_of_a_level * below[:, np.newaxis]
            tree, place = better = np.nonzero(bids < to_beat[peers])
            won = peers[better]
            to_beat[won] = offer[won] = bids[better]
            pair[won], depth[won] = self.leaving[member[tree], place], below[tree]
            member = offer.reshape(trees, n).argmin(axis=1)
        return Forest(pair.reshape(trees, n), depth.reshape(trees, n))
