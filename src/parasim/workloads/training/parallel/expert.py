"""Expert parallelism: an all-to-all takes each token to the ranks of its experts, and another brings it back.

With a tensor split of their own, the ranks that share an expert gather each other's tokens and sum their results.
"""

from functools import lru_cache

from parasim.errors import InputError
from parasim.graph.pair_sizes import PairSizes
from parasim.workloads.training.dividing import check_divides
from parasim.workloads.training.layers import Exchange, Op, Parts, Split
from parasim.workloads.training.parallel.mesh import EXPERT, EXPERT_TENSOR

_ALL_TO_ALL, _GATHER, _SCATTER = ("all-to-all",), ("all-gather",), ("reduce-scatter",)


def own_experts(experts: int, top_k: int, split: Split) -> int:
    check_divides("expert_parallel", split.expert, experts, "experts")
    own = experts // split.expert
    # A token goes to an expert once at most, so the busiest rank cannot get all its choices unless it has enough.
    if split.expert_skew > (most := split.expert * min(own / top_k, 1)):
        raise InputError(
            f"expert_skew ({split.expert_skew:g}) can be {most:g} at most, where each of "
            f"expert_parallel = {split.expert} ranks has {own} experts and a token chooses {top_k}"
        )
    return own


def arrivals(routed: float, split: Split) -> float:
    """The rows that the busiest rank's experts take, if each rank routes so many. All others wait for it."""
    return routed * split.expert_tensor * split.expert_skew


def dispatched(experts: list[Op], routed: float, hidden: int, split: Split) -> Parts:
    there = Exchange("dispatch", EXPERT, routed * hidden, _ALL_TO_ALL, _ALL_TO_ALL, split.expert_skew)
    shared = Exchange("routed tokens", EXPERT_TENSOR, arrivals(routed, split) * hidden, _GATHER, _SCATTER)
    return (
        there,
        shared,
        *(op._replace(is_expert=True) for op in experts),
        shared._replace(forward=_SCATTER, backward=_GATHER),
        there._replace(name="combine", is_return=True),
    )


@lru_cache(maxsize=2)
def pair_sizes(size: float, members: int, skew: float, is_inwards: bool) -> PairSizes:
    """The first member gets `skew` times its share and the others share the rest."""
    row = [size * skew / members] + [size * (1 - skew / members) / (members - 1)] * (members - 1)
    return PairSizes.from_matrix([row] * members if is_inwards else [[each] * members for each in row])
