"""HyperX: a grid whose routers are linked to all others in their row, in each dimension."""

import math

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.network.settings import ROUTING, Reader
from parasim.network.shortest_paths import ShortestPaths
from parasim.network.topologies.grid import read_dimensions
from parasim.network.topology import (
    ARRIVED,
    Links,
    OptionSets,
    Routing,
    Topology,
    is_scaled,
    on_vcs,
    ranks_per_router,
    scaled_latency,
)


def hyperx(network: Reader) -> Topology:
    return _HyperX(network).topology


class _HyperX:
    def __init__(self, network: Reader) -> None:
        self.network = network
        self.widths, weights = read_dimensions(network)
        if min(self.widths) < 2:
            raise network.error("/dimension_widths", "must each be 2 or more in a HyperX")
        grid, routers = Grid(self.widths, ranks_per_router(network)), math.prod(self.widths)
        limits.check_limit("ranks", grid.ranks, limits.MAX_RANKS)
        self.places = np.column_stack(np.unravel_index(np.arange(routers), self.widths, order="F"))
        self.links = Links()
        self.row_links = [self._join_rows(dimension, weight) for dimension, weight in enumerate(weights)]
        self.topology = Topology(
            router_names=[f"router ({', '.join(map(str, place))})" for place in self.places.tolist()],
            router_of_rank=np.arange(grid.ranks) // grid.concentration,
            interface_ports=network.integer("/interface_ports"),
            **self.links.columns(),
            route=self.route,
            grid=grid,
            router_places=self.places,
        )

    def _join_rows(self, dimension: int, weight: int) -> IntArray:
        """[router, steps ahead in the row - 1, parallel link] -> link."""
        width, routers = self.widths[dimension], np.arange(len(self.places)).reshape(-1, 1, 1)
        self.links.check_room(routers.size * (width - 1) * weight)
        place = self.places[routers, dimension]
        step = (place + np.arange(1, width)[:, np.newaxis]) % width - place
        targets = np.repeat(routers + step * math.prod(self.widths[:dimension]), weight, axis=2)
        if not is_scaled(self.network):
            return self.links.add(routers, targets, self.network.integer("/internal_channel/latency"))
        scalar = self.network.get(f"/channel_scalars/{dimension}")
        if isinstance(scalar, int | float) and scalar <= 0:  # which SuperSim takes for 1
            return self.links.add(routers, targets, abs(step))
        latency = scaled_latency(self.network, f"/channel_scalars/{dimension}", step)
        return self.links.add(routers, targets, latency)

    def route(self, vcs: int) -> Routing:
        routing = self.network.under(ROUTING)
        algorithm = routing.modelled("/algorithm", ["dimension_order", "minimal"])
        routing.modelled("/output_type", ["vc", "port"])
        if routing.integer("/max_outputs", least=0):  # 0 keeps all outputs, however they would be ranked
            routing.modelled("/output_algorithm", ["random"])
        if routing.get("/reduction/algorithm", "all_minimal") != "all_minimal":
            raise routing.error("/reduction/algorithm", "has no effect on a HyperX: see output_algorithm")
        if algorithm == "dimension_order":
            return self._in_dimension_order(vcs)
        routing.modelled("/minimal", ["random"])
        if vcs < len(self.widths):
            raise self.network.error("/protocol_classes/0/num_vcs", "must be at least one for each dimension")
        return ShortestPaths(self.topology).routing(vcs, classes=len(self.widths))

    def _in_dimension_order(self, vcs: int) -> Routing:
        sets, routers = OptionSets(), len(self.places)
        table = np.full((1, routers, routers), ARRIVED, np.int32)
        for dimension, links in reversed(list(enumerate(self.row_links))):
            onward = sets.add(on_vcs(links.reshape(-1, links.shape[2]), vcs)).reshape(routers, -1)
            place = self.places[:, dimension].astype(np.int16)
            ahead = (place - place[:, np.newaxis]) % np.int16(self.widths[dimension])
            np.copyto(table[0], np.take_along_axis(onward, ahead - 1, axis=1), where=ahead > 0)
        return sets.routing(table, np.zeros((len(self.links), vcs), np.int64))
