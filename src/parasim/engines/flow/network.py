"""Messages on their way through the fluid queues.

A message travels as two kinds of parcel. Its trains carry the load: each flows into a queue at an even rate,
and so delays what comes after it. Its tail carries none: it waits where the last flit would, and the message
has arrived when the tail has. Where routing branches, so do both.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.embedded import Traffic
from parasim.engines.flow import queues as fluid
from parasim.engines.flow.bundles import Bundles, Routes
from parasim.engines.flow.chance import normal, uniform
from parasim.engines.flow.queues import NO_STATION, Queues
from parasim.engines.kernel import heap
from parasim.engines.kernel.jit import OutOfRoom, Records, compiled, inlined, kernel, records, unsigned
from parasim.engines.kernel.runtime import Runtime, deliver, next_time, run_instant
from parasim.network.system import System

TRAINS = 8  # a message is cut into this many at a link, or into its packets if they are fewer
MOST_PATHS = 16  # a parcel that has branched into this many takes one way at random from then on

_EVENTS_PER_CALL = 1_000_000
_FIRST_POOL = 1 << 20
_NO_PARCEL = -1
_TIME_PRECISION = 2.0**-46  # relative: shorter spans would be lost to rounding

# What happens to a parcel at its next event. A message's own record has none: it counts the tails.
_TRAIN_ENTERS, _TRAIN_FLOWS, _TRAIN_LEAVES, _TAIL_ENTERS, _TAIL_LEAVES = range(5)


class State(NamedTuple):
    queues: Queues
    routes: Routes
    parcels: Records
    events: Records  # a heap of parcels
    clock: Records


class FlowNetwork:
    def __init__(self, system: System, bundles: Bundles, traffic: Traffic, seed: int, room: int) -> None:
        self.bundles, self.traffic = bundles, traffic
        pool = room * (len(traffic.flits) + _FIRST_POOL)  # memory that is never touched costs nothing
        clock = records(1, now=np.float64, cycle_time=np.int64, used=np.int64, free=np.int64)
        clock.cycle_time, clock.free = system.router.cycle, _NO_PARCEL
        parcels = records(
            pool,
            flits=np.float64,  # of a train that is flowing in: those not yet passed on
            rate=np.float64,  # in flits a cycle; of a tail: the most that its message can have
            position=np.float64,  # it leaves when its queue has served this much
            size=np.float64,  # of the whole message
            lag=np.float64,  # of a tail behind the bundle's mean, in flits of one port: if nothing follows it
            most_lag=np.float64,
            step=np.int32,
            queue=np.int32,
            paths=np.int32,  # into how many it may still branch; of a message: its tails
            destination=np.int32,
            owner=np.int32,  # of a tail: its message; of a message: its SEND node; if free: the next free one
        )
        queues = fluid.new_queues(system.fabric, bundles, system.end_point.packet_flits, seed)
        self.state = State(
            queues, bundles.routes, parcels, records(pool + 2, time=np.float64, id=np.int64), clock
        )

    def advance(self, runtime: Runtime) -> bool:
        return _advance(self.state, self.traffic, runtime)

    def port_flits(self) -> FloatArray:
        rows = self.state.queues.rows
        by_port = (rows.arrived / rows.ports)[self.bundles.queue_of] / rows.vcs[self.bundles.queue_of]
        return by_port.reshape(len(self.bundles.of_port), -1).sum(axis=1)


@kernel
def _advance(state: State, traffic: Traffic, runtime: Runtime) -> bool:
    clock, progress = state.clock[0], runtime.state[0]
    events, executed = 0, progress.executed
    while events + progress.executed - executed < _EVENTS_PER_CALL:
        time, is_idle = next_time(runtime), state.events[0].id == 0
        if time == heap.NEVER and is_idle:
            return True
        cycle = float((time - 1) // clock.cycle_time + 1)  # of the first clock edge at or after it
        if is_idle or cycle < state.events[1].time:
            clock.now = cycle
            for index in range(run_instant(runtime)):
                _submit(state, traffic, runtime.outbox[index])
        else:
            clock.now = state.events[1].time
            _handle(state, runtime, heap.pop(state.events))
        events += 1
    return False


@inlined
def _handle(state: State, runtime: Runtime, slot: int) -> None:
    parcel = state.parcels[unsigned(slot)]
    queue = state.queues.rows[unsigned(parcel.queue)]
    fluid.advance(state.queues, queue, state.clock[0].now)
    if parcel.step == _TRAIN_ENTERS:
        _train_enters(state, queue, slot)
    elif parcel.step == _TRAIN_FLOWS:
        _train_flows(state, queue, slot)
    elif parcel.step == _TRAIN_LEAVES:
        _train_leaves(state, queue, slot)
    elif parcel.step == _TAIL_ENTERS:
        fluid.place_last_packets(state.queues, queue, parcel.flits, parcel.rate)
        if not _tail_waits(state, queue, slot):
            _tail_leaves(state, runtime, queue, slot)
    elif not _is_held_up(state, queue, slot):
        _tail_leaves(state, runtime, queue, slot)


@inlined
def _submit(state: State, traffic: Traffic, node: int) -> None:
    """Queue the whole message at its rank's interface."""
    flits, routes = float(traffic.flits[node]), state.routes
    number = routes.queue[_random_branch(state, routes.first_injection_set + traffic.source[node])]
    queue = state.queues.rows[unsigned(number)]
    fluid.advance(state.queues, queue, state.clock[0].now)

    message_slot, tail_slot = _new_slot(state), _new_slot(state)
    message, tail = state.parcels[unsigned(message_slot)], state.parcels[unsigned(tail_slot)]
    message.owner, message.paths, message.position = node, 1, 0
    tail.owner, tail.queue, tail.destination = message_slot, number, traffic.destination[node]
    tail.flits, tail.size, tail.rate, tail.paths = flits, flits, queue.capacity, MOST_PATHS

    trains = TRAINS if fluid.has_rivals(queue) else 1  # without rivals, it leaves at an even rate
    for index in range(trains):
        slot = _copy(state, tail_slot)
        train = state.parcels[unsigned(slot)]
        train.flits, train.position = flits / trains, queue.arrived + flits * index / trains
        _train_waits(state, queue, slot)
    fluid.add_at_once(state.queues, queue, flits)
    if not _tail_waits(state, queue, tail_slot):
        _schedule(state, tail_slot, _TAIL_LEAVES, 0.0)


