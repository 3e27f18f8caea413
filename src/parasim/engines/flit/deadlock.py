"""How a kernel tells of a deadlock."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from parasim.engines.fabric.clocked import ClockedSystem

_Part = TypeVar("_Part")
_VCS_SHOWN = 24


def circle(waits: Mapping[_Part, Sequence[_Part]]) -> list[_Part]:
    """Parts of which each waits for the next, and the last for the first."""
    trail: dict[_Part, int] = {}
    part = next(iter(waits), None)
    while part is not None and part not in trail:
        trail[part], part = len(trail), next(iter(waits.get(part, ())), None)
    return [] if part is None else list(trail)[trail[part] :]


def describe_circle(system: ClockedSystem, time: int, lanes: list[int]) -> list[str]:
    """A lane is link * VCs + VC."""
    names, links = system.topology.node_names(), system.topology.links
    lines = [
        f"{system.name}: the network is deadlocked after {time / system.end_point.units_per_second:.4g} s. "
        f"Each of these {len(lanes)} VCs waits for the next, and the last for the first:"
    ]
    for lane in lanes[:_VCS_SHOWN]:
        link, vc = divmod(lane, system.router.vcs)
        lines.append(f"  VC {vc} from {names[links.source[link]]} to {names[links.target[link]]}")
    if len(lanes) > _VCS_SHOWN:
        lines.append(f"  and {len(lanes) - _VCS_SHOWN} more")
    return lines
