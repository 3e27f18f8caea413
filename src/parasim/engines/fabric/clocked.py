"""A system in cycles and flits."""

from functools import cached_property, lru_cache

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.fabric.tables import Fabric, Ports, compile_fabric
from parasim.errors import InputError, located
from parasim.system.routing.shortest_paths import candidates_of
from parasim.system.system import System


@lru_cache(maxsize=1)  # the points of a sweep follow each other on one system
def clocked(system: System) -> "ClockedSystem":
    return ClockedSystem(system)


class ClockedSystem:
    """A port is the sending end of a link, and has its number."""

    def __init__(self, system: System) -> None:
        self.name, self.setting, self.end_point = system.name, system.setting, system.end_point
        self.topology, self.router = system.topology, system.router
        self.cycle = round(self.router.cycle_s * self.end_point.units_per_second)  # in time units
        stages_s = (self.router.routing_s, self.router.transfer_s)
        self.routing_latency, self.transfer_latency = self.cycles(np.array(stages_s)).tolist()

        links = self.topology.links
        self.is_injection = links.source >= self.topology.switches
        latency = self.cycles(links.latency_s)
        leaving = 1 + self.cycles(
            np.where(self.is_injection, self.router.interface_s, self.router.crossbar_s)
        )
        crossing = (links.target < self.topology.routing_nodes) * (
            self.routing_latency + self.transfer_latency
        )
        # No route takes a dead link, so it may keep its speed.
        bytes_per_s = np.where(links.bytes_per_s, links.bytes_per_s, self.topology.intact.links.bytes_per_s)
        self.ports = Ports(
            speed=bytes_per_s / (self.end_point.bytes_per_flit / self.router.cycle_s),
            latency=latency,
            flight=leaving + latency,
            delay=leaving + latency + crossing,
        )
        # What each VC of a port starts with.
        self.credits = np.where(
            self.is_injection, self.router.interface_credits.at(latency), self.router.input_depth.at(latency)
        )

    def cycles(self, seconds: float | np.ndarray) -> IntArray:
        """Rounded, and at least one."""
        return np.maximum(np.rint(np.divide(seconds, self.router.cycle_s)), 1).astype(np.int64)

    @cached_property
    def fabric(self) -> Fabric:
        has_bounded_queues = self.router.output_depth is not None
        with located(self.name):
            candidates = candidates_of(self.topology, has_bounded_queues)
            if self.router.vcs >= candidates.classes:
                return compile_fabric(self.topology, self.ports, candidates, self.router.vcs)
            vcs = f"{self.setting('vcs')} = {self.router.vcs}"
            if self.topology.own_routing:
                raise InputError(f"{vcs} must be {candidates.classes} or more on a {self.topology.kind}")
            raise InputError(
                f"{vcs} could deadlock on this topology once the output queues are full. Give {candidates.classes} "
                'VCs, one for each link of the longest path, or set output_queue_depth to "infinite"'
            )
