"""What may follow a label, as in `dragonfly-9x4c2 routing=ugal router=input-queued vcs=8`."""

import re
from collections.abc import Mapping

from parasim import limits
from parasim.collectives.labels import split_label
from parasim.errors import InputError, unknown
from parasim.io.units import whole_number
from parasim.system.routing.selection import SELECTION_RULES

ROUTERS = ("output-queued", "input-queued", "input-output-queued")
_OF_GRIDS = ("minimal", "min-adaptive", "valiant")
ROUTINGS = {  # by kind of label
    **dict.fromkeys(("torus", "mesh", "ring"), _OF_GRIDS),
    "singlerouter": ("minimal",),
    "fattree": ("minimal", "min-adaptive", "flow"),
    "hyperx": (*_OF_GRIDS, "ugal", "dal"),
    "dragonfly": (*_OF_GRIDS, "ugal", "progressive-ugal"),
}
KEYS = ("routing", "router", "vcs")

Options = tuple[tuple[str, str], ...]  # in the order of KEYS


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """The bare label, and its options as typed."""
    bare, *rest = split_label(str(text).strip())
    keys = [key.lower() for key in rest[::2]]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"system {text!r}: the option {twice[0]} is given twice")
    return bare, dict(zip(keys, rest[1::2], strict=True))


def checked_options(kind: str, typed: Mapping[str, object]) -> Options:
    if strays := typed.keys() - KEYS:
        raise unknown("option of a label", min(strays), KEYS)
    options = {key: re.sub("[_ ]", "-", str(typed[key]).strip().lower()) for key in KEYS if key in typed}
    if options.get("router", ROUTERS[0]) not in ROUTERS:
        raise unknown("router", typed["router"], ROUTERS)
    routings = (*ROUTINGS[kind], *SELECTION_RULES)
    if (routing := options.get("routing", "minimal")) not in routings:
        if able := [each for each, own in ROUTINGS.items() if routing in own]:
            raise InputError(
                f"routing={routing} needs a {' or a '.join(able)}. A {kind} takes: {', '.join(routings)}"
            )
        raise unknown("routing", typed["routing"], routings)
    if "vcs" in options:
        vcs = whole_number(
            "vcs", int(text) if (text := options["vcs"]).isdecimal() else typed["vcs"], least=1
        )
        limits.check_limit("VCs", vcs, limits.MAX_VCS)
        options["vcs"] = str(vcs)
    return tuple(options.items())
