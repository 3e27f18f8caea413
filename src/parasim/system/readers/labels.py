"""System labels such as `torus-4x4c2b4`, and families such as `torus-c2b4` that fit a rank count."""

import math
import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from parasim import limits
from parasim.errors import InputError, located, unknown
from parasim.io.units import whole_number
from parasim.system.readers.label_options import Options, checked_options, split_options

_LABEL = re.compile(r"([a-z]+)(?:-|$)([0-9]{1,9}(?:x[0-9]{1,9}){0,15})?((?:[ctb][0-9]{1,9})*)")
_OF_PATHS = re.compile(r"[./\\]")
# The name of a node, or one like it, and then nothing or options.
_CLUSTER_LABEL = re.compile(r"\s*(?:[dh]gx|gb\d|mi\d)[\w-]*+(?:\s*$|[\s,;][^=./\\]*+(?:=|$))", re.IGNORECASE)
_EDGE_RANKS = 8  # under one switch, in a family of fat trees that does not say
_MOST_EDGE_SWITCHES = 64  # in a family's two-level fat tree
_FORM = "KIND-WIDTHScRANKS_PER_ROUTERbPORTS, such as torus-4x4c2b4"


class Label(NamedTuple):
    kind: str
    widths: tuple[int, ...]  # none in a family
    concentration: int | None
    ports: int
    taper: int = 1  # of a fat tree: an edge switch's down links for each up link
    options: Options = ()

    @property
    def ranks(self) -> int:
        if self.kind == "singlerouter":
            return self.concentration or self.widths[0]
        return math.prod(self.widths) * (self.concentration or 1)

    def __str__(self) -> str:
        concentration = f"c{self.concentration}" if self.concentration else ""
        taper = f"t{self.taper}" if self.kind == "fattree" else ""
        options = "".join(f" {key}={value}" for key, value in self.options)
        return f"{self.kind}-{'x'.join(map(str, self.widths))}{concentration}{taper}b{self.ports}{options}"


def _squarest(count: int) -> tuple[int, int]:
    """The two closest factors, the larger first."""
    smaller = max(factor for factor in range(1, math.isqrt(count) + 1) if count % factor == 0)
    return count // smaller, smaller


