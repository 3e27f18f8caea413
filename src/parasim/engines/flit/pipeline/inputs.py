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
    count_out,
    enlist_after,
    link,
    open_packet,
    packet_of,
)
from parasim.engines.flit.pipeline.routing import route
from parasim.engines.flit.pipeline.state import CREDIT, ROUTED, State
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import prefetch


@inlined
def arrive_all(state: State, events: Records) -> None:
    shared, due, places = state.shared[0], wide(state.due_inputs[0]), state.picked[0]
    for event in events:
        prefetch(state.inputs, wide(event.subject))
    heads = 0
    for place in range(len(events)):
        lane, flit = wide(events[place].subject), wide(events[place].message)
        queue = state.inputs[unsigned(lane)]
        queue.flits += 1
        due = enlist_after(state.due_inputs, due, queue, lane, queue.routing | queue.routed == NO_FLIT)
        places[unsigned(heads)] = place
        heads += flit & HEAD
    state.due_inputs[0] = due
    for place in places[:heads]:
        head = events[unsigned(place)]
        link(state.packets, state.inputs[unsigned(head.subject)], wide(head.message) >> FLAG_BITS)
        if shared.ages_at_each_router:
            packet_of(state.packets, wide(head.message)).age = shared.instants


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
        outputs.let_head_go(state, lane)
    else:
        outputs.wait_for_room(state, lane, wide(lanes[1 + draw(shared, wide(lanes[0]))]))


@inlined
def step_all(state: State) -> None:
    """An input stays due while it can move by itself. Whatever else frees it, wakes it.

    Which slots move is hard to predict. So the first loop takes no branch, and only lists the work for the others.
    """
    shared, due, heads = state.shared[0], state.due_inputs, state.heads
    targets, flits, takers = state.picked[0], state.picked[1], state.picked[2]
    has_input_side, stores_packets = shared.has_input_side, shared.stores_packets
    blocking_flits = -wide(shared.waits_for_switch)  # as a mask
    kept = switching = taking = 0
    asking = wide(heads[0])
    for index in range(1, due[0] + 1):
        lane = wide(due[unsigned(index)])
        queue = state.inputs[unsigned(lane)]
        prefetch(state.inputs, wide(due[unsigned(index + LOOK_AHEAD)]))
        if not has_input_side:
            queue.routed = NO_FLIT
        flit = _fill_switch_slot(queue)
        asks = _fill_vc_slot(queue, blocking_flits)
        takes = select(queue.routing | queue.routed == NO_FLIT, queue.flits, 0) != 0
        if stores_packets:
            takes &= (queue.left != 0) | (queue.flits >= state.packets[unsigned(queue.first)].flits)
        is_due, target = _can_move_on(queue, takes), wide(queue.target)
        queue.is_due = is_due
        due[unsigned(kept + 1)] = takers[unsigned(taking)] = heads[unsigned(asking + 1)] = lane
        targets[unsigned(switching)], flits[unsigned(switching)] = target, flit
        kept, taking, asking = kept + is_due, taking + takes, asking + asks
        switching += flit != NO_FLIT
    shared.work += due[0]
    shared.may_allocate |= asking > heads[0]
    due[0], heads[0] = kept, asking
    outputs.ask_for_crossbars(state, targets[:switching], flits)
    _fill_route_slots(state, takers[:taking])


@inlined
def _fill_switch_slot(queue: Records) -> int:
    """Returns the flit that has entered it, or NO_FLIT."""
    flit = select(queue.switching == NO_FLIT, wide(queue.allocated), NO_FLIT)
    queue.switching |= flit
    queue.allocated ^= flit
    return flit


@inlined
def _fill_vc_slot(queue: Records, blocking_flits: int) -> int:
    """Returns 1 if a head now asks for a VC, which it does not while a blocking flit is in the switch slot."""
    flit = select(queue.allocating | queue.allocated == NO_FLIT, wide(queue.routed), NO_FLIT)
    head = select(flit & HEAD != 0, flit, NO_FLIT)
    queue.routed ^= flit
    queue.allocating |= head
    queue.allocated |= flit ^ head
    must_ask = wide(queue.must_ask) | flit & HEAD
    asks = select(queue.switching & blocking_flits == NO_FLIT, must_ask, 0)
    queue.must_ask = must_ask ^ asks
    return asks


@inlined
def _can_move_on(queue: Records, takes: bool) -> bool:
    """In the next cycle. Only a head needs routing, so any other flit that it `takes` counts as routed."""
    routed = select(takes, wide(queue.left), wide(queue.routed))
    to_vc_slot = select(queue.allocating | queue.allocated == NO_FLIT, routed, NO_FLIT)
    return to_vc_slot | select(queue.switching == NO_FLIT, wide(queue.allocated), NO_FLIT) != NO_FLIT


@inlined
def _fill_route_slots(state: State, lanes: IntArray) -> None:
    shared, heads = state.shared[0], 0
    now = shared.channel_cycle
    for lane in lanes:
        queue = state.inputs[unsigned(lane)]
        queue.routed = flit = count_out(queue)
        schedule(state.channel_events, now + queue.latency, CREDIT, wide(lane))
        lanes[unsigned(heads)] = lane
        heads += flit == NO_FLIT
    for lane in lanes[:heads]:
        queue = state.inputs[unsigned(lane)]
        queue.routing = open_packet(state.packets, queue)
        routed = shared.router_cycle + state.entries[unsigned(lane)].routing_latency
        schedule(state.router_events, routed, ROUTED, wide(lane))
