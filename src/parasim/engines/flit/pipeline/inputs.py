"""An input VC: a queue, and after it a slot each for routing, VC allocation and the switch.

A step serves them last to first, so a flit enters a slot in the cycle in which it empties. An output-queued router
has only the first slot: its packet crosses as a whole, and the flits then drain one by one.
"""

from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.pipeline import outputs
from parasim.engines.flit.pipeline.arbiters import draw
from parasim.engines.flit.pipeline.queues import (
    FLAG_BITS,
    HEAD,
    NO_FLIT,
    NONE,
    TAIL,
    append,
    enlist,
    packet_of,
    take_flit,
)
from parasim.engines.flit.pipeline.routing import route
from parasim.engines.flit.pipeline.state import CREDIT, ROUTED, State
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide


@inlined
def arrive(state: State, lane: int, flit: int) -> None:
    shared, queue = state.shared[0], state.inputs[unsigned(lane)]
    queue.flits += 1
    if flit & HEAD:
        append(state.packets, queue, flit >> FLAG_BITS)
        if shared.ages_at_each_router:
            packet_of(state.packets, flit).age = shared.instants
    enlist(state.due_inputs, queue, lane, queue.routing == NO_FLIT)


@inlined
def finish_routing(state: State, fabric: Fabric, lane: int) -> None:
    shared, queue = state.shared[0], state.inputs[unsigned(lane)]
    lanes = state.wanted[unsigned(2 * lane + queue.side if shared.has_input_side else 0)]
    route(state, fabric, lane, packet_of(state.packets, wide(queue.routing)), lanes)
    if shared.has_input_side:
        queue.is_routed = True
        enlist(state.due_inputs, queue, lane, True)
    else:
        outputs.wait_for_room(state, lane, wide(lanes[1 + draw(shared, wide(lanes[0]))]))


@inlined
def step_all(state: State) -> None:
    """An input stays due while it can move by itself. Whatever else frees it, wakes it."""
    shared, due, kept = state.shared[0], state.due_inputs, 0
    shared.work += due[0]
    for index in range(1, due[0] + 1):
        lane = wide(due[unsigned(index)])
        queue = state.inputs[unsigned(lane)]
        if shared.has_input_side:
            _fill_switch_slot(state, queue)
            _fill_vc_slot(state, lane, queue)
        elif queue.is_routed:
            queue.routing, queue.is_routed = NO_FLIT, False
        _fill_route_slot(state, lane, queue)
        is_due = _can_switch(queue) | (queue.is_routed & (queue.allocating == NO_FLIT))
        due[unsigned(kept + 1)], queue.is_due = lane, is_due
        kept += is_due
    due[0] = kept


@inlined
def _can_switch(queue: Records) -> bool:
    return (queue.switching == NO_FLIT) & (queue.allocating != NO_FLIT) & (queue.target != NONE)


@inlined
def _fill_switch_slot(state: State, queue: Records) -> None:
    if _can_switch(queue):
        flit, target = wide(queue.allocating), wide(queue.target)
        queue.switching, queue.allocating, queue.switching_to = flit, NO_FLIT, target
        queue.target = select(flit & TAIL != 0, NONE, target)
        outputs.ask_for_crossbar(state, target, flit)


@inlined
def _fill_vc_slot(state: State, lane: int, queue: Records) -> None:
    """Without a branch."""
    shared, heads = state.shared[0], state.heads
    moves = queue.is_routed & (queue.allocating == NO_FLIT)
    flit = select(moves, wide(queue.routing), NO_FLIT)
    queue.allocating |= flit
    queue.routing ^= flit
    queue.is_routed ^= moves
    queue.side ^= flit & HEAD  # the next head gets the other list of wanted VCs
    must_ask = queue.must_ask | (flit & HEAD != 0)
    asks = must_ask & ((queue.switching == NO_FLIT) | (not shared.waits_for_switch))
    queue.must_ask = must_ask ^ asks
    heads[unsigned(heads[0] + 1)] = lane
    heads[0] += asks
    shared.may_allocate |= asks


@inlined
def _fill_route_slot(state: State, lane: int, queue: Records) -> None:
    shared = state.shared[0]
    if (queue.routing != NO_FLIT) | (queue.flits == 0):
        return
    if shared.stores_packets and queue.left == 0 and queue.flits < state.packets[unsigned(queue.first)].flits:
        return
    flit = take_flit(state.packets, queue, TAIL if shared.has_input_side else HEAD)
    queue.routing, queue.is_routed = flit, flit & HEAD == 0
    schedule(state.channel_events, shared.channel_cycle + queue.latency, CREDIT, lane)
    if flit & HEAD:
        schedule(state.router_events, shared.router_cycle + queue.routing_latency, ROUTED, lane)
