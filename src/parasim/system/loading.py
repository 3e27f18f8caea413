"""From whatever a user gives as a system to a System."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parasim.errors import InputError
from parasim.system.supersim.loading import load_through_settings
from parasim.system.supersim.sources import SystemSource
from parasim.system.system import System


def load_system(
    source: SystemSource,
    overrides: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    template: Path | None = None,
) -> System:
    """From a label, SuperSim's JSON or a topology of one's own. A family takes its shape from `ranks`."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides must map JSON pointers to values, not {overrides!r}")
    return load_through_settings(source, dict(overrides or {}), ranks, template)
