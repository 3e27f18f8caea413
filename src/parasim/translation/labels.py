"""Algorithm labels: short names for an algorithm with its options, fitted to a system's grid."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parasim.collectives.grid import Grid
from parasim.collectives.registry import ALGORITHMS
from parasim.errors import InputError, unknown
from parasim.resources import packaged, render_template

_SEPARATE, _INTEGRATED = {"integrated_local_exchange": False}, {"integrated_local_exchange": True}
_VARIANTS: dict[str, dict[str, Any]] = {
    "torus-sle": {"algorithm": "torus-2d", **_SEPARATE},
    "torus-ile": {"algorithm": "torus-2d", **_INTEGRATED},
    "mesh-sle": {"algorithm": "mesh-2d", **_SEPARATE},
    "mesh-ile": {"algorithm": "mesh-2d", **_INTEGRATED},
    "mesh-sle-published": {"algorithm": "mesh-2d", **_SEPARATE, "as_published": True},
    "mesh-ile-published": {"algorithm": "mesh-2d", **_INTEGRATED, "as_published": True},
}
ALGORITHM_LABELS = (*_VARIANTS, *ALGORITHMS)


def config_entry(label: str, grid: Grid | None) -> dict[str, Any]:
    """What a translation config says under an opcode to get this label's algorithm."""
    name = str(label).strip().lower()
    if name not in ALGORITHM_LABELS:
        raise unknown("algorithm", label, ALGORITHM_LABELS)
    entry = dict(_VARIANTS.get(name, {"algorithm": name}))
    if "dimension_widths" in ALGORITHMS[entry["algorithm"]].parameters:
        if grid is None:
            raise InputError(f"the algorithm {name} needs a system that is a torus, a mesh or a ring")
        if len(grid.widths) != 2:
            if name == "ring-2d-grid":
                raise InputError(f"ring-2d-grid needs a system of two dimensions, not a {grid}")
            entry["algorithm"] = entry["algorithm"].replace("-2d", "-nd")
        entry |= {"dimension_widths": list(grid.widths), "concentration": grid.concentration}
    return entry


def render_translation(
    label: str, grid: Grid | None, template: Path | None = None, options: Mapping[str, Any] | None = None
) -> str:
    """The label's translation config, as JSON."""
    entry = config_entry(label, grid) | dict(options or {})
    return render_template(
        template or packaged("translation_configs/translation.json.j2"),
        label=label,
        opcodes=ALGORITHMS[entry["algorithm"]].opcodes,
        entry=entry,
    )
