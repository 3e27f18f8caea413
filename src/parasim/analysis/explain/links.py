"""The load on each link."""

from typing import NamedTuple

from parasim.arrays import occurrence
from parasim.engines.result import Result
from parasim.io.units import format_size
from parasim.system.system import System


class LinkLoad(NamedTuple):
    """Of one direction of one link."""

    link: str
    source: str
    target: str
    bytes: float  # in whole flits
    capacity_bytes_per_s: float
    utilisation: float  # the share of the whole run for which it was sending

    @property
    def carried(self) -> str:
        return format_size(float(f"{self.bytes:.4g}"))  # rounded first, or some of a list would be in KiB


def position_names(result: Result, system: System) -> list[str]:
    """For each position of the system, the graph's rank that was placed there."""
    names = [f"empty position {position}" for position in range(system.ranks)]
    for rank, position in enumerate([] if result.position is None else result.position.tolist()):
        names[position] = f"rank {rank}"
    return names


def link_loads(result: Result, system: System) -> list[LinkLoad]:
    """The busiest first. Empty for an engine without links."""
    if result.link_bytes is None:
        return []
    links, finish_s = system.topology.links, float(result.finish_s.max())
    names = [*system.topology.switch_names, *position_names(result, system)]
    parallel = occurrence(links.source * len(names) + links.target)
    loads = []
    columns = (links.source, links.target, parallel, result.link_bytes, links.bytes_per_s)
    for source, target, earlier, sent, capacity in zip(*(column.tolist() for column in columns), strict=True):
        name = f"{names[source]} → {names[target]}" + (f" #{earlier + 1}" if earlier else "")
        utilisation = sent / capacity / finish_s if finish_s and capacity else 0.0
        loads.append(LinkLoad(name, names[source], names[target], sent, capacity, utilisation))
    return sorted(loads, key=lambda load: (-round(load.utilisation, 12), -round(load.bytes)))
