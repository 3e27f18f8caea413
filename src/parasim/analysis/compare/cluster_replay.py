"""Simulating what a benchmark ran on a GPU cluster, with as many nodes as it had."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from parasim.analysis.compare.devices import node_of_device
from parasim.analysis.compare.nccl_settings import NcclSettings
from parasim.analysis.compare.replay import asked_labels, graph_of
from parasim.analysis.compare.runs import Run
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.engines import default_engine, run_program
from parasim.engines.lowering import lower_for_system
from parasim.errors import InputError, located, warn
from parasim.system.cluster.loading import open_cluster
from parasim.system.cluster.options import Cluster
from parasim.system.loading import load_system
from parasim.system.system import System
from parasim.system.view import view_of, view_on_demand
from parasim.translation.config import translation_of_label

_SEED = 1
_OF_NETWORK = {"nic", "nics_per_node", "nic_latency_s", "switch_latency_s"}


class Timed(NamedTuple):
    seconds: float
    label: str  # of the algorithm that ran


def cluster_for(runs: Sequence[Run], source: str, overrides: Mapping[str, Any]) -> Cluster:
    """The user's cluster, with the GPUs a node of the runs unless it states them."""
    cluster, path = open_cluster(source, overrides)
    if path and isinstance(cluster.placement, str) and (path.parent / cluster.placement).is_file():
        cluster = cluster.changed(placement=(path.parent / cluster.placement).resolve())
    for device in dict.fromkeys(run.device for run in runs if run.device):
        if (likely := node_of_device(device)) != cluster.node and not cluster.processor:
            advice = f"Try --system {likely}" if likely else "Its links may differ much"
            warn(f"the logs name {device}, which is not the GPU of {cluster.node}. {advice}")
    if cluster.node == "dgx-a100" and not cluster.processor and all("40GB" in run.device for run in runs):
        cluster = cluster.changed(processor="A100-40GB")  # or plans on a calibrated file would get 80 GB
    node, widest = cluster.hardware, max(run.ranks_per_node for run in runs)
    # These runs are taken for a part of each node: one GPU of it, fewer than its NICs, or part of a rack's tray.
    is_part = (
        widest == 1 or widest < (cluster.nics_per_node or 0) or node.gpus_per_domain > node.gpus_per_node
    )
    if cluster.gpus_per_node or widest == node.gpus_per_node or (widest < node.gpus_per_node and is_part):
        return cluster
    with located(f"the logs have {widest} ranks on a node"):
        return cluster.changed(gpus_per_node=widest)


class Replay:
    """One run. Each host is a node, whose first GPUs its ranks take."""

    def __init__(self, run: Run, cluster: Cluster, algorithms: Sequence[str]) -> None:
        self.run, self._settings = run, NcclSettings(run)
        with located(run.source):
            places = _places(run, cluster)
            self._groups = tuple(tuple(sorted(places[rank] for rank in group)) for group in run.groups)
            self._asked = asked_labels(algorithms, run, self._groups[0], self._system(cluster))
        self.crosses_nodes = any(
            len({rank // cluster.hardware.gpus_per_domain for rank in group}) > 1 for group in self._groups
        )
        self._known_s: dict[tuple[str, int, str, str | None], float] = {}
        if run.is_mean_of_ranks and not self._asked:
            warn(f"{run.source}: an MPI benchmark is set against NCCL. Name its library's with --algorithm")

    def timed(self, cluster: Cluster, sizes: Iterable[int], engine: str | None = None) -> list[Timed]:
        """With NCCL's choice for each size, or the fastest of the user's algorithms."""
        with located(self.run.source):
            system = self._system(cluster)
            layout = Layout(view_of(system, _SEED).of(np.array(self._groups[0])))
            return [
                min(
                    self._timed(system, size, each, engine)
                    for each in self._asked or [self._settings.label(layout, size)]
                )
                for size in sizes
            ]

    def seconds(self, cluster: Cluster, labels: Mapping[int, str]) -> list[float]:
        """With a given algorithm for each size."""
        with located(self.run.source):
            system = self._system(cluster)
            return [self._timed(system, size, label, None).seconds for size, label in labels.items()]

    def _system(self, cluster: Cluster) -> System:
        return load_system(cluster, {"nodes": cluster.nodes or self.run.nodes})

    def _timed(self, system: System, size: int, label: str, engine: str | None) -> Timed:
        """A calibration asks again for much that it cannot have changed."""
        assert system.cluster
        case = (
            system.cluster.model_dump_json(exclude=None if self.crosses_nodes else _OF_NETWORK),
            size,
            label,
            engine,
        )
        if case not in self._known_s:
            self._known_s[case] = self._simulated_s(system, size, label, engine or default_engine(system))
        return Timed(self._known_s[case], label)

    def _simulated_s(self, system: System, size: int, label: str, engine: str) -> float:
        translation = translation_of_label(label, None).with_defaults(None, system.name, on_cluster=True)
        graph = graph_of(self.run.opcode, self._groups, size)
        program = lower_for_system(graph, translation.seeing(view_on_demand(system, _SEED)), label, engine)
        finish_s = run_program(program, system, engine, _SEED).finish_s
        return self.run.time_of(finish_s[np.ravel(self._groups)])


def _places(run: Run, cluster: Cluster) -> list[int]:
    """The cluster's rank for each of the run's."""
    width = cluster.hardware.gpus_per_node
    if run.ranks_per_node > width:
        raise InputError(
            f"it has {run.ranks_per_node} ranks on a node, but the cluster has gpus_per_node={width}"
        )
    if cluster.nodes and run.nodes > cluster.nodes:
        raise InputError(
            f"it ran on {run.nodes} nodes, but the cluster has only {cluster.nodes}. Leave `nodes` out"
        )
    return run.places_on_nodes(width)
