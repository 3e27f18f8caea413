"""Routing on any topology: through the fewest ranks, and then over the fewest links.

A switch may take any link that begins such a path. A rank takes only the fastest of those, and so does the last
switch among its links to the destination.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.system.links import NO_LINK
from parasim.system.routing.candidates import ANY_CLASS, NEXT_DIGIT, Candidates, Rule, SetList
from parasim.system.topology import Topology

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_UNREACHED = 2**30
_DISTANCES_AT_ONCE = 2**23  # SciPy gives them as floats


def candidates_of(topology: Topology, has_bounded_queues: bool = False) -> Candidates:
    """Unbounded output queues always drain the input queues, so only bounded ones can deadlock."""
    if topology.before_faults:
        from parasim.system.routing.detours import round_dead_links

        own = candidates_of(topology.before_faults, has_bounded_queues)
        return round_dead_links(topology, own, has_bounded_queues)
    if topology.own_routing:
        return topology.own_routing()
    paths = ShortestPaths(topology)
    return paths.candidates(paths.longest if has_bounded_queues and paths.can_wait_in_a_circle() else 1)


def backward_lengths(topology: Topology, links: IntArray) -> "csr_array":
    """[target, source], over these links. A link from a rank counts for more than any path of others."""
    from scipy.sparse import csr_array

    nodes = topology.routing_nodes
    pairs = np.unique(topology.links.source[links].astype(np.int64) * nodes + topology.links.target[links])
    source, target = np.divmod(pairs, nodes)
    lengths = np.where(source < topology.switches, 1.0, nodes)
    return csr_array((lengths, (target, source)), shape=(nodes, nodes))


class ShortestPaths:
    """The paths among the routing nodes, to the ends: those of them at which packets arrive."""

    def __init__(self, topology: Topology) -> None:
        self.topology, self.nodes = topology, topology.routing_nodes
        self.ends = np.unique(topology.destination_of_rank)
        self.source, self.target = topology.links.source, topology.links.target
        (self.links,) = np.nonzero(np.maximum(self.source, self.target) < self.nodes)
        self.joins_switches = np.maximum(self.source, self.target) < topology.switches
        entries = len(self.links) * len(self.ends)
        limits.check_limit("pairs of a link and a destination", entries, limits.MAX_ROUTING_ENTRIES)
        limits.check_limit("entries of the routing table", self.nodes**2, limits.MAX_ROUTING_ENTRIES)
        self.leaving = self._by_node(self.source)
        self.distance = self._distances()
        if len(cut_off := np.argwhere(self.distance[self.ends] == _UNREACHED)):
            start, end = (topology.node_names()[node] for node in self.ends[cut_off[0]])
            both = ", though both hold ranks" if topology.is_single_homed else ""
            raise InputError(f"no path leads from {start!r} to {end!r}{both}")

    @property
    def longest(self) -> int:
        """At least the links between switches on any path."""
        links = int((self.distance[self.ends] % self.nodes).max())
        return links if self.topology.is_single_homed else links - 1

    def candidates(self, classes: int = 1) -> Candidates:
        """Link k of a path from switch to switch, counted from 0, is in class k modulo `classes`."""
        sets, nodes = SetList(), np.arange(self.nodes)
        choices = np.full((self.nodes, self.nodes), NEXT_DIGIT, np.int32)
        first_set = np.zeros((classes, self.nodes), np.int64)
        for node, links in enumerate(self.leaving):
            is_candidate = self._candidates_at(node)
            (elsewhere,) = np.nonzero(is_candidate.any(axis=0))
            if not len(elsewhere):
                continue
            distinct, choices[node, self.ends[elsewhere]] = _distinct_rows(is_candidate[:, elsewhere].T)
            for phase in range(classes):
                vc_class = np.where(self.joins_switches[links], phase, ANY_CLASS)
                (first_set[phase, node],) = sets.add(np.where(distinct, links, NO_LINK)[np.newaxis], vc_class)
        rule = Rule(nodes, np.tile(nodes * self.nodes, classes), first_set.ravel(), choices.ravel())
        phase_after = np.outer(self.joins_switches, (np.arange(classes) + 1) % classes)
        return sets.candidates([rule], phase_after)

    def can_wait_in_a_circle(self) -> bool:
        """Whether packets can each hold a link that the next one needs. A rank takes all that comes."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        waits = [np.empty((2, 0), np.int64)]
        is_taken = self._is_taken & self.joins_switches[:, np.newaxis]
        for inward, outward in zip(self._by_node(self.target), self.leaving, strict=True):
            held, needed = np.nonzero(is_taken[inward] @ is_taken[outward].T)
            waits.append(np.array([inward[held], outward[needed]]))
        held, needed = np.hstack(waits)
        graph = coo_array((np.ones(len(held)), (held, needed)), shape=(len(self.source),) * 2)
        return bool(connected_components(graph, connection="strong")[0] < len(self.source))

    def _distances(self) -> IntArray:
        """[node, end]."""
        from scipy.sparse.csgraph import dijkstra

        backwards = backward_lengths(self.topology, self.links)
        batches = np.array_split(self.ends, 1 + len(self.ends) * self.nodes // _DISTANCES_AT_ONCE)
        found = [
            np.minimum(dijkstra(backwards, indices=ends), _UNREACHED).astype(np.int32) for ends in batches
        ]
        return np.ascontiguousarray(np.concatenate(found).T)

    def _candidates_at(self, node: int) -> np.ndarray:
        """[link that leaves it, end]. A rank's message to itself goes out and comes back."""
        links = self.leaving[node]
        onward = self.distance[self.target[links]]
        is_shortest = onward == onward.min(axis=0, initial=_UNREACHED - 1)
        if self.topology.is_single_homed:
            return is_shortest & (self.ends != node)
        speed = self.topology.links.bytes_per_s[links, np.newaxis] * is_shortest
        takes_fastest = (node >= self.topology.switches) | (onward == 0)
        return is_shortest & (~takes_fastest | (speed == speed.max(axis=0, initial=0)))

    @cached_property
    def _is_taken(self) -> np.ndarray:
        """[link, end]: whether the link is on the way from some rank to that end."""
        is_candidate = np.zeros((len(self.source), len(self.ends)), bool)
        for node, links in enumerate(self.leaving):
            is_candidate[links] = self._candidates_at(node)
        is_passed = np.zeros((self.topology.nodes, len(self.ends)), bool)
        is_passed[self.ends] = True
        while True:
            is_taken = is_candidate & is_passed[self.source]
            links, ends = np.nonzero(is_taken & ~is_passed[self.target])
            if not len(links):
                return is_taken
            is_passed[self.target[links], ends] = True

    def _by_node(self, node_of_link: IntArray) -> list[IntArray]:
        nodes = node_of_link[self.links]
        ends = np.cumsum(np.bincount(nodes, minlength=self.nodes))
        return list(np.split(self.links[np.argsort(nodes, kind="stable")], ends[:-1]))


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """The distinct rows of a Boolean table, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True)
    return rows[first], which.ravel()
