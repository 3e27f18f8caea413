"""The receiving half of a port: an input queue routes one packet at a time, and holds it until there is room."""

from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.cycles import runs
from parasim.engines.flit.cycles.outputs import sense, take_credit
from parasim.engines.flit.cycles.sensor import least_loaded
from parasim.engines.flit.cycles.state import CREDIT, NONE, ROUTED, TICK_BITS, TRANSFERRED, UNLIMITED, State
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.draws import below, next_state


@inlined
def arrive(state: State, lane: int, message: int, flits: int) -> bool:
    """Returns whether the packet is routed in this very cycle."""
    queue = state.inputs[unsigned(lane)]
    if queue.flits:
        runs.push(state.runs, queue, message, flits)
        return False
    routed = _move_to_front(state, lane, message, flits)
    if routed > state.shared[0].now:
        schedule(state.calendar, routed, ROUTED, lane)
        return False
    return True


@inlined
def _move_to_front(state: State, lane: int, message: int, flits: int) -> int:
    """The head flit leaves the queue as soon as the packet before it has. Returns when it will be routed."""
    shared, queue = state.shared[0], state.inputs[unsigned(lane)]
    queue.message, queue.flits = message, flits
    queue.free_tick = max(queue.free_tick, shared.now << TICK_BITS)
    began = (queue.free_tick >> TICK_BITS) - queue.routing_in_flight
    if queue.counts_credits:
        if began + queue.latency <= shared.now:
            take_credit(state, lane)
        else:
            schedule(state.calendar, began + queue.latency, CREDIT, lane)
    return began + shared.routing_latency


@inlined
def route(state: State, fabric: Fabric, lane: int) -> int:
    """Choose an output for the packet at the front. Returns it if the packet can cross to it now, else NONE."""
    queue = state.inputs[unsigned(lane)]
    target = _choose(state, fabric, lane, state.messages[unsigned(queue.message)])
    if state.shared[0].output_depth == UNLIMITED or target < state.shared[0].rank_lanes:
        return target
    output = state.outputs[unsigned(target)]
    if output.first_waiter == NONE:
        if _has_room(state, output, queue.flits):
            return target
        output.first_waiter = lane
    else:
        state.inputs[unsigned(output.last_waiter)].next_waiter = lane
    output.last_waiter, queue.next_waiter = lane, NONE
    return NONE


@inlined
def _choose(state: State, fabric: Fabric, lane: int, message: Records) -> int:
    shared = state.shared[0]
    options = next_set(fabric.routes, wide(state.inputs[unsigned(lane)].station), wide(message.router))
    has_arrived = options < 0
    options = select(has_arrived, fabric.first_ejection_set + message.destination, options)
    first, end = fabric.set_start[unsigned(options)], fabric.set_start[unsigned(options + 1)]
    shared.random = next_state(shared.random)
    target = wide(fabric.options[unsigned(first + below(shared.random, end - first))])
    if state.sensor.settings[0].is_on and end - first > 1:
        target, shared.random = least_loaded(state.sensor, fabric.options[first:end], target, shared.random)
    if shared.ejects_on_same_parity and has_arrived:
        parity = state.outputs[unsigned(lane)].vc & 1
        shared.random = next_state(shared.random)
        vc = parity + 2 * below(shared.random, (fabric.vcs + 1 - parity) >> 1)
        target += vc - state.outputs[unsigned(target)].vc
    return target


@inlined
def _has_room(state: State, output: Records, flits: int) -> bool:
    """The flit that is next to leave has already given up its place in the queue."""
    return output.reserved - (output.present > 0) + flits <= state.shared[0].output_depth


@inlined
def admit_waiters(state: State, target: int) -> None:
    output = state.outputs[unsigned(target)]
    while output.first_waiter != NONE:
        lane = wide(output.first_waiter)
        if not _has_room(state, output, state.inputs[unsigned(lane)].flits):
            break
        output.first_waiter = state.inputs[unsigned(lane)].next_waiter
        transfer(state, lane, target)


@inlined
def transfer(state: State, lane: int, target: int) -> None:
    """Start the packet at the front across the router. Its other flits leave the input queue one by one."""
    shared, queue = state.shared[0], state.inputs[unsigned(lane)]
    flits, now = wide(queue.flits), shared.now
    event = schedule(state.calendar, now + shared.transfer_latency, TRANSFERRED, target)
    event.message, event.flits = queue.message, flits
    if shared.output_depth != UNLIMITED:
        state.outputs[unsigned(target)].reserved += flits
    if state.sensor.settings[0].counts_output and target >= shared.rank_lanes:
        sense(state, now, target, flits)

    step = wide(queue.flit_ticks)
    if queue.counts_credits:
        for count in range(flits - 1):
            schedule(state.calendar, now + (count * step >> TICK_BITS) + queue.latency, CREDIT, lane)
    unblocked = now - shared.routing_latency + queue.routing_in_flight
    queue.free_tick = (
        max(queue.free_tick, unblocked << TICK_BITS) + (shared.routing_latency + flits - 1) * step
    )
    queue.flits = 0
    if queue.head != queue.tail:
        message, flits = runs.pop(state.runs, queue, shared.packet_flits)
        schedule(state.calendar, _move_to_front(state, lane, message, flits), ROUTED, lane)
