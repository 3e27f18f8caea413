"""Messages on their way through the fluid queues: what their trains and tails do at each event."""

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import NO_RANK
from parasim.engines.flow import queues as fluid
from parasim.engines.flow import spraying, subflows
from parasim.engines.flow.port_groups import PortGroups
from parasim.engines.flow.subflows import ARRIVES, FLOWS, LEAVES, MOST_PATHS, PRECISION, State
from parasim.engines.jit import heap, slots
from parasim.engines.jit.compiling import Records, compiled, inlined, kernel, select, unsigned, wide
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime.embedded import Traffic
from parasim.engines.runtime.scheduler import Runtime, deliver, next_time, run_instant
from parasim.engines.runtime.switches import Work
from parasim.translation.program import Kind

TRAINS = 4  # a message is cut into this many at a link, or into its packets if they are fewer

_EVENTS_PER_CALL = 1_000_000
_FIRST_POOL = 1 << 20  # memory that is never touched costs nothing


class FlowNetwork:
    def __init__(self, system: ClockedSystem, groups: PortGroups, work: Work, seed: int, room: int) -> None:
        self.groups, self.traffic = groups, (traffic := work.traffic)
        self.bytes_per_flit = system.end_point.bytes_per_flit
        sends = np.flatnonzero((work.program.kind == Kind.SEND) & (traffic.destination >= 0))
        is_used = groups.used_queues(system.fabric, traffic.source[sends], traffic.destination[sends])
        queues = fluid.new_queues(system.fabric, groups, is_used, system.end_point.packet_flits, seed)
        pool = min(room * (len(sends) + _FIRST_POOL), 2**31 - 1)
        routes = groups.routes.with_outlets(work.outlets, groups.queue_of)
        self.state = subflows.new_state(
            queues, routes, pool, system.cycle, TRAINS, system.router.fixes_message_queue
        )

    def advance(self, runtime: Runtime) -> bool:
        return _advance(self.state, self.traffic, runtime)

    def link_bytes(self) -> FloatArray:
        rows = self.state.queues.rows
        by_vc = (rows.arrived / rows.ports / rows.vcs)[self.groups.queue_of]
        return by_vc.reshape(len(self.groups.of_port), -1).sum(axis=1) * self.bytes_per_flit


@kernel
def _advance(state: State, traffic: Traffic, runtime: Runtime) -> bool:
    clock, progress = state.clock[0], runtime.state[0]
    events, executed = 0, progress.executed
    while events + progress.executed - executed < _EVENTS_PER_CALL:
        time = next_time(runtime)
        cycle = (time - 1) // clock.cycle_time + 1  # of the first clock edge at or after it
        if state.events[0].id and state.events[1].time <= cycle:
            clock.now = state.events[1].time
            _look_ahead(state, state.subflows[unsigned(state.events[1].id)])
            _handle(state, runtime, heap.pop(state.events))
        elif time == heap.NEVER:
            return True
        else:
            clock.now = cycle
            for index in range(run_instant(runtime)):
                if traffic.flits[runtime.outbox[index]]:
                    _submit(state, traffic, runtime.outbox[index])
                else:
                    deliver(runtime, runtime.outbox[index], time - 1)
        events += 1
    return False


@inlined
def _look_ahead(state: State, subflow: Records) -> None:
    """Have memory fetch the subflow's queue, and the two subflows that may be next, while the heap is at work."""
    first_option = state.routes.queue[unsigned(state.routes.start[unsigned(subflow.options)])]
    queue = select(subflow.step == ARRIVES, wide(first_option), wide(subflow.queue))
    prefetch(state.queues.rows, queue)
    prefetch(state.queues.rows, queue + 1)  # a row is longer than a cache line
    prefetch(state.subflows, state.events[2].id)
    prefetch(state.subflows, state.events[3].id)


