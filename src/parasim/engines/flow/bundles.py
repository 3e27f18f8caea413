"""Merging the ports that routing cannot tell apart, so that a message sprayed over them is followed only once.

Ports form a bundle if every pair of ranks loads them alike, and alike is also what lies beyond them: the ports
of an interface, parallel links, all links between two stages of a fat tree. They are found by colour refinement.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parasim.arrays import FloatArray, IntArray, offsets
from parasim.network.fabric import NO_ROUTER, Fabric
from parasim.network.switch_tree import Outlets
from parasim.network.topology import ARRIVED

Colours = NDArray[np.uint64]  # hashes: the sum of several stands for their multiset


class Routes(NamedTuple):
    """The fabric's routing over merged queues. Set s branches to queue[start[s] : start[s + 1]]."""

    table: IntArray  # [station, destination's router] -> set, or ARRIVED
    router_of_rank: IntArray
    first_ejection_set: int  # on arrival, the set is this plus the destination rank
    first_injection_set: int  # a message starts at this plus its source rank
    start: IntArray
    queue: IntArray
    share: FloatArray

    def with_outlets(self, outlets: Outlets, queue_of: IntArray) -> "Routes":
        """Their sets follow those of the ranks. A tree's symmetry makes each outlet one merged queue."""
        queues = queue_of[outlets.queues[outlets.start[:-1]]]
        return self._replace(
            start=np.append(self.start, self.start[-1] + 1 + np.arange(len(queues))),
            queue=np.append(self.queue, queues),
            share=np.append(self.share, np.ones(len(queues))),
        )


class Bundles(NamedTuple):
    """A bundle has a merged queue for each kind of VC that routing tells apart. These are numbered in a row."""

    of_port: IntArray
    queue_of: IntArray  # by queue of the fabric
    routes: Routes

    def used_queues(self, fabric: Fabric, source: IntArray, destination: IntArray) -> NDArray[np.bool_]:
        """By merged queue: whether it may be on the way between these ranks."""
        routes, is_used = self.routes, np.zeros(self.queue_of.max() + 1, np.bool_)
        is_used[self.queue_of[: fabric.first_link_port * fabric.vcs]] = True
        station_of = np.empty(len(is_used), np.int64)
        station_of[self.queue_of] = fabric.queue_station
        is_reached = np.zeros(routes.table.shape, np.bool_)
        is_reached[routes.router_of_rank[source], routes.router_of_rank[destination]] = True
        station, router = np.nonzero(is_reached)
        routers = len(routes.table[0])
        while len(station):
            sets = routes.table[station, router]
            sets, router = sets[sets != ARRIVED], router[sets != ARRIVED]
            counts = routes.start[sets + 1] - routes.start[sets]
            branches = np.repeat(routes.start[sets] - offsets(counts)[:-1], counts) + np.arange(counts.sum())
            is_used[routes.queue[branches]] = True
            places = np.unique(station_of[routes.queue[branches]] * routers + np.repeat(router, counts))
            station, router = np.divmod(places[~is_reached.flat[places]], routers)
            is_reached[station, router] = True
        return is_used


class _Uses(NamedTuple):
    """Which stations use which sets of options, and for which destinations."""

    station: IntArray
    set: IntArray
    destinations: Colours


def find_bundles(fabric: Fabric, fixes_message_queue: bool) -> Bundles:
    colours = _refine(fabric, _first_colours(fabric, fixes_message_queue))
    of_port = _numbered(colours.reshape(-1, fabric.vcs).sum(axis=1))
    queue_of = _numbered(np.repeat(of_port, fabric.vcs) * len(colours) + _numbered(colours))
    return Bundles(of_port, queue_of, _routes(fabric, queue_of))


def _first_colours(fabric: Fabric, fixes_message_queue: bool) -> Colours:
    """By queue. A queue that takes whole messages is like no other."""
    port = np.arange(len(fabric.port_speed))
    interface = np.where(port < fabric.first_link_port, port // fabric.interface_ports, -1)
    colours = np.repeat(_mix(interface, _numbered(fabric.port_speed), fabric.port_delay), fabric.vcs)
    if fixes_message_queue:
        injecting = np.arange(fabric.first_ejection_port * fabric.vcs)
        colours[injecting] = _mix(colours[injecting], injecting)
    return colours


def _refine(fabric: Fabric, queues: Colours) -> Colours:
    """Recolour queues and stations by their neighbours, until no more colours appear."""
    stations, routers = fabric.route.shape
    router = np.arange(stations) % routers
    station_colours = _mix(np.where(np.isin(router, fabric.router_of_rank), router, -1))
    uses, set_sizes = _uses(fabric), np.diff(fabric.set_start)
    set_of_option = np.repeat(np.arange(len(set_sizes)), set_sizes)
    feeds = np.repeat(fabric.port_target != NO_ROUTER, fabric.vcs)
    fed = fabric.queue_station[feeds]
    count = 0
    while count < (count := len(np.unique(queues)) + len(np.unique(station_colours))):
        users = _mix(station_colours[uses.station], uses.destinations, set_sizes[uses.set])
        load = _sums(fabric.options, _sums(uses.set, users, len(set_sizes))[set_of_option], len(queues))
        queues = _mix(queues, load)
        queues[feeds] = _mix(queues[feeds], station_colours[fed])
        queues = _mix(queues, np.repeat(queues.reshape(-1, fabric.vcs).sum(axis=1), fabric.vcs))
        offers = _sums(set_of_option, queues[fabric.options], len(set_sizes))
        outgoing = _sums(uses.station, _mix(offers[uses.set], uses.destinations), stations)
        station_colours = _mix(station_colours, _sums(fed, queues[feeds], stations), outgoing)
    return queues


def _uses(fabric: Fabric) -> _Uses:
    destinations = np.unique(fabric.router_of_rank)
    colours = _mix(destinations)
    sets, sums = [], []
    for row in fabric.route:
        used, index = np.unique(row[destinations], return_inverse=True)
        sets.append(used[used != ARRIVED])
        sums.append(_sums(index, colours, len(used))[used != ARRIVED])
    station = np.repeat(np.arange(len(sets)), [len(used) for used in sets])
    return _Uses(station, np.concatenate(sets), np.concatenate(sums))


def _routes(fabric: Fabric, queue_of: IntArray) -> Routes:
    interface = fabric.interface_ports * fabric.vcs
    sizes = np.concatenate([np.diff(fabric.set_start), np.full(len(fabric.router_of_rank), interface)])
    options = np.concatenate([fabric.options, np.arange(fabric.first_ejection_port * fabric.vcs)])
    pairs = np.repeat(np.arange(len(sizes)), sizes) * len(queue_of) + queue_of[options]
    branches, counts = np.unique(pairs, return_counts=True)
    sets, queues = np.divmod(branches, len(queue_of))
    return Routes(
        table=fabric.route,
        router_of_rank=fabric.router_of_rank,
        first_ejection_set=fabric.first_ejection_set,
        first_injection_set=len(fabric.set_start) - 1,
        start=offsets(np.bincount(sets, minlength=len(sizes))),
        queue=queues,
        share=counts / sizes[sets],
    )


def _numbered(values: np.ndarray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]


def _sums(index: IntArray, colours: Colours, count: int) -> Colours:
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, index, colours)
    return sums


def _mix(*parts: IntArray) -> Colours:
    """A hash of the parts in their order, by the steps of SplitMix64."""
    mixed = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        mixed += part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed
