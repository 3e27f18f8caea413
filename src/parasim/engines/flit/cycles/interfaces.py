"""Where messages start: a rank's interface, or a switch that reduces. All packets are queued at once."""

from parasim.arrays import IntArray
from parasim.engines.fabric.routing import first_set
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.cycles.outputs import enqueue, sense
from parasim.engines.flit.cycles.state import UNLIMITED, State
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import compiled, inlined, unsigned, wide
from parasim.engines.jit.draws import below, next_state
from parasim.engines.runtime.embedded import Traffic


@compiled
def submit(state: State, fabric: Fabric, traffic: Traffic, node: int) -> None:
    """Spread the message of a SEND node over those ports and VCs of its rank that lead to the destination."""
    shared, shares, slot = state.shared[0], state.shares, slots.take(state.slots)
    message, flits = state.messages[slot], traffic.flits[node]
    message.node, message.flits_left, message.last = node, flits, 0
    message.source, message.destination = traffic.source[node], traffic.destination[node]
    message.router = fabric.router_of_rank[message.destination]
    if message.source >= len(fabric.router_of_rank):
        _deal_evenly(state, message.source - len(fabric.router_of_rank), slot, flits)
        return

    options = first_set(fabric, wide(message.source), wide(message.destination))
    lanes = fabric.options[fabric.set_start[options] : fabric.set_start[options + 1]]
    together = flits if shared.fixes_queue else shared.packet_flits
    for done in range(0, flits, together):
        shared.random = next_state(shared.random)
        index = _emptiest(state, lanes) if shared.injects_adaptively else below(shared.random, len(lanes))
        shares[unsigned(index)] += min(together, flits - done)
    for index in range(len(lanes)):
        if shares[index]:
            enqueue(state, wide(lanes[index]), slot, shares[index])
            shares[index] = 0


@inlined
def _deal_evenly(state: State, outlet: int, slot: int, flits: int) -> None:
    first = state.outlets.start[outlet]
    lanes = state.outlets.start[outlet + 1] - first
    for index in range(min(lanes, flits)):
        lane = state.outlets.queues[first + (state.turns[outlet] + index) % lanes]
        share = (flits - index + lanes - 1) // lanes
        enqueue(state, lane, slot, share)
        if state.sensor.settings[0].counts_output:
            sense(state, state.shared[0].now, lane, share)
    state.turns[outlet] = (state.turns[outlet] + flits) % lanes


@inlined
def _emptiest(state: State, lanes: IntArray) -> int:
    shared, least, ties, best = state.shared[0], UNLIMITED, 0, 0
    for index in range(len(lanes)):
        flits = state.outputs[unsigned(lanes[index])].present + state.shares[index]
        if flits <= least:
            least, ties = flits, ties + 1 if flits == least else 1
            shared.random = next_state(shared.random)
            best = index if below(shared.random, ties) == 0 else best
    return best
