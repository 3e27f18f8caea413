"""Evening out the links of a forest, over all steps and within each: single members change their parents.

Any peer that receives earlier can be a member's parent. A leaf can take any peer, and then receives in the step after
that peer's. The more a change saves at the links' prices, the likelier it is made.
"""

import numpy as np
from scipy.sparse import csr_array

from parasim.arrays import FloatArray, IntArray
from parasim.collectives.synthesis.pairs import Forest, Pairs

_ROUNDS = 300
_OFFERS = 0.04  # the share of all trees' pairs that a round looks at
_STEEPNESS = (20.0, 60.0)  # of the prices, in the first round and in the last
_STEEPNESS_IN_A_STEP = 10.0


def even_out(
    forest: Forest,
    pairs: Pairs,
    whole: csr_array,
    by_phase: csr_array,
    weight_of_steps: float,
    rng: np.random.Generator,
) -> None:
    """The loads are [link, pair]. `by_phase` has a row for each link on the way up and on the way down."""
    trees, n, last_step = *forest.step.shape, forest.step.max()
    pair, step = forest.pair.reshape(-1), forest.step.reshape(-1)  # by place: tree * n + member
    whole_by_pair, phase_by_pair = whole.T.tocsr(), weight_of_steps * by_phase.T.tocsr()
    uses, children = np.zeros((len(pairs.source), last_step + 1)), np.zeros(len(pair), np.int64)

    def count(places: IntArray, change: int) -> None:
        np.add.at(uses, (pair[places], step[places]), float(change))
        np.add.at(children, places - places % n + pairs.source[pair[places]], change)

    count(np.flatnonzero(step), 1)
    for progress in np.arange(_ROUNDS) / _ROUNDS:
        cost = whole_by_pair @ _prices(whole @ uses.sum(axis=1), np.interp(progress, (0, 1), _STEEPNESS))
        cost = cost[:, np.newaxis] + phase_by_pair @ _prices(by_phase @ uses, _STEEPNESS_IN_A_STEP)

        tree, other = rng.integers([[trees], [len(uses)]], size=(2, int(_OFFERS * trees * len(uses))))
        place, parent = tree * n + pairs.target[other], tree * n + pairs.source[other]
        new_step = np.where(children[place] > 0, step[place], np.minimum(step[parent] + 1, last_step))
        before, after = cost[pair[place], step[place]], cost[other, new_step]
        saves = (1 - progress) * (before - after) > rng.random(len(place)) * (before + after)
        (taken,) = np.nonzero(saves & (step[parent] < new_step))
        taken = taken[~np.isin(parent[taken], place[taken])]  # a new parent must keep its step
        moved, first = np.unique(place[taken], return_index=True)
        count(moved, -1)
        pair[moved], step[moved] = other[taken[first]], new_step[taken[first]]
        count(moved, 1)


def _prices(busy: FloatArray, steepness: float) -> FloatArray:
    """Those of each column add up to 1."""
    most = busy.max(axis=0)
    price = np.exp(steepness * (busy / np.where(most > 0, most, 1) - 1))
    return price / price.sum(axis=0)
