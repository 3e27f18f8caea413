"""Fat trees of any number of levels: up by a random link to the least common ancestor, then down."""

import math

import numpy as np

from parasim import limits
from parasim.arrays import IntArray, offsets
from parasim.network.settings import ROUTING, Reader
from parasim.network.topology import ARRIVED, Links, OptionSets, Routing, Topology, on_vcs


def fat_tree(network: Reader) -> Topology:
    return _FatTree(network).topology()


class _FatTree:
    """Level 0 holds the edge switches. The routers of a level that serve the same edge switches form a pod."""

    def __init__(self, network: Reader) -> None:
        self.network = network
        self.down, self.up = _read_levels(network)
        self.ports = network.integer("/interface_ports", most=limits.MAX_PORTS)
        if self.down[0] % self.ports:
            raise network.error("/down_up/0/0", "must be a multiple of interface_ports")
        levels = range(len(self.down))
        self.pod_edges = [math.prod(self.down[1 : level + 1]) for level in levels]
        self.pod_routers = [math.prod(self.up[:level]) for level in levels]
        self.edges = self.pod_edges[-1]
        counts = [self.edges // self.pod_edges[level] * self.pod_routers[level] for level in levels]
        limits.check_limit("routers", sum(counts), limits.MAX_ROUTERS)
        limits.check_limit("ranks", self.edges * self.down[0] // self.ports, limits.MAX_RANKS)
        self.first = offsets(np.array(counts))
        self.links = Links()
        self.up_links: dict[int, IntArray] = {}  # level -> [router, parent]
        self.down_links: dict[int, IntArray] = {}  # level -> [router, child pod]
        for level in levels[:-1]:
            self._join(level)

    def topology(self) -> Topology:
        levels = np.repeat(np.arange(len(self.down)), np.diff(self.first))
        places = np.column_stack([np.arange(len(levels)) - self.first[levels], levels])
        return Topology(
            router_names=[f"level {level} switch {column}" for column, level in places.tolist()],
            router_of_rank=np.repeat(np.arange(self.edges), self.down[0] // self.ports),
            interface_ports=self.ports,
            **self.links.columns(),
            route=self.route,
            router_places=places,
        )

    def _columns(self, level: int) -> IntArray:
        return np.arange(self.first[level + 1] - self.first[level])[:, np.newaxis]

    def _join(self, level: int) -> None:
        """Link `level` and the one above it."""
        latency = self.network.integer(f"/internal_channels/{level}/latency")
        columns = self._columns(level)
        pod, member = np.divmod(columns, self.pod_routers[level])
        parent_pod, child = np.divmod(pod, self.down[level + 1])
        parents = (parent_pod * self.up[level] + np.arange(self.up[level])) * self.pod_routers[level] + member
        below, above = self.first[level] + columns, self.first[level + 1] + parents
        self.up_links[level] = self.links.add(below, above, latency)
        self.down_links[level + 1] = np.empty((len(self._columns(level + 1)), self.down[level + 1]), np.int64)
        self.down_links[level + 1][parents, child] = self.links.add(above, below, latency)

    def route(self, vcs: int) -> Routing:
        routing = self.network.under(ROUTING)
        routing.modelled("/algorithm", ["common_ancestor"])
        routing.modelled("/least_common_ancestor", [True])
        routing.modelled("/selection", ["all"])
        sets, edge = OptionSets(), np.arange(self.edges)
        table = np.full((1, self.first[-1], self.first[-1]), ARRIVED, np.int32)
        for level, pod_edges in enumerate(self.pod_edges):
            columns = self._columns(level)
            rows = table[0, self.first[level] : self.first[level + 1], : self.edges]
            if level in self.down_links:
                links = self.down_links[level]
                downward = sets.add(on_vcs(links.reshape(-1, 1), vcs)).reshape(links.shape)
                rows[:] = downward[:, edge % pod_edges // self.pod_edges[level - 1]]
            if level in self.up_links:
                is_outside = edge // pod_edges != columns // self.pod_routers[level]
                np.copyto(rows, sets.add(on_vcs(self.up_links[level], vcs))[:, np.newaxis], where=is_outside)
        return sets.routing(table, np.zeros((len(self.links), vcs), np.int64))


def _read_levels(network: Reader) -> tuple[list[int], list[int]]:
    """The down ports of each level, and the up ports of each but the top."""
    listed = network.get("/down_up")
    form = "must list [down, up] ports for each level and then [down] for the top, as in [[8, 4], [4]]"
    if not isinstance(listed, list) or not 0 < len(listed) <= 16:
        raise network.error("/down_up", form)
    levels = [network.integers(f"/down_up/{level}") for level in range(len(listed))]
    if [len(level) for level in levels] != [2] * (len(levels) - 1) + [1]:
        raise network.error("/down_up", form)
    channels = network.get("/internal_channels", [])
    if not isinstance(channels, list) or len(channels) != len(levels) - 1:
        raise network.error("/internal_channels", f"must list {len(levels) - 1}: one between each two levels")
    return [level[0] for level in levels], [level[1] for level in levels[:-1]]
