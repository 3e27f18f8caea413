"""Routing round dead links, as one more rule in front of the topology's own.

For one destination, a station is *alive* if its own candidates still lead there. It keeps those of them that do. Any
other takes the links that begin a shortest path of live links, until the packet comes to a station that is alive. So
traffic that no fault touches keeps its way, and none goes in a circle. Where no path is left, nothing changes.

On a cluster, one rank stands for all of its leaf whose domains have no dead link. That holds unless a detour passes
such a domain, and then each of them is routed by itself.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra

from parasim import limits
from parasim.arrays import IntArray, occurrence, offsets, ranges
from parasim.errors import InputError
from parasim.system.routing.candidates import NEXT_DIGIT, Candidates, Rule
from parasim.system.routing.shortest_paths import backward_lengths
from parasim.system.topology import Topology

_OPTIONS_AT_ONCE = 2**21


class _Options(NamedTuple):
    """In the order of their places. A *place* is a station for one destination of a batch."""

    place: IntArray
    link: IntArray
    vc_class: IntArray

    def where(self, chosen: np.ndarray) -> "_Options":
        return _Options(*(column[chosen] for column in self))


def round_dead_links(topology: Topology, own: Candidates, has_bounded_queues: bool) -> Candidates:
    links = topology.links
    is_routed = np.maximum(links.source, links.target) < topology.routing_nodes
    if links.bytes_per_s[is_routed].all():
        return own
    detours = _Detours(topology, own, is_routed & (links.bytes_per_s > 0))
    candidates = detours.candidates()
    if has_bounded_queues and detours.leaves_own_paths:
        raise InputError(
            "the way round the dead links could deadlock routers whose queues fill up. "
            'It needs output-queued routers, with output_queue_depth set to "infinite"'
        )
    return candidates


def components(nodes: int, source: IntArray, target: IntArray) -> IntArray:
    """By node, a number that it shares with all that it reaches and that reach it over these links."""
    graph = csr_array((np.ones(len(source), bool), (source, target)), shape=(nodes, nodes))
    return np.asarray(connected_components(graph, connection="strong")[1])


def _reached(count: int, starts: IntArray, source: IntArray, target: IntArray) -> np.ndarray:
    ends = np.append(source, np.full(len(starts), count)), np.append(target, starts)
    graph = csr_array((np.ones(len(ends[0])), ends), shape=(count + 1, count + 1))
    is_reached = np.zeros(count + 1, bool)
    is_reached[breadth_first_order(graph, count, return_predecessors=False)] = True
    return is_reached[:count]


class _Detours:
    def __init__(self, topology: Topology, own: Candidates, is_live: np.ndarray) -> None:
        self._topology, self._own, self._is_live = topology, own, is_live
        self._source, self._target = topology.links.source, topology.links.target
        self._nodes, self._stations = topology.routing_nodes, len(own.rules[0].row)
        self._ends = np.unique(topology.destination_of_rank)
        # The sum of the keys of its options stands for a set.
        self._keys = np.random.default_rng(0).integers(2**64, size=own.phase_after.shape, dtype=np.uint64)
        totals = np.append(np.uint64(0), np.cumsum(self._keys[own.links, np.maximum(own.vc_class, 0)]))
        self._own_keys = np.append(np.diff(totals[own.set_start]), np.uint64(0))  # the last is for no set
        self._own_sizes = np.append(np.diff(own.set_start), 0)
        self._is_in_fabric = np.ones(self._nodes, bool)
        self._is_spared = np.zeros(self._nodes, bool)  # in a domain without a dead link
        self._part: IntArray = np.zeros(self._nodes, np.int64)  # of the intact fabric
        self._changes: list[tuple[IntArray, ...]] = []  # stations, destinations and the keys of their sets
        self._sets: list[tuple[IntArray, ...]] = []  # keys, sizes, links and classes
        self.leaves_own_paths = False

    def candidates(self) -> Candidates:
        stand_in: IntArray = self._stand_ins()
        stands_for_many = np.bincount(stand_in[self._ends], minlength=self._nodes) > 1
        failed = self._route(np.unique(stand_in[self._ends]), stands_for_many)
        (alone,) = np.nonzero(np.isin(stand_in, failed))
        stand_in[alone] = alone
        self._route(alone, np.zeros(self._nodes, bool))
        return self._with_rule(stand_in)

    def _stand_ins(self) -> IntArray:
        """By node: the destination whose routes it takes."""
        topology = self._topology
        stand_in: IntArray = np.arange(self._nodes)
        if topology.leaf_of_rank is None or topology.server_of_rank is None or topology.is_single_homed:
            return stand_in
        self._is_in_fabric[:] = False
        for tier in topology.tiers.keys() & {"leaf", "spine", "core"}:
            self._is_in_fabric[topology.tiers[tier]] = True
        is_within = self._is_in_fabric[self._source] == self._is_in_fabric[self._target]
        self._part = components(self._nodes, self._source[is_within], self._target[is_within])
        self._is_spared = ~self._is_in_fabric & ~np.isin(self._part, self._part[self._source[~self._is_live]])
        # Between the planes of a fabric, a rank is reached by way of the GPU that has its place in another node.
        has_planes = np.ptp(self._part[self._is_in_fabric]) > 0
        group = topology.leaf_of_rank * topology.ranks + has_planes * occurrence(topology.server_of_rank)
        (spared,) = np.nonzero(self._is_spared[topology.switches :])
        _, first, which = np.unique(group[spared], return_index=True, return_inverse=True)
        stand_in[topology.switches + spared] = topology.switches + spared[first[which]]
        return stand_in

    def _route(self, ends: IntArray, stands_for_many: np.ndarray) -> IntArray:
        """Returns those of the destinations that cannot stand for others, and are not routed."""
        size = max(int(self._is_live.sum()), self._stations)
        what = "pairs of a link and a destination to route round dead links"
        limits.check_limit(what, size * len(ends), limits.MAX_ROUTING_ENTRIES)
        step = max(_OPTIONS_AT_ONCE // size, 1)
        batches = (ends[first : first + step] for first in range(0, len(ends), step))
        return np.concatenate(
            [ends[:0], *(self._route_batch(each, stands_for_many[each]) for each in batches)]
        )

    def _route_batch(self, ends: IntArray, stands_for_many: np.ndarray) -> IntArray:
        own, stations, places = self._own, self._stations, len(ends) * self._stations
        sets = own.set_for(np.arange(stations), ends[:, np.newaxis]).ravel()
        sizes = self._own_sizes[sets]
        index = ranges(own.set_start[sets], sizes)
        options = _Options(np.repeat(np.arange(places), sizes), own.links[index], own.vc_class[index])
        options = options.where(self._is_live[options.link])
        onward = self._onward(options, ends)
        is_alive = _reached(places + 1, np.array([places]), onward, options.place)
        options, onward = options.where(is_alive[onward]), onward[is_alive[onward]]

        is_start = self._starts(ends, stands_for_many).ravel()
        if not is_alive[:-1][is_start].all():
            detours = self._shortest(np.flatnonzero(~is_alive), ends)
            options = _Options(*map(np.concatenate, zip(options, detours, strict=True)))
            onward = np.append(onward, self._onward(detours, ends))
        is_passed = _reached(places + 1, np.flatnonzero(is_start), options.place, onward)[:-1]
        keys = np.zeros(places, np.uint64)
        np.add.at(keys, options.place, self._keys[options.link, np.maximum(options.vc_class, 0)])
        is_changed = is_passed & (keys != self._own_keys[sets]) & (keys != 0)
        options = options.where(is_changed[options.place])

        end, station = np.divmod(options.place, stations)
        meets_spared = self._is_spared[station % self._nodes] | self._is_spared[self._target[options.link]]
        has_failed = stands_for_many & np.isin(np.arange(len(ends)), end[meets_spared])
        options = options.where(~has_failed[end])
        self.leaves_own_paths |= not is_alive[options.place].all()
        self._note(options.where(np.argsort(options.place, kind="stable")), keys, ends)
        return ends[has_failed]

    def _starts(self, ends: IntArray, stands_for_many: np.ndarray) -> np.ndarray:
        """[destination, station]. The ranks of a stand-in's own domain reach the others by leaves that it needs not."""
        topology, is_start = self._topology, np.zeros((len(ends), self._stations), bool)
        is_start[:, self._ends] = True
        if topology.is_single_homed:
            is_start[np.arange(len(ends)), ends] = False
        elif topology.leaf_of_rank is not None:
            leaves, own_leaf = (
                np.unique(topology.leaf_of_rank),
                topology.leaf_of_rank[ends - topology.switches],
            )
            is_start[:, leaves] = stands_for_many[:, np.newaxis] & np.equal.outer(
                self._part[own_leaf], self._part[leaves]
            )
        return is_start

    def _onward(self, options: _Options, ends: IntArray) -> IntArray:
        """The place to which each option leads. The one behind the last stands for arriving."""
        end, target = options.place // self._stations, self._target[options.link]
        station = self._own.phase_after[options.link, np.maximum(options.vc_class, 0)] * self._nodes + target
        return np.where(target == ends[end], len(ends) * self._stations, end * self._stations + station)

    @cached_property
    def _live_graph(self) -> tuple[csr_array, IntArray, IntArray]:
        """The lengths of the live links. Then those links sorted by source, and where each node's begin."""
        (links,) = np.nonzero(self._is_live)
        backwards = backward_lengths(self._topology, links)
        leaving = links[np.argsort(self._source[links], kind="stable")]
        return backwards, leaving, offsets(np.bincount(self._source[links], minlength=self._nodes))

    def _shortest(self, places: IntArray, ends: IntArray) -> _Options:
        """The links that begin a shortest path. A rank takes only the fastest of them, as it does without faults."""
        backwards, leaving, first = self._live_graph
        node = places % self._stations % self._nodes
        which = np.repeat(np.arange(len(places)), np.diff(first)[node])
        link = leaving[ranges(first[node], np.diff(first)[node])]
        distance = dijkstra(backwards, indices=ends)[places[which] // self._stations, self._target[link]]
        slowness = -self._topology.intact.links.bytes_per_s[link] * (node[which] >= self._topology.switches)
        is_taken = np.isfinite(distance)
        for cost in (distance, slowness):
            least = np.full(len(places), np.inf)
            np.minimum.at(least, which[is_taken], cost[is_taken])
            is_taken &= cost == least[which]
        return _Options(places[which], link, np.zeros_like(link)).where(is_taken)

    def _note(self, options: _Options, keys: np.ndarray, ends: IntArray) -> None:
        places, starts, sizes = np.unique(options.place, return_index=True, return_counts=True)
        self._changes.append((places % self._stations, ends[places // self._stations], keys[places]))
        distinct, first = np.unique(keys[places], return_index=True)
        taken = ranges(starts[first], sizes[first])
        self._sets.append(
            (
                distinct,
                sizes[first],
                options.link[taken].astype(np.int32),
                options.vc_class[taken].astype(np.int8),
            )
        )

    def _with_rule(self, stand_in: IntArray) -> Candidates:
        own = self._own
        station, end, key = map(np.concatenate, zip(*self._changes, strict=True))
        keys, sizes, links, vc_class = map(np.concatenate, zip(*self._sets, strict=True))
        keys, first = np.unique(keys, return_index=True)
        taken = ranges(offsets(sizes)[first], sizes[first])

        routed = np.unique(stand_in[self._ends])
        digit = np.searchsorted(routed, stand_in).clip(max=len(routed) - 1)
        changed, row_of_change = np.unique(station, return_inverse=True)
        choices = np.full((1 + len(changed), len(routed)), NEXT_DIGIT, np.int32)
        choices[1 + row_of_change, digit[end]] = np.searchsorted(keys, key)
        row = np.zeros(self._stations, np.int64)
        row[changed] = (1 + np.arange(len(changed))) * len(routed)
        first_set = np.full(self._stations, len(own.set_start) - 1)
        return Candidates(
            [Rule(digit[: len(own.rules[0].digit)], row, first_set, choices.ravel()), *own.rules],
            np.append(own.set_start, own.set_start[-1] + np.cumsum(sizes[first])),
            np.append(own.links, links[taken]),
            np.append(own.vc_class, vc_class[taken]),
            own.phase_after,
        )