@inlined
def _train_enters(state: State, queue: Records, slot: int) -> None:
    train = state.parcels[unsigned(slot)]
    queue.inflow += train.rate
    queue.announced += train.flits
    queue.trains += 1
    _train_flows(state, queue, slot)


@compiled
def _train_flows(state: State, queue: Records, slot: int) -> None:
    """Pass on the next piece of the train as a train of its own, until all of it has flowed in."""
    train = state.parcels[unsigned(slot)]
    if train.flits == 0:
        queue.inflow -= train.rate
        queue.trains -= 1
        if not queue.trains:
            queue.inflow = queue.announced = 0
        _release(state, slot)
        return
    flits = max(train.size / TRAINS, state.queues.packet)
    if queue.station == NO_STATION or train.flits < 1.5 * flits:  # rather than leave a sliver
        flits = train.flits
    span = flits / train.rate
    if queue.station != NO_STATION:
        mingled = max(min(queue.inflow * span, queue.announced), flits)  # what flows in along with the piece
        head = fluid.time_to_serve(state.queues, queue, queue.backlog)
        end = max(fluid.time_to_serve(state.queues, queue, queue.backlog + mingled), span)
        piece_slot = _copy(state, slot)
        piece = state.parcels[unsigned(piece_slot)]
        piece.flits, piece.position = flits, queue.arrived
        piece.rate = flits / max(end - head, flits / queue.capacity)
        _train_waits(state, queue, piece_slot)
    train.flits -= flits
    _schedule(state, slot, _TRAIN_FLOWS, span)


@inlined
def _train_waits(state: State, queue: Records, slot: int) -> None:
    """Only a rival VC can lengthen a wait once it has begun."""
    ahead = max(state.parcels[unsigned(slot)].position - fluid.served(queue), 0.0)
    wait = fluid.time_to_serve(state.queues, queue, ahead)
    if fluid.has_rivals(queue) and wait >= 1:
        _schedule(state, slot, _TRAIN_LEAVES, wait)
    else:
        _forward(state, queue, slot, _TRAIN_ENTERS, wait)


@inlined
def _train_leaves(state: State, queue: Records, slot: int) -> None:
    if not _is_held_up(state, queue, slot):
        train = state.parcels[unsigned(slot)]
        train.rate = min(train.rate, train.flits / fluid.time_to_serve(state.queues, queue, train.flits))
        _forward(state, queue, slot, _TRAIN_ENTERS, 0.0)


@inlined
def _is_held_up(state: State, queue: Records, slot: int) -> bool:
    """Whether rivals have come since the parcel's time to leave was worked out. If so, it gets a new one."""
    if not fluid.has_rivals(queue):
        return False
    parcel = state.parcels[unsigned(slot)]
    ahead = parcel.position - fluid.served(queue)
    if ahead < queue.ports * state.queues.packet + queue.arrived * _TIME_PRECISION:
        return False
    _schedule(state, slot, parcel.step, fluid.time_to_serve(state.queues, queue, ahead))
    return True