@compiled
def _submit(state: State, traffic: Traffic, node: int) -> None:
    """Queue the whole message at its rank's interface, or at the outlet of a switch that reduces."""
    routes, flits = state.routes, float(traffic.flits[node])
    source, destination = traffic.source[node], traffic.destination[node]
    options = routes.first_injection_set + source
    if routes.ranks_route:
        options = next_set(routes.table, routes.router_of_rank[source], routes.router_of_rank[destination])
    first, end = routes.start[options], routes.start[options + 1]
    message_slot = slots.take(state.slots)
    message = state.subflows[unsigned(message_slot)]
    message.owner, message.paths, message.position = node, 0, 0
    if state.clock[0].fixes_queue or flits < (end - first) * state.queues.packet:
        _queue_at_source(state, traffic, message_slot, wide(subflows.random_queue(state, options)), flits)
        return
    for branch in range(first, end):
        _queue_at_source(
            state, traffic, message_slot, wide(routes.queue[branch]), flits * routes.share[branch]
        )


@compiled
def _queue_at_source(state: State, traffic: Traffic, message_slot: int, number: int, flits: float) -> None:
    queue, message = state.queues.rows[unsigned(number)], state.subflows[unsigned(message_slot)]
    fluid.advance(state.queues, queue, state.clock[0].now)
    node, slot = message.owner, slots.take(state.slots)
    message.paths += 1
    tail = state.subflows[unsigned(slot)]
    tail.owner, tail.queue, tail.is_tail = message_slot, number, True
    tail.destination = traffic.destination[node]
    tail.flits, tail.message_flits, tail.rate, tail.paths = flits, flits, queue.capacity, MOST_PATHS
    if _goes_on(queue, tail):
        _inject(state, queue, slot)
    elif traffic.source[node] < len(state.routes.router_of_rank):  # it loads no later link, so has no trains
        spraying.deal_message(state.queues, queue, flits, 0.0)
    else:
        spraying.deal_evenly(state.queues, queue, flits)
    subflows.schedule(state, slot, LEAVES, _place_tail(state, queue, tail))


@inlined
def _goes_on(queue: Records, subflow: Records) -> bool:
    """Whether the queue's link is not the subflow's last."""
    return subflow.destination >= 0 and subflow.destination != queue.rank


@inlined
def _inject(state: State, queue: Records, tail_slot: int) -> None:
    """The flits that find a short queue go ahead in a train of their own, and those in a long one behind."""
    flits, position = state.subflows[unsigned(tail_slot)].flits, queue.arrived
    early, lead = spraying.vanguard(state.queues, queue, flits)
    if early:
        train = _new_train(state, tail_slot, early, early / lead)
        subflows.forward(state, queue, train, queue.backlog / queue.capacity - lead)
    late, lag = spraying.deal_message(state.queues, queue, flits, flits - early)
    if late:
        train = _new_train(state, tail_slot, late, late / lag)
        subflows.forward(state, queue, train, queue.backlog / queue.capacity)
    rest = flits - early - late
    trains = state.clock[0].trains if queue.has_rivals else 1  # without rivals, the rate stays even
    for index in range(trains if rest > 0 else 0):
        train = _new_train(state, tail_slot, rest / trains, queue.capacity)
        _train_waits(state, queue, train, position + early + rest * index / trains)


@inlined
def _new_train(state: State, like: int, flits: float, rate: float) -> int:
    slot = subflows.copy(state, like)
    train = state.subflows[unsigned(slot)]
    train.flits, train.rate, train.is_tail = flits, rate, False
    return slot


@inlined
def _handle(state: State, runtime: Runtime, slot: int) -> None:
    subflow = state.subflows[unsigned(slot)]
    if subflow.step == ARRIVES and not subflows.route(state, slot):
        return
    queue = state.queues.rows[unsigned(subflow.queue)]
    fluid.advance(state.queues, queue, state.clock[0].now)
    if subflow.step == LEAVES and queue.has_rivals and _is_held_up(state, queue, slot):
        return
    if subflow.is_tail:
        if subflow.step == LEAVES or not _tail_waits(state, queue, slot):
            _tail_leaves(state, runtime, queue, slot)
    elif subflow.step == LEAVES:
        subflow.rate = min(
            subflow.rate, subflow.flits / fluid.time_to_serve(state.queues, queue, subflow.flits)
        )
        subflows.forward(state, queue, slot, 0.0)
    elif not subflow.flits:
        fluid.end_inflow(queue, subflow.rate)
        slots.give_back(state.slots, slot)
    else:
        if subflow.step != FLOWS:
            fluid.begin_inflow(queue, subflow.rate, subflow.flits)
        _train_flows(state, queue, slot)


