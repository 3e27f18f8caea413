"""An output VC: how flits cross the router to it, and its queue and slot if it has them.

A flit in the slot asks for the port. In an input-queued router, that is the switch slot of the VC's holder.
"""

from parasim.arrays import IntArray
from parasim.engines.flit.pipeline.queues import (
    HEAD,
    NO_FLIT,
    NONE,
    TAIL,
    enlist,
    enlist_after,
    new_packet,
    packet_of,
    take_flit,
)
from parasim.engines.flit.pipeline.sensor import CROSSING, SLOTTED
from parasim.engines.flit.pipeline.state import CHANNEL_CLOCK, CROSSED, LOAD, ROUTER_CLOCK, State
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import prefetch


@inlined
def sense(state: State, moment: int, lane: int, flits: int) -> None:
    shared = state.shared[0]
    if moment in (shared.counts_from, shared.counts_until) and lane >= shared.rank_ports * shared.vcs:
        event = schedule(
            state.router_events, shared.router_cycle + state.sensor.settings[0].latency, LOAD, lane
        )
        event.flits = flits if moment == shared.counts_from else -flits


@inlined
def _credits_needed(state: State, flit: int, for_whole_packet: bool) -> int:
    if not for_whole_packet:
        return wide(1)
    return select(flit & HEAD != 0, wide(packet_of(state.packets, flit).flits), 0)


@inlined
def _ask_for_port(state: State, lane: int, flit: int, due: IntArray, length: int) -> int:
    """`due` is the list of the port's clock. Returns its new length."""
    output = state.outputs[unsigned(lane)]
    port = state.ports[unsigned(output.port)]
    output.asking, output.needs = flit, _credits_needed(state, flit, port.needs_whole_packet)
    return _wake_port(due, length, output, port)


@inlined
def take_credit(state: State, lane: int) -> None:
    output = state.outputs[unsigned(lane)]
    output.credits += 1
    if (output.asking != NO_FLIT) & (output.credits == output.needs):
        port = state.ports[unsigned(output.port)]
        due = state.due_ports[unsigned(port.clock)]
        due[0] = _wake_port(due, wide(due[0]), output, port)


@inlined
def _wake_port(due: IntArray, length: int, output: Records, port: Records) -> int:
    """Even a request without credits can end a lock."""
    asking = port.asking | output.bit
    eligible = port.eligible | select(output.credits >= output.needs, output.bit, 0)
    length = enlist_after(due, length, port, wide(output.port), (eligible | port.lock) != 0)
    port.asking, port.eligible = asking, eligible
    return length


@inlined
def ask_for_crossbars(state: State, lanes: IntArray, flits: IntArray) -> None:
    shared, due = state.shared[0], state.due_ports[ROUTER_CLOCK]
    if not shared.has_output_side:
        length = wide(due[0])
        for lane in lanes:
            prefetch(state.ports, wide(state.outputs[unsigned(lane)].port))
        for index in range(len(lanes)):
            length = _ask_for_port(state, wide(lanes[index]), wide(flits[index]), due, length)
        due[0] = length
        return
    for index in range(len(lanes)):
        lane, flit = wide(lanes[index]), wide(flits[index])
        queue = state.output_queues[unsigned(lane)]
        queue.asking, queue.needs = flit, _credits_needed(state, flit, shared.crosses_whole_packets)
        enlist(state.due_crossings, state.outputs[unsigned(lane)], lane, queue.room >= queue.needs)


@inlined
def leave_input(state: State, lane: int, flit: int) -> None:
    """The flit enters the crossbar towards this output VC."""
    output = state.outputs[unsigned(lane)]
    holder = wide(output.holder)
    source = state.inputs[unsigned(holder)]
    sense(state, CROSSING, lane, 1)
    output.holder = select(flit & TAIL != 0, NONE, holder)
    state.shared[0].may_allocate |= flit & TAIL != 0
    enlist(state.due_inputs, source, holder, source.allocating | source.allocated != NO_FLIT)
    source.switching = NO_FLIT


