"""The kind of node that a GPU's name points to."""

import re
from collections.abc import Sequence

from parasim.analysis.compare.runs import Run

_NODES = {
    "A100": "dgx-a100",
    "H100": "dgx-h100",
    "H200": "dgx-h200",
    "B200": "dgx-b200",
    "GB200": "gb200-nvl72",
    "MI300X": "mi300x",
}
_ON_A_CARD = {"PCIE", "NVL"}  # such GPUs have no NVSwitch


def node_of_device(name: str) -> str | None:
    words = set(re.findall(r"[A-Z0-9]+", name.upper()))
    models = words & _NODES.keys()
    return _NODES[models.pop()] if len(models) == 1 and not words & _ON_A_CARD else None


def node_of_runs(runs: Sequence[Run]) -> str | None:
    """If all that name a GPU agree."""
    nodes = {node_of_device(run.device) for run in runs if run.device}
    return nodes.pop() if len(nodes) == 1 else None
