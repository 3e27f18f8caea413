"""The sending half of a port: its queues, their credits, and the round robin over them."""

from parasim.arrays import IntArray
from parasim.engines.fabric.tables import NO_RANK, Fabric
from parasim.engines.flit.cycles import runs
from parasim.engines.flit.cycles.state import (
    ARRIVED,
    CREDIT,
    FLIT_LEFT,
    LOAD,
    NONE,
    PORT_FREE,
    TICK_BITS,
    State,
)
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import lowest_bit, prefetch
from parasim.engines.runtime.scheduler import Runtime, deliver, deliver_packet

_BATCH = 32  # ports


@inlined
def enqueue(state: State, lane: int, message: int, flits: int) -> None:
    output, packet_flits = state.outputs[unsigned(lane)], state.shared[0].packet_flits
    if output.queued > runs.DEEP_PACKETS * packet_flits and flits <= packet_flits:
        runs.push_deep(state.runs, lane, output, message, flits, packet_flits)
    else:
        runs.push(state.runs, output, message, flits)
    output.queued += flits
    output.ever_queued += flits
    output.present += flits
    _offer(state, output)


@inlined
def count_flit_out(state: State, lane: int) -> None:
    output = state.outputs[unsigned(lane)]
    output.present -= 1
    output.reserved -= 1


@inlined
def take_credit(state: State, lane: int) -> None:
    output = state.outputs[unsigned(lane)]
    output.credits += 1
    if output.credits <= state.shared[0].packet_flits:
        _offer(state, output)
    if state.sensor.settings[0].counts_downstream and lane >= state.shared[0].rank_lanes:
        sense(state, state.shared[0].now, lane, -1)


@inlined
def free_port(state: State, number: int) -> None:
    state.ports[unsigned(number)].is_awake = False
    _wake(state, number)


@inlined
def sense(state: State, cycle: int, lane: int, change: int) -> None:
    schedule(state.calendar, cycle + state.sensor.settings[0].latency, LOAD, lane).flits = change


@inlined
def _can_send(state: State, output: Records) -> int:
    """1 if there is a packet and the next input queue has room for all of it, else 0."""
    flits = min(runs.first_flits(state.runs, output), state.shared[0].packet_flits)
    return select((output.queued > 0) & (flits <= output.credits), 1, 0)


@inlined
def _offer(state: State, output: Records) -> None:
    state.ports[unsigned(output.port)].eligible |= _can_send(state, output) << output.vc
    _wake(state, wide(output.port))


@inlined
def _wake(state: State, number: int) -> None:
    port, shared = state.ports[unsigned(number)], state.shared[0]
    wakes = (port.eligible != 0) & (not port.is_awake)
    state.due[unsigned(shared.due)] = number
    shared.due += wakes
    port.is_awake |= wakes


@inlined
def send_all(state: State, fabric: Fabric, runtime: Runtime) -> None:
    """Each port that is due starts a packet, or several on a fast link. Those with more to send stay due."""
    shared, kept = state.shared[0], 0
    now = shared.now
    for index in range(shared.due):
        if index % _BATCH == 0:
            _prefetch_sends(state, fabric, state.due[index : min(index + _BATCH, shared.due)])
        number = wide(state.due[unsigned(index)])
        port = state.ports[unsigned(number)]
        port.free_tick = max(port.free_tick, now << TICK_BITS)
        while True:
            _send(state, fabric, runtime, number)
            if port.free_tick >> TICK_BITS > now or not port.eligible:
                break
        if port.free_tick >> TICK_BITS > now + 1:
            schedule(state.calendar, port.free_tick >> TICK_BITS, PORT_FREE, number)
        else:
            state.due[unsigned(kept)] = number
            port.is_awake = port.eligible != 0
            kept += port.is_awake
    shared.due = kept


@inlined
def _prefetch_sends(state: State, fabric: Fabric, numbers: IntArray) -> None:
    """In short loops like this one, the processor waits for many cache misses at once."""
    for number in numbers:
        lane = number * fabric.vcs + _next_vc(state.ports[unsigned(number)])
        prefetch(state.runs.pool, wide(state.outputs[unsigned(lane)].head))


@inlined
def _next_vc(port: Records) -> int:
    later = port.eligible & (-1 << wide(port.turn))
    return lowest_bit(select(later != 0, later, port.eligible))


@inlined
def _send(state: State, fabric: Fabric, runtime: Runtime, number: int) -> None:
    port = state.ports[unsigned(number)]
    vc = _next_vc(port)
    lane = number * fabric.vcs + vc
    output = state.outputs[unsigned(lane)]
    message, flits = runs.pop(state.runs, output, state.shared[0].packet_flits)
    output.queued -= flits
    output.credits -= flits * port.counts_credits
    port.eligible ^= (1 - _can_send(state, output)) << vc
    port.turn = (vc + 1) & 63
    port.flits_sent += flits

    is_ejection = port.rank != NO_RANK
    if fabric.ranks_route and is_ejection:  # or else the rank passes the packet on
        is_ejection = state.messages[unsigned(message)].destination == port.rank
    is_sensed = state.sensor.settings[0].is_on & (number >= fabric.first_ejection_port)
    ends_here = is_ejection or (len(state.turns) > 0 and state.messages[unsigned(message)].destination < 0)
    if port.counts_leaving | is_sensed | (ends_here & port.counts_credits):
        _follow_flits(state, port, lane, flits, ends_here, is_sensed)
    port.free_tick += flits * port.flit_ticks
    arrival = ((port.free_tick - 1) >> TICK_BITS) + port.flight
    if is_ejection:
        _eject(state, runtime, message, flits, arrival)
    elif ends_here:  # it crosses the switch, whose sum can leave in the cycle after
        _eject(state, runtime, message, flits, arrival - port.flight + fabric.port_delay[number] - 1)
    else:
        event = schedule(state.calendar, arrival + port.routing_in_flight, ARRIVED, lane)
        event.message, event.flits = message, flits


@inlined
def _follow_flits(
    state: State, port: Records, lane: int, flits: int, ends_here: bool, is_sensed: bool
) -> None:
    """Schedule what happens as each flit of a packet leaves."""
    settings = state.sensor.settings[0]
    change = wide(settings.counts_downstream) - settings.counts_output
    for count in range(1, flits + 1):
        sent = (port.free_tick + count * port.flit_ticks - 1) >> TICK_BITS
        if port.counts_leaving:
            if sent == state.shared[0].now and state.outputs[unsigned(lane)].first_waiter == NONE:
                count_flit_out(state, lane)  # nothing looks at the queue before the next cycle
            else:
                schedule(state.calendar, sent + 1, FLIT_LEFT, lane)
        if is_sensed and change:
            sense(state, sent + 1, lane, change)
        if ends_here & port.counts_credits:  # an interface, or a switch that reduces, takes each flit at once
            schedule(state.calendar, sent + port.flight + port.latency, CREDIT, lane)


@inlined
def _eject(state: State, runtime: Runtime, slot: int, flits: int, arrival: int) -> None:
    shared, message = state.shared[0], state.messages[unsigned(slot)]
    message.last = max(message.last, arrival)
    message.flits_left -= flits
    deliver_packet(runtime, wide(message.node), flits, (arrival + shared.idle) * shared.cycle_time)
    if not message.flits_left:
        deliver(runtime, wide(message.node), (message.last + shared.idle) * shared.cycle_time)
        slots.give_back(state.slots, slot)
