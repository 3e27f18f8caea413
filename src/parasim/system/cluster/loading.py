"""From a Cluster, its label or its file to a System."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from parasim.errors import InputError, located
from parasim.io.files import PathLike, read_json
from parasim.io.yaml_document import read_document
from parasim.options import UnknownKeyError, cause_of, number
from parasim.system.cluster.options import Cluster
from parasim.system.cluster.routing import cluster_candidates
from parasim.system.cluster.wiring import ClusterLinks
from parasim.system.hardware import Depth, EndPoint, Router
from parasim.system.placement import read_placement
from parasim.system.readers.labels import is_cluster_label
from parasim.system.routing.selection import Selection
from parasim.system.system import System
from parasim.system.topology import Topology

VERSION = 1
NOTES = "notes"  # a key of the file that is only for its readers
_OF_THE_RUN = ("placement", "cores", "message_overhead_s", "send_order")  # not part of a cluster's name
# Words in a JSON pointer, and the options that do that job on a cluster.
_INSTEAD_OF_POINTER = {
    **{name: name for name in _OF_THE_RUN},
    "queue_pairs": "queue_pairs",
    "random_seed": "the simulation's seed",
    "cycle_time": "nic or scale_up",
    "latency": "switch_latency_s, nic_latency_s or scale_up_latency_s",
    "routing": "routing",
    "interface_ports": "nics_per_node",
    "concentration": "gpus_per_node",
    "topology": "fabric",
}
# For `flit` and `flow`. A link sends as many flits in a cycle as its rate says, so the clock sets no speed.
_CYCLE_S, _FLIT_BYTES = 1e-9, 128
_TURNAROUND = 16  # cycles: more than a router takes to return a credit


def is_cluster(source: object) -> bool:
    """Whether it is meant as a cluster, sound or not."""
    is_file = isinstance(source, str | os.PathLike) and _holds_cluster(Path(source))
    return isinstance(source, Cluster) or is_cluster_label(source) or is_file


def _holds_cluster(path: Path) -> bool:
    """Other JSON files are SuperSim's settings, whose reader tells of their mistakes."""
    if path.suffix.lower() == ".json":
        with suppress(InputError):
            values = read_json(os.path.expanduser(path))  # noqa: PTH111 (it takes any text)
            return isinstance(values, dict) and "node" in values and "network" not in values
    return path.suffix.lower() in (".yaml", ".yml")


def read_cluster(path: Path) -> Cluster:
    document = read_document(path)
    if document.mistakes:
        raise InputError(document.mistakes[0])
    if not isinstance(document.values, dict) or "node" not in document.values:
        raise InputError(
            f"{path}: a cluster's file has lines of `key: value`, one of them such as `node: dgx-h100`"
        )
    options = {key: value for key, value in document.values.items() if key != NOTES}
    if (version := number(options.pop("version", VERSION))) != VERSION:
        raise InputError(
            f"{document.place(['version'])}: this ParaSim reads version {VERSION}, not {version!r}"
        )
    try:
        return Cluster.model_validate(options)
    except ValidationError as error:
        mistake = error.errors()[0]
        cause = mistake.get("ctx", {}).get("error")
        keys = (
            [cause.key] if isinstance(cause, UnknownKeyError) and not mistake["loc"] else mistake["loc"][:1]
        )
        raise InputError(f"{document.place(keys)}: {cause_of(mistake)}") from None


def open_cluster(source: Cluster | PathLike, overrides: Mapping[str, Any]) -> tuple[Cluster, Path | None]:
    """With its file, if it has one. Any option may be overridden."""
    path = None
    if isinstance(source, Cluster):
        cluster = source
    elif isinstance(source, str) and is_cluster_label(source):
        cluster = Cluster.from_label(source)
    else:
        cluster = read_cluster(path := Path(os.fspath(source)))
    with located(path or _name_of(cluster)):
        return cluster.changed(**_as_options(overrides)), path


