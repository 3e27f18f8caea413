"""From `nodes` and `links`, our own addition to the settings, to a topology."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from parasim import limits
from parasim.errors import InputError, located, unknown, warn
from parasim.io.units import whole_number
from parasim.system.readers.link_values import Amount, is_link_attribute, link_values
from parasim.system.readers.nodes import (
    Nodes,
    in_natural_order,
    rank_nodes,
    warn_if_some_look_like_switches,
    warn_of_like_names,
)
from parasim.system.supersim.hardware import Clock, read_clock
from parasim.system.supersim.settings import END_POINT, Reader, ranks_per_router
from parasim.system.topologies.custom import NamedLink, with_rank_nodes, with_ranks_on_switches
from parasim.system.topology import Topology

_NODE_KEYS = ("name", "kind", "ranks")
_LINK_KEYS = ("source", "target", "one_way", "speed", "latency", "count")
_SPEEDS = (1 / limits.MAX_LINK_SLOWDOWN, limits.MAX_LINK_SPEEDUP)  # in flits a cycle
_TURNAROUND = 16  # cycles: more than a router takes to return a credit


def read_custom(network: Reader) -> Topology:
    nodes = _read_nodes(network)
    warn_of_like_names(nodes)
    ranks = rank_nodes(nodes)
    switches = [name for name in nodes if name not in ranks]
    inner, outer = (network.integer(f"/{side}_channel/latency") for side in ("internal", "external"))
    links = _read_links(
        network, lambda source, target: outer if source in ranks or target in ranks else inner
    )
    links = _without_loops(links)
    ports = network.integer("/interface_ports", most=limits.MAX_PORTS)
    concentration = ranks_per_router(network) if network.get("/concentration", None) is not None else 1
    is_counted = any("ranks" in node for node in nodes.values())
    if concentration > 1 and (ranks or is_counted):
        raise network.error("/concentration", "does not go with nodes that say where the ranks are")
    if ranks:
        copies = [ports if link.source in ranks or link.target in ranks else 1 for link in links]
        limits.check_limit("links", sum(copies), limits.MAX_LINKS)
        links = [link for link, count in zip(links, copies, strict=True) for _ in range(count)]
        return with_rank_nodes(switches, list(ranks), links)

    if not is_counted:
        warn_if_some_look_like_switches(nodes)
    counts = [node.get("ranks", 0) if is_counted else concentration for node in nodes.values()]
    limits.check_limit("ranks", sum(counts), limits.MAX_RANKS)
    if not sum(counts):
        raise InputError("no node of the topology holds a rank")
    switch_of_rank = np.repeat(np.arange(len(counts)), counts)
    return with_ranks_on_switches(
        switches, switch_of_rank, links, ports, read_clock(network.root).channel(outer)
    )


def _without_loops(links: list[NamedLink]) -> list[NamedLink]:
    if looped := sorted({link.source for link in links if link.source == link.target}):
        more = f" and {len(looped) - 1} more" if len(looped) > 1 else ""
        warn(f"a link from a node to itself carries nothing, and is left out: at {looped[0]!r}{more}")
    return [link for link in links if link.source != link.target]


def flits_in_flight(network: Reader) -> int:
    """The most that one link sends before its first credit is back, with room for whole packets."""
    usual = max(network.integer(f"/{side}_channel/latency") for side in ("internal", "external"))
    clock, packet = read_clock(network.root), network.root.integer(f"{END_POINT}/max_packet_size")
    flits = (
        link.bytes_per_s
        / clock.bytes_per_s
        * (2 * max(round(link.latency_s / clock.cycle_s), 1) + _TURNAROUND)
        for link in _read_links(network, lambda source, target: usual)
    )
    return math.ceil(max(flits, default=0)) + 2 * packet


def _entries(network: Reader, pointer: str, required: tuple[str, ...]) -> list[dict[str, Any]]:
    entries = network.get(pointer, [])
    for entry in entries if isinstance(entries, list) else [None]:
        if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str | int) for key in required):
            raise InputError(
                f"/network{pointer} must be a list of objects, each with {' and '.join(required)}"
            )
    return list(entries)


def _read_links(network: Reader, usual_cycles: Callable[[str, str], int]) -> list[NamedLink]:
    """`usual_cycles(source, target)` is the latency of a link that gives none."""
    clock, links = read_clock(network.root), []
    for entry in _entries(network, "/links", ("source", "target")):
        source, target = str(entry["source"]), str(entry["target"])
        with located(f"the link from {source} to {target}"):
            if strays := [key for key in entry if key not in _LINK_KEYS and not is_link_attribute(key)]:
                raise unknown("key", strays[0], _LINK_KEYS)
            if not isinstance(one_way := entry.get("one_way", False), bool):
                raise InputError(f"one_way must be true or false, not {one_way!r:.40}")
            speed, latency, parallel = link_values(entry)
            latency = latency or Amount(usual_cycles(source, target), is_physical=False)
            values = _bytes_per_s(speed, clock), _seconds(latency, clock)
        ways = [(source, target)] if one_way else [(source, target), (target, source)]
        links += [NamedLink(*way, *values) for way in ways] * parallel
        limits.check_limit("links", len(links), limits.MAX_LINKS)
    return links


def _bytes_per_s(speed: Amount | None, clock: Clock) -> float:
    if speed is None:
        return clock.bytes_per_s
    bytes_per_s = speed.number / 8 if speed.is_physical else speed.number * clock.bytes_per_s
    if not _SPEEDS[0] <= bytes_per_s / clock.bytes_per_s <= _SPEEDS[1]:
        raise InputError(
            f"its speed must be from {_SPEEDS[0]:g} to {_SPEEDS[1]:g} times the system's "
            f"{8 * clock.bytes_per_s / 1e9:.4g} Gb/s"
        )
    return bytes_per_s


def _seconds(latency: Amount, clock: Clock) -> float:
    seconds = latency.number if latency.is_physical else latency.number * clock.cycle_s
    limits.check_limit("cycles of latency", round(seconds / clock.cycle_s), limits.MAX_LATENCY_CYCLES)
    return seconds


def _read_nodes(network: Reader) -> Nodes:
    links = _entries(network, "/links", ("source", "target"))
    nodes: Nodes = {str(link[end]): {} for link in links for end in ("source", "target")}
    for entry in _entries(network, "/nodes", ("name",)):
        with located(f"node {entry['name']}"):
            if strays := entry.keys() - set(_NODE_KEYS):
                raise unknown("key", min(strays), _NODE_KEYS)
            ranks = {"ranks": whole_number("ranks", entry["ranks"], least=0)} if "ranks" in entry else {}
        nodes[str(entry["name"])] = entry | ranks
    if not nodes:
        raise InputError("a custom topology needs /network/topology_file, or /network/links")
    return in_natural_order(nodes)
