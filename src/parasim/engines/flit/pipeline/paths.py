"""The options that a scheme offers a packet: links, each with a mask of VCs. No option means that it has arrived.

Minimal paths are the topology's candidates, and so are the two legs of Valiant's on a torus or a mesh. A dragonfly's
detours and all of a HyperX's paths follow from where each link of the router leads.
"""

from typing import NamedTuple

from parasim.arrays import IntArray
from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.pipeline.arbiters import draw
from parasim.engines.flit.pipeline.queues import NONE
from parasim.engines.jit.compiling import Records, compiled, inlined, unsigned, wide
from parasim.engines.jit.draws import keyed_fraction

MINIMAL, VALIANT, UGAL, DAL = range(4)
ANY_CLASS = -1  # the last column of `masks`
_MEMBER, _GROUP = 0, 1  # the axes of a dragonfly's places
_LEVEL = 1  # and of a fat tree's


class Paths(NamedTuple):
    places: IntArray  # [router, axis]
    first_exit: (
        IntArray  # a router's links to other routers are exits[first_exit[router] : first_exit[router + 1]]
    )
    exits: Records  # `link`, its `target`, and the last `axis` in which that differs
    gateways: IntArray  # of a dragonfly. [member, groups ahead]: its links there. Column 0 has their sum
    masks: IntArray  # [protocol class, class of VCs]
    options: Records  # those of the packet that is being routed


@inlined
def offer(paths: Paths, count: int, link: int, vcs: int, hops: int, is_detour: bool) -> int:
    """Returns the new count. Without VCs there is no option."""
    option = paths.options[unsigned(count)]
    option.link, option.vcs, option.hops, option.is_detour = link, vcs, hops, is_detour
    return count + (vcs != 0)


@inlined
def from_candidates(
    paths: Paths, fabric: Fabric, shared: Records, scheme: Records, entry: Records, packet: Records
) -> int:
    station, goal, first_class = wide(entry.station), wide(packet.router), 0
    if scheme.paths == VALIANT:
        if entry.is_first:
            packet.via = draw(shared, len(paths.places))
        if packet.via == entry.router:
            packet.via, station = NONE, wide(entry.router)
        goal, first_class = (goal, fabric.vcs) if packet.via == NONE else (wide(packet.via), 0)
    number = next_set(fabric.routes, station, goal)
    if number < 0:
        return 0
    first, end = wide(fabric.set_start[unsigned(number)]), wide(fabric.set_start[unsigned(number + 1)])
    lanes = shared.candidate_classes  # the fabric has a queue for each class of a link
    count = 0
    for index in range(first, end):
        link, vc_class = _link_and_class(fabric.options[unsigned(index)], lanes)
        count = offer(paths, count, link, paths.masks[entry.protocol, first_class + vc_class], 1, False)
    return count


@inlined
def _link_and_class(queue: int, classes: int) -> tuple[int, int]:
    """Division is slow, and regular topologies have one class or two."""
    if classes <= 2:
        return wide(queue) >> (classes - 1), wide(queue) & (classes - 1)
    return wide(queue) // classes, wide(queue) % classes


@compiled
def narrowed(
    paths: Paths, shared: Records, scheme: Records, entry: Records, packet: Records, flow: int, count: int
) -> int:
    """Choices that go before any look at the load: the way round a torus, a flow's link, a gateway."""
    if scheme.climbs_to_top and entry.is_from_below:
        count = _upward(paths, entry, count)
    kept, first = count, 0
    if scheme.fixes_flow and count:
        kept, first = 1, int(keyed_fraction(shared.salt, flow, wide(entry.lane)) * count)
    elif scheme.draws_gateway and paths.places[entry.router, _GROUP] != paths.places[packet.router, _GROUP]:
        kept, first = 1, draw(shared, count)
    elif scheme.tosses_coin and count > 1:
        kept = count // 2
        first = draw(shared, count) // kept * kept
    for index in range(kept):
        option = paths.options[first + index]
        offer(paths, index, wide(option.link), option.vcs, 1, False)
    return kept


@inlined
def _upward(paths: Paths, entry: Records, at_top: int) -> int:
    count = 0
    for index in _exits(paths, wide(entry.router)):
        way = paths.exits[unsigned(index)]
        if paths.places[way.target, _LEVEL] > paths.places[entry.router, _LEVEL]:
            count = offer(paths, count, wide(way.link), paths.masks[entry.protocol, 0], 1, False)
    return count if count else at_top


@inlined
def _exits(paths: Paths, router: int) -> range:
    return range(paths.first_exit[router], paths.first_exit[router + 1])


