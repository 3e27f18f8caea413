"""A fat tree or a single router as the tree along which switches reduce and multicast.

The switches of one level that serve the same ranks form a pod. They share its work, each taking an equal part
of the data, so a pod is one node of the tree. An outlet is all the ports that lead from a node to a neighbour.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.engines.fabric.clocked import clocked
from parasim.errors import InputError
from parasim.system.system import System


class Outlets(NamedTuple):
    """Outlet o has the fabric's queues[start[o] : start[o + 1]], with the ports taking turns."""

    start: IntArray
    queues: IntArray


NO_OUTLETS = Outlets(np.zeros(1, np.int64), np.empty(0, np.int64))


class SwitchTree(NamedTuple):
    """The nodes are the system's ranks, then the pods. Outlet 2n leads up from node n, and 2n + 1 down to it."""

    parent: IntArray  # of the top pod: itself
    outlets: Outlets


def switch_tree(system: System) -> SwitchTree:
    _check_system(system)
    topology, fabric = system.topology, clocked(system).fabric
    links, inner = topology.links, topology.between_switches
    level = np.zeros(1, np.int64) if topology.switch_places is None else topology.switch_places[:, 1]
    pod = topology.ranks + _pods(level, links.source[inner], links.target[inner])
    tree_node = np.concatenate([pod, np.arange(topology.ranks)])
    source, target = tree_node[links.source], tree_node[links.target]
    parent = np.arange(pod.max() + 1)
    np.maximum.at(parent, source, target)

    outlet = 2 * np.minimum(source, target) + (source > target)
    upper_router = np.where(source > target, links.source, links.target)
    port, vc = np.divmod(np.arange(len(outlet) * fabric.vcs), fabric.vcs)
    queues = np.lexsort([upper_router[port], vc, outlet[port]])
    return SwitchTree(parent, Outlets(offsets(np.bincount(outlet[port])), queues))


def _pods(level: IntArray, link_source: IntArray, link_target: IntArray) -> IntArray:
    """By router, numbered level by level. A pod is known by the first edge switch below it."""
    first_edge, is_up = np.arange(len(level)), level[link_source] < level[link_target]
    for _ in range(level.max()):
        np.minimum.at(first_edge, link_target[is_up], first_edge[link_source[is_up]])
    return np.unique(level * len(level) + first_edge, return_inverse=True)[1]


def _check_system(system: System) -> None:
    kind = system.topology.kind
    if kind not in ("fat tree", "single router"):
        raise InputError(
            f"{system.name}: in-network reduction needs a fat tree or a single router, not the topology {kind}"
        )
    if any(len(each.links) for each in system.faults):
        raise InputError(
            f"{system.name}: in-network reduction needs all links alike, and so takes no fault of a link"
        )
    if system.router.output_depth is not None:
        raise InputError(
            f"{system.name}: in-network reduction queues whole segments at a switch's outputs, "
            f'so {system.setting("output_depth")} must be "infinite"'
        )
