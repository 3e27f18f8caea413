"""The subflows in which messages travel: their pool, their events and their routing.

A message's trains carry its load: each flows into a queue at an even rate, and so delays what comes after it.
Its tail carries none: it waits where the last flit would, and the message has arrived when the tail has.
Where routing branches, so do both.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.fabric.routing import next_set
from parasim.engines.flow.chance import normal, uniform
from parasim.engines.flow.port_groups import Branches
from parasim.engines.flow.queues import Queues
from parasim.engines.jit import heap, slots
from parasim.engines.jit.compiling import Records, compiled, inlined, records, select, unsigned, wide

MOST_PATHS = 16  # a subflow that has branched into this many takes one way at random from then on
PRECISION = 2.0**-46  # relative: smaller differences of times or amounts are rounding

# What a subflow does at its next event. It ARRIVES at a router from its queue, and ENTERS the one chosen there.
ARRIVES, ENTERS, FLOWS, LEAVES = range(4)


class State(NamedTuple):
    queues: Queues
    routes: Branches
    subflows: Records
    slots: IntArray  # of the subflows in use
    events: Records  # a heap of subflows
    clock: Records


def new_state(
    queues: Queues, routes: Branches, pool: int, cycle_time: int, trains: int, fixes_queue: bool
) -> State:
    clock = records(1, now=np.float64, cycle_time=np.int64, trains=np.int64, fixes_queue=np.bool_)
    clock.cycle_time, clock.trains, clock.fixes_queue = cycle_time, trains, fixes_queue
    subflows = records(  # a row that is no subflow stands for a message, and counts its tails
        pool,
        flits=np.float64,  # of a train that is flowing in: those not yet passed on
        rate=np.float64,  # in flits a cycle; of a tail: the most that its last packets can have
        position=np.float64,  # it leaves when its queue has served this much; of a message: when it is whole
        message_flits=np.float64,
        lag=np.float32,  # of a tail behind the group's mean, in flits of one port, if nothing follows it
        most_lag=np.float32,
        queue=np.int32,
        options=np.int32,  # of one that ARRIVES: the set of queues that it may take next
        paths=np.int32,  # into how many it may still branch; of a message: its tails
        destination=np.int32,
        owner=np.int32,  # of a tail: its message; of a message: its SEND node
        step=np.int8,
        is_tail=np.bool_,
    )
    events = records(pool + 2, time=np.float64, id=np.int64)
    return State(queues, routes, subflows, slots.new_slots(pool), events, clock)


@inlined
def copy(state: State, slot: int) -> int:
    twin = slots.take(state.slots)
    state.subflows[unsigned(twin)] = state.subflows[unsigned(slot)]
    return twin


@inlined
def schedule(state: State, slot: int, step: int, wait: float) -> None:
    now = state.clock[0].now
    state.subflows[unsigned(slot)].step = step
    heap.push(state.events, now + max(wait, now * PRECISION), slot)


@inlined
def forward(state: State, queue: Records, slot: int, wait: float) -> None:
    """Send the subflow to the next router after `wait`. A router passes a packet on only when it is whole."""
    subflow, routes = state.subflows[unsigned(slot)], state.routes
    router = routes.router_of_rank[unsigned(subflow.destination)]
    options = next_set(routes.table, wide(queue.station), router)  # read now, when nothing waits for it
    subflow.options = select(options < 0, routes.first_ejection_set + subflow.destination, wide(options))
    packet = min(state.queues.packet, subflow.message_flits)
    schedule(state, slot, ARRIVES, wait + queue.delay + (packet - 1) * queue.ports / queue.capacity)


@inlined
def route(state: State, slot: int) -> bool:
    """Choose the subflow's next queue. Returns False if instead it has been split over several."""
    subflow, routes = state.subflows[unsigned(slot)], state.routes
    options = wide(subflow.options)
    first, end = routes.start[unsigned(options)], routes.start[unsigned(options + 1)]
    if end - first > 1 and subflow.paths > 1 and subflow.flits >= (end - first) * state.queues.packet:
        _split(state, slot, first, end)
        return False
    subflow.queue = random_queue(state, options)
    return True


@inlined
def random_queue(state: State, options: int) -> int:
    branch, end = state.routes.start[unsigned(options)], state.routes.start[unsigned(options + 1)]
    if end - branch > 1:
        chance = uniform(state.queues.dice[0])
        while branch < end - 1 and chance >= state.routes.share[branch]:
            chance -= state.routes.share[branch]
            branch += 1
    return state.routes.queue[unsigned(branch)]


@compiled
def _split(state: State, slot: int, first: int, end: int) -> None:
    """Each branch in turn takes a binomial share of what is left."""
    subflow, routes = state.subflows[unsigned(slot)], state.routes
    subflow.paths //= end - first
    flits_left, share_left, parts = subflow.flits, 1.0, 0
    for branch in range(first, end):
        flits = flits_left
        if branch < end - 1:
            chance = routes.share[branch] / share_left
            deviation = sqrt(flits_left * state.queues.packet * chance * (1 - chance))
            flits = min(flits_left * chance + deviation * normal(state.queues.dice[0]), flits_left)
        share_left -= routes.share[branch]
        if flits > 0:
            flits_left, parts = flits_left - flits, parts + 1
            part_slot = copy(state, slot)
            part = state.subflows[unsigned(part_slot)]
            part.queue = routes.queue[branch]
            part.flits = flits
            part.rate = subflow.rate * flits / subflow.flits
            schedule(state, part_slot, ENTERS, 0.0)
    if subflow.is_tail:
        state.subflows[subflow.owner].paths += parts - 1
    slots.give_back(state.slots, slot)
