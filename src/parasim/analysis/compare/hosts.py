"""Where the hosts of a run go in a system."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim.analysis.compare.runs import Run
from parasim.errors import InputError, warn
from parasim.io.wording import counted
from parasim.system.system import System

NODE_PREFIX = "inside"  # a router of such a name is the inside of a node


class Routers(NamedTuple):
    """All that a comparison knows of a system's nodes."""

    of_rank: list[int]
    are_nodes: bool  # by their names
    are_like_nodes: bool  # ranks have faster links to their routers than any other link is

    @property
    def node_width(self) -> int | None:
        """The ranks of a node, if there are nodes and all are alike."""
        widths = set(Counter(self.of_rank).values())
        is_regular = len(widths) == 1 and self.of_rank == sorted(self.of_rank)
        return widths.pop() if self.are_nodes and is_regular else None


def routers_of(system: System) -> Routers:
    topology = system.topology
    of_rank, names, speeds = topology.home_of_rank.tolist(), topology.node_names(), topology.links.bytes_per_s
    at_home = topology.links.target[topology.from_ranks] == np.repeat(of_rank, topology.ports_of_rank)
    inside = speeds[topology.from_ranks][at_home]
    outside = np.append(speeds[topology.from_ranks][~at_home], speeds[topology.between_switches])
    return Routers(
        of_rank,
        all(names[router].lower().startswith(NODE_PREFIX) for router in set(of_rank)),
        len(set(of_rank)) > 1 and bool(inside.min(initial=np.inf) > outside.max(initial=0)),
    )


def places_of(run: Run, system: System, routers: Routers) -> list[int]:
    """The system's rank for each of the run's: node by node, as libraries order them."""
    if len(run.node_of_rank) > system.ranks:
        raise InputError(
            f"it ran on {len(run.node_of_rank)} ranks, but {system.name} has only {system.ranks}"
        )
    width = routers.node_width
    if not width or run.ranks_per_node > width or run.nodes * width > system.ranks:
        places = list(map(int, np.argsort(np.argsort(run.node_of_rank, kind="stable"))))
    else:
        places = run.places_on_nodes(width)
    _warn_unless_hosts_match(run, system.name, routers, places)
    return places


def _warn_unless_hosts_match(run: Run, system: str, routers: Routers, places: Sequence[int]) -> None:
    used = [routers.of_rank[place] for place in places]
    if len(set(zip(run.node_of_rank, used, strict=True))) == run.nodes == len(set(used)):
        return
    ran = f"{run.source}: its {len(places)} ranks ran on {counted(run.nodes, 'host')}"
    if routers.are_nodes or routers.are_like_nodes:
        warn(
            f"{ran}, but take {counted(len(set(used)), 'node')} of {system}, up to {max(Counter(used).values())} on "
            "each. Hosts and nodes do not match, so messages use other links than they did. Give a system "
            f"with a router for each host, named {NODE_PREFIX}0, {NODE_PREFIX}1 and so on"
        )
    elif run.nodes > 1 and run.ranks_per_node > 1:
        warn(
            f"{ran}, but {system} has no nodes to match them, so messages within a host cross the network like "
            f"any others. A node is a router named {NODE_PREFIX}0, {NODE_PREFIX}1 and so on"
        )