@compiled
def _tail_waits(state: State, queue: Records, slot: int) -> bool:
    """Put the tail behind all that has arrived. Returns whether it must wait for an event."""
    tail = state.parcels[unsigned(slot)]
    alone, overtaken = fluid.last_flit(state.queues, queue)
    mean = min(queue.backlog / queue.ports, alone)
    tail.position = fluid.served(queue) + mean * queue.ports
    tail.lag, tail.most_lag = alone - mean, overtaken - mean
    if mean == 0:
        return False
    _schedule(state, slot, _TAIL_LEAVES, fluid.time_to_serve(state.queues, queue, mean * queue.ports))
    return True


@compiled
def _tail_leaves(state: State, runtime: Runtime, queue: Records, slot: int) -> None:
    tail, clock = state.parcels[unsigned(slot)], state.clock[0]
    behind = max(queue.arrived - tail.position, 0.0) / queue.ports
    lag = fluid.time_to_serve(state.queues, queue, min(tail.lag + behind, tail.most_lag) * queue.ports)
    if queue.station != NO_STATION:
        tail.rate = min(tail.rate, queue.capacity)
        _forward(state, queue, slot, _TAIL_ENTERS, lag)
        return
    message = state.parcels[unsigned(tail.owner)]
    message.position = max(message.position, clock.now + lag + queue.delay - 1)  # the last flit's own cycle
    message.paths -= 1
    if not message.paths:
        deliver(runtime, message.owner, int(message.position + 0.5) * clock.cycle_time)
        _release(state, tail.owner)
    _release(state, slot)


@compiled
def _forward(state: State, queue: Records, slot: int, step: int, wait: float) -> None:
    """Send the parcel on after `wait`, to each queue that routing offers at the next router."""
    parcel, routes, packet = state.parcels[unsigned(slot)], state.routes, state.queues.packet
    wait += queue.delay + (min(packet, parcel.size) - 1) * queue.ports / queue.capacity  # packets go on whole
    options = routes.table[unsigned(queue.station), unsigned(routes.router_of_rank[parcel.destination])] + 0
    if options < 0:
        options = routes.first_ejection_set + parcel.destination
    first, end = routes.start[unsigned(options)], routes.start[unsigned(options + 1)]
    if end - first > 1 and parcel.paths > 1 and parcel.flits >= (end - first) * packet:
        parcel.paths //= end - first
        _split(state, slot, first, end, step, wait)
    else:
        parcel.queue = routes.queue[unsigned(_random_branch(state, options))]
        _schedule(state, slot, step, wait)


@inlined
def _split(state: State, slot: int, first: int, end: int, step: int, wait: float) -> None:
    """Each branch in turn takes a binomial share of what is left."""
    parcel, routes = state.parcels[unsigned(slot)], state.routes
    flits_left, share_left = parcel.flits, 1.0
    for branch in range(first, end):
        flits = flits_left
        if branch < end - 1:
            chance = routes.share[branch] / share_left
            deviation = sqrt(flits_left * state.queues.packet * chance * (1 - chance))
            flits = min(flits_left * chance + deviation * normal(state.queues.dice[0]), flits_left)
        share_left -= routes.share[branch]
        if flits > 0:
            flits_left -= flits
            part_slot = _copy(state, slot)
            part = state.parcels[unsigned(part_slot)]
            part.queue, part.flits, part.rate = (
                routes.queue[branch],
                flits,
                parcel.rate * flits / parcel.flits,
            )
            _schedule(state, part_slot, step, wait)
            if step == _TAIL_ENTERS:
                state.parcels[parcel.owner].paths += 1
    if step == _TAIL_ENTERS:
        state.parcels[parcel.owner].paths -= 1
    _release(state, slot)


@inlined
def _random_branch(state: State, options: int) -> int:
    branch, end = state.routes.start[unsigned(options)], state.routes.start[unsigned(options + 1)]
    if end - branch > 1:
        chance = uniform(state.queues.dice[0])
        while branch < end - 1 and chance >= state.routes.share[branch]:
            chance -= state.routes.share[branch]
            branch += 1
    return branch


@inlined
def _schedule(state: State, slot: int, step: int, wait: float) -> None:
    now = state.clock[0].now
    state.parcels[unsigned(slot)].step = step
    heap.push(state.events, now + max(wait, now * _TIME_PRECISION), slot)


@inlined
def _new_slot(state: State) -> int:
    clock = state.clock[0]
    slot = clock.free
    if slot != _NO_PARCEL:
        clock.free = state.parcels[unsigned(slot)].owner
        return slot
    if clock.used == len(state.parcels):
        raise OutOfRoom
    clock.used += 1
    return clock.used - 1


@inlined
def _copy(state: State, slot: int) -> int:
    copy = _new_slot(state)
    state.parcels[unsigned(copy)] = state.parcels[unsigned(slot)]
    return copy


@inlined
def _release(state: State, slot: int) -> None:
    clock = state.clock[0]
    state.parcels[unsigned(slot)].owner, clock.free = clock.free, slot
