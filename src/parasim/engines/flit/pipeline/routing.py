"""Routing a packet at one input: from the options on offer to the output VCs that it will ask for."""

from parasim.arrays import IntArray
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.pipeline import paths
from parasim.engines.flit.pipeline.paths import ANY_CLASS, UGAL
from parasim.engines.flit.pipeline.queues import NONE
from parasim.engines.flit.pipeline.selection import select_options
from parasim.engines.flit.pipeline.state import State
from parasim.engines.jit.compiling import Records, inlined, unsigned, wide
from parasim.engines.jit.machine import lowest_bit


@inlined
def route(state: State, fabric: Fabric, lane: int, packet: Records, lanes: IntArray) -> None:
    """Fills the list `lanes`."""
    shared, entry = state.shared[0], state.entries[unsigned(lane)]
    scheme, options = state.schemes[unsigned(entry.protocol)], state.paths.options
    count = _between_routers(state, fabric, scheme, entry, packet)
    is_selected = scheme.selects
    if not count:
        count = _to_rank(state, scheme, entry, packet)
        is_selected &= not scheme.on_hyperx
    if is_selected:
        count, options = (
            select_options(state.sensor, shared, scheme, entry, options[:count], state.kept),
            state.kept,
        )
        if scheme.paths == UGAL and entry.is_first and not options[0].is_detour:
            packet.via = NONE
    size = 0
    for index in range(count):
        first_lane, vcs = options[index].link * shared.vcs, options[index].vcs
        while vcs:
            size += 1
            lanes[unsigned(size)], vcs = first_lane + lowest_bit(vcs), vcs & (vcs - 1)
    lanes[0] = size


@inlined
def _between_routers(state: State, fabric: Fabric, scheme: Records, entry: Records, packet: Records) -> int:
    shared, message = state.shared[0], state.messages[unsigned(packet.message)]
    if scheme.on_hyperx:
        return paths.on_hyperx(state.paths, shared, scheme, entry, packet)
    if scheme.detours_on_dragonfly:
        return paths.on_dragonfly(
            state.paths, shared, scheme, entry, packet, fabric.router_of_rank[message.source]
        )
    count, options = (
        paths.from_candidates(state.paths, fabric, shared, scheme, entry, packet),
        state.paths.options,
    )
    if scheme.tosses_coin:  # if the ways round are equally long
        narrows = count > 1 and state.ports[options[0].link].way != state.ports[options[count - 1].link].way
    else:
        narrows = scheme.fixes_flow or scheme.climbs_to_top or scheme.draws_gateway
    if narrows:
        flow = wide(message.source) << 32 | message.destination
        return paths.narrowed(state.paths, shared, scheme, entry, packet, flow, count)
    return count


@inlined
def _to_rank(state: State, scheme: Records, entry: Records, packet: Records) -> int:
    shared = state.shared[0]
    vcs = state.paths.masks[entry.protocol, entry.vc_class if scheme.ejects_in_class else ANY_CLASS]
    first = shared.rank_ports + state.messages[unsigned(packet.message)].destination * shared.interface_ports
    for index in range(shared.interface_ports):
        paths.offer(state.paths, index, first + index, vcs, 1, False)
    return shared.interface_ports
