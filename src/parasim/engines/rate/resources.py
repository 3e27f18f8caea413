"""A system as the solver's resources, and its routing as hops over them. Times are in whole units.

A hashed flow loads single links, so each is a resource. A spread one loads the links of a group alike, so there
a group is one resource with the capacity of all its links.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.fabric.switch_tree import Outlets
from parasim.engines.fabric.symmetry import Symmetry, find_symmetry, merged_sets
from parasim.engines.fabric.tables import Fabric, Ports, compile_fabric
from parasim.engines.jit.compiling import Records, records
from parasim.errors import located
from parasim.system.hardware import Router
from parasim.system.routing.candidates import look_up
from parasim.system.routing.selection import ECMP
from parasim.system.routing.shortest_paths import candidates_of
from parasim.system.system import System
from parasim.system.topology import Topology

_DEAD_CAPACITY = 1e-100  # in bytes a time unit. What has no way round a dead link stalls on it


class Resources(NamedTuple):
    fabric: Fabric  # with a queue for each class of VCs, which is as much as routing needs
    symmetry: Symmetry
    capacity: FloatArray
    set_start: IntArray  # a set of the fabric's candidates offers hops[set_start[s] : set_start[s + 1]]
    hops: Records
    set_speed: FloatArray  # of all its links together

    def first_sets(self, source: IntArray, target: IntArray) -> IntArray:
        """The set on which a message between these ranks starts, or ARRIVED if it needs no link."""
        fabric = self.fabric
        if not fabric.ranks_route:
            return fabric.first_injection_set + source
        return look_up(fabric.routes.rules(), fabric.router_of_rank[source], fabric.router_of_rank[target])

    def offers_choice(self) -> bool:
        """Whether a message can prefer one resource to another. If not, adaptive routing is spraying."""
        fabric, sizes = self.fabric, np.diff(self.set_start)
        if fabric.ranks_route:  # no route then takes the set of all a rank's links
            sizes[fabric.first_ejection_set : len(fabric.set_start) - 1] = 0
        return bool(sizes.max() > 1)

    def with_outlets(self, outlets: Outlets, vcs: int) -> "Resources":
        """Their sets follow those of the ranks. `vcs` is how many queues of `outlets` a link has."""
        if not len(outlets.queues):
            return self
        queues = outlets.queues // vcs * self.fabric.vcs
        start, hops, speed = _sets(self.fabric, self.symmetry, outlets.start, queues)
        return self._replace(
            set_start=np.append(self.set_start, len(self.hops) + start[1:]),
            hops=np.concatenate([self.hops, hops], dtype=hops.dtype).view(np.recarray),
            set_speed=np.append(self.set_speed, speed),
        )

    def by_link(self, amounts: FloatArray) -> FloatArray:
        """Each resource's amount, divided among its links."""
        return (amounts / np.bincount(self.symmetry.of_port))[self.symmetry.of_port]


def resources_of(system: System) -> Resources:
    topology, router = system.topology, system.router
    with located(system.name):
        return _resources(topology, router, system.end_point.units_per_second, system.selection.rule == ECMP)


@lru_cache(maxsize=1)  # the points of a sweep follow each other on one system
def _resources(topology: Topology, router: Router, units_per_second: float, is_hashed: bool) -> Resources:
    candidates, ports = candidates_of(topology), _ports(topology, router, units_per_second)
    fabric = compile_fabric(topology, ports, candidates, candidates.classes, may_list_routes=False)
    sizes = len(topology.links), len(fabric.queue_station), len(fabric.routes.rows)
    symmetry = Symmetry(*map(np.arange, sizes)) if is_hashed else find_symmetry(fabric)
    capacity = np.maximum(np.bincount(symmetry.of_port, ports.speed), _DEAD_CAPACITY)
    intact = topology.intact.links.bytes_per_s / units_per_second
    # An outbox does not stall.
    fabric = fabric._replace(port_speed=np.where(ports.speed, ports.speed, intact))
    return Resources(fabric, symmetry, capacity, *_sets(fabric, symmetry, fabric.set_start, fabric.options))


def _ports(topology: Topology, router: Router, units_per_second: float) -> Ports:
    links = topology.links
    leaving_s = np.where(links.source >= topology.switches, router.interface_s, router.crossbar_s)
    flight_s = leaving_s + links.latency_s
    times_s = links.latency_s, flight_s, flight_s + router.routing_s + router.transfer_s
    times = (np.rint(each * units_per_second).astype(np.int64) for each in times_s)
    return Ports(links.bytes_per_s / units_per_second, *times)


def _sets(
    fabric: Fabric, symmetry: Symmetry, set_start: IntArray, queues: IntArray
) -> tuple[IntArray, Records, FloatArray]:
    """Where each set's hops start, the hops, and each set's speed."""
    start, merged, share = merged_sets(set_start, symmetry.of_queue[queues])
    queue = _one_of_each(symmetry.of_queue)[merged]
    link = queue // fabric.vcs
    hops = records(
        len(queue),
        share=np.float64,  # of what is sprayed over the set
        flight=np.int64,  # until the far end
        delay=np.int64,  # until it can go on from there
        resource=np.int32,
        rank=np.int32,  # at the far end, or NO_RANK
        station=np.int32,  # one that stands for all at the far end
    )
    hops.share, hops.flight, hops.delay = share, fabric.port_flight[link], fabric.port_delay[link]
    hops.resource, hops.rank = symmetry.of_port[link], fabric.port_rank[link]
    hops.station = _one_of_each(symmetry.of_station)[symmetry.of_station[fabric.queue_station[queue]]]
    return start, hops, _speeds(fabric, set_start, queues // fabric.vcs)


def _speeds(fabric: Fabric, set_start: IntArray, links: IntArray) -> FloatArray:
    """A set may name a link once for each of its queues."""
    start, link, _ = merged_sets(set_start, links)
    sets = len(start) - 1
    of_link = np.repeat(np.arange(sets), np.diff(start))
    return np.bincount(of_link, fabric.port_speed[link], sets).astype(np.float64)


def _one_of_each(group_of: IntArray) -> IntArray:
    member = np.empty(group_of.max() + 1, np.int64)
    member[group_of] = np.arange(len(group_of))
    return member
