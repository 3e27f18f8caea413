"""From a GraphML file, a list of links or a networkx graph to the `nodes` and `links` of the settings."""

import re
import warnings
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.io.files import read_text
from parasim.system.readers.edge_list import parse_edge_list
from parasim.system.readers.link_values import link_values, unit_key_of, warn_of_near_misses
from parasim.system.readers.ns3 import is_ns3_list, parse_ns3_list

_KIND_KEYS = ("kind", "type", "role")
_ZOO_KEYS = {"LinkLabel", "LinkSpeedUnits", "LinkSpeedRaw"}
_ZOO_CREATOR = "Topology Zoo Toolset"


def read_topology(path: Path) -> dict[str, Any]:
    text = read_text(path)
    with located(path):
        if text.lstrip().startswith("<") or path.suffix.lower() == ".graphml":
            return graph_settings(_parse_graphml(text))
        return graph_settings(parse_ns3_list(text) if is_ns3_list(text) else parse_edge_list(text))


def _parse_graphml(text: str) -> "nx.Graph[Any]":
    if "<!ENTITY" in text:
        raise InputError("GraphML with its own XML entities is not read")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of ports and of keys without a type, neither of which matters
            undeclared = re.sub(r"^\s*<\?xml[^>]*>", "", text)  # the text is decoded already
            graph: nx.Graph[Any] = nx.parse_graphml(undeclared, force_multigraph=True)
    except (ParseError, nx.NetworkXException, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"not GraphML that can be read: {error}") from None
    return graph


def graph_settings(graph: "nx.Graph[Any]") -> dict[str, Any]:
    limits.check_limit("links", graph.number_of_edges(), limits.MAX_LINKS)
    if not len(graph):
        raise InputError("the topology has no links. An edge list has one a line, as in: switch0 switch1")
    if len({str(node) for node in graph}) < len(graph):
        raise InputError("two of the graph's nodes have the same name as text")
    if graph.is_directed() and (lone := [edge for edge in graph.edges() if not graph.has_edge(*edge[::-1])]):
        warn(f"the topology is a directed graph: links such as {lone[0][0]} to {lone[0][1]} go one way only")
    # networkx keeps GraphML's defaults beside the graph, without applying them.
    node_default, edge_default = (graph.graph.get(f"{part}_default", {}) for part in ("node", "edge"))
    units = {key: unit for key, unit in graph.graph.items() if unit_key_of(key)}
    keys = {key for *_, attributes in graph.edges(data=True) for key in attributes}.union(edge_default)
    warn_of_near_misses(keys)
    links = []
    for source, target, attributes in graph.edges(data=True):
        with located(f"the link from {source} to {target}"):
            values = link_values(units | edge_default | attributes).as_settings()
        one_way = {"one_way": True} if graph.is_directed() else {}
        links.append({"source": str(source), "target": str(target), **values, **one_way})
    is_from_zoo = bool(keys & _ZOO_KEYS) or graph.graph.get("Creator") == _ZOO_CREATOR
    if is_from_zoo and (without := [link for link in links if "speed" not in link]):
        warn(
            f"{len(without)} of the topology's {len(links)} links, such as {without[0]['source']} to "
            f"{without[0]['target']}, have no LinkSpeed and get the system's speed. A LinkLabel is not read"
        )
    # The Zoo's `type` quotes a map's legend, in which "Node" is a site like any other.
    kind_keys = [key for key in _KIND_KEYS if not (is_from_zoo and key == "type")]
    nodes = [_node(name, node_default | each, kind_keys) for name, each in graph.nodes(data=True)]
    return {"nodes": nodes, "links": links}


def _node(name: object, attributes: dict[Any, Any], kind_keys: list[str]) -> dict[str, Any]:
    texts = {str(key).lower(): str(value).strip() for key, value in attributes.items()}
    node: dict[str, Any] = {"name": str(name)}
    if kinds := [texts[key] for key in kind_keys if texts.get(key)]:
        node["kind"] = kinds[0]
    if "ranks" in texts:
        if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", texts["ranks"]):
            raise InputError(f"node {name}: ranks must be a whole number, not {texts['ranks'][:40]!r}")
        node["ranks"] = int(float(texts["ranks"]))
    return node
