"""From whatever a user gives as a system to a System."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, Union, cast

from parasim.errors import InputError, warn
from parasim.system.cluster.loading import is_cluster, load_cluster
from parasim.system.cluster.options import Cluster
from parasim.system.readers.labels import has_known_kind
from parasim.system.routing.selection import ECMP
from parasim.system.supersim.loading import load_through_settings
from parasim.system.supersim.sources import SystemSource as SettingsSource
from parasim.system.system import System

SystemSource: TypeAlias = Union[Cluster, SettingsSource]  # noqa: UP007 (a part is named in quotes)
_ONLY_OF_SYSTEMS = (".json", ".graphml", ".edges", ".edgelist")


def looks_like_system(text: str) -> bool:
    """For commands that take a workload too. An edge list in a `.txt` or `.csv` file could be either."""
    return is_cluster(text) or has_known_kind(text) or Path(text).suffix.lower() in _ONLY_OF_SYSTEMS


def load_system(
    source: SystemSource,
    overrides: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    template: Path | None = None,
) -> System:
    """From a cluster, a label, SuperSim's JSON or a topology of one's own. A family takes its shape from `ranks`."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides must map JSON pointers to values, not {overrides!r}")
    if isinstance(source, Cluster) or is_cluster(source):
        system = load_cluster(cast("Cluster | str | Path", source), overrides or {}, ranks)
    else:
        system = load_through_settings(source, dict(overrides or {}), ranks, template)
    if system.selection.queue_pairs > 1 and system.selection.rule != ECMP:
        warn(f"queue_pairs has no effect with routing={system.selection.rule}. It is for routing={ECMP}")
    return system
