"""The settings of a label, from the template."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from parasim.io.resources import render_template
from parasim.system.readers.labels import Label, parse_label, system_label

_INTERNAL_CHANNEL = {"latency": "$&(/network/internal_channel/latency)&$"}

Settings = dict[str, Any]


def _grid_settings(label: Label) -> tuple[Settings, Settings]:
    topology = {
        "topology": "torus" if label.kind == "ring" else label.kind,
        "dimension_widths": list(label.widths),
        "dimension_weights": [1] * len(label.widths),
        "concentration": (label.concentration or 1) * label.ports,
    }
    return topology, {"algorithm": "dimension_order"}


def _hyperx_settings(label: Label) -> tuple[Settings, Settings]:
    topology, routing = _grid_settings(label)
    choice = {"output_type": "vc", "output_algorithm": "random", "max_outputs": 1}
    return topology | {"channel_mode": "fixed"}, routing | choice


def _dragonfly_settings(label: Label) -> tuple[Settings, Settings]:
    topology = {
        "topology": "dragonfly",
        "global_width": label.widths[0],
        "global_weight": 1,
        "local_width": label.widths[1],
        "local_weight": 1,
        "concentration": (label.concentration or 1) * label.ports,
        "channel_mode": "fixed",
        "global_channel": {"latency": 10},
        "local_channel": _INTERNAL_CHANNEL,
    }
    return topology, {"algorithm": "minimal", "randomized_global": True}


def _fat_tree_settings(label: Label) -> tuple[Settings, Settings]:
    down = (label.concentration or 1) * label.ports
    *middle, top = label.widths
    topology = {
        "topology": "fat_tree",
        "down_up": [[down, down // label.taper], *([width, width] for width in middle), [top]],
        "internal_channels": [_INTERNAL_CHANNEL] * len(label.widths),
    }
    return topology, {"algorithm": "common_ancestor", "least_common_ancestor": True, "selection": "all"}


def _single_router_settings(label: Label) -> tuple[Settings, Settings]:
    topology = {"topology": "single_router", "concentration": label.ranks * label.ports}
    return topology, {"algorithm": "direct", "adaptive": False}


# By kind of label: the settings of its topology, and of its routing.
_SETTINGS: dict[str, Callable[[Label], tuple[Settings, Settings]]] = {
    **dict.fromkeys(("torus", "mesh", "ring"), _grid_settings),
    "singlerouter": _single_router_settings,
    "fattree": _fat_tree_settings,
    "hyperx": _hyperx_settings,
    "dragonfly": _dragonfly_settings,
}


def render_settings(text: str, template: Path | None = None) -> str:
    """The label's SuperSim settings, as JSON."""
    label = parse_label(system_label(text))
    topology, routing = _SETTINGS[label.kind](label)
    return render_system(str(label), topology | {"interface_ports": label.ports}, routing, template)


def render_system(name: str, topology: Settings, routing: Settings, template: Path | None = None) -> str:
    return render_template(
        template, "supersim_configs/system.json.j2", label=name, topology=topology, routing=routing
    )
