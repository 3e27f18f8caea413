"""Routing over all paths with the fewest links, on any topology."""

from functools import cached_property

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.network.topology import ARRIVED, OptionSets, Routing, Topology, on_vcs

_UNREACHED = np.iinfo(np.int16).max - 1


class ShortestPaths:
    """The paths between the ends, which are the routers that hold ranks."""

    def __init__(self, topology: Topology) -> None:
        self.topology, self.ends = topology, np.unique(topology.router_of_rank)
        self.source, self.target = topology.link_source, topology.link_target
        entries = len(self.source) * len(self.ends)
        limits.check_limit("pairs of a link and a destination", entries, limits.MAX_ROUTING_ENTRIES)
        self.leaving = _by_router(self.source, topology.routers)
        self.distance = self._distances()
        for start, end in np.argwhere(self.distance[self.ends] == _UNREACHED)[:1]:
            start_name, end_name = (topology.router_names[self.ends[each]] for each in (start, end))
            raise InputError(f"no path leads from {start_name!r} to {end_name!r}, though both hold ranks")

    @property
    def longest(self) -> int:
        return int(self.distance[self.ends].max())

    def routing(self, vcs: int, classes: int = 1) -> Routing:
        """Link k of a path, counted from 0, takes the VCs that equal k modulo `classes`."""
        sets, routers = OptionSets(), self.topology.routers
        limits.check_limit("entries of the routing table", classes * routers**2, limits.MAX_ROUTING_ENTRIES)
        table = np.full((classes, routers, routers), ARRIVED, np.int32)
        for router, links in enumerate(self.leaving):
            (elsewhere,) = np.nonzero(self.distance[router] % _UNREACHED)
            if not len(elsewhere):
                continue
            choices, choice_of = _distinct_rows(self._leads_closer(links)[:, elsewhere].T)
            for phase in range(classes):
                numbers = sets.add(on_vcs(np.where(choices, links, -1), vcs, phase, classes))
                table[phase, router, self.ends[elsewhere]] = numbers[choice_of]
        return sets.routing(table, np.tile((np.arange(vcs) + 1) % classes, (len(self.source), 1)))

    def can_wait_in_a_circle(self) -> bool:
        """Whether packets on these paths can each hold a link that the next one needs."""
        import networkx as nx

        waits: nx.DiGraph[int] = nx.DiGraph()
        entering = _by_router(self.target, self.topology.routers)
        for inward, outward in zip(entering, self.leaving, strict=True):
            held, needed = np.nonzero(self._is_taken[inward] @ self._is_taken[outward].T)
            waits.add_edges_from(zip(inward[held].tolist(), outward[needed].tolist(), strict=True))
        return not nx.is_directed_acyclic_graph(waits)

    def _distances(self) -> IntArray:
        """[router, end] -> links on the way, by a breadth-first search from each end."""
        entering = _by_router(self.target, self.topology.routers)
        sources = [self.source[links] for links in entering]
        counts = np.array([len(each) for each in sources])
        flat, start = np.concatenate(sources), np.cumsum(counts) - counts
        distance = np.full((self.topology.routers, len(self.ends)), _UNREACHED, np.int16)
        routers, ends, steps = self.ends, np.arange(len(self.ends)), 0
        while len(routers):
            distance[routers, ends] = steps
            found = []
            for turn in range(counts[routers].max()):
                has_more = counts[routers] > turn
                routers, ends = routers[has_more], ends[has_more]
                before = flat[start[routers] + turn]
                is_new = distance[before, ends] == _UNREACHED
                distance[before[is_new], ends[is_new]] = steps + 1
                found.append(before[is_new] * len(self.ends) + ends[is_new])
            routers, ends = np.divmod(np.unique(np.concatenate([*found, self.ends[:0]])), len(self.ends))
            steps += 1
        return distance

    def _leads_closer(self, links: IntArray) -> np.ndarray:
        """[link, end]."""
        return self.distance[self.target[links]] + 1 == self.distance[self.source[links]]

    @cached_property
    def _is_taken(self) -> np.ndarray:
        """[link, end]: whether the link is on the way from some rank to that end."""
        is_passed = np.zeros(self.distance.shape, bool)
        is_passed[self.ends] = True
        is_taken = self._leads_closer(np.arange(len(self.source)))
        while True:
            links, ends = np.nonzero(is_taken & is_passed[self.source] & ~is_passed[self.target])
            if not len(links):
                return is_taken & is_passed[self.source]
            is_passed[self.target[links], ends] = True


def _by_router(router_of_link: IntArray, routers: int) -> list[IntArray]:
    ends = np.cumsum(np.bincount(router_of_link, minlength=routers))
    return list(np.split(np.argsort(router_of_link, kind="stable"), ends[:-1]))


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """The distinct rows of a Boolean table, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True)
    return rows[first], which.ravel()
