"""Which links a fault hits."""

import difflib
import re
from functools import cached_property

import numpy as np

from parasim.arrays import IntArray, occurrence
from parasim.errors import InputError, warn
from parasim.system.faults.options import Fault
from parasim.system.topology import Topology

_RANDOM_STREAM = 101  # apart from that of the placement
_NAMES_SHOWN = 5


def drawn(fault: Fault, share: float, count: int, what: str, seed: int, earlier_draws: int) -> IntArray:
    """That share of `count` things, rounded. A larger share draws the same ones, and more.

    `earlier_draws` counts the faults before it that draw, so that each gets other random numbers.
    """
    taken = int(share * count + 0.5)
    if share and not taken:
        warn(f"the fault {fault.label()} hits nothing, since {share:g} of {count:,} {what} rounds to 0")
    return np.random.default_rng([seed, _RANDOM_STREAM, earlier_draws]).permutation(count)[:taken]


def _plain(name: str) -> str:
    return re.sub(r"[\s_()]", "", name).lower()


class Targets:
    """A name such as "rank 5" is that of the graph's rank, which runs at `position[5]`."""

    def __init__(self, topology: Topology, position: IntArray, seed: int) -> None:
        self._topology, self._position, self._seed = topology, position, seed
        self._source, self._target = topology.links.source, topology.links.target

    def links_of(self, fault: Fault, earlier_draws: int) -> IntArray:
        def draw(share: float, things: IntArray, what: str) -> IntArray:
            return things[drawn(fault, share, len(things), what, self._seed, earlier_draws)]

        if fault.link is not None:
            return self._between(*fault.link)
        if fault.switch is not None:
            return self._touching(np.array([self._node(fault.switch, "switch", self._topology.switches)]))
        if fault.random_switches is not None:
            return self._touching(
                draw(fault.random_switches, self._inner_switches, "switches that only join switches")
            )
        if fault.random_links is not None:
            cables = self._cable_of_link
            hit = draw(fault.random_links, np.unique(cables[cables >= 0]), "links between switches")
            return np.flatnonzero(np.isin(cables, hit))
        nics = self._nic_of_link
        if fault.random_nics is not None:
            return np.flatnonzero(np.isin(nics, draw(fault.random_nics, np.unique(nics[nics >= 0]), "NICs")))
        own = self._touching(np.array([self._rank_node(fault.nic_of_rank or 0)]))
        if not len(links := np.flatnonzero((nics >= 0) & np.isin(nics, self._nics_at(own)))):
            raise InputError("the ranks are all in one scale-up domain, and so use no NIC")
        return links

    @cached_property
    def _names(self) -> list[str]:
        return [*self._topology.switch_names, *(f"rank {rank}" for rank in range(len(self._position)))]

    @cached_property
    def _index_of_name(self) -> dict[str, int]:
        """A name may be typed in any letter case and without spaces or brackets, unless it is then another's."""
        backwards = [*enumerate(self._names)][::-1]
        return {_plain(name): index for index, name in backwards} | {name: index for index, name in backwards}

    def _rank_node(self, rank: int) -> int:
        if rank >= len(self._position):
            raise InputError(f"the system has no rank {rank}: its ranks are 0 to {len(self._position) - 1}")
        return self._topology.switches + int(self._position[rank])

    def _node(self, name: str, what: str, among: int) -> int:
        index = self._index_of_name.get(name, self._index_of_name.get(_plain(name), among))
        if index >= among:
            raise InputError(f"unknown {what} {name!r}. {_nearest(name, self._names[:among])}")
        switches = self._topology.switches
        return index if index < switches else self._rank_node(index - switches)

    def _between(self, *names: str) -> IntArray:
        one, other = (self._node(name, "switch or rank", len(self._names)) for name in names)
        own = self._touching(np.array([one]))
        far_end = self._source[own] + self._target[own] - one
        if other not in far_end:
            switches = self._topology.switches
            nodes = np.append(np.arange(switches), switches + self._position)
            neighbours = [self._names[index] for index in np.flatnonzero(np.isin(nodes, far_end))]
            raise InputError(
                f"no link joins {names[0]!r} and {names[1]!r}. "
                f"{_nearest(names[1], neighbours, f' that {names[0]!r} has a link to')}"
            )
        return own[far_end == other]

    def _touching(self, nodes: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self._source, nodes) | np.isin(self._target, nodes))

    @cached_property
    def _is_switch(self) -> np.ndarray:
        """By node. A NIC that GPUs share is none."""
        is_switch = np.arange(self._topology.nodes) < self._topology.switches
        is_switch[self._topology.tiers.get("nic", range(0))] = False
        return is_switch

    @cached_property
    def _inner_switches(self) -> IntArray:
        return np.setdiff1d(np.flatnonzero(self._is_switch), self._target[~self._is_switch[self._source]])

    @cached_property
    def _cable_of_link(self) -> IntArray:
        """A number that a link between switches shares with its way back, or -1."""
        source, target, nodes = self._source, self._target, self._topology.nodes
        parallel = occurrence(source * nodes + target)
        pair = np.minimum(source, target) * nodes + np.maximum(source, target)
        return np.where(
            self._is_switch[source] & self._is_switch[target], pair * (parallel.max() + 1) + parallel, -1
        )

    @cached_property
    def _nic_of_link(self) -> IntArray:
        """The node whose NIC it is, or -1. Without a cluster's leaves to tell, a rank's slowest links are its NIC."""
        topology = self._topology
        near, far = np.maximum(self._source, self._target), np.minimum(self._source, self._target)
        if topology.tiers:
            return np.where(np.isin(far, topology.tiers.get("leaf", ())) & ~self._is_switch[near], near, -1)
        speed, slowest = topology.links.bytes_per_s, np.full(topology.nodes, np.inf)
        is_edge = self._is_switch[far] & ~self._is_switch[near]
        np.minimum.at(slowest, near[is_edge], speed[is_edge])
        pair = near * topology.nodes + far  # the way back may have another speed
        return np.where(np.isin(pair, pair[is_edge & (speed == slowest[near])]), near, -1)

    def _nics_at(self, links: IntArray) -> IntArray:
        """Of a rank's links: its own NIC, or the one that it shares."""
        shared = self._target[links][np.isin(self._target[links], self._topology.tiers.get("nic", ()))]
        return np.append(self._nic_of_link[links], shared)


def _nearest(name: str, names: list[str], which: str = "") -> str:
    by_plain = {_plain(each): each for each in names}
    close = difflib.get_close_matches(_plain(name)[:100], by_plain, _NAMES_SHOWN, cutoff=0.5)
    shown = [by_plain[each] for each in close] or names[:_NAMES_SHOWN]
    if not shown:
        return f"There is none{which}"
    return f"{'The nearest' if close else 'The first'} names{which}: {', '.join(map(repr, shown))}"