def _fit_grid(family: Label, ranks: int) -> Label:
    concentration = family.concentration or 1
    routers = max(ranks // concentration, 1)
    widths: tuple[int, ...] = _squarest(routers)
    is_flat = routers == 1 or (family.kind == "hyperx" and widths[1] == 1)
    if family.kind == "ring" or (is_flat and family.kind != "dragonfly"):
        widths = (routers,)
    return family._replace(widths=widths, concentration=concentration)


def _fit_fat_tree(family: Label, ranks: int) -> Label:
    dividing = (count for count in range(1, _EDGE_RANKS + 1) if ranks % count == 0)
    concentration = family.concentration or max(dividing)
    edges = max(ranks // concentration, 1)
    pods, pod_edges = _squarest(edges)
    widths = (edges,) if edges <= _MOST_EDGE_SWITCHES or pod_edges == 1 else (pod_edges, pods)
    return family._replace(widths=widths, concentration=concentration)


def _fit_single_router(family: Label, ranks: int) -> Label:
    return family._replace(widths=(ranks,), concentration=family.concentration or ranks)


# By kind: what gives a family's member with so many ranks.
_KINDS: dict[str, Callable[[Label, int], Label]] = {
    **dict.fromkeys(("torus", "mesh", "ring", "hyperx", "dragonfly"), _fit_grid),
    "singlerouter": _fit_single_router,
    "fattree": _fit_fat_tree,
}


def _mistake_in_shape(label: Label) -> str | None:
    if label.kind == "ring" and len(label.widths) > 1:
        return "a ring has one width; a torus may have more"
    if label.kind == "hyperx" and min(label.widths) < 2:
        return "each width of a HyperX must be 2 or more"
    if label.kind == "dragonfly" and len(label.widths) != 2:
        return "a dragonfly's widths are GROUPSxROUTERS_PER_GROUP, as in dragonfly-5x4c2"
    if label.kind == "singlerouter" and label.widths not in ((1,), (label.ranks,)):
        return "a single router holds all ranks, as in singlerouter-32c32b2"
    if label.kind == "fattree" and label.concentration is None:
        return "a fat tree needs its ranks per edge switch: fattree-4c8 has 4 edge switches with 8 each"
    if (down := (label.concentration or 1) * label.ports) % label.taper:
        return f"the taper must divide the {down} down links of an edge switch"
    return None


def _kind_and_plain(text: str) -> tuple[str, str]:
    plain = str(text).strip().lower().replace("×", "x")
    plain = re.sub(r"^(fat|single)[-_ ](?=tree|router)", r"\1", plain)
    return re.split(r"[-\d]|[\s,;]+\w+ ?=", plain)[0], plain


@lru_cache(maxsize=16)  # loading a system asks for its label several times
def parse_label(text: str) -> Label:
    bare, typed = split_options(text)
    kind, plain = _kind_and_plain(bare)
    if kind not in _KINDS:
        raise InputError(
            f"system {text!r}: {unknown('kind of system', kind, _KINDS)}. "
            f"A label reads {_FORM}, or names a GPU cluster, such as dgx-h100"
        )
    match = _LABEL.fullmatch(plain)
    if not match:
        raise InputError(f"system {text!r}: a label reads {_FORM}")
    widths = tuple(map(int, match[2].split("x"))) if match[2] else ()
    parts = re.findall("([ctb])([0-9]+)", match[3])
    counts = {letter: int(number) for letter, number in parts}
    if len(counts) < len(parts) or ("t" in counts and kind != "fattree"):
        raise InputError(
            f"system {text!r}: a label has c and b once at most, and only a fat tree has a taper t"
        )
    label = Label(kind, widths, counts.get("c"), counts.get("b", 1), counts.get("t", 1))
    if 0 in (*widths, *counts.values()):
        raise InputError(f"system {text!r}: its numbers must be 1 or more")
    with located(f"system {text!r}"):
        return label._replace(options=checked_options(kind, typed))


def with_options(text: str, options: Mapping[str, object]) -> str:
    """These take the place of the label's own."""
    bare, typed = split_options(text)
    return " ".join([bare, *(f"{key}={value}" for key, value in {**typed, **options}.items())])


def _names_no_file(text: object) -> TypeGuard[str]:
    # Unlike Path.is_file, os.path.isfile takes text that is too long to be a path.
    return isinstance(text, str) and not os.path.isfile(text)  # noqa: PTH113


def is_label(text: object) -> bool:
    """Whether the text is meant as a label or a family, sound or not, rather than as a path or a cluster."""
    return _names_no_file(text) and not _OF_PATHS.search(text) and not is_cluster_label(text)


def is_cluster_label(text: object) -> bool:
    """Whether the text is meant as a cluster with its options, such as `dgx-h100 nodes=4 nic=200 Gb/s`."""
    return isinstance(text, str) and bool(_CLUSTER_LABEL.match(text)) and _names_no_file(text)


def has_known_kind(text: str) -> bool:
    return is_label(text) and _kind_and_plain(text)[0] in _KINDS


def is_family(text: str) -> bool:
    return is_label(text) and not parse_label(text).widths


def system_label(text: str, ranks: int | None = None) -> str:
    """The label in full. A family takes its shape from `ranks`; any other label keeps its own."""
    label = parse_label(text)
    if not label.widths:
        if ranks is None:
            raise InputError(f"the system family {text!r} needs a rank count, or widths as in {_FORM}")
        limits.check_limit("ranks", whole_number("ranks", ranks), limits.MAX_RANKS)
        label = _KINDS[label.kind](label, int(ranks))
        if label.ranks != ranks:
            raise InputError(f"no system of the family {text!r} has {ranks} ranks")
    limits.check_limit("ranks", label.ranks, limits.MAX_RANKS)
    if mistake := _mistake_in_shape(label):
        raise InputError(f"{label}: {mistake}")
    default_concentration = label.widths[0] if label.kind == "singlerouter" else 1
    return str(label._replace(concentration=label.concentration or default_concentration))
