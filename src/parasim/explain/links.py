"""The load on each link."""

from typing import NamedTuple

from parasim.engines.result import Result
from parasim.network.port_graph import system_graph
from parasim.network.system import System


class LinkLoad(NamedTuple):
    """Of one direction of one link."""

    link: str
    source: str
    target: str
    bytes: float  # in whole flits
    capacity_bytes_per_s: float
    utilisation: float  # the share of the whole run for which it was sending


def link_loads(result: Result, system: System) -> list[LinkLoad]:
    """The busiest first. Empty for an engine without links."""
    if result.link_bytes is None:
        return []
    end_point, finish_s = system.end_point, float(result.finish_s.max())
    full_speed = end_point.bytes_per_flit * end_point.units_per_second / system.router.cycle
    loads = []
    edges = system_graph(system).edges(keys=True, data=True)
    for source, target, port, edge in sorted(edges, key=lambda edge: edge[2]):
        sent, capacity = float(result.link_bytes[port]), edge["speed"] * full_speed
        utilisation = sent / capacity / finish_s if finish_s else 0.0
        loads.append(LinkLoad(edge["name"], source, target, sent, capacity, utilisation))
    return sorted(loads, key=lambda load: (-round(load.utilisation, 12), -round(load.bytes)))
