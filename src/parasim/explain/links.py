"""The load on each link."""

from typing import NamedTuple

from parasim.engines.result import Result
from parasim.network.port_graph import system_graph
from parasim.network.system import System
from parasim.units import format_size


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
    end_point, finish_s = system.end_point, float(result.finish_s.max())
    full_speed = end_point.bytes_per_flit * end_point.units_per_second / system.router.cycle
    names = {f"rank {position}": name for position, name in enumerate(position_names(result, system))}
    loads = []
    edges = system_graph(system).edges(keys=True, data=True)
    for source, target, port, edge in sorted(edges, key=lambda edge: edge[2]):
        sent, capacity = float(result.link_bytes[port]), edge["speed"] * full_speed
        utilisation = sent / capacity / finish_s if finish_s else 0.0
        parallel = edge["name"].removeprefix(f"{source} → {target}")
        source, target = names.get(source, source), names.get(target, target)
        loads.append(LinkLoad(f"{source} → {target}{parallel}", source, target, sent, capacity, utilisation))
    return sorted(loads, key=lambda load: (-round(load.utilisation, 12), -round(load.bytes)))