@compiled
def on_dragonfly(
    paths: Paths, shared: Records, scheme: Records, entry: Records, packet: Records, origin: int
) -> int:
    """`origin` is the packet's first router."""
    here, goal, masks = wide(entry.router), wide(packet.router), paths.masks[entry.protocol]
    if here == goal:
        return 0
    group = paths.places[here, _GROUP]
    own_detour = peer_detour = 0
    if scheme.paths == VALIANT:
        if entry.is_first:
            packet.via = draw(shared, len(paths.places))
            if scheme.stays_near and group == paths.places[goal, _GROUP]:
                packet.via = here - paths.places[here, _MEMBER] + paths.places[packet.via, _MEMBER]
        may_go_to_peer = packet.via != NONE  # on the second leg, only at its start
        if packet.via == here:
            packet.via = NONE
        goal, leg = (goal, 2) if packet.via == NONE else (wide(packet.via), 0)
        own, peer, inside = masks[leg], masks[leg] * may_go_to_peer, masks[leg + 1]
    else:
        outward = wide(scheme.is_progressive)  # the class of the link to the group of a detour
        onward = outward + scheme.visits_router + 1  # and of the link to the destination's group
        own, peer, inside = masks[onward], 0, masks[onward + 1]
        if group == paths.places[goal, _GROUP]:
            peer_detour = masks[outward] * entry.is_first
        elif group == paths.places[origin, _GROUP]:
            own_detour = masks[outward]
            if entry.is_first or (scheme.is_progressive and entry.vc_class == 0):
                peer = peer_detour = masks[0 if entry.is_first else 1]
        elif entry.axis == _GROUP:
            peer = masks[outward + 1]
            peer_detour = peer * scheme.visits_router
        elif entry.vc_class < onward:
            peer = masks[onward]

    count, ahead = 0, (paths.places[goal, _GROUP] - group) % paths.gateways.shape[1]
    for index in _exits(paths, here):
        way = paths.exits[unsigned(index)]
        link = wide(way.link)
        if way.axis == _GROUP and ahead:
            is_direct = paths.places[way.target, _GROUP] == paths.places[goal, _GROUP]
            count = offer(paths, count, link, own if is_direct else own_detour, 2 - is_direct, not is_direct)
        elif ahead:
            gateways = paths.gateways[paths.places[way.target, _MEMBER]]
            count = offer(paths, count, link, peer * (gateways[ahead] > 0), 1, False)
            count = offer(paths, count, link, peer_detour * (gateways[0] > gateways[ahead]), 2, True)
        elif way.axis == _MEMBER:
            is_direct = way.target == goal
            count = offer(
                paths, count, link, inside if is_direct else peer_detour, 2 - is_direct, not is_direct
            )
    return count


@compiled
def on_hyperx(paths: Paths, shared: Records, scheme: Records, entry: Records, packet: Records) -> int:
    here, goal, masks = wide(entry.router), wide(packet.router), paths.masks[entry.protocol]
    if here == goal and (scheme.takes_short_cut or (scheme.paths == UGAL and entry.is_first)):
        return 0
    if entry.is_first and scheme.paths in (VALIANT, UGAL):
        packet.via = _draw_router(paths, shared, scheme, here, goal)
    # In any order, each hop has a class. In dimension order, the first leg has class 1 and the second class 0.
    vc_class = 0 if entry.is_first else (entry.vc_class + scheme.in_any_order) % scheme.classes
    if packet.via == here or (packet.via == goal and scheme.paths == UGAL):
        packet.via, vc_class = NONE, vc_class * scheme.in_any_order
    vcs, via = masks[vc_class], wide(packet.via)
    first_leg = vcs if scheme.in_any_order or via == NONE else masks[1]
    hops = _distance(paths, here, goal)

    if scheme.paths == UGAL and entry.is_first:
        vcs |= masks[scheme.classes // 2] * scheme.minimal_in_both_legs
        count = _towards(paths, scheme, 0, here, goal, vcs, hops, False)
        if via == NONE:
            return count
        longer = (
            2 * hops if scheme.doubles_hops else _distance(paths, here, via) + _distance(paths, via, goal)
        )
        return _towards(paths, scheme, count, here, via, first_leg, longer, True)
    count = _towards(paths, scheme, 0, here, goal if via == NONE else via, first_leg, hops, False)
    if scheme.paths == DAL and hops < scheme.classes - vc_class:
        longer = 2 * hops if scheme.doubles_hops else hops + 1
        for index in _exits(paths, here):
            way = paths.exits[unsigned(index)]
            wanted = paths.places[goal, way.axis]
            is_aside = wanted != paths.places[here, way.axis] and wanted != paths.places[way.target, way.axis]
            if is_aside and (scheme.repeats_steps_aside or way.axis != entry.axis):
                count = offer(paths, count, wide(way.link), vcs, longer, True)
    return count


@inlined
def _towards(
    paths: Paths, scheme: Records, count: int, here: int, goal: int, vcs: int, hops: int, is_detour: bool
) -> int:
    """The links that put a dimension right. A router's exits go dimension by dimension."""
    axis = NONE
    for index in _exits(paths, here):
        way = paths.exits[unsigned(index)]
        if paths.places[way.target, way.axis] == paths.places[goal, way.axis]:
            if axis not in (NONE, wide(way.axis)) and not scheme.in_any_order:
                break
            axis, count = wide(way.axis), offer(paths, count, wide(way.link), vcs, hops, is_detour)
    return count


@inlined
def _distance(paths: Paths, one: int, other: int) -> int:
    hops = 0
    for axis in range(paths.places.shape[1]):
        hops += paths.places[one, axis] != paths.places[other, axis]
    return hops


@inlined
def _draw_router(paths: Paths, shared: Records, scheme: Records, here: int, goal: int) -> int:
    router, stride = 0, 1
    for axis in range(paths.places.shape[1]):
        width, own = paths.places[-1, axis] + 1, paths.places[here, axis]
        stays = scheme.stays_near and own == paths.places[goal, axis]
        router, stride = router + stride * (own if stays else draw(shared, width)), stride * width
    return router
