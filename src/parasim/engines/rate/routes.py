"""From a source, a target and an amount to weights on resources: by spraying, by hashing or by free capacity.

Each function adds to the weights that are there, so that several pairs can make up one activity, and returns the
latency of the longest path. A route begins at `first_set`. With a negative target, it ends after that set's links.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import NO_RANK, Routes
from parasim.engines.jit.compiling import OutOfRoom, Records, compiled, inlined, records, unsigned, wide
from parasim.engines.jit.draws import first_state, keyed_fraction
from parasim.engines.rate.resources import Resources
from parasim.engines.rate.weights import Weights, add_weight
from parasim.system.routing.candidates import ARRIVED
from parasim.system.routing.selection import ADAPTIVE, ECMP, Selection

_HASH_STREAM = 2
_END = -1  # as a branch's next fork
_ROUNDING = 1e-6  # less than this share of a message or of a capacity counts as none


class Routing(NamedTuple):
    table: Routes
    router_of_rank: IntArray
    ranks_route: bool
    first_injection_set: int
    first_ejection_set: int
    set_start: IntArray
    hops: Records
    selection: Records
    # The ways of the latest message. A fork is a station after so many hops, and a branch is a hop from a fork.
    # A `share` is of the whole message, and a branch's `part` is of what reaches its fork.
    forks: Records
    branches: Records
    fork_of_station: IntArray
    sprayed: FloatArray  # by resource: its share of the message, while `add_adapted` is at work


def new_routing(resources: Resources, chosen: Selection, seed: int) -> Routing:
    fabric, hops, table = resources.fabric, resources.hops, resources.fabric.routes
    selection = records(
        1,
        hashes=np.bool_,
        adapts=np.bool_,
        has_chosen=np.bool_,  # by the loads, since a caller cleared this
        queue_pairs=np.int64,
        salt=np.int64,
    )
    selection.hashes, selection.adapts = chosen.rule == ECMP, chosen.rule == ADAPTIVE
    selection.queue_pairs, selection.salt = chosen.queue_pairs, first_state(seed, _HASH_STREAM)
    room = 4 * len(hops)  # paths of different lengths may share a hop
    onward = {"share": np.float64, "capacity": np.float64, "free": np.float64}
    return Routing(
        *(table, fabric.router_of_rank, fabric.ranks_route, fabric.first_injection_set),
        *(fabric.first_ejection_set, resources.set_start, hops, selection),
        forks=records(room, station=np.int64, latency=np.int64, **onward),
        branches=records(
            room, fork=np.int64, next_fork=np.int64, resource=np.int64, part=np.float64, **onward
        ),
        fork_of_station=np.zeros(len(table.rows), np.int64),
        sprayed=np.zeros(hops.resource.max() + 1),
    )


@inlined
def pair_number(ranks: int, source: int, target: int) -> int:
    """What ECMP hashes. `sends` numbers its messages likewise."""
    return source * (ranks + 1) + target + 1


@inlined
def first_set_of(routing: Routing, source: int, target: int) -> int:
    if routing.ranks_route:
        return next_set(routing.table, wide(routing.router_of_rank[source]), routing.router_of_rank[target])
    return routing.first_injection_set + source


@inlined
def hops_of(routing: Routing, options: int) -> slice:
    return slice(routing.set_start[unsigned(options)], routing.set_start[unsigned(options + 1)])


@inlined
def flows_of(routing: Routing, target: int) -> int:
    """Into how many a message is cut."""
    return routing.selection[0].queue_pairs if _is_hashed(routing, target) else 1


@inlined
def _is_hashed(routing: Routing, target: int) -> bool:
    return routing.selection[0].hashes and target >= 0  # switches that reduce deal out their data evenly


@inlined
def add_flow(
    routing: Routing,
    weights: Weights,
    first_set: int,
    target: int,
    pair: int,
    flow: int,
    amount: float,
    loads: Records,
) -> int:
    """By the system's rule. `flow` numbers those of the pair, and `loads` are the solver's resources."""
    if _is_hashed(routing, target):
        key = int(keyed_fraction(routing.selection[0].salt, pair, flow) * 2.0**53)
        return add_hashed(routing, weights, first_set, target, key, amount)
    if routing.selection[0].adapts:
        return add_adapted(routing, weights, first_set, target, amount, loads)
    return add_sprayed(routing, weights, first_set, target, amount)


@compiled
def add_hashed(
    routing: Routing, weights: Weights, first_set: int, target: int, flow: int, amount: float
) -> int:
    """One path, which follows from `flow`, a random number. Each switch hashes in its own way."""
    options, latency = first_set, 0
    while options != ARRIVED:
        first, end = routing.set_start[unsigned(options)], routing.set_start[unsigned(options + 1)]
        if end - first > 1:
            first += int(keyed_fraction(flow, options, wide(0)) * (end - first))
        hop = routing.hops[unsigned(first)]
        add_weight(weights, wide(hop.resource), amount)
        latency += _time_over(hop, target)
        options = ARRIVED if _is_last(hop, target) else set_at(routing, wide(hop.station), target)
    return latency


@inlined
def add_sprayed(routing: Routing, weights: Weights, first_set: int, target: int, amount: float) -> int:
    """Evenly over the candidates at each station."""
    branches, latency = _explore(routing, first_set, target)
    _add_branches(weights, routing.branches[:branches], amount)
    return latency


@compiled
def add_adapted(
    routing: Routing, weights: Weights, first_set: int, target: int, amount: float, resources: Records
) -> int:
    """In proportion to the capacity that is free along each candidate, by the loads of the solver's `resources`.

    What the message could send beyond all that is free is split in proportion to the whole capacities.
    """
    count, latency = _explore(routing, first_set, target)
    branches, forks = routing.branches[:count], routing.forks
    for branch in branches:
        routing.sprayed[unsigned(branch.resource)] += branch.share
        routing.selection[0].has_chosen |= branch.part < 1
    full_speed = _measure_onward(routing, branches, resources)
    for branch in branches:
        routing.sprayed[unsigned(branch.resource)] = 0.0
        if branch.next_fork != _END:
            forks[unsigned(branch.next_fork)].share = 0.0
    for branch in branches:
        fork = forks[unsigned(branch.fork)]
        if fork.capacity < np.inf and fork.share > 0:
            lacking = max(fork.share * full_speed - fork.free, 0.0)
            branch.part = (branch.free + lacking * branch.capacity / fork.capacity) / (fork.free + lacking)
        branch.share = fork.share * branch.part
        if branch.next_fork != _END:
            forks[unsigned(branch.next_fork)].share += branch.share
    _add_branches(weights, branches, amount)
    return latency


@inlined
def _measure_onward(routing: Routing, branches: Records, resources: Records) -> float:
    """Give each branch and fork the least capacity on the way from it, whole and free. Returns the message's own.

    A resource that all of the message must cross has no say in the choice, and counts as boundless.
    """
    full_speed = np.inf
    for index in range(len(branches) - 1, -1, -1):
        branch = branches[index]
        resource, fork = resources[unsigned(branch.resource)], routing.forks[unsigned(branch.fork)]
        branch.capacity, branch.free = resource.capacity, resource.capacity - resource.load
        if routing.sprayed[unsigned(branch.resource)] > 1 - _ROUNDING:
            full_speed = min(full_speed, resource.capacity)
            branch.capacity = branch.free = np.inf
        else:
            branch.free = branch.free if branch.free > _ROUNDING * resource.capacity else 0.0
            if branch.next_fork != _END:
                onward = routing.forks[unsigned(branch.next_fork)]
                branch.capacity = min(branch.capacity, onward.capacity)
                branch.free = min(branch.free, onward.free)
        fork.capacity += branch.capacity
        fork.free += branch.free
    return min(full_speed, routing.forks[0].capacity)


@compiled
def _explore(routing: Routing, first_set: int, target: int) -> tuple[int, int]:
    """Spray the message, a hop at a time. Returns the number of its branches, and its latency."""
    forks = routing.forks
    forks[0].share, forks[0].latency = 1.0, 0
    number, fork_count, first_further, branch_count, latency = 0, int(first_set != ARRIVED), 1, 0, 0
    while number < fork_count:
        if number == first_further:
            first_further = fork_count
        fork = forks[unsigned(number)]
        fork.capacity = fork.free = 0.0
        options = set_at(routing, fork.station, target) if number else first_set
        for hop in routing.hops[hops_of(routing, options)]:
            if branch_count + 1 == len(forks):
                raise OutOfRoom
            branch, arrival = routing.branches[unsigned(branch_count)], fork.latency + _time_over(hop, target)
            branch.fork, branch.resource, branch.share = number, hop.resource, fork.share * hop.share
            branch.part = hop.share
            branch_count += 1
            if _is_last(hop, target):
                branch.next_fork, latency = _END, max(latency, arrival)
                continue
            known = routing.fork_of_station[unsigned(hop.station)]
            if not first_further <= known < fork_count or forks[unsigned(known)].station != hop.station:
                known = routing.fork_of_station[unsigned(hop.station)] = fork_count
                fork_count += 1
                forks[known].station, forks[known].share, forks[known].latency = hop.station, 0.0, 0
            branch.next_fork, further = known, forks[unsigned(known)]
            further.share, further.latency = further.share + branch.share, max(further.latency, arrival)
        number += 1
    return branch_count, latency


@inlined
def _add_branches(weights: Weights, branches: Records, amount: float) -> None:
    for branch in branches:
        add_weight(weights, branch.resource, branch.share * amount)


@inlined
def set_at(routing: Routing, station: int, target: int) -> int:
    options = next_set(routing.table, station, routing.router_of_rank[unsigned(target)])
    return routing.first_ejection_set + target if options == ARRIVED else options


@inlined
def _is_last(hop: Records, target: int) -> bool:
    return target < 0 or hop.rank == target


@inlined
def _time_over(hop: Records, target: int) -> int:
    """A switch passes a message on, and so does a rank that is not its target."""
    return hop.flight if hop.rank != NO_RANK and _is_last(hop, target) else hop.delay
