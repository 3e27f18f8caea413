"""Tori and meshes of any number of dimensions, with dimension-order routing."""

import math

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.network.settings import Reader
from parasim.network.topology import ARRIVED, OptionSets, Routing, Topology, ranks_per_router

_UP, _DOWN, _EITHER = range(3)


def torus(network: Reader) -> Topology:
    return _GridNetwork(network, wraps=True).topology()


def mesh(network: Reader) -> Topology:
    return _GridNetwork(network, wraps=False).topology()


def read_dimensions(network: Reader) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The routers along each dimension, and the parallel links between two of them."""
    widths, weights = network.integers("/dimension_widths"), network.integers("/dimension_weights")
    if len(widths) > limits.MAX_DIMENSIONS:
        raise network.error("/dimension_widths", f"must be {limits.MAX_DIMENSIONS} numbers or fewer")
    if len(weights) != len(widths) or max(weights) > limits.MAX_PARALLEL_LINKS:
        raise network.error(
            "/dimension_weights", f"must be {len(widths)} numbers, each {limits.MAX_PARALLEL_LINKS} or less"
        )
    limits.check_limit("routers", math.prod(widths), limits.MAX_ROUTERS)
    return widths, weights


class _GridNetwork:
    def __init__(self, network: Reader, wraps: bool) -> None:
        self.network, self.wraps = network, wraps
        self.widths, weights = read_dimensions(network)
        self.grid = Grid(self.widths, ranks_per_router(network), wraps)
        self.routers = math.prod(self.widths)
        limits.check_limit("ranks", self.grid.ranks, limits.MAX_RANKS)
        self.coordinates = np.array(np.unravel_index(np.arange(self.routers), self.widths, order="F"))
        self.dimensions = [dimension for dimension, width in enumerate(self.widths) if width > 1]
        self.sources: list[int] = []
        self.targets: list[int] = []
        self.ways: list[int] = []
        self.links = {
            (dimension, way): self._add_links(dimension, way, weights[dimension])
            for dimension in self.dimensions
            for way in (_UP, _DOWN)
        }

    def topology(self) -> Topology:
        if self.network.get("/channel_mode", "fixed") != "fixed":
            raise self.network.error("/channel_mode", "has an effect only on a HyperX or a dragonfly")
        return Topology(
            router_names=[f"router ({', '.join(map(str, place))})" for place in self.coordinates.T.tolist()],
            router_of_rank=np.arange(self.grid.ranks) // self.grid.concentration,
            interface_ports=self.network.integer("/interface_ports"),
            link_source=np.array(self.sources, np.int64),
            link_target=np.array(self.targets, np.int64),
            link_latency=np.full(len(self.sources), self.network.integer("/internal_channel/latency")),
            route=self.route,
            grid=self.grid,
            link_direction=np.array(self.ways, np.int64),
            router_places=self.coordinates.T,
        )

    def _is_at_edge(self, dimension: int, way: int) -> np.ndarray:
        return self.coordinates[dimension] == (self.widths[dimension] - 1 if way == _UP else 0)

    def _add_links(self, dimension: int, way: int, weight: int) -> IntArray:
        """Returns a row a router with its parallel links that way, or -1 where it has none."""
        neighbour = self.coordinates.copy()
        neighbour[dimension] += 1 if way == _UP else -1
        targets = np.ravel_multi_index(tuple(neighbour), self.widths, mode="wrap", order="F")
        (linked,) = np.nonzero(~self._is_at_edge(dimension, way) | self.wraps)
        links = np.full((self.routers, weight), -1)
        links[linked] = len(self.sources) + np.arange(len(linked) * weight).reshape(-1, weight)
        self.sources += np.repeat(linked, weight).tolist()
        self.targets += np.repeat(targets[linked], weight).tolist()
        self.ways += [way] * (len(linked) * weight)
        return links

    def route(self, vcs: int) -> Routing:
        """On a torus, phase 1 + i means on odd VCs, past the wrap-around link of the i-th dimension."""
        self.network.modelled("/protocol_classes/0/routing/algorithm", ["dimension_order"])
        if self.wraps and vcs < 2:
            raise self.network.error("/protocol_classes/0/num_vcs", "must be 2 or more on a torus")
        sets, routers = OptionSets(), np.arange(self.routers)[:, np.newaxis]
        phases = 1 + len(self.dimensions) * self.wraps
        table = np.full((phases, self.routers, self.routers), ARRIVED, np.int32)
        phase_after = np.zeros((len(self.sources), vcs), np.int64)
        for phase, dimension in reversed(list(enumerate(self.dimensions, start=1))):
            place = self.coordinates[dimension]
            way = self._shorter_way(dimension)[place][:, place]
            differs = place[:, np.newaxis] != place
            np.copyto(table, self._sets(sets, dimension, vcs, wrapped=False)[way, routers], where=differs)
            if self.wraps:
                onward = self._sets(sets, dimension, vcs, wrapped=True)[way, routers]
                np.copyto(table[phase], onward, where=differs)
                phase_after[[self.links[dimension, _UP], self.links[dimension, _DOWN]], 1::2] = phase
        return sets.routing(table, phase_after)

    def _shorter_way(self, dimension: int) -> IntArray:
        """[from, to] along one dimension."""
        width = self.widths[dimension]
        ahead = np.arange(width, dtype=np.int32) - np.arange(width, dtype=np.int32)[:, np.newaxis]
        lead = width - 2 * (ahead % width) if self.wraps else ahead
        return np.array([_DOWN, _EITHER, _UP], np.int8)[np.sign(lead) + 1]

    def _sets(self, sets: OptionSets, dimension: int, vcs: int, wrapped: bool) -> IntArray:
        """[way, router] -> set."""
        up, down = (self._options(dimension, way, vcs, wrapped) for way in (_UP, _DOWN))
        either = np.hstack([up, down])
        if self.wraps and vcs % 2:  # even VCs outnumber odd ones, yet both ways must be equally likely
            sizes = [(options >= 0).sum(axis=1, keepdims=True) for options in (down, up)]
            either = np.hstack(
                [
                    np.where(copy < size, options, -1)
                    for options, size in zip((up, down), sizes, strict=True)
                    for copy in range(size.max())
                ]
            )
        return np.array([sets.add(options) for options in (up, down, either)])

    def _options(self, dimension: int, way: int, vcs: int, wrapped: bool) -> IntArray:
        links, vc = self.links[dimension, way][:, :, np.newaxis], np.arange(vcs)
        allowed = np.broadcast_to(links >= 0, (*links.shape[:2], vcs))
        if self.wraps:
            is_odd = self._is_at_edge(dimension, way) | wrapped
            allowed = allowed & (vc % 2 == is_odd[:, np.newaxis, np.newaxis])
        return np.where(allowed, links * vcs + vc, -1).reshape(self.routers, -1)
