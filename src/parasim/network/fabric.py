"""A system compiled to the port and routing tables that kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim.arrays import FloatArray, IntArray, offsets
from parasim.network.hardware import Router
from parasim.network.topology import Topology

NO_ROUTER = -1


class Fabric(NamedTuple):
    """A port sends on one link. Each port has a queue for each VC: queue = port * vcs + VC.

    Ports are numbered: each rank's injection ports, then each rank's ejection ports, then the topology's links.
    A station is a router as a packet in some phase of routing sees it: phase * routers + router.
    """

    vcs: int
    interface_ports: int
    first_ejection_port: int
    first_link_port: int
    router_of_rank: IntArray
    port_source: IntArray  # the router that owns the port, or NO_ROUTER
    port_target: IntArray  # the router that the port feeds, or NO_ROUTER
    port_speed: FloatArray  # in flits a cycle
    port_latency: IntArray  # of its channel alone
    port_delay: IntArray  # cycles from sending a flit until it can leave the next router, or is received
    router_port_start: IntArray  # a router's ports are router_ports[start[router] : start[router + 1]]
    router_ports: IntArray
    queue_station: IntArray  # where the queue's packets are routed next
    route: IntArray  # [station, destination's router] -> set of options, or ARRIVED
    first_ejection_set: int  # on arrival, the set is this plus the destination rank
    set_start: IntArray
    options: IntArray  # queues


def compile_fabric(topology: Topology, router: Router) -> Fabric:
    routing, vcs = topology.route(router.vcs), router.vcs
    attached = np.repeat(topology.router_of_rank, topology.interface_ports)
    edge, nowhere = len(attached), np.full(len(attached), NO_ROUTER)
    source = np.concatenate([nowhere, attached, topology.link_source])
    target = np.concatenate([attached, nowhere, topology.link_target])
    own_latency = topology.rank_link_latency
    external_latency = router.external_latency if own_latency is None else own_latency
    latency = np.concatenate([_on_edge_ports(topology, external_latency), topology.link_latency])
    link_speed = np.full(len(topology.link_source), topology.link_speed)
    leaving = 1 + np.where(source == NO_ROUTER, router.interface_latency, router.crossbar_latency)
    crossing = np.where(target == NO_ROUTER, 0, router.routing_latency + router.transfer_latency)
    phase = np.concatenate([np.zeros((2 * edge, vcs), np.int64), routing.phase_after])
    ejection_ends = np.arange(1, topology.ranks + 1) * topology.interface_ports * vcs
    return Fabric(
        vcs=vcs,
        interface_ports=topology.interface_ports,
        first_ejection_port=edge,
        first_link_port=2 * edge,
        router_of_rank=topology.router_of_rank.astype(np.int64),
        port_source=source,
        port_target=target,
        port_speed=np.concatenate([_on_edge_ports(topology, topology.rank_link_speed), link_speed]),
        port_latency=latency,
        port_delay=leaving + latency + crossing,
        router_port_start=offsets(np.bincount(source[edge:], minlength=topology.routers)),
        router_ports=edge + np.argsort(source[edge:], kind="stable"),
        queue_station=(phase * topology.routers + target[:, np.newaxis]).ravel(),
        route=np.ascontiguousarray(routing.table, np.int32).reshape(-1, topology.routers),
        first_ejection_set=len(routing.set_start) - 1,
        set_start=np.concatenate([routing.set_start, len(routing.options) + ejection_ends]).astype(np.int32),
        options=np.concatenate(
            [2 * edge * vcs + routing.options, np.arange(edge * vcs, 2 * edge * vcs)]
        ).astype(np.int32),
    )


def _on_edge_ports(topology: Topology, by_rank: ArrayLike) -> np.ndarray:
    """Each rank's value for each of its injection ports, and again for its ejection ports."""
    return np.tile(np.repeat(np.broadcast_to(by_rank, topology.ranks), topology.interface_ports), 2)
