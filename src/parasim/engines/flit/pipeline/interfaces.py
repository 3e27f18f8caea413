"""Where messages start. All packets are queued at once, on the ports and VCs of their protocol class."""

from parasim.engines.flit.pipeline import outputs
from parasim.engines.flit.pipeline.arbiters import NO_BID, draw
from parasim.engines.flit.pipeline.queues import FLAG_BITS, HEAD, NO_FLIT, NONE, append, new_packet
from parasim.engines.flit.pipeline.state import INJECTED, State
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import schedule
from parasim.engines.jit.compiling import Records, inlined, unsigned, wide
from parasim.engines.runtime.traffic import Traffic

_LONGEST_SHARE = 2**30  # flits that one row of the pool of packets may stand for


@inlined
def submit(state: State, traffic: Traffic, node: int, router: int, created: int) -> None:
    """A queue takes the message up at the next channel edge, or at once if it has just sent a flit."""
    shared, shares, slot = state.shared[0], state.shares, slots.take(state.free_messages)
    message, flits = state.messages[unsigned(slot)], traffic.flits[node]
    message.node, message.flits_left, message.last = node, flits, 0
    message.source, message.destination = traffic.source[node], traffic.destination[node]
    scheme = state.schemes[traffic.protocol_class[node]]
    queues = shared.interface_ports * scheme.vcs
    together = flits if scheme.fixes_message_queue else shared.packet_flits
    for done in range(0, flits, together):
        index = (
            _emptiest(state, scheme, message, queues) if scheme.injects_adaptively else draw(shared, queues)
        )
        shares[unsigned(index)] += min(together, flits - done)

    cycle = created // shared.channel_period
    longest = (
        max(_LONGEST_SHARE // shared.packet_flits, 1) * shared.packet_flits
        if flits > _LONGEST_SHARE
        else flits
    )
    for index in range(queues):
        if not shares[index]:
            continue
        lane = _lane(shared, scheme, message, index)
        while shares[index]:
            number, share = new_packet(state.free_packets), min(shares[index], longest)
            packet = state.packets[unsigned(number)]
            packet.message, packet.flits, packet.router, packet.via = slot, share, router, NONE
            packet.age = shared.instants
            append(state.packets, state.output_queues[unsigned(lane)], number << FLAG_BITS | HEAD, share)
            shares[index] -= share
        has_just_sent = state.output_queues[unsigned(lane)].granted * shared.channel_period == created
        if has_just_sent and state.outputs[unsigned(lane)].asking == NO_FLIT:
            outputs.fill_slot(state, lane)  # the message was handed over after its own edge
        schedule(state.channel_events, cycle + 1, INJECTED, lane)


@inlined
def _lane(shared: Records, scheme: Records, message: Records, index: int) -> int:
    port, vc = divmod(index, scheme.vcs) if index >= scheme.vcs else (0, index)
    return (message.source * shared.interface_ports + port) * shared.vcs + scheme.first_vc + vc


@inlined
def _emptiest(state: State, scheme: Records, message: Records, queues: int) -> int:
    shared, least, ties, best = state.shared[0], NO_BID, 0, 0
    for index in range(queues):
        lane = unsigned(_lane(shared, scheme, message, index))
        flits = (
            state.output_queues[lane].flits + (state.outputs[lane].asking != NO_FLIT) + state.shares[index]
        )
        if flits <= least:
            least, ties = flits, ties + 1 if flits == least else 1
            best = index if draw(shared, ties) == 0 else best
    return wide(best)
