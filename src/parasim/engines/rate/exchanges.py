"""The weights of a sprayed exchange, at a cost that grows with its members and not with their pairs.

The members are put in the order of the digits by which routing reads a destination, and halved again and again. All
that is bound for one *range* of them travels as one demand: so many sources for each target. At a station that routes
the whole range alike, the demand moves on and merges with others. At any other it waits, and both halves of the range
take it from there. Each half also takes the members of the other half as new sources, so each pair is met once.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.engines.fabric.tables import NO_RANK, Fabric
from parasim.engines.jit.compiling import Records, compiled, inlined, records, wide
from parasim.engines.rate import lists, routes
from parasim.engines.rate.routes import Routing
from parasim.engines.rate.weights import Weights, add_weight
from parasim.system.routing.candidates import ARRIVED, NEXT_DIGIT

_DIFFERS = -2  # as the set of a station that does not route a whole range alike
_MOST_HALVINGS = 32


class Spraying(NamedTuple):
    order: IntArray  # the positions of the exchange's members
    place: IntArray  # by position: where in that order, or -1
    run_of_choice: IntArray  # equal choices that follow each other in the rules have one number
    digits: Records  # by rule: the least and the most of the range
    stations: Records
    reached: IntArray  # a list of the stations that the demand for the range comes to
    due: IntArray  # a list of those that have all their demand
    waiting: Records  # a stack of the demands that wait for smaller ranges
    ranges: Records  # a stack of those still to do


def new_spraying(fabric: Fabric, has_exchanges: bool) -> Spraying:
    table = fabric.routes
    ranks, stations = (len(each) * has_exchanges for each in (fabric.router_of_rank, table.rows))
    changes = np.diff(table.choices[: None if has_exchanges else 0], prepend=np.int32(0)) != 0
    demand = {"sources": np.float64, "latency": np.int64}
    bounds = ("first", "end", "first_source", "end_source", "first_waiting", "end_waiting")
    return Spraying(
        order=np.zeros(ranks, np.int64),
        place=np.full(ranks, -1),
        run_of_choice=np.cumsum(changes, dtype=np.int32),
        digits=records(table.digits.shape[1], least=np.int64, most=np.int64),
        stations=records(stations, **demand, options=np.int64, feeders=np.int32, is_reached=np.bool_),
        reached=lists.new_list(stations),
        due=lists.new_list(stations),
        waiting=records(stations * (ranks.bit_length() + 1), **demand, station=np.int64),
        ranges=records(_MOST_HALVINGS + 2, **dict.fromkeys(bounds, np.int64)),
    )


def in_routing_order(fabric: Fabric, positions: IntArray, counts: IntArray) -> IntArray:
    """The lists that lie end to end in `positions`, each sorted by its digits."""
    place = np.argsort(np.lexsort(fabric.routes.digits[fabric.router_of_rank].T[::-1]))
    first_of_list = np.repeat(offsets(counts)[:-1], counts)
    return positions[np.argsort(first_of_list * len(place) + place[positions], kind="stable")]


@compiled
def add_exchange(spraying: Spraying, routing: Routing, weights: Weights, members: int, amount: float) -> int:
    """`amount` from each of the first `members` of `spraying.order` to every other. Returns the longest latency."""
    for place in range(members):
        spraying.place[spraying.order[place]] = place
    latency, pending = 0, _push_halves(spraying.ranges, wide(0), wide(0), members, wide(0), wide(0))
    while pending:
        pending -= 1
        targets = spraying.ranges[pending]
        first, end, first_waiting = targets.first, targets.end, targets.end_waiting
        for demand in spraying.waiting[targets.first_waiting : targets.end_waiting]:
            _add_demand(spraying, demand.station, demand.sources, demand.latency)
        for source in spraying.order[targets.first_source : targets.end_source]:
            _inject(spraying, routing, weights, source, amount * (end - first))
        _find_ways(spraying, routing, first, end)
        end_waiting, longest = _move(spraying, routing, weights, first, end, first_waiting, amount)
        latency = max(latency, longest)
        if end - first > 1:
            pending = _push_halves(spraying.ranges, pending, first, end, first_waiting, end_waiting)
    for position in spraying.order[:members]:
        spraying.place[position] = -1
    return latency


@inlined
def _push_halves(
    ranges: Records, pending: int, first: int, end: int, first_waiting: int, end_waiting: int
) -> int:
    lower, upper, middle = ranges[pending], ranges[pending + 1], (first + end) // 2
    lower.first, lower.end = upper.first_source, upper.end_source = first, middle
    upper.first, upper.end = lower.first_source, lower.end_source = middle, end
    lower.first_waiting, lower.end_waiting = upper.first_waiting, upper.end_waiting = (
        first_waiting,
        end_waiting,
    )
    return pending + 2


@inlined
def _add_demand(spraying: Spraying, number: int, sources: float, latency: int) -> None:
    station = spraying.stations[number]
    if not station.is_reached:
        station.is_reached, station.sources, station.latency = True, 0.0, 0
        lists.append(spraying.reached, number)
    station.sources, station.latency = station.sources + sources, max(station.latency, latency)


@inlined
def _inject(spraying: Spraying, routing: Routing, weights: Weights, source: int, amount: float) -> None:
    if routing.ranks_route:
        _add_demand(spraying, wide(routing.router_of_rank[source]), 1.0, wide(0))
        return
    for hop in routing.hops[routes.hops_of(routing, routing.first_injection_set + source)]:
        add_weight(weights, wide(hop.resource), hop.share * amount)
        _add_demand(spraying, wide(hop.station), hop.share, hop.delay)


@compiled
def _find_ways(spraying: Spraying, routing: Routing, first: int, end: int) -> None:
    """Give each station that the demand reaches its set, and count the hops that lead to it."""
    for rule, digits in enumerate(spraying.digits):
        digits.least = digits.most = routing.table.digits[routing.router_of_rank[spraying.order[first]], rule]
        for target in spraying.order[first + 1 : end]:
            digit = routing.table.digits[routing.router_of_rank[target], rule]
            digits.least, digits.most = min(digits.least, digit), max(digits.most, digit)
    target, done = spraying.order[first], 0
    while done < lists.count(spraying.reached):
        number, done = spraying.reached[done], done + 1
        if end - first == 1:
            options = routes.set_at(routing, number, target)
        else:
            options = _common_set(spraying, routing, number, first, end)
        spraying.stations[number].options = options
        if options != _DIFFERS:
            for hop in routing.hops[routes.hops_of(routing, options)]:
                if hop.rank != target:
                    _add_demand(spraying, wide(hop.station), 0.0, wide(0))
                    spraying.stations[hop.station].feeders += 1


@inlined
def _common_set(spraying: Spraying, routing: Routing, station: int, first: int, end: int) -> int:
    """The set by which all of the range goes on, if there is one and it leads to none of them."""
    table, options = routing.table, ARRIVED
    for rule, digits in enumerate(spraying.digits):
        least, most = table.rows[station, rule] + digits.least, table.rows[station, rule] + digits.most
        if spraying.run_of_choice[least] != spraying.run_of_choice[most]:
            return _DIFFERS
        if table.choices[least] != NEXT_DIGIT:
            options = table.first_sets[station, rule] + table.choices[least]
            break
    if options < 0:
        return _DIFFERS
    for hop in routing.hops[routes.hops_of(routing, options)]:
        if hop.rank != NO_RANK and first <= spraying.place[hop.rank] < end:
            return _DIFFERS
    return options


@compiled
def _move(
    spraying: Spraying, routing: Routing, weights: Weights, first: int, end: int, waiting: int, amount: float
) -> tuple[int, int]:
    """Each station passes its demand on once it has all. Returns the new top of `waiting`, and the longest latency."""
    for number in spraying.reached[: lists.count(spraying.reached)]:
        if not spraying.stations[number].feeders:
            lists.append(spraying.due, number)
    target, done, longest = spraying.order[first], 0, 0
    while done < lists.count(spraying.due):
        number, done = spraying.due[done], done + 1
        station = spraying.stations[number]
        station.is_reached = False
        if station.options == _DIFFERS:
            demand, waiting = spraying.waiting[waiting], waiting + 1
            demand.station, demand.sources, demand.latency = number, station.sources, station.latency
            continue
        for hop in routing.hops[routes.hops_of(routing, station.options)]:
            add_weight(weights, wide(hop.resource), station.sources * hop.share * amount * (end - first))
            if hop.rank == target:
                longest = max(longest, station.latency + hop.flight)
                continue
            _add_demand(spraying, wide(hop.station), station.sources * hop.share, station.latency + hop.delay)
            spraying.stations[hop.station].feeders -= 1
            if not spraying.stations[hop.station].feeders:
                lists.append(spraying.due, wide(hop.station))
    if lists.clear(spraying.due) != lists.clear(spraying.reached):
        raise AssertionError("routing leads in a circle")
    return waiting, longest
