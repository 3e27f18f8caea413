"""A user's own topology, from `nodes` and `links` in the settings, with shortest-path routing."""

import math
import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError, located, unknown, warn
from parasim.network.custom.link_values import is_link_attribute, link_values
from parasim.network.custom.names import warn_of_like_names
from parasim.network.settings import END_POINT, ROUTING, Reader
from parasim.network.shortest_paths import ShortestPaths
from parasim.network.topology import Routing, Topology, ranks_per_router
from parasim.units import whole_number

_RANK_KINDS = ("rank", "host", "gpu", "server", "node", "h")
_RANK_NAME = re.compile(rf"(?:{'|'.join(_RANK_KINDS)})[ _-]?[0-9]+", re.IGNORECASE)
_LINK_KEYS = ("source", "target", "one_way", "speed", "latency", "count")
_SPEEDS = (1e-6, 64.0)  # in flits a cycle
_TURNAROUND = 16  # cycles: more than a router takes to return a credit


class _Link(NamedTuple):
    """One way."""

    source: str
    target: str
    speed: float  # in flits a cycle
    latency: int  # in cycles, or 0 for the system's own


def custom(network: Reader) -> Topology:
    return _CustomNetwork(network).topology


class _CustomNetwork:
    def __init__(self, network: Reader) -> None:
        self.network = network
        links = _read_links(network)
        self.nodes = _read_nodes(network, links)
        warn_of_like_names(self.nodes)
        ranks = _rank_nodes(self.nodes)
        routers = [name for name in self.nodes if name not in ranks]
        limits.check_limit("routers", len(routers), limits.MAX_ROUTERS)
        number = {name: index for index, name in enumerate(routers)}
        between = [link for link in links if link.source in number and link.target in number]
        sources = np.array([number[link.source] for link in between], np.int64)
        speeds = np.array([link.speed for link in between], np.float64)
        latency = network.integer("/internal_channel/latency")
        if ranks:
            attachment = self._attach_rank_nodes(_links_of_ranks(ranks, links), number)
        else:
            fastest = np.ones(len(routers))
            np.maximum.at(fastest, sources, speeds)
            router_of_rank = self._ranks_on_routers()
            attachment = {
                "router_of_rank": router_of_rank,
                "interface_ports": network.integer("/interface_ports", most=limits.MAX_PORTS),
                "rank_link_speed": fastest[router_of_rank],
            }
        self.topology = Topology(
            router_names=routers,
            link_source=sources,
            link_target=np.array([number[link.target] for link in between], np.int64),
            link_latency=np.array([link.latency or latency for link in between], np.int64),
            link_speed=speeds,
            route=self.route,
            **attachment,
        )

    def _concentration(self) -> int:
        return ranks_per_router(self.network) if self.network.get("/concentration", None) is not None else 1

    def _check_no_concentration(self) -> None:
        if self._concentration() > 1:
            raise self.network.error("/concentration", "does not go with nodes that say where the ranks are")

    def _attach_rank_nodes(self, links: list[list[_Link]], number: dict[str, int]) -> dict[str, Any]:
        self._check_no_concentration()
        limits.check_limit("ranks", len(links), limits.MAX_RANKS)
        ports = len(links[0]) * self.network.integer("/interface_ports")
        limits.check_limit("ports of a rank", ports, limits.MAX_PORTS)
        latency = self.network.integer("/external_channel/latency")
        return {
            "router_of_rank": np.array([number[own[0].target] for own in links]),
            "interface_ports": ports,
            "rank_link_speed": np.array([own[0].speed for own in links]),
            "rank_link_latency": np.array([own[0].latency or latency for own in links]),
        }

    def _ranks_on_routers(self) -> IntArray:
        if any("ranks" in node for node in self.nodes.values()):
            self._check_no_concentration()
            counts = [node.get("ranks", 0) for node in self.nodes.values()]
        else:
            counts = [self._concentration()] * len(self.nodes)
            _warn_if_some_look_like_switches(self.nodes)
        limits.check_limit("ranks", sum(counts), limits.MAX_RANKS)
        if not sum(counts):
            raise InputError("no node of the topology holds a rank")
        return np.repeat(np.arange(len(counts)), counts)

    def route(self, vcs: int) -> Routing:
        """Unbounded output queues always drain the input queues, so only bounded ones can deadlock."""
        algorithm = self.network.get(f"{ROUTING}/algorithm")
        if algorithm != "shortest_path":
            raise self.network.error(f"{ROUTING}/algorithm", 'must be "shortest_path" on a custom topology')
        paths = ShortestPaths(self.topology)
        if self.network.get("/router/output_queue_depth") == "infinite" or not paths.can_wait_in_a_circle():
            return paths.routing(vcs)
        if vcs < paths.longest:
            raise self.network.error(
                "/protocol_classes/0/num_vcs",
                f"could deadlock on this topology once the output queues are full. Give {paths.longest} VCs, "
                'one for each link of the longest path, or set output_queue_depth to "infinite"',
            )
        return paths.routing(vcs, classes=paths.longest)


def flits_in_flight(network: Reader) -> int:
    """The most that one link sends before its first credit is back, with room for whole packets."""
    usual = max(network.integer(f"/{side}_channel/latency") for side in ("internal", "external"))
    packet = network.root.integer(f"{END_POINT}/max_packet_size")
    flits = (link.speed * (2 * (link.latency or usual) + _TURNAROUND) for link in _read_links(network))
    return math.ceil(max(flits, default=0)) + 2 * packet


