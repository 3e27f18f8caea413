"""A port lets one flit a cycle onto its channel, from those of its VCs that ask and have credits."""

from parasim.engines.flit.pipeline import outputs
from parasim.engines.flit.pipeline.arbiters import NO_BID, move_on, rank
from parasim.engines.flit.pipeline.queues import FLAG_BITS, LOOK_AHEAD, NO_FLIT, TAIL, free_packet, packet_of
from parasim.engines.flit.pipeline.sensor import GRANTED, SENT
from parasim.engines.flit.pipeline.state import ARRIVED, CREDIT, LEFT, ROUTER_CLOCK, State
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import lowest_bit, prefetch
from parasim.engines.runtime.scheduler import Runtime, deliver, deliver_packet


@inlined
def serve_all(state: State, runtime: Runtime, clock: int) -> None:
    """A port that grants nothing sleeps until a request or a credit wakes it."""
    shared, due, kept = state.shared[0], state.due_ports[unsigned(clock)], 0
    shared.contests += 1
    shared.work += due[0]
    ejected = 0
    for index in range(1, due[0] + 1):
        number = wide(due[unsigned(index)])
        port = state.ports[unsigned(number)]
        prefetch(state.ports, wide(due[unsigned(index + 2 * LOOK_AHEAD)]))
        _prefetch_grant(state, wide(due[unsigned(index + LOOK_AHEAD)]))
        rivals = _rivals(port)
        if rivals:
            packet = _grant(state, port, _winner(state, number, rivals, clock), clock)
            state.picked[0, unsigned(ejected)], state.picked[1, unsigned(ejected)] = packet, number
            ejected += packet != 0
        is_due = (rivals != 0) & (port.asking != 0) & ((port.eligible | port.lock) != 0)
        due[unsigned(kept + 1)], port.is_due = number, is_due
        kept += is_due
    due[0] = kept
    for index in range(ejected):
        arrival = state.ports[unsigned(state.picked[1, index])].arrival
        _eject(state, runtime, wide(state.picked[0, index]), arrival * shared.channel_period)


@inlined
def _prefetch_grant(state: State, number: int) -> None:
    prefetch(state.outputs, number * state.shared[0].vcs + lowest_bit(state.ports[unsigned(number)].eligible))
    prefetch(state.arbiters.rows, number)


@inlined
def _rivals(port: Records) -> int:
    lock = select(port.unlocks_when_idle & (port.eligible & port.lock == 0), 0, port.lock)
    port.lock = lock
    return select(lock != 0, port.eligible & lock, port.eligible)


@inlined
def _winner(state: State, number: int, rivals: int, clock: int) -> int:
    """A crossbar's clients are the router's input VCs, and those of any other port its own VCs."""
    shared = state.shared[0]
    winner, least = number * shared.vcs + lowest_bit(rivals), NO_BID
    if rivals & (rivals - 1):
        while rivals:
            lane, rivals = number * shared.vcs + lowest_bit(rivals), rivals & (rivals - 1)
            output = state.outputs[unsigned(lane)]
            packet = packet_of(state.packets, wide(output.asking))
            own = rank(state.arbiters, shared, number, _client(output, clock), packet)
            winner, least = select(own < least, lane, winner), min(own, least)
    move_on(state.arbiters, shared, number, _client(state.outputs[unsigned(winner)], clock))
    return winner


@inlined
def _client(output: Records, clock: int) -> int:
    return wide(output.holders_client) if clock == ROUTER_CLOCK else lowest_bit(output.bit)


@inlined
def _grant(state: State, port: Records, lane: int, clock: int) -> int:
    """Returns the number of the packet if it is now whole on its way to its rank, else 0."""
    shared, output = state.shared[0], state.outputs[unsigned(lane)]
    flit, bit = wide(output.asking), output.bit
    port.asking ^= bit
    port.eligible ^= bit
    port.lock = select(port.locks & (flit & TAIL == 0), bit, 0)
    if clock == ROUTER_CLOCK:
        leaves = _pass_port_queue(state, port, lane)
    else:
        leaves = shared.channel_cycle + port.crossbar_latency
    arrival = leaves + port.latency
    # An interface takes each flit at once, so the only event there is its credit's return.
    kind = select(port.ejects, CREDIT, ARRIVED)
    schedule(
        state.channel_events, arrival + select(port.ejects, wide(port.latency), 0), kind, lane
    ).message = flit
    port.arrival, ejected = arrival, select(port.ejects & (flit & TAIL != 0), flit >> FLAG_BITS, 0)
    output.asking, output.credits, output.sent = NO_FLIT, output.credits - 1, output.sent + 1
    if clock == ROUTER_CLOCK:
        outputs.leave_input(state, lane, flit)
    else:
        state.output_queues[unsigned(lane)].granted = shared.channel_cycle
        outputs.wake(state, lane)
        outputs.sense(state, GRANTED, lane, 1)
    return ejected


@inlined
def _pass_port_queue(state: State, port: Records, lane: int) -> int:
    """Behind an input-queued router's crossbar. Returns the channel cycle in which the flit leaves it."""
    shared = state.shared[0]
    if shared.router_period == shared.channel_period and shared.counts_until != SENT:
        return shared.crossed_cycle + 1  # it never holds a second flit
    leaves = max(port.free_cycle, shared.crossed_cycle + 1)
    if leaves - shared.crossed_cycle > shared.output_depth:
        shared.has_overflowed = True
        return shared.crossed_cycle + 1
    port.free_cycle = leaves + 1
    if shared.counts_until == SENT:
        schedule(state.channel_events, leaves, LEFT, lane)
    return leaves


@inlined
def _eject(state: State, runtime: Runtime, number: int, time: int) -> None:
    packet = state.packets[unsigned(number)]
    message = state.messages[unsigned(packet.message)]
    message.flits_left -= packet.flits
    message.last = max(message.last, time)
    deliver_packet(runtime, wide(message.node), wide(packet.flits), time)
    free_packet(state.free_packets, number)
    if not message.flits_left:
        deliver(runtime, wide(message.node), message.last)
        slots.give_back(state.free_messages, wide(packet.message))