@inlined
def cross_all(state: State) -> None:
    """With a crossbar output for each VC, a flit that has room meets no rival."""
    shared, due = state.shared[0], state.due_crossings
    for index in range(1, due[0] + 1):
        lane = wide(due[unsigned(index)])
        queue = state.output_queues[unsigned(lane)]
        flit = wide(queue.asking)
        queue.asking, state.outputs[unsigned(lane)].is_due = NO_FLIT, False
        leave_input(state, lane, flit)
        _start_crossing(state, lane, flit, 1)
    shared.work += due[0]
    due[0] = 0


@inlined
def _start_crossing(state: State, lane: int, flit: int, flits: int) -> None:
    shared = state.shared[0]
    state.output_queues[unsigned(lane)].room -= flits
    event = schedule(state.router_events, shared.router_cycle + shared.crossing, CROSSED, lane)
    event.message, event.flits = flit, flits


@inlined
def wait_for_room(state: State, waiter: int, lane: int) -> None:
    """In an output-queued router, the packets that are routed to an output VC cross to it in order."""
    output, queue = state.outputs[unsigned(lane)], state.output_queues[unsigned(lane)]
    if output.holder == NONE:
        output.holder = waiter
    else:
        state.entries[unsigned(queue.last_waiter)].next_waiter = waiter
    queue.last_waiter, state.entries[unsigned(waiter)].next_waiter = waiter, NONE
    state.inputs[unsigned(waiter)].target = lane
    _admit_waiters(state, lane)


@inlined
def _admit_waiters(state: State, lane: int) -> None:
    output = state.outputs[unsigned(lane)]
    while output.holder != NONE:
        waiter = wide(output.holder)
        source = state.inputs[unsigned(waiter)]
        flits = wide(packet_of(state.packets, wide(source.routing)).flits)
        if flits > state.output_queues[unsigned(lane)].room:
            break
        output.holder = state.entries[unsigned(waiter)].next_waiter
        sense(state, CROSSING, lane, flits)
        _start_crossing(state, lane, wide(source.routing), flits)
        let_head_go(state, waiter)


@inlined
def let_head_go(state: State, lane: int) -> None:
    """The one in the route slot of that input."""
    source = state.inputs[unsigned(lane)]
    source.routed, source.routing = source.routing, NO_FLIT
    enlist(state.due_inputs, source, lane, True)


@inlined
def wake(state: State, lane: int) -> None:
    has_free_slot = state.outputs[unsigned(lane)].asking == NO_FLIT
    enlist(state.due_queues, state.output_queues[unsigned(lane)], lane, has_free_slot)


@inlined
def step_all(state: State) -> None:
    shared, due = state.shared[0], state.due_queues
    for index in range(1, due[0] + 1):
        lane = wide(due[unsigned(index)])
        queue = state.output_queues[unsigned(lane)]
        queue.is_due = False
        if queue.flits:
            fill_slot(state, lane)
            if lane >= shared.rank_ports * shared.vcs:
                _give_room(state, lane)
    shared.work += due[0]
    due[0] = 0


@inlined
def fill_slot(state: State, lane: int) -> None:
    queue = state.output_queues[unsigned(lane)]
    if queue.left == 0 and state.packets[unsigned(queue.first)].flits > state.shared[0].packet_flits:
        _cut_off_packet(state, queue)
    due = state.due_ports[CHANNEL_CLOCK]
    due[0] = _ask_for_port(state, lane, take_flit(state.packets, queue), due, wide(due[0]))


@inlined
def _give_room(state: State, lane: int) -> None:
    queue = state.output_queues[unsigned(lane)]
    queue.room += 1
    sense(state, SLOTTED, lane, 1)
    if state.shared[0].has_input_side:
        can_cross = (queue.asking != NO_FLIT) & (queue.room >= queue.needs)
        enlist(state.due_crossings, state.outputs[unsigned(lane)], lane, can_cross)
    else:
        _admit_waiters(state, lane)


@inlined
def _cut_off_packet(state: State, queue: Records) -> None:
    """An interface holds its share of a message as one long packet."""
    number, rest = new_packet(state.free_packets), state.packets[unsigned(queue.first)]
    packet = state.packets[unsigned(number)]
    packet.message, packet.router, packet.via, packet.age = rest.message, rest.router, NONE, rest.age
    packet.flits, packet.behind, queue.first = state.shared[0].packet_flits, queue.first, number
    rest.flits -= packet.flits