def _entries(network: Reader, pointer: str, required: tuple[str, ...]) -> list[dict[str, Any]]:
    entries = network.get(pointer, [])
    for entry in entries if isinstance(entries, list) else [None]:
        if not isinstance(entry, dict) or not all(isinstance(entry.get(key), str | int) for key in required):
            raise InputError(
                f"/network{pointer} must be a list of objects, each with {' and '.join(required)}"
            )
    return list(entries)


def _read_links(network: Reader) -> list[_Link]:
    root = network.root
    cycle = root.integer("/simulator/channel_cycle_time", most=10**12)
    cycle_s = cycle / root.integer(f"{END_POINT}/units_per_second", most=10**18)
    bits_per_s = 8 * root.integer(f"{END_POINT}/bytes_per_flit") / cycle_s
    links: list[_Link] = []
    for entry in _entries(network, "/links", ("source", "target")):
        source, target = str(entry["source"]), str(entry["target"])
        with located(f"the link from {source} to {target}"):
            if strays := [key for key in entry if key not in _LINK_KEYS and not is_link_attribute(key)]:
                raise unknown("key", strays[0], _LINK_KEYS)
            if source == target:
                raise InputError("a node cannot be linked to itself")
            if not isinstance(one_way := entry.get("one_way", False), bool):
                raise InputError(f"one_way must be true or false, not {one_way!r:.40}")
            speed, latency, parallel = _in_system_units(entry, bits_per_s, cycle_s)
        ways = [(source, target)] if one_way else [(source, target), (target, source)]
        links += [_Link(*way, speed, latency) for way in ways] * parallel
        limits.check_limit("links", len(links), limits.MAX_LINKS)
    return links


def _in_system_units(entry: dict[str, Any], bits_per_s: float, cycle_s: float) -> tuple[float, int, int]:
    speed, latency, parallel = link_values(entry)
    flits = 1.0 if speed is None else speed.number / (bits_per_s if speed.is_physical else 1)
    if not _SPEEDS[0] <= flits <= _SPEEDS[1]:
        raise InputError(
            f"its speed must be from {_SPEEDS[0]:g} to {_SPEEDS[1]:g} times the system's {bits_per_s / 1e9:.4g} Gb/s"
        )
    cycles = 0 if latency is None else max(round(latency.number / (cycle_s if latency.is_physical else 1)), 1)
    limits.check_limit("cycles of latency", cycles, limits.MAX_LATENCY_CYCLES)
    return flits, cycles, parallel


def _read_nodes(network: Reader, links: list[_Link]) -> dict[str, dict[str, Any]]:
    """By name, in natural order: switch2 comes before switch10."""
    nodes: dict[str, dict[str, Any]] = {name: {} for link in links for name in (link.source, link.target)}
    for entry in _entries(network, "/nodes", ("name",)):
        with located(f"node {entry['name']}"):
            for key in entry.keys() - {"name", "kind", "ranks"}:
                raise unknown("key", key, ("name", "kind", "ranks"))
            ranks = {"ranks": whole_number("ranks", entry["ranks"], least=0)} if "ranks" in entry else {}
        nodes[str(entry["name"])] = entry | ranks
    if not nodes:
        raise InputError("a custom topology needs /network/topology_file, or /network/links")
    return {name: nodes[name] for name in sorted(nodes, key=_natural_order)}


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].rjust(20, "0"), name.lower()), name


def _rank_nodes(nodes: dict[str, dict[str, Any]]) -> dict[str, None]:
    """The nodes that are ranks and not routers. Where all are, each is a router with a rank on it."""
    if any("ranks" in node for node in nodes.values()):
        return {}
    ranks = dict.fromkeys(
        name
        for name, node in nodes.items()
        if (str(node["kind"]).lower() in _RANK_KINDS if "kind" in node else _RANK_NAME.fullmatch(name))
    )
    return ranks if len(ranks) < len(nodes) else {}


def _links_of_ranks(ranks: dict[str, None], links: list[_Link]) -> list[list[_Link]]:
    """The links that leave each rank: all alike, to one router, and mirrored by those that arrive."""
    leaving, arriving = defaultdict(list), defaultdict(list)
    for link in links:
        leaving[link.source].append(link)
        arriving[link.target].append(link._replace(source=link.target, target=link.source))
    first = next(iter(ranks))
    for name in ranks:
        own = leaving[name]
        neighbours = sorted({link.target for link in own + arriving[name]})
        if len(neighbours) != 1 or neighbours[0] in ranks:
            raise InputError(
                f"the rank {name!r} is linked to {', '.join(map(repr, neighbours[:4])) or 'nothing'}, but a rank "
                "hangs on exactly one router. Give it a router of its own, and link that to the others"
            )
        if own != arriving[name] or len(set(own)) > 1:
            raise InputError(f"the links of the rank {name!r} must be alike, and go both ways")
        if len(own) != len(leaving[first]):
            raise InputError(f"the ranks {first!r} and {name!r} must have the same number of links")
    return [leaving[name] for name in ranks]


def _warn_if_some_look_like_switches(nodes: dict[str, dict[str, Any]]) -> None:
    stems = {re.sub(r"[0-9]+", "", name): name for name in nodes if re.search(r"[0-9]", name)}
    kinds = {str(node.get("kind")): name for name, node in nodes.items()}
    has_odd_one = 0 < sum(not re.search(r"[0-9]", name) for name in nodes) < len(nodes)
    if len(stems) > 1 or len(kinds) > 1 or has_odd_one:
        warn(
            f"no node of the topology is marked as a rank, so each of the {len(nodes)} holds ranks, also any "
            "that is meant as a switch. To choose, name the ranks rank0, rank1 and so on"
        )
