"""The forms in which a system is given, each brought to SuperSim's settings."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from parasim.errors import InputError, located, warn
from parasim.io.files import PathLike, read_text
from parasim.io.rank_patterns import named_file
from parasim.system.readers.labels import is_label, parse_label, system_label
from parasim.system.supersim.label_options import with_options
from parasim.system.supersim.labels import render_settings, render_system
from parasim.system.supersim.settings import APPLICATION, END_POINT, Reader, read_settings

if TYPE_CHECKING:
    import networkx as nx

SystemSource: TypeAlias = Union[PathLike, "nx.Graph[Any]"]


class Source(NamedTuple):
    name: str
    document: Any  # before overrides and references
    folder: Path = Path()  # where the files that it names may be
    is_bare_topology: bool = False  # all other settings are the template's


def read_source(source: SystemSource, ranks: int | None = None, template: Path | None = None) -> Source:
    if "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph):
        from parasim.system.readers.graphs import graph_settings

        name = str(source.name or "networkx graph")
        return _bare_topology(name, graph_settings(source), template)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a system is a label such as 'torus-4x4c2b4', a Cluster, "
            f"a file's path or a networkx graph, not {source!r}"
        )
    if is_label(source):
        name = system_label(str(source), ranks)
        document, label = _rendered(render_settings(name, template), name, template), parse_label(name)
        with located(name):
            return Source(name, with_options(document, label) if label.options else document)
    path = Path(source)
    if path.suffix.lower() == ".json" or read_text(path).lstrip().startswith("{"):
        return Source(str(source), read_settings(path), path.parent)
    from parasim.system.readers.graphs import read_topology

    return _bare_topology(str(source), read_topology(path), template)


def _rendered(text: str, name: str, template: Path | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{template}: what it gives for {name} is not JSON: {error}") from None


def _bare_topology(name: str, graph: dict[str, Any], template: Path | None) -> Source:
    topology = {"topology": "custom", "interface_ports": 1, **graph}
    text = render_system(name, topology, {"algorithm": "shortest_path"}, template)
    return Source(name, _rendered(text, name, template), is_bare_topology=True)


def with_topology_file(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with the nodes and links of their `topology_file` in its place."""
    network = Reader(settings, "/network")
    name = network.get("/topology_file", None)
    if name is None:
        return settings
    if not isinstance(name, str) or network.get("/topology") != "custom":
        raise network.error("/topology_file", 'must be a path, and needs "topology": "custom"')
    from parasim.system.readers.graphs import read_topology

    others = {key: value for key, value in settings["network"].items() if key != "topology_file"}
    if others.keys() & {"nodes", "links"}:
        raise network.error("/topology_file", "does not go with nodes and links in the settings")
    return settings | {"network": others | read_topology(named_file(name, folder))}


def as_graph_application(document: Any) -> Any:
    """The settings with a graph for their first application. Another kind gets the end point of a label."""
    application = Reader(document).get(APPLICATION, None)
    if not isinstance(application, dict) or application.get("type") == "paragraph":
        return document
    terminal = Reader(json.loads(render_settings("singlerouter-1"))).get(END_POINT)
    for own in application.values():
        if isinstance(own, dict) and "max_packet_size" in own:
            terminal["max_packet_size"] = own["max_packet_size"]
    ours, workload = application | {"type": "paragraph", "graph_terminal": terminal}, document["workload"]
    return document | {"workload": workload | {"applications": [ours, *list(workload["applications"])[1:]]}}


def for_a_graph(document: Any, name: str) -> Any:
    """The same, with a warning if the settings were written for another application."""
    changed = as_graph_application(document)
    if changed is not document:
        kind, terminal = Reader(document).get(f"{APPLICATION}/type", None), Reader(changed).get(END_POINT)
        has_others = len(Reader(document).get("/workload/applications")) > 1
        warn(
            f"{name}: the graph takes the place of the application {kind!r}, with flits of "
            f"{terminal['bytes_per_flit']} bytes and time in picoseconds unless {END_POINT} is overridden"
            + ". Only `engine: supersim` runs the file's other applications beside it" * has_others
            + '. For traffic beside the graph, give an override such as background="uniform load=0.2"'
            * (has_others or kind == "blast")
        )
    return changed
