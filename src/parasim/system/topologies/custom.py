"""A user's own topology: any links among named switches and ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.system.links import Channel, LinkList
from parasim.system.topology import Topology


class NamedLink(NamedTuple):
    """One way."""

    source: str
    target: str
    bytes_per_s: float
    latency_s: float


def with_rank_nodes(switches: list[str], ranks: list[str], links: Sequence[NamedLink]) -> Topology:
    """A rank may have links to several switches, and to other ranks."""
    limits.check_limit("ranks", len(ranks), limits.MAX_RANKS)
    table = LinkList(len(switches))
    source, target, channel = _columns([*switches, *ranks], links)
    from_rank, to_rank = source >= len(switches), target >= len(switches)
    part = np.where(from_rank, 0, np.where(to_rank, 1, 2))
    order = np.lexsort([np.where(from_rank, source, target * to_rank), part])
    for ends in (source[from_rank], target[to_rank]):
        ports = np.bincount(ends - len(switches), minlength=len(ranks))
        limits.check_limit("ports of a rank", ports.max(), limits.MAX_PORTS)
        if not ports.all():
            raise InputError(
                f"the rank {ranks[ports.argmin()]!r} needs a link that leaves it, and one that arrives"
            )
    table.add(source[order], target[order], Channel(*(np.take(column, order) for column in channel)))
    return Topology("custom", switches, len(ranks), table.table())


def with_ranks_on_switches(
    switches: list[str], switch_of_rank: IntArray, links: Sequence[NamedLink], ports: int, slowest: Channel
) -> Topology:
    """A rank's links are as fast as the fastest link of its switch, and no slower than `slowest`."""
    table = LinkList(len(switches))
    source, target, channel = _columns(switches, links)
    fastest = np.full(len(switches), slowest.bytes_per_s)
    np.maximum.at(fastest, source, channel.bytes_per_s)
    table.attach_each(switch_of_rank, ports, Channel(fastest[switch_of_rank, np.newaxis], slowest.latency_s))
    table.add(source, target, channel)
    return Topology("custom", switches, len(switch_of_rank), table.table())


def _columns(nodes: list[str], links: Sequence[NamedLink]) -> tuple[IntArray, IntArray, Channel]:
    number = {name: index for index, name in enumerate(nodes)}
    ends = np.array([(number[link.source], number[link.target]) for link in links], np.int64).reshape(-1, 2)
    values = np.array([(link.bytes_per_s, link.latency_s) for link in links]).reshape(-1, 2)
    return ends[:, 0], ends[:, 1], Channel(values[:, 0], values[:, 1])
