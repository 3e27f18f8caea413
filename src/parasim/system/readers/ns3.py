"""The link lists of ASTRA-sim's ns-3 back end, and SimAI's variant.

The first line has counts: `nodes switches links`, or in SimAI `nodes gpus_per_server nvswitches switches links gpu`.
The switches' numbers follow, and then a line `source target speed delay error_rate` for each link.
"""

import re
from typing import Any

import networkx as nx

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.system.readers.link_values import link_values
from parasim.system.readers.nodes import NS3_HOST

_NUMBER = r"[0-9]{1,9}"
_COUNTS = re.compile(rf"({_NUMBER}) (?:({_NUMBER})|{_NUMBER} ({_NUMBER}) ({_NUMBER})) ({_NUMBER})(?(2)| \S+)")
_LINK = re.compile(rf"({_NUMBER}) ({_NUMBER}) ([0-9.]\S* ?[a-z/]+) ([0-9.]\S* ?[a-zµ]+) ([0-9.]\S*)", re.I)
_FORM = "source target speed delay error_rate, as in: 0 8 200Gbps 0.001ms 0"


def is_ns3_list(text: str) -> bool:
    """No edge list has five values on a line without a header."""
    lines = list(_lines(text[:1_000_000]).values())
    return bool(lines and _COUNTS.fullmatch(lines[0]) and any(map(_LINK.fullmatch, lines)))


def parse_ns3_list(text: str) -> "nx.MultiGraph[str]":
    (first, counts), *lines = _lines(text).items()
    match = _COUNTS.fullmatch(counts)
    assert match
    nodes, plain, nvswitches, others, links = (int(count or 0) for count in match.groups())
    switches = plain + nvswitches + others
    with located(f"line {first}"):
        limits.check_limit("routers", switches, limits.MAX_ROUTERS)
        limits.check_limit("ranks", nodes - switches, limits.MAX_RANKS)
        limits.check_limit("links", links, limits.MAX_LINKS)

    listed: list[int] = []
    while len(listed) < switches and lines and re.fullmatch(rf"{_NUMBER}( {_NUMBER})*", lines[0][1]):
        listed += map(int, lines.pop(0)[1].split())
    if len(listed) != switches or len(set(listed)) != switches or max(listed, default=0) >= nodes:
        raise InputError(
            f"line {first} counts {switches} switches, so as many different numbers below {nodes} must follow it, "
            f"not {len(listed)}: {' '.join(map(str, listed)):.60}"
        )
    names = [f"host{node}" for node in range(nodes)]
    for place, node in enumerate(listed):
        names[node] = f"nvswitch{node}" if place < nvswitches else f"switch{node}"
    graph: nx.MultiGraph[str] = nx.MultiGraph()
    graph.add_nodes_from(
        (name, {"kind": NS3_HOST if name.startswith("host") else "switch"}) for name in names
    )

    if len(lines) < links:
        raise InputError(f"line {first} counts {links} links, but only {len(lines)} lines of them follow")
    loses_packets = False
    for number, line in lines[:links]:
        with located(f"line {number}"):
            source, target, values, error_rate = _link(line, names)
        graph.add_edge(source, target, **values)
        loses_packets |= error_rate > 0
    if surplus := [number for number, line in lines[links:] if _LINK.fullmatch(line)]:
        warn(
            f"line {first} counts {links} links, so as in ns-3 "
            f"the {len(surplus)} from line {surplus[0]} on are left out"
        )
    if loses_packets:
        warn("the links' error rates are not used: no packet is lost")
    return graph


def _lines(text: str) -> dict[int, str]:
    """By number, those that hold anything, with single spaces between their values."""
    plain = (" ".join(line.partition("#")[0].split()) for line in text.split("\n"))
    return {number: line for number, line in enumerate(plain, 1) if line}


def _link(line: str, names: list[str]) -> tuple[str, str, dict[str, Any], float]:
    match = _LINK.fullmatch(line)
    if not match or not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e-?[0-9]+)?", match[5], re.I):
        raise InputError(f"a link reads {_FORM}")
    source, target = int(match[1]), int(match[2])
    if max(source, target) >= len(names):
        raise InputError(f"there is no node {max(source, target)}: the {len(names)} nodes count from 0")
    values = link_values({"speed": match[3], "latency": match[4]}).as_settings()
    return names[source], names[target], values, float(match[5])
