"""An input VC: a queue, and after it a slot each for routing, VC allocation and the switch.

A step serves them last to first, so a flit enters a slot in the cycle in which it empties. An output-queued router
has only the first slot: its packet crosses as a whole, and the flits then drain one by one.
"""

from parasim.arrays import IntArray
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.pipeline import outputs
from parasim.engines.flit.pipeline.arbiters import draw
from parasim.engines.flit.pipeline.queues import (
    FLAG_BITS,
    HEAD,
    LOOK_AHEAD,
    NO_FLIT,
    NONE,
    TAIL,
    append,
    enlist,
    enlist_after,
    packet_of,
    take_flit,
)
from parasim.engines.flit.pipeline.routing import route
from parasim.engines.flit.pipeline.state import CREDIT, ROUTED, State
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import prefetch


@inlined
def arrive_all(state: State, events: Records) -> None:
    shared, due = state.shared[0], wide(state.due_inputs[0])
    for event in events:
        prefetch(state.inputs, wide(event.subject))
    for event in events:
        lane, flit = wide(event.subject), wide(event.message)
        queue = state.inputs[unsigned(lane)]
        if shared.ages_at_each_router and flit & HEAD:
            packet_of(state.packets, flit).age = shared.instants
        due = enlist_after(state.due_inputs, due, queue, lane, queue.routing == NO_FLIT)
        append(state.packets, queue, flit, 1)
    state.due_inputs[0] = due


@inlined
def prefetch_routing(state: State, lane: int) -> None:
    queue = state.inputs[unsigned(lane)]
    prefetch(state.entries, lane)
    prefetch(state.packets, wide(queue.routing) >> FLAG_BITS)
    prefetch(state.wanted, 2 * lane * state.wanted.shape[1])


@inlined
def finish_routing(state: State, fabric: Fabric, lane: int) -> None:
    shared, queue = state.shared[0], state.inputs[unsigned(lane)]
    entry = state.entries[unsigned(lane)]
    lanes = state.wanted[unsigned(2 * lane + entry.side if shared.has_input_side else 0)]
    entry.side ^= 1
    route(state, fabric, lane, packet_of(state.packets, wide(queue.routing)), lanes)
    if shared.has_input_side:
        queue.is_routed = True
        enlist(state.due_inputs, queue, lane, True)
    else:
        outputs.wait_for_room(state, lane, wide(lanes[1 + draw(shared, wide(lanes[0]))]))


@inlined
def step_all(state: State) -> None:
    """An input stays due while it can move by itself. Whatever else frees it, wakes it.

    Which slots move is hard to predict. So the first loop takes no branch, and only lists the work for the others.
    """
    shared, due, heads = state.shared[0], state.due_inputs, state.heads
    targets, flits, takers = state.picked[0], state.picked[1], state.picked[2]
    has_input_side, waits_for_switch = shared.has_input_side, shared.waits_for_switch
    kept = switching = taking = 0
    asking = wide(heads[0])
    for index in range(1, due[0] + 1):
        lane = wide(due[unsigned(index)])
        queue = state.inputs[unsigned(lane)]
        prefetch(state.inputs, wide(due[unsigned(index + LOOK_AHEAD)]))
        target, flit, switches, asks = wide(queue.target), wide(queue.allocating), False, False
        if has_input_side:
            switches, asks = _fill_switch_slot(queue), _fill_vc_slot(queue, waits_for_switch)
        elif queue.is_routed:
            queue.routing, queue.is_routed = NO_FLIT, False
        takes = _may_fill_route_slot(state, queue)
        queue.is_routed |= takes & (queue.left != 0)  # only a head needs routing
        is_due = _can_switch(queue) | (queue.is_routed & (queue.allocating == NO_FLIT))
        due[unsigned(kept + 1)], queue.is_due = lane, is_due
        targets[unsigned(switching)], flits[unsigned(switching)] = target, flit
        takers[unsigned(taking)] = heads[unsigned(asking + 1)] = lane
        kept, switching, taking, asking = kept + is_due, switching + switches, taking + takes, asking + asks
    shared.work += due[0]
    shared.may_allocate |= asking > heads[0]
    due[0], heads[0] = kept, asking
    outputs.ask_for_crossbars(state, targets[:switching], flits)
    _fill_route_slots(state, takers[:taking])


@inlined
def _can_switch(queue: Records) -> bool:
    return (queue.switching == NO_FLIT) & (queue.allocating != NO_FLIT) & (queue.target != NONE)


@inlined
def _fill_switch_slot(queue: Records) -> bool:
    moves, target = _can_switch(queue), wide(queue.target)
    flit = select(moves, wide(queue.allocating), NO_FLIT)
    queue.switching |= flit
    queue.allocating ^= flit
    queue.switching_to = select(moves, target, wide(queue.switching_to))
    queue.target = select(flit & TAIL != 0, NONE, target)
    return moves


@inlined
def _fill_vc_slot(queue: Records, waits_for_switch: bool) -> bool:
    """Returns whether a head now asks for a VC."""
    moves = queue.is_routed & (queue.allocating == NO_FLIT)
    flit = select(moves, wide(queue.routing), NO_FLIT)
    queue.allocating |= flit
    queue.routing ^= flit
    queue.is_routed ^= moves
    must_ask = queue.must_ask | (flit & HEAD != 0)
    asks = must_ask & ((queue.switching == NO_FLIT) | (not waits_for_switch))
    queue.must_ask = must_ask ^ asks
    return asks


@inlined
def _may_fill_route_slot(state: State, queue: Records) -> bool:
    may = (queue.routing == NO_FLIT) & (queue.flits != 0)
    if state.shared[0].stores_packets:
        may &= (queue.left != 0) | (queue.flits >= state.packets[unsigned(queue.first)].flits)
    return may


@inlined
def _fill_route_slots(state: State, lanes: IntArray) -> None:
    shared, heads = state.shared[0], 0
    unlinks_at, now = TAIL if shared.has_input_side else HEAD, shared.channel_cycle
    for lane in lanes:
        prefetch(state.packets, wide(state.inputs[unsigned(lane)].first))
    for lane in lanes:
        queue = state.inputs[unsigned(lane)]
        queue.routing = flit = take_flit(state.packets, queue, unlinks_at)
        schedule(state.channel_events, now + queue.latency, CREDIT, wide(lane))
        lanes[unsigned(heads)] = lane
        heads += flit & HEAD
    for lane in lanes[:heads]:
        routed = shared.router_cycle + state.inputs[unsigned(lane)].routing_latency
        schedule(state.router_events, routed, ROUTED, wide(lane))
