"""Routing all forms and messages of a program on an idle network, without running it."""

from typing import NamedTuple

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit.compiling import OutOfRoom, inlined, kernel, wide
from parasim.engines.rate import forms, lists, routes
from parasim.engines.rate.network import State
from parasim.engines.rate.weights import Weights


class Weighed(NamedTuple):
    """A sparse matrix, with a row for each form and then for each send."""

    row_start: IntArray
    resource: IntArray
    weight: FloatArray
    latency: IntArray  # by send


@kernel
def weigh_all(state: State, weighed: Weighed) -> None:
    """Under spraying. It leaves the forms with their times."""
    routing, weights, count = state.network.routing, state.network.weights, len(state.forms.rows)
    for number in range(count):
        forms.weigh(state.forms, state.spraying, state.network, number)
        _take_row(weighed, number, weights)
    for number, send in enumerate(state.sends.rows):
        if send.first_set >= 0:
            weighed.latency[number] = routes.add_sprayed(
                routing, weights, wide(send.first_set), wide(send.target), 1.0
            )
        _take_row(weighed, count + number, weights)


@inlined
def _take_row(weighed: Weighed, row: int, weights: Weights) -> None:
    first, count = weighed.row_start[row], lists.clear(weights.resources)
    if first + count > len(weighed.weight):
        raise OutOfRoom
    for index, resource in enumerate(weights.resources[:count]):
        weighed.resource[first + index] = resource
        weighed.weight[first + index], weights.of_resource[resource] = weights.of_resource[resource], 0.0
    weighed.row_start[row + 1] = first + count
