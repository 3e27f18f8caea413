"""Which members of a group share a node, for the algorithms that follow a system's nodes."""

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.schedule import Schedule
from parasim.errors import InputError

NEEDS_NODES = "except on a GPU cluster, it needs an option such as ranks_per_node=8"


class Nodes:
    """Without `ranks_per_node`, a node is a scale-up domain of the system."""

    def __init__(self, schedule: Schedule, ranks_per_node: int | None) -> None:
        if ranks_per_node:
            self.node_of, self.place_of = np.divmod(schedule.ranks, ranks_per_node)
        else:
            self.node_of, self.place_of = _domains_and_places(schedule)
        members: dict[int, list[int]] = {}  # in the group's order, so that the root leads the first
        for position, node in enumerate(self.node_of.tolist()):
            members.setdefault(node, []).append(position)
        self.members = list(members.values())


def _domains_and_places(schedule: Schedule) -> tuple[IntArray, IntArray]:
    """A place counts the members in the same domain."""
    try:
        system = schedule.system
    except InputError as error:
        raise InputError(f"without an option such as ranks_per_node=8, {error}") from None
    if not system.has_servers:
        raise InputError(NEEDS_NODES)
    order = np.lexsort([system.position, system.domain])
    domains, place = system.domain[order], np.empty(schedule.n, np.int64)
    place[order] = schedule.positions - np.searchsorted(domains, domains)
    return system.domain, place
