"""Spanning trees that are shallow, and together keep the busiest link as idle as they can.

Each link has a price, which rises steeply with its load. A few trees at a time are taken out, and grown again
along the cheapest pairs. A link that stays among the busiest gets dearer with each pass over the trees.
At last single members change their parents, to even out the links in each step too.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from parasim.arrays import FloatArray, IntArray, occurrence
from parasim.collectives.synthesis.pairs import Pairs

_PASSES = 6
_BATCHES = 32  # in a pass
_STEEPNESS = 20.0  # a link with 1% more load costs about 20% more
_MEMORY = 0.5  # the part of that which it keeps for later passes
# These, and the cost of a level, are in units of what the average edge costs.
_COST_OF_A_LINK = 0.2
_NOISE = 0.1  # so that the trees of one batch do not all take the same pairs

_ROUNDS = 300  # of changing parents
_OFFERS = 0.04  # the share of all possible changes that a round looks at
_FINAL_STEEPNESS = 60.0
_STEEPNESS_IN_A_STEP = 10.0


class Forest(NamedTuple):
    """Each is [tree, member]. At a root the step is 0, and the pair means nothing."""

    pair: IntArray  # from the member's parent to it
    step: IntArray  # in which it receives, from 1. Its parent's is earlier


def grow_forest(
    pairs: Pairs, loads: tuple[csr_array, ...], roots: IntArray, cost_of_a_level: float, seed: int
) -> IntArray:
    """The Forest's two tables, with a tree for each of `roots`. `loads` are [link, pair], for each phase."""
    grower = _Grower(pairs, cost_of_a_level, np.random.default_rng(seed))
    whole = sum(loads[1:], start=loads[0])
    forest = _grown(grower, whole, roots)
    _even_out(forest, grower, whole, vstack(loads, format="csr"))
    return np.array(forest)


def _grown(grower: "_Grower", load: csr_array, roots: IntArray) -> Forest:
    forest = Forest(*np.zeros((2, len(roots), grower.n), np.int32))
    by_pair = load.T.tocsr()
    busy, surcharge = np.zeros((2, load.shape[0]))
    best, least = forest, np.inf

    def load_of(trees: IntArray) -> FloatArray:
        return load @ np.bincount(forest.pair[trees][forest.step[trees] > 0], minlength=load.shape[1])

    for number in range(_PASSES):
        for batch, trees in enumerate(np.array_split(grower.chance.permutation(len(roots)), _BATCHES)):
            cost = np.zeros(load.shape[1])
            if filled := 1 if number else batch / _BATCHES:
                exponent = surcharge + _STEEPNESS * filled * busy / busy.max()
                price = np.exp(exponent - exponent.max())
                cost = by_pair @ price * (filled * forest.step.size / (price @ busy))
            busy -= load_of(trees)
            forest.pair[trees], forest.step[trees] = grower.grow(roots[trees], cost)
            busy += load_of(trees)
        if busy.max() < least:
            best, least = Forest(forest.pair.copy(), forest.step.copy()), busy.max()
        surcharge += _MEMORY * _STEEPNESS * (busy / busy.max() - 1)
    return best


def _even_out(forest: Forest, grower: "_Grower", whole: csr_array, by_phase: csr_array) -> None:
    """Any peer that receives earlier can be a member's parent. The more a change gains, the likelier it is made."""
    pair, step, chance = forest.pair.reshape(-1), forest.step.reshape(-1), grower.chance
    is_earlier = forest.step[:, grower.peers] < forest.step[:, :, np.newaxis]
    tree, member, place = np.nonzero(is_earlier & grower.is_pair)
    edges, others = tree * grower.n + member, grower.pairs.reverse[grower.leaving[member, place]]
    whole_by_pair, phase_by_pair = whole.T.tocsr(), by_phase.T.tocsr()
    uses = np.zeros((whole.shape[1], step.max() + 1))
    np.add.at(uses, (pair[step > 0], step[step > 0]), 1)

    for progress in np.linspace(0, 1, _ROUNDS, endpoint=False):
        busy, busy_in_step = whole @ uses.sum(axis=1), by_phase @ uses
        steepness = _STEEPNESS + progress * (_FINAL_STEEPNESS - _STEEPNESS)
        cost = (whole_by_pair @ _prices(busy, steepness))[:, np.newaxis]
        cost = cost + phase_by_pair @ _prices(busy_in_step, _STEEPNESS_IN_A_STEP)
        offers = chance.integers(len(edges), size=int(_OFFERS * len(edges)) + 1)
        edge, other = edges[offers], others[offers]
        before, after = cost[pair[edge], step[edge]], cost[other, step[edge]]
        is_taken = (1 - progress) * (before - after) > chance.random(len(edge)) * (before + after)
        edge, first = np.unique(edge[is_taken], return_index=True)
        np.add.at(uses, (pair[edge], step[edge]), -1)
        pair[edge] = other[is_taken][first]
        np.add.at(uses, (pair[edge], step[edge]), 1)


def _prices(busy: FloatArray, steepness: float) -> FloatArray:
    """Those of each column add up to 1."""
    most = busy.max(axis=0)
    price = np.exp(steepness * (busy / np.where(most > 0, most, 1) - 1))
    return price / price.sum(axis=0)


class _Grower:
    """Prim's algorithm on several trees at once, with a charge for depth."""

    def __init__(self, pairs: Pairs, cost_of_a_level: float, chance: np.random.Generator) -> None:
        self.pairs, self.chance, self.n = pairs, chance, pairs.members
        self.cost_of_a_level, place = cost_of_a_level, occurrence(pairs.source)
        # [member, place]. A row is filled up with its first pair.
        self.leaving = np.repeat(np.flatnonzero(place == 0)[:, np.newaxis], place.max() + 1, axis=1)
        self.leaving[pairs.source, place] = np.arange(len(place))
        self.peers = pairs.target[self.leaving]
        self.is_pair = np.arange(place.max() + 1) < np.bincount(pairs.source)[:, np.newaxis]

    def grow(self, roots: IntArray, cost: FloatArray) -> Forest:
        n, trees, target = self.n, len(roots), self.pairs.target
        cost = cost + _COST_OF_A_LINK * self.pairs.links
        # A member has to be reached somehow, so only what a pair costs beyond its cheapest counts.
        cheapest = np.full(n, np.inf)
        np.minimum.at(cheapest, target, cost)
        noisy = cost - cheapest[target] + _NOISE * self.chance.random((trees, len(cost)))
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
