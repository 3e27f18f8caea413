"""The translation config of an algorithm label."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parasim.collectives.grid import Grid
from parasim.collectives.labels import AUTO, config_entry, parse_label
from parasim.collectives.registry import choose
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.resources import packaged, render_template


def render_translation(
    label: str, grid: Grid | None, template: Path | None = None, options: Mapping[str, Any] | None = None
) -> str:
    """The label's translation config, as JSON. `options` add to those in the label."""
    written = {"algorithm": label, **(options or {})}
    name, given = parse_label(written)
    entry = given | {"algorithm": AUTO} if name == AUTO else config_entry(written, grid)
    return render_template(
        template or packaged("translation_configs/translation.json.j2"),
        label=label,
        opcodes=sorted(COLLECTIVE_OPCODES) if name == AUTO else choose(entry).opcodes,
        entry=entry,
    )
