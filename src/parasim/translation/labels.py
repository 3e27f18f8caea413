"""The translation config of an algorithm label."""

from pathlib import Path

from parasim.collectives.grid import Grid
from parasim.collectives.labels import AUTO, config_entry, parse_label
from parasim.collectives.registry import choose
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.resources import render_template


def render_translation(label: str, grid: Grid | None, template: Path | None = None) -> str:
    """The label's translation config, as JSON."""
    written = {"algorithm": label}
    name, given = parse_label(written)
    entry = given | {"algorithm": AUTO} if name == AUTO else config_entry(written, grid)
    return render_template(
        template,
        "translation_configs/translation.json.j2",
        label=label,
        opcodes=sorted(COLLECTIVE_OPCODES) if name == AUTO else choose(entry).opcodes,
        entry=entry,
    )
