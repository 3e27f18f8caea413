"""Algorithm labels: one line that names an algorithm and its options, fitted to a system's grid.

A label is a name, then any number of `option=value`. `across.radix=2` is an option of the option `across`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from parasim.collectives import own
from parasim.collectives.grid import Grid
from parasim.collectives.registry import ALGORITHMS, LEVELS, find_algorithm
from parasim.errors import InputError, located, unknown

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
AUTO = "auto"  # no algorithm itself: a policy chooses one for each collective
_OPTION = re.compile(r"[\s,;]([A-Za-z_][\w.]*) ?=")
_MAX_LABEL_LENGTH = 1000


def parse_label(label: Any) -> tuple[Any, dict[str, Any]]:
    """The name (or a user's function) and the options, from text or from `{"algorithm": LABEL, option: value}`."""
    if isinstance(label, Mapping):
        if "algorithm" not in label or isinstance(label["algorithm"], Mapping):
            raise InputError(f"expected the key 'algorithm' with a label, beside its options, not {label!r}")
        name, options = parse_label(label["algorithm"])
        return name, options | {str(key): value for key, value in label.items() if key != "algorithm"}
    if callable(label):
        return label, {}
    if not isinstance(label, str) or len(label) > _MAX_LABEL_LENGTH:
        raise unknown("algorithm", label, ALGORITHM_LABELS)
    name, *rest = split_label(label)
    options = {}
    for key, text in zip(rest[::2], rest[1::2], strict=True):
        if key in options:
            raise InputError(f"{label}: the option {key} is given twice")
        options[key] = text if key in LEVELS else _value_of(text)
    if own.names_python(name):
        return name, options
    if name.lower() not in (*ALGORITHM_LABELS, AUTO) and name.lower() not in own.registered():
        raise unknown("algorithm", name, [*ALGORITHM_LABELS, AUTO, *own.registered()])
    return name.lower(), options


def split_label(label: str) -> list[str]:
    """The name, and then each option's key and its value as typed."""
    return [text.strip().rstrip(",; ") for text in _OPTION.split(label)]


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def label_text(label: Any) -> str:
    """The label as results report it. It reads back as the same algorithm, unless that is a function."""
    name, options = parse_label(label)
    words = [name if isinstance(name, str) else getattr(name, "__name__", "own algorithm")]
    for key, value in options.items():
        if key in LEVELS:
            words.append(f"{key}=" + _OPTION.sub(rf" {key}.\1=", label_text(value)))
        elif isinstance(value, str) and _value_of(value) == value:
            words.append(f"{key}={value}")
        else:
            words.append(f"{key}={json.dumps(value, separators=(',', ':'), default=str)}")
    return " ".join(words)


def config_entry(label: Any, grid: Grid | None) -> dict[str, Any]:
    """What a translation config says under an opcode to get this label's algorithm."""
    name, options = parse_label(label)
    if name == AUTO:
        raise InputError(f"{AUTO} stands for a policy, and here a single algorithm is needed")
    entry = dict(_VARIANTS.get(name, {"algorithm": name}))
    algorithm = find_algorithm(entry["algorithm"])
    if name == "hierarchical":
        entry |= _levels(options, grid)
    elif "dimension_widths" in algorithm.parameters and grid:
        entry |= {"dimension_widths": list(grid.widths), "concentration": grid.concentration}
        entry = {
            key: value for key, value in entry.items() if key == "algorithm" or key in algorithm.parameters
        }
        if len(grid.widths) != 2 and "dimension_widths" not in options:
            if name == "ring-2d-grid":
                raise InputError(f"ring-2d-grid needs a system of two dimensions, not a {grid}")
            if not algorithm.code_digest:
                entry["algorithm"] = entry["algorithm"].replace("-2d", "-nd")
    elif "dimension_widths" in algorithm.parameters.keys() - options.keys() and not algorithm.code_digest:
        raise InputError(
            f"the algorithm {name} needs a system that is a torus, a mesh or a ring, "
            "or an option such as dimension_widths=4x4"
        )
    if strangers := options.keys() - algorithm.parameters.keys():
        raise algorithm.unknown_option(min(strangers))
    return entry | options


def _levels(options: dict[str, Any], grid: Grid | None) -> dict[str, Any]:
    """The entries of a hierarchical algorithm's levels, taken out of `options`. A router's ranks are a node."""
    per_node = options.get("ranks_per_node", grid.concentration if grid else None)
    entry = {} if per_node is None else {"ranks_per_node": per_node}
    nodes = None
    if grid and isinstance(per_node, int) and per_node > 0 and grid.concentration % per_node == 0:
        nodes = replace(grid, concentration=grid.concentration // per_node)
    for level, default in LEVELS.items():
        inner = {
            key.partition(".")[2]: options.pop(key) for key in list(options) if key.startswith(f"{level}.")
        }
        with located(level):
            name, given = parse_label(options.pop(level, default))
            entry[level] = config_entry(
                given | inner | {"algorithm": name}, nodes if level == "across" else None
            )
    return entry
