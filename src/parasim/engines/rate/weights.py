"""A sparse vector of weights on resources, which is summed up in place."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit.compiling import inlined, unsigned
from parasim.engines.rate import lists


class Weights(NamedTuple):
    resources: IntArray  # a list of those whose weight is not 0
    of_resource: FloatArray


def new_weights(resources: int) -> Weights:
    return Weights(lists.new_list(resources), np.zeros(resources))


@inlined
def add_weight(weights: Weights, resource: int, weight: float) -> None:
    if weight > 0 and weights.of_resource[unsigned(resource)] == 0:
        lists.append(weights.resources, resource)
    weights.of_resource[unsigned(resource)] += weight
