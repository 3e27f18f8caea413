"""The least time in which a system's links can carry a collective, whatever the algorithm.

Split the ranks into parts. A collective must move certain bytes out of each part and into it, and the links around
the part have a capacity. This holds while only the members combine or copy data: switches do neither.
Where they do, all that remains of an all-reduce's needs is a vector out of each part and one into it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.system.cuts import EITHER_SIDE, cut_bytes_per_s
from parasim.system.system import System
from parasim.system.topology import Topology


class Bound(NamedTuple):
    seconds: float
    cause: str  # the links that set it


class _Split(NamedTuple):
    name: str
    part_of_rank: IntArray
    outward: FloatArray  # by part: the capacity of its links, in bytes a second
    inward: FloatArray


def bandwidth_bound(
    system: System, opcode: str, groups: Sequence[IntArray], size: float, in_switches: bool = False
) -> Bound:
    """`groups` hold the system's ranks, each with its root first, and all run at once."""
    bounds = [
        Bound(_seconds_a_byte(split, opcode, groups, in_switches) * size, split.name)
        for split in _splits(system.topology)
    ]
    highest = max(bound.seconds for bound in bounds)
    return next(bound for bound in bounds if bound.seconds >= highest * (1 - 1e-9))


def _seconds_a_byte(split: _Split, opcode: str, groups: Sequence[IntArray], in_switches: bool) -> float:
    leaving, entering = np.zeros((2, len(split.outward)))
    crossings = 0
    for group in groups:
        parts, members = np.unique(split.part_of_rank[group], return_counts=True)
        if len(parts) > 1:
            outward, inward = _needs(
                opcode, members / len(group), parts == split.part_of_rank[group[0]], members
            )
            leaving[parts] += outward
            entering[parts] += inward
            crossings += 2 * (len(parts) - 1)
    used = leaving + entering > 0
    if not used.any():
        return 0.0
    with np.errstate(divide="ignore", invalid="ignore"):  # a part may have links one way only
        most = float(np.nanmax([leaving / split.outward, entering / split.inward]))
    if opcode != "all-reduce" or in_switches:
        return most
    # Each element takes parts - 1 messages until one part has its sum, and as many until all have.
    return max(most, crossings / min(split.outward[used].sum(), split.inward[used].sum()))


def _needs(
    opcode: str, share: FloatArray, has_root: np.ndarray, members: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The vectors that must leave and enter each part, given its share of the members."""
    whole = np.ones_like(share)
    spreading = {
        "all-reduce": (whole, whole),
        "all-to-all": (members * (1 - share), members * (1 - share)),
        "all-gather": (share, 1 - share),
        "broadcast": (whole * has_root, whole * ~has_root),
        "scatter": ((1 - share) * has_root, share * ~has_root),
    }
    mirrored = {"reduce-scatter": "all-gather", "reduce": "broadcast", "gather": "scatter"}
    outward, inward = spreading[mirrored.get(opcode, opcode)]
    return (inward, outward) if opcode in mirrored else (outward, inward)


@lru_cache(maxsize=1)
def _splits(topology: Topology) -> list[_Split]:
    links, homes = topology.links, topology.home_of_rank
    home = np.concatenate([np.arange(topology.switches), homes])  # by node

    def around(name: str, part: IntArray) -> _Split:
        speeds = links.bytes_per_s * (part[links.source] != part[links.target])
        outward, inward = (
            np.bincount(part[ends], speeds, topology.nodes) for ends in (links.source, links.target)
        )
        return _Split(name, part[topology.switches :], outward.astype(np.float64), inward.astype(np.float64))

    # Of splits that give the same bound, the first names it.
    splits = [around("interfaces", np.arange(topology.nodes))]
    if not topology.is_single_homed:
        splits.append(around("links of a server", _joined_by_fastest_links(topology)))
    splits.append(around("links of a router", home))
    for side in _sides(topology):
        capacity = np.array([cut_bytes_per_s(links, side[home], part) for part in (0, 1)])
        splits.append(
            _Split(
                f"cut around {np.bincount(side[homes]).min()} ranks", side[homes], capacity, capacity[::-1]
            )
        )
    return splits


def _joined_by_fastest_links(topology: Topology) -> IntArray:
    """By node, its part. A server is one, whether its GPUs are linked directly or by several switches."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links, own = topology.links, topology.from_ranks
    fastest = np.zeros(topology.nodes)
    np.maximum.at(fastest, links.source[own], links.bytes_per_s[own])
    (inner,) = np.nonzero(links.bytes_per_s[own] == fastest[links.source[own]])
    graph = coo_array((np.ones(len(inner)), (links.source[inner], links.target[inner])), (len(fastest),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def _sides(topology: Topology) -> Iterator[IntArray]:
    """Cuts worth trying, as 0 or 1 for a home of ranks and EITHER_SIDE for any other node.

    They are the halves along each axis, and the first routers in each count that divides them all, such as a pod.
    """
    hosts = np.unique(topology.home_of_rank)
    order = np.arange(len(hosts))
    counts = {count for count in range(2, len(hosts)) if len(hosts) % count == 0} | {len(hosts) // 2}
    choices = [order < count for count in sorted(counts)]
    if topology.switch_places is not None:
        choices += [axis < (axis.max() + 1) // 2 for axis in topology.switch_places[hosts].T]
    for choice in choices:
        if 0 < choice.sum() < len(hosts):
            side = np.full(topology.nodes, EITHER_SIDE)
            side[hosts] = choice
            yield side
