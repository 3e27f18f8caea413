"""Merging the ports that routing cannot tell apart, so that a message sprayed over them is followed only once.

Ports form a group if every pair of ranks loads them alike, and alike is also what lies beyond them: the ports
of an interface, parallel links, all links between two stages of a fat tree. They are found by colour refinement.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parasim.arrays import FloatArray, IntArray, offsets, ranges
from parasim.engines.fabric.switch_tree import Outlets
from parasim.engines.fabric.tables import NO_RANK, NO_ROUTER, Fabric, Routes
from parasim.system.routing.candidates import ARRIVED, NEXT_DIGIT, look_up

Colours = NDArray[np.uint64]  # hashes: the sum of several stands for their multiset


class Branches(NamedTuple):
    """The fabric's routing over merged queues. Set s branches to queue[start[s] : start[s + 1]]."""

    table: Routes
    ranks_route: bool
    router_of_rank: IntArray
    first_ejection_set: int  # on arrival, the set is this plus the destination rank
    first_injection_set: int  # a message starts at this plus its source rank
    start: IntArray
    queue: IntArray
    share: FloatArray

    def with_outlets(self, outlets: Outlets, queue_of: IntArray) -> "Branches":
        """Their sets follow those of the ranks. A tree's symmetry makes each outlet one merged queue."""
        queues = queue_of[outlets.queues[outlets.start[:-1]]]
        return self._replace(
            start=np.append(self.start, self.start[-1] + 1 + np.arange(len(queues))),
            queue=np.append(self.queue, queues),
            share=np.append(self.share, np.ones(len(queues))),
        )


class PortGroups(NamedTuple):
    """A group has a merged queue for each kind of VC that routing tells apart. These are numbered in a row."""

    of_port: IntArray
    queue_of: IntArray  # by queue of the fabric
    routes: Branches

    def used_queues(self, fabric: Fabric, source: IntArray, destination: IntArray) -> NDArray[np.bool_]:
        """By merged queue: whether it may be on the way between these ranks."""
        routes, is_used = self.routes, np.zeros(self.queue_of.max() + 1, np.bool_)
        if not fabric.ranks_route:
            is_used[self.queue_of[: fabric.first_link_port * fabric.vcs]] = True
        station_of = np.empty(len(is_used), np.int64)
        station_of[self.queue_of] = fabric.queue_station
        rules, routers = routes.table.rules(), len(fabric.router_port_start) - 1
        # A place is a station and the destination's router.
        starts = places = np.unique(
            routes.router_of_rank[source] * routers + routes.router_of_rank[destination]
        )
        while len(places):
            station, router = np.divmod(places, routers)
            sets = look_up(rules, station, router)
            sets, router = sets[sets != ARRIVED], router[sets != ARRIVED]
            counts = routes.start[sets + 1] - routes.start[sets]
            queues, router = routes.queue[ranges(routes.start[sets], counts)], np.repeat(router, counts)
            is_used[queues] = True
            places = np.unique((station_of[queues] * routers + router)[station_of[queues] != router])
            places = places[starts.take(np.searchsorted(starts, places), mode="clip") != places]
        return is_used


class _Uses(NamedTuple):
    """Which stations use which sets of options, and for which destinations."""

    station: IntArray
    set: IntArray
    destinations: Colours


def find_port_groups(fabric: Fabric, fixes_message_queue: bool) -> PortGroups:
    colours = _refine(fabric, _first_colours(fabric, fixes_message_queue))
    of_port = _numbered(colours.reshape(-1, fabric.vcs).sum(axis=1))
    queue_of = _numbered(np.repeat(of_port, fabric.vcs) * len(colours) + _numbered(colours))
    return PortGroups(of_port, queue_of, _branches(fabric, queue_of))


def _first_colours(fabric: Fabric, fixes_message_queue: bool) -> Colours:
    """By queue. A queue that takes whole messages is like no other."""
    ranks, injection_sets = len(fabric.router_of_rank), fabric.set_start[fabric.first_injection_set :]
    interface = np.where(fabric.port_rank == NO_RANK, -1, ranks + fabric.port_rank)
    interface[: fabric.first_ejection_port] = np.repeat(
        np.arange(ranks), np.diff(injection_sets) // fabric.vcs
    )
    colours = np.repeat(_mix(interface, _numbered(fabric.port_speed), fabric.port_delay), fabric.vcs)
    if fixes_message_queue:
        injecting = np.arange(fabric.first_ejection_port * fabric.vcs)
        colours[injecting] = _mix(colours[injecting], injecting)
    return colours


def _refine(fabric: Fabric, queues: Colours) -> Colours:
    """Recolour queues and stations by their neighbours, until no more colours appear."""
    stations, routers = len(fabric.routes.rows), len(fabric.router_port_start) - 1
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
    """The destinations of a set are those with the station's own earlier digits, and with some values of the next."""
    stations = len(fabric.routes.rows)
    found, earlier, is_open = [], np.zeros(stations, np.uint64), np.ones(stations, np.bool_)
    for rule in fabric.routes.rules():
        digits = np.unique(rule.digit[fabric.router_of_rank])
        rows, row_of_station = np.unique(rule.row, return_inverse=True)
        choices, sums, colours = [], [], _mix(digits)
        for row in rows:
            used, index = np.unique(rule.choices[row + digits], return_inverse=True)
            choices.append(used)
            sums.append(_sums(index, colours, len(used)))
        starts = offsets(np.array([len(used) for used in choices]))
        counts = np.diff(starts)[row_of_station] * is_open
        station, taken = np.repeat(np.arange(stations), counts), ranges(starts[row_of_station], counts)
        choice, destinations = np.concatenate(choices)[taken], earlier[station] + np.concatenate(sums)[taken]
        sets, goes_on = rule.first_set[station] + choice, choice == NEXT_DIGIT
        found.append([column[~goes_on & (sets >= 0)] for column in (station, sets, destinations)])
        earlier[station[goes_on]] = _mix(destinations[goes_on])
        is_open = np.isin(np.arange(stations), station[goes_on])
    return _Uses(*map(np.concatenate, zip(*found, strict=True)))


def _branches(fabric: Fabric, queue_of: IntArray) -> Branches:
    sizes = np.diff(fabric.set_start)
    pairs = np.repeat(np.arange(len(sizes)), sizes) * len(queue_of) + queue_of[fabric.options]
    branches, counts = np.unique(pairs, return_counts=True)
    sets, queues = np.divmod(branches, len(queue_of))
    return Branches(
        table=fabric.routes,
        ranks_route=fabric.ranks_route,
        router_of_rank=fabric.router_of_rank,
        first_ejection_set=fabric.first_ejection_set,
        first_injection_set=fabric.first_injection_set,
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
