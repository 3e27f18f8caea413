"""The tables of ports, queues and routes."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray, offsets, ranges
from parasim.system.routing.candidates import ANY_CLASS, ARRIVED, NEXT_DIGIT, Candidates, Rule
from parasim.system.topology import Topology

NO_ROUTER = NO_RANK = -1
_UNDECIDED = ARRIVED - 1
_MOST_LISTED_ROUTES = 1 << 24  # up to so many pairs, one look-up takes the place of one for each digit


class Ports(NamedTuple):
    """The rate engine counts in bytes and time units, where the others count in flits and cycles."""

    speed: FloatArray  # in flits a cycle
    latency: IntArray  # of its channel alone
    flight: IntArray  # cycles from sending a flit until it has arrived
    delay: IntArray  # those, and the cycles until it can leave the next router if there is one


class Routes(NamedTuple):
    """The rules of the candidates side by side, a column for each."""

    listed: (
        int  # if not 0, a station's set for a destination is simply choices[station * listed + destination]
    )
    choices: IntArray
    digits: IntArray
    rows: IntArray
    first_sets: IntArray

    def rules(self) -> list[Rule]:
        return [
            Rule(*columns, self.choices)
            for columns in zip(self.digits.T, self.rows.T, self.first_sets.T, strict=True)
        ]


class Fabric(NamedTuple):
    """Each port has a queue for each VC: queue = port * vcs + VC. A router here is any routing node.

    The ports are the topology's links: the ranks' injection ports, then their ejection ports, then the rest.
    """

    vcs: int
    interface_ports: int  # the most that a rank has
    first_ejection_port: int
    first_link_port: int
    ranks_route: bool  # whether each rank is a router of its own, which may also pass packets on
    router_of_rank: IntArray  # where a packet for it has arrived
    port_target: IntArray  # the router that the port feeds, or NO_ROUTER
    port_rank: IntArray  # the rank that it feeds, or NO_RANK
    port_speed: FloatArray
    port_latency: IntArray
    port_flight: IntArray
    port_delay: IntArray
    router_port_start: IntArray  # a router's ports are router_ports[start[router] : start[router + 1]]
    router_ports: IntArray
    queue_station: IntArray  # where the queue's packets are routed next
    routes: Routes  # from a station and the destination's router to a set of options, or ARRIVED
    first_ejection_set: int  # on arrival, the set is this plus the destination rank
    first_injection_set: int  # this plus a rank is the set of all its own queues
    set_start: IntArray
    options: IntArray  # queues


def compile_fabric(
    topology: Topology, ports: Ports, candidates: Candidates, vcs: int, may_list_routes: bool = True
) -> Fabric:
    links, routers = topology.links, topology.routing_nodes
    injection, ejection = topology.from_ranks, topology.to_ranks
    target = np.where(links.target < routers, links.target, NO_ROUTER)
    (routed,) = np.nonzero(links.source < routers)
    phase = candidates.phase_after[:, np.arange(vcs) % candidates.classes]
    sizes, options = _on_vcs(candidates, links.direction, vcs)
    ejection_ports = np.bincount(links.target[ejection] - topology.switches, minlength=topology.ranks)
    edge_ports = np.concatenate([np.arange(each.start, each.stop) for each in (ejection, injection)])
    return Fabric(
        vcs=vcs,
        interface_ports=int(topology.ports_of_rank.max()),
        first_ejection_port=ejection.start,
        first_link_port=ejection.stop,
        ranks_route=not topology.is_single_homed,
        router_of_rank=topology.destination_of_rank,
        port_target=target,
        port_rank=np.maximum(links.target - topology.switches, NO_RANK),
        port_speed=ports.speed,
        port_latency=ports.latency,
        port_flight=ports.flight,
        port_delay=ports.delay,
        router_port_start=offsets(np.bincount(links.source[routed], minlength=routers)),
        router_ports=routed[np.argsort(links.source[routed], kind="stable")],
        queue_station=(phase * routers + target[:, np.newaxis]).ravel(),
        routes=_routes(
            candidates.rules, routers, int(topology.destination_of_rank.max()) + 1, may_list_routes
        ),
        first_ejection_set=len(sizes),
        first_injection_set=len(sizes) + topology.ranks,
        set_start=offsets(np.concatenate([sizes, ejection_ports * vcs, topology.ports_of_rank * vcs])).astype(
            np.int32
        ),
        options=np.append(options, edge_ports[:, np.newaxis] * vcs + np.arange(vcs)).astype(np.int32),
    )


def _on_vcs(candidates: Candidates, direction: IntArray, vcs: int) -> tuple[IntArray, IntArray]:
    """The sizes and the queues of the sets. Class k has the VCs that equal k modulo the number of classes."""
    vc, vc_class = np.arange(vcs), candidates.vc_class[:, np.newaxis]
    entry, vc = np.nonzero((vc % candidates.classes == vc_class) | (vc_class == ANY_CLASS))
    set_sizes, link = np.diff(candidates.set_start), candidates.links[entry]
    number = np.repeat(np.arange(len(set_sizes)), set_sizes)[entry]
    queues = link * vcs + vc
    if vcs % candidates.classes:
        # One class has more VCs, yet both ways round a torus must be equally likely: each repeats by the other's count.
        counts = np.bincount(2 * number + direction[link], minlength=2 * len(set_sizes))
        repeats = np.maximum(counts.reshape(-1, 2)[:, ::-1].ravel(), 1)
        taken = ranges(np.repeat(offsets(counts)[:-1], repeats), np.repeat(counts, repeats))
        number, queues = number[taken], queues[taken]
    return np.bincount(number, minlength=len(set_sizes)), queues


def _all_sets(rules: list[Rule], stations: int, destinations: int) -> IntArray:
    """[station, destination]. Each rule is worked out for its few digits, and then spread over the destinations."""
    sets = np.full((stations, destinations), ARRIVED, np.int32)
    for rule in reversed(rules):
        digit = rule.digit[:destinations]
        choice = rule.choices[rule.row[:, np.newaxis] + np.arange(digit.max() + 1)]
        found = np.maximum(rule.first_set[:, np.newaxis] + choice, ARRIVED).astype(np.int32)
        found[choice == NEXT_DIGIT] = _UNDECIDED
        found = found.take(digit, axis=1)
        np.copyto(sets, found, where=found != _UNDECIDED)
    return sets


def _routes(rules: list[Rule], routers: int, destinations: int, may_list: bool) -> Routes:
    stations = len(rules[0].row) if rules else routers
    if not rules or (may_list and stations * destinations <= _MOST_LISTED_ROUTES):
        station, destination = (np.arange(n, dtype=np.int32).reshape(n, 1) for n in (stations, destinations))
        table = _all_sets(rules, stations, destinations).ravel()
        return Routes(destinations, table, destination, station * destinations, station * 0)
    starts = offsets(np.array([len(rule.choices) for rule in rules]))
    columns = (
        [rule.digit for rule in rules],
        [rule.row + start for rule, start in zip(rules, starts, strict=False)],
        [rule.first_set for rule in rules],
    )
    choices = np.concatenate([rule.choices for rule in rules], dtype=np.int32)
    return Routes(0, choices, *(np.column_stack(each).astype(np.int32) for each in columns))
