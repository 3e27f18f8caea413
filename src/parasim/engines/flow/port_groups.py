"""Routing over groups of ports that are loaded alike, each with its merged queues."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parasim.arrays import FloatArray, IntArray, ranges
from parasim.engines.fabric.switch_tree import Outlets
from parasim.engines.fabric.symmetry import find_symmetry, merged_sets
from parasim.engines.fabric.tables import Fabric, Routes
from parasim.system.routing.candidates import ARRIVED, look_up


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


def find_port_groups(fabric: Fabric, fixes_message_queue: bool) -> PortGroups:
    of_port, queue_of, _ = find_symmetry(fabric, fixes_message_queue)
    branches = Branches(
        fabric.routes,
        fabric.ranks_route,
        fabric.router_of_rank,
        fabric.first_ejection_set,
        fabric.first_injection_set,
        *merged_sets(fabric.set_start, queue_of[fabric.options]),
    )
    return PortGroups(of_port, queue_of, branches)