def load_cluster(source: Cluster | PathLike, overrides: Mapping[str, Any], ranks: int | None) -> System:
    """Without `nodes`, the cluster has those that `ranks` need."""
    cluster, path = open_cluster(source, overrides)
    with located(path or _name_of(cluster)):
        if cluster.nodes is None:
            if ranks is None:
                raise InputError("say how many nodes it has, as in nodes=128")
            cluster = cluster.changed(nodes=-(-ranks // cluster.hardware.gpus_per_node))
        return _system(cluster, str(path or _name_of(cluster)), path.parent if path else Path())


def _name_of(cluster: Cluster) -> str:
    subject = f"{cluster.node} processor={cluster.processor.name}" if cluster.processor else cluster.node
    return cluster.describe(subject, "node", "processor", *_OF_THE_RUN)


def _as_options(overrides: Mapping[str, Any]) -> dict[str, Any]:
    pointer = next((key for key in map(str, overrides) if key.startswith("/")), None)
    if pointer:
        instead = (options for word, options in _INSTEAD_OF_POINTER.items() if word in pointer)
        advice = next(instead, f"one of its options: {', '.join(Cluster.model_fields)}")
        raise InputError(
            f"override {pointer}: a cluster has no SuperSim settings to point into. Use {advice}"
        )
    return {str(key): value for key, value in overrides.items()}


def _system(cluster: Cluster, name: str, folder: Path) -> System:
    with located("placement"):
        placement = read_placement(cluster.placement, folder, cluster.hardware.gpus_per_node)
    topology = _topology(cluster)
    settings = {"version": VERSION, **cluster.model_dump(mode="json", exclude_none=True)}
    return System(
        name=name,
        ranks=topology.ranks,
        end_point=EndPoint(
            cores=cluster.cores or 1,
            bytes_per_flit=_FLIT_BYTES,
            packet_flits=1,
            units_per_second=1e12,
            shuffles_sends=cluster.send_order == "supersim",
            message_overhead_s=cluster.message_overhead_s,
        ),
        topology_or_error=topology,
        router_or_error=_router(topology, vcs=2 if cluster.fabric == "dragonfly" else 1),
        placement=placement,
        selection=Selection(cluster.routing, cluster.queue_pairs),
        gains_cores=cluster.cores is None,
        cluster=cluster,
        settings=settings | ({"placement": placement} if isinstance(placement, list) else {}),
    )


def _topology(cluster: Cluster) -> Topology:
    assert cluster.nodes
    built = ClusterLinks(cluster, cluster.nodes)
    places = built.fabric.switch_places if built.fabric else None
    return Topology(
        kind=f"{cluster.fabric} cluster" if built.fabric else "scale-up domain",
        switch_names=[f"{tier}{index}" for tier, each in built.tiers.items() for index in range(len(each))],
        ranks=built.ranks,
        links=built.links.table(),
        own_routing=partial(cluster_candidates, built) if built.fabric else None,
        switch_places=None if places is None else np.pad(places, ((0, built.switches - len(places)), (0, 0))),
        server_of_rank=built.server,
        domain_of_rank=built.domain,
        rail_of_rank=built.rail,
        leaf_of_rank=built.leaf_of_rank if built.fabric else None,
        tiers=built.tiers,
    )


def _router(topology: Topology, vcs: int) -> Router:
    """It takes no time of its own, and has the credits that keep the fastest link busy."""
    flits_a_cycle = float(topology.links.bytes_per_s.max()) * _CYCLE_S / _FLIT_BYTES
    least = int(flits_a_cycle * _TURNAROUND) + _TURNAROUND
    depth = Depth(per_cycle=3 * flits_a_cycle, least=least, most=2**30)
    return Router(
        cycle_s=_CYCLE_S,
        vcs=vcs,
        routing_s=0.0,
        transfer_s=0.0,
        crossbar_s=0.0,
        interface_s=0.0,
        input_depth=depth,
        interface_credits=depth,
        output_depth=None,
        fixes_message_queue=False,
        injects_adaptively=False,
        ejects_on_same_parity=False,
        balancing=None,
    )
