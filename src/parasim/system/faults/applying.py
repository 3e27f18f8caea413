"""The system that faults leave."""

from dataclasses import replace
from typing import Any

import numpy as np

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.units import whole_number
from parasim.system.faults.options import read_faults
from parasim.system.faults.targets import Targets
from parasim.system.placement import place
from parasim.system.system import Damage, System
from parasim.system.topology import Topology


def with_faults(system: System, faults: Any, seed: int) -> System:
    """Its topology has the faults that last the whole run. The seed draws the random ones, and places the ranks."""
    assert not system.faults
    if not (given := read_faults(faults)):
        return system
    seed, placement = whole_number("seed", seed, least=0), system.placement
    ranks = len(placement) if isinstance(placement, list) else system.ranks
    targets = Targets(system.topology, place(placement, ranks, system.ranks, seed), seed)
    damages, draws = [], 0
    for fault in given:
        with located(f"{system.name}: the fault {fault.label()}"):
            latest_s = fault.until_s or fault.from_s
            if latest_s * system.end_point.units_per_second > limits.MAX_TIME_UNITS / 2:
                raise InputError("that is later than the clock can count. Without until_s, a fault lasts")
            links = targets.links_of(fault, draws) if fault.hits_links else np.empty(0, np.int64)
        damages.append(Damage(fault, links, draws))
        draws += fault.is_drawn
    _damaged(system.topology, damages)  # refuses what would be too slow at any time
    lasting = [each for each in damages if not each.fault.is_timed]
    return replace(system, topology_or_error=_damaged(system.topology, lasting), faults=tuple(damages))


def at_time(system: System, time_s: float) -> System:
    """With the links as they are then."""
    present = [each for each in system.faults if each.fault.holds_at(time_s)]
    if not any(each.fault.is_timed and len(each.links) for each in present):
        return system
    return replace(system, topology_or_error=_damaged(system.topology.intact, present))


def changes_s(system: System) -> list[float]:
    """The times after the start at which a link changes its speed."""
    faults = (each.fault for each in system.faults if len(each.links))
    return sorted({time for fault in faults for time in (fault.from_s, fault.until_s) if time})


def _damaged(topology: Topology, damages: list[Damage]) -> Topology:
    share = np.ones(len(topology.links))
    for each in damages:
        share[each.links] *= each.fault.share or 0.0
    if (share == 1).all():
        return topology
    if share[share > 0].min(initial=1) * limits.MAX_LINK_SLOWDOWN < 1:
        raise InputError(
            f"the faults together leave a link less than {1 / limits.MAX_LINK_SLOWDOWN:g} of its speed"
        )
    links = replace(topology.links, bytes_per_s=topology.links.bytes_per_s * share)
    return replace(topology, links=links, before_faults=topology)
