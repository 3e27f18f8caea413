"""System labels such as `torus-4x4c2b4`, and families such as `torus-c2b4` that fit a rank count."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.resources import packaged, render_template

_LABEL = re.compile(r"([a-z]+)(?:-|$)(\d{1,9}(?:x\d{1,9})*)?(?:c(\d{1,9}))?(?:b(\d{1,9}))?")
_FORM = "KIND-WIDTHScRANKS_PER_ROUTERbPORTS, such as torus-4x4c2b4"


class Label(NamedTuple):
    kind: str
    widths: tuple[int, ...]  # none in a family
    concentration: int | None
    ports: int

    def __str__(self) -> str:
        return f"{self.kind}-{'x'.join(map(str, self.widths))}c{self.concentration}b{self.ports}"


Settings = dict[str, Any]


class _Kind(NamedTuple):
    fit: Callable[[Label, int], Label]  # a family's member with that many ranks
    ranks: Callable[[Label], int]
    settings: Callable[[Label], tuple[Settings, Settings]]  # of the topology and of its routing


def _fit_grid(family: Label, ranks: int) -> Label:
    """As square as the rank count allows, the wider side first."""
    concentration = family.concentration or 1
    routers = max(ranks // concentration, 1)
    rows = max(row for row in range(1, math.isqrt(routers) + 1) if routers % row == 0)
    widths = (routers,) if family.kind == "ring" or routers == 1 else (routers // rows, rows)
    return family._replace(widths=widths, concentration=concentration)


def _grid_ranks(label: Label) -> int:
    return math.prod(label.widths) * (label.concentration or 1)


def _grid_settings(label: Label) -> tuple[Settings, Settings]:
    if label.kind == "ring" and len(label.widths) > 1:
        raise InputError(f"{label}: a ring has one width; a torus may have more")
    topology = {
        "topology": "mesh" if label.kind == "mesh" else "torus",
        "dimension_widths": list(label.widths),
        "dimension_weights": [1] * len(label.widths),
        "concentration": (label.concentration or 1) * label.ports,
    }
    return topology, {"algorithm": "dimension_order"}


def _fit_single_router(family: Label, ranks: int) -> Label:
    return family._replace(widths=(ranks,), concentration=family.concentration or ranks)


def _single_router_ranks(label: Label) -> int:
    ranks = label.concentration or label.widths[0]
    if label.widths not in ((1,), (ranks,)):
        raise InputError(f"{label}: a single router holds all ranks, as in singlerouter-32c32b2")
    return ranks


def _single_router_settings(label: Label) -> tuple[Settings, Settings]:
    topology = {"topology": "single_router", "concentration": _single_router_ranks(label) * label.ports}
    return topology, {"algorithm": "direct", "adaptive": False}


_GRID = _Kind(_fit_grid, _grid_ranks, _grid_settings)
_KINDS = {
    "torus": _GRID,
    "mesh": _GRID,
    "ring": _GRID,
    "singlerouter": _Kind(_fit_single_router, _single_router_ranks, _single_router_settings),
}


def parse_label(text: str) -> Label:
    plain = str(text).strip().lower().replace("×", "x")
    kind = re.split(r"[-\d]", plain)[0]
    if kind not in _KINDS:
        raise InputError(f"system {text!r}: {unknown('kind of system', kind, _KINDS)}. A label reads {_FORM}")
    match = _LABEL.fullmatch(plain)
    if not match:
        raise InputError(f"system {text!r}: a label reads {_FORM}")
    widths = tuple(map(int, match[2].split("x"))) if match[2] else ()
    label = Label(kind, widths, int(match[3]) if match[3] else None, int(match[4] or 1))
    if 0 in (*widths, label.concentration, label.ports):
        raise InputError(f"system {text!r}: widths, ranks and ports must be 1 or more")
    return label


def is_label(text: object) -> bool:
    """Whether the text is meant as a label or a family, sound or not, rather than as a path."""
    return isinstance(text, str) and not re.search(r"[./\\]", text) and not Path(text).is_file()


def is_family(text: str) -> bool:
    return is_label(text) and not parse_label(text).widths


def system_label(text: str, ranks: int | None = None) -> str:
    """The label in full. A family takes its shape from `ranks`; any other label keeps its own."""
    label = parse_label(text)
    kind = _KINDS[label.kind]
    if not label.widths:
        if ranks is None:
            raise InputError(f"the system family {text!r} needs a rank count, or widths as in {_FORM}")
        limits.check_limit("ranks", ranks, limits.MAX_RANKS)
        label = kind.fit(label, ranks)
        if kind.ranks(label) != ranks:
            raise InputError(f"no system of the family {text!r} has {ranks} ranks")
    limits.check_limit("ranks", kind.ranks(label), limits.MAX_RANKS)
    default_concentration = label.widths[0] if label.kind == "singlerouter" else 1
    return str(label._replace(concentration=label.concentration or default_concentration))


def render_settings(text: str, template: Path | None = None) -> str:
    """The label's SuperSim settings, as JSON."""
    label = parse_label(system_label(text))
    topology, routing = _KINDS[label.kind].settings(label)
    return render_template(
        template or packaged("supersim_configs/system.json.j2"),
        label=str(label),
        topology=topology | {"interface_ports": label.ports},
        routing=routing,
    )
