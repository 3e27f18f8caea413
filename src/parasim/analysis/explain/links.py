"""The load on each link."""

from typing import Any, NamedTuple

import numpy as np

from parasim.arrays import FloatArray, occurrence
from parasim.engines.result import Result
from parasim.io.units import format_size, significant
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
        return format_size(significant(self.bytes, 4))  # rounded first, or some of a list would be in KiB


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
    return sorted(
        _loads(result, system, result.link_bytes),
        key=lambda load: (-round(load.utilisation, 12), -round(load.bytes)),
    )


def shared_links(result: Result, system: System) -> list[dict[str, Any]]:
    """A row for each job on each link that another one uses while it runs. The most shared link comes first."""
    jobs = [job for job in result.jobs if job.link_bytes is not None]
    if len(jobs) < 2:
        return []
    sent = np.array([job.link_bytes for job in jobs])
    start, end = np.array([(job.start_s, job.start_s + job.time_s) for job in jobs]).T
    overlap = np.less.outer(start, end) & np.greater.outer(end, start) & ~np.eye(len(jobs), dtype=bool)
    of_others, loads = overlap @ sent, _loads(result, system, sent.sum(axis=0))
    shared = np.minimum(sent, of_others).max(axis=0)
    shared[shared > 0] /= system.topology.links.bytes_per_s[shared > 0]  # a dead link has no rate
    return [
        {
            "link": loads[link].link,
            "job": job.name,
            "bytes": float(sent[number, link]),
            "busy_s": float(sent[number, link]) / loads[link].capacity_bytes_per_s,
        }
        for link in np.argsort(-shared, kind="stable")[: np.count_nonzero(shared)]
        for number, job in enumerate(jobs)
        if sent[number, link] and of_others[number, link]
    ]


def _loads(result: Result, system: System, link_bytes: FloatArray) -> list[LinkLoad]:
    """In the order of the system's table."""
    links, finish_s = system.topology.links, float(result.finish_s.max())
    names = [*system.topology.switch_names, *position_names(result, system)]
    parallel = occurrence(links.source * len(names) + links.target)
    loads = []
    columns = (links.source, links.target, parallel, link_bytes, links.bytes_per_s)
    for source, target, earlier, sent, capacity in zip(*(column.tolist() for column in columns), strict=True):
        name = f"{names[source]} → {names[target]}" + (f" #{earlier + 1}" if earlier else "")
        utilisation = sent / capacity / finish_s if finish_s and capacity else 0.0
        loads.append(LinkLoad(name, names[source], names[target], sent, capacity, utilisation))
    return loads