@inlined
def _train_flows(state: State, queue: Records, slot: int) -> None:
    """Pass on the next piece of the train as a train of its own, at the rate that the queue leaves it now."""
    train = state.subflows[unsigned(slot)]
    flits = max(train.message_flits / state.clock[0].trains, state.queues.packet)
    if not _goes_on(queue, train) or train.flits < 1.5 * flits:  # rather than leave a sliver
        flits = train.flits
    span = flits / train.rate
    if _goes_on(queue, train):
        mingled = max(min(queue.inflow * span, queue.announced), flits)  # what flows in along with the piece
        head = fluid.time_to_serve(state.queues, queue, queue.backlog)
        end = max(fluid.time_to_serve(state.queues, queue, queue.backlog + mingled), span)
        piece = _new_train(state, slot, flits, flits / max(end - head, flits / queue.capacity))
        _train_waits(state, queue, piece, queue.arrived)
    train.flits -= flits
    subflows.schedule(state, slot, FLOWS, span)


@inlined
def _train_waits(state: State, queue: Records, slot: int, position: float) -> None:
    """Only a rival VC can lengthen a wait once it has begun."""
    state.subflows[unsigned(slot)].position = position
    wait = fluid.time_to_serve(state.queues, queue, max(position - fluid.served(queue), 0.0))
    if queue.has_rivals and wait >= 1:
        subflows.schedule(state, slot, LEAVES, wait)
    else:
        subflows.forward(state, queue, slot, wait)


@inlined
def _is_held_up(state: State, queue: Records, slot: int) -> bool:
    """Whether rivals have come since the subflow's time to leave was worked out. If so, it gets a new one."""
    ahead = state.subflows[unsigned(slot)].position - fluid.served(queue)
    if ahead < queue.ports * state.queues.packet + queue.arrived * PRECISION:
        return False
    subflows.schedule(state, slot, LEAVES, fluid.time_to_serve(state.queues, queue, ahead))
    return True


@inlined
def _tail_waits(state: State, queue: Records, slot: int) -> bool:
    """Let the tail enter. Returns whether it must wait for an event."""
    tail = state.subflows[unsigned(slot)]
    spraying.place_last_packets(state.queues, queue, tail.flits, tail.rate)
    wait = _place_tail(state, queue, tail)
    if wait:
        subflows.schedule(state, slot, LEAVES, wait)
    return wait > 0


@inlined
def _place_tail(state: State, queue: Records, tail: Records) -> float:
    """Put the tail behind the mean backlog of the lanes. Returns how long that takes to go."""
    alone, overtaken = spraying.last_flit(state.queues, queue)
    mean = min(queue.backlog / queue.ports, alone)
    tail.position = fluid.served(queue) + mean * queue.ports
    tail.lag, tail.most_lag = alone - mean, overtaken - mean
    return fluid.time_to_serve(state.queues, queue, mean * queue.ports)


@inlined
def _tail_leaves(state: State, runtime: Runtime, queue: Records, slot: int) -> None:
    tail, clock = state.subflows[unsigned(slot)], state.clock[0]
    behind = max(queue.arrived - tail.position, 0.0) / queue.ports
    lag = fluid.time_to_serve(state.queues, queue, min(tail.lag + behind, tail.most_lag) * queue.ports)
    if _goes_on(queue, tail):
        tail.rate = min(tail.rate, queue.capacity / queue.ports)  # the last packets come from one lane
        subflows.forward(state, queue, slot, lag)
        return
    message = state.subflows[unsigned(tail.owner)]
    whole = clock.now + lag + queue.flight - 1  # less the last flit's cycle
    if queue.rank == NO_RANK:  # a switch's sum can leave in the cycle after it has crossed
        whole = clock.now + lag + queue.delay - 2
    message.position = max(message.position, whole)
    message.paths -= 1
    if not message.paths:
        deliver(runtime, message.owner, int(message.position + 0.5) * clock.cycle_time)
        slots.give_back(state.slots, tail.owner)
    slots.give_back(state.slots, slot)
