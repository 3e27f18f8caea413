"""A fitted cluster as its file, and in words."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from parasim.analysis.compare.cluster_fit import NIC, NIC_COUNT, OPTIONS, ClusterFit, value_of
from parasim.analysis.compare.runs import Run
from parasim.io.units import format_size
from parasim.system.cluster.loading import NOTES, VERSION
from parasim.system.cluster.options import Cluster

_OF_FABRIC = ("fabric", "oversubscription", "routing")
_UNITS = {
    NIC: ("Gb/s", 1e9 / 8),
    **dict.fromkeys(("scale_up", "nccl_channel_rate"), ("GB/s", 1e9)),
    **{name: ("us", 1e-6) for name in OPTIONS if name.endswith("_s")},
}


def by_name(fit: ClusterFit) -> dict[str, float]:
    """In seconds and bytes a second."""
    return {name: value_of(fit.cluster, name) for name in (NIC_COUNT, *OPTIONS)}


def in_words(fit: ClusterFit) -> dict[str, str]:
    return {name: f"{_written(name, value)} ({_origin(fit, name)})" for name, value in by_name(fit).items()}


def _origin(fit: ClusterFit, name: str) -> str:
    if name in fit.fitted:
        return "fitted"
    return "given" if name in fit.cluster.model_fields_set else "preset"


def _written(name: str, value: float) -> str | float:
    if name not in _UNITS:
        return value
    unit, amount = _UNITS[name]
    return f"{value / amount:.6g} {unit}"


def left_open(fit: ClusterFit, runs: Sequence[Run]) -> list[str]:
    cluster, notes = fit.cluster, []
    node, widest = cluster.hardware, max(run.ranks_per_node for run in runs)
    if all(run.nodes == 1 for run in runs):
        notes.append(
            "No run crosses nodes, so the NICs were not measured. Add a log of two or more full nodes."
        )
    elif fit.rival_nics:
        rivals = ", ".join(f"{count} x {_written(NIC, rate)}" for count, rate in fit.rival_nics)
        lacking = (
            "one GPU a node"
            if any(run.nodes > 1 and run.ranks_per_node > 1 for run in runs)
            else "full nodes"
        )
        notes.append(
            f"The count of NICs: {rivals} would fit as well as {node.nics_per_node} x {_written(NIC, node.nic)}. "
            f"Give nics_per_node, or add a log of {lacking} across nodes."
        )
    if widest == node.gpus_per_node < Cluster(node=cluster.node).hardware.gpus_per_node:
        notes.append(
            f"A node has the {widest} GPUs that the logs use. If it has more, give gpus_per_node and fit again."
        )
    if idle := [name for name, other in fit.hidden_by.items() if not other]:
        notes.append(
            f"These have too little effect on the measured times, and keep their presets: {', '.join(idle)}."
        )
    notes += [
        f"The logs cannot tell {name} from {other}. It keeps its preset, and {other} stands for both."
        for name, other in fit.hidden_by.items()
        if other
    ]
    if assumed := [
        f"{name}={getattr(cluster, name)}".removesuffix(".0")
        for name in _OF_FABRIC
        if name not in cluster.model_fields_set
    ]:
        notes.append(f"The fabric is not fitted. Larger jobs rest on the presets {' '.join(assumed)}.")
    return notes


def text(fit: ClusterFit, runs: Sequence[Run], notes: Sequence[str], as_json: bool) -> str:
    """It has the options that were given or fitted, and no `nodes`."""
    cluster = fit.cluster.changed(gpus_per_node=fit.cluster.hardware.gpus_per_node)
    options = cluster.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    options |= {name: _written(name, value_of(cluster, name)) for name in fit.fitted}
    sources = [f"Fitted to {run.title}, {_span(run)} ({run.source})." for run in runs]
    whole: dict[str, Any] = {"version": VERSION, "node": cluster.node, **options, NOTES: [*sources, *notes]}
    if as_json:
        return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
    return yaml.safe_dump(whole, sort_keys=False, allow_unicode=True, width=110)


def _span(run: Run) -> str:
    sizes = run.times_by_size()
    return f"{format_size(min(sizes))} to {format_size(max(sizes))}"
