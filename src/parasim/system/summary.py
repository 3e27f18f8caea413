"""What a system is made of: its switches and links by tier, its bisection and its bill."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from parasim.arrays import IntArray
from parasim.io.overview import Table, fields
from parasim.io.units import format_rate, format_time
from parasim.system.bill import bill_of
from parasim.system.cuts import EITHER_SIDE, cut_bytes_per_s
from parasim.system.system import System
from parasim.system.topology import Topology

_ROWS_SHOWN = 20


def summarise(system: System, with_bisection: bool = True) -> dict[str, Any]:
    """Links are counted one way, and so are rates. The bisection of a large system takes seconds."""
    topology = system.topology
    names, tier = tiers_of(topology)
    ports = np.bincount(topology.links.source, minlength=topology.nodes)
    summary: dict[str, Any] = {"system": system.name, "topology": topology.kind, "ranks": topology.ranks}
    if cluster := system.cluster:
        node = cluster.hardware
        summary |= {
            "nodes": cluster.nodes,
            "processor": node.processor.name,
            "gpus_per_node": node.gpus_per_node,
            "nics_per_node": node.nics_per_node,
            "domains": -(-topology.ranks // node.gpus_per_domain),
            "tiers": len(topology.tiers.keys() & {"leaf", "spine", "core"}),
        }
    else:
        summary["tiers"] = len(names) - 1
    switches = [
        {"tier": name, "count": int((tier == index).sum()), "most_ports": int(ports[tier == index].max())}
        for index, name in enumerate(names[1:], 1)
    ]
    return summary | {
        "routing": system.selection.rule,
        "bill": bill_of(system)._asdict(),
        "switches": switches,
        "links": _kinds_of_link(topology, names, tier),
        **(_bisection(topology) if with_bisection else {}),
    }


def system_overview(summary: dict[str, Any]) -> list[Table]:
    """From what `summarise` gives."""
    about = {name: summary[name] for name in ("system", "topology", "tiers", "routing")}
    about["ranks"] = f"{summary['ranks']:,}"
    if "nodes" in summary:
        about["nodes"] = (
            f"{summary['nodes']:,}, each with {summary['gpus_per_node']} × {summary['processor']} "
            f"and {summary['nics_per_node']} × NIC"
        )
        about["scale-up domains"] = f"{summary['domains']:,}"
    if half := summary.get("bisection_ranks"):
        rate = summary["bisection_bytes_per_s"]
        about["bisection"] = (
            f"{format_rate(rate)} each way between {half:,} ranks and the rest: {format_rate(rate / half)} a rank"
        )
    switches = [(each["tier"], f"{each['count']:,}", each["most_ports"]) for each in summary["switches"]]
    links = [
        (
            " - ".join(each["between"]),
            f"{each['count']:,}",
            format_rate(each["bytes_per_s"]),
            format_time(each["latency_s"]),
        )
        for each in summary["links"]
    ]
    rest = f"and {len(links) - _ROWS_SHOWN:,} more kinds" if len(links) > _ROWS_SHOWN else ""
    return [
        fields(about),
        Table(("switches", "count", "most ports in use"), switches[:_ROWS_SHOWN]),
        Table(("one-way links", "count", "rate", "latency"), links[:_ROWS_SHOWN], rest, "; --json lists all"),
        Table(
            ("bill", "count"),
            [(part.replace("_", " "), f"{count:,}") for part, count in summary["bill"].items()],
        ),
    ]


def tiers_of(topology: Topology) -> tuple[list[str], IntArray]:
    """The names of the tiers, the ranks' first, and each node's tier."""
    tier = np.zeros(topology.nodes, np.int64)
    if topology.tiers:
        for index, switches in enumerate(topology.tiers.values(), 1):
            tier[switches] = index
        return ["rank", *topology.tiers], tier
    if topology.kind == "fat tree" and topology.switch_places is not None:
        tier[: topology.switches] = 1 + topology.switch_places[:, 1]
        return ["rank", *(f"level {level}" for level in range(tier.max()))], tier
    tier[: topology.switches] = 1
    return ["rank", "router"][: 1 + tier.max()], tier


def _kinds_of_link(topology: Topology, names: list[str], tier: IntArray) -> list[dict[str, Any]]:
    links, ends = topology.links, np.sort([tier[topology.links.source], tier[topology.links.target]], axis=0)
    speeds, speed = np.unique(links.bytes_per_s, return_inverse=True)
    latencies, latency = np.unique(links.latency_s, return_inverse=True)
    shape = (len(names), len(names), len(speeds), len(latencies))
    kinds, counts = np.unique(np.ravel_multi_index((*ends, speed, latency), shape), return_counts=True)
    return [
        {
            "between": [names[lower], names[upper]],
            "count": int(count),
            "bytes_per_s": float(speeds[each_speed]),
            "latency_s": float(latencies[each_latency]),
        }
        for lower, upper, each_speed, each_latency, count in zip(
            *np.unravel_index(kinds, shape), counts, strict=True
        )
    ]


def _bisection(topology: Topology) -> dict[str, Any]:
    """The least rate between the halves that are tried, and the ranks of the smaller one."""
    switches = np.full(topology.switches, EITHER_SIDE)
    cuts = [
        (cut_bytes_per_s(topology.links, np.append(switches, ~half)), int(min(half.sum(), (~half).sum())))
        for half in _halves(topology)
    ]
    bytes_per_s, ranks = min(cuts, default=(None, None))
    return {"bisection_bytes_per_s": bytes_per_s, "bisection_ranks": ranks}


def _halves(topology: Topology) -> Iterator[np.ndarray]:
    """The first ranks, in whole scale-up domains if there are several, and the halves along each axis of a grid."""
    domain, ranks = topology.domain_of_rank, np.arange(topology.ranks)
    if domain is not None and domain[-1]:
        yield domain < (domain[-1] + 1) // 2
    elif topology.ranks > 1:
        yield ranks < topology.ranks // 2
    if topology.switch_places is not None and not topology.tiers:
        for axis in topology.switch_places[topology.home_of_rank].T:
            if axis.max() % 2:
                yield axis <= axis.max() // 2
