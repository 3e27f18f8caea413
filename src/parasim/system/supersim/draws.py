"""The random numbers that SuperSim uses up on its network, before an application draws its own."""

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import located
from parasim.system.pipeline import Arbiter, Pipeline
from parasim.system.supersim.settings import Reader
from parasim.system.system import System


def draws_of_network(system: System) -> int:
    """Each arbiter draws its first order, and each routing unit of a fat tree a salt."""
    network, topology = Reader(system.settings, "/network"), system.topology
    kind, classes = network.get("/topology"), range(len(network.get("/protocol_classes")))
    with located(system.name):
        vcs = sum(
            network.integer(f"/protocol_classes/{each}/num_vcs", most=limits.MAX_VCS) for each in classes
        )
    radices = np.bincount(topology.links.source)[: topology.switches]
    if kind == "mesh":  # its routers, like a dragonfly's, keep the ports that lead nowhere
        radices[:] = network.get("/concentration") + 2 * sum(network.get("/dimension_weights"))
    elif kind == "dragonfly":
        radices[:] = radices.max()
    ports, rank_ports = int(radices.sum()), int(topology.ports_of_rank.sum())
    for_routing = ports * vcs if kind == "fat_tree" else 0
    if not (pipeline := system.router.pipeline):
        return int((ports + rank_ports) * _of_arbiter(Arbiter.ROUND_ROBIN, vcs) + for_routing)
    of_interfaces = rank_ports * _of_arbiter(pipeline.interface.arbiter, vcs)
    return int(_of_routers(pipeline, radices, vcs).sum() + of_interfaces + for_routing)


def _of_arbiter(arbiter: Arbiter, clients: IntArray | int) -> IntArray:
    """A shuffle takes two places from each number."""
    counts = {Arbiter.ROUND_ROBIN: np.greater(clients, 1), Arbiter.LEAST_RECENT: clients // 2}
    return np.asarray(counts.get(arbiter, 0), np.int64)


def _of_routers(pipeline: Pipeline, radices: IntArray, vcs: int) -> IntArray:
    draws, lanes = np.zeros_like(radices), radices * vcs
    if pipeline.output_side:
        draws += radices * _of_arbiter(pipeline.output_side.arbiter, vcs)
    if side := pipeline.input_side:
        draws += (lanes if pipeline.output_side else radices) * _of_arbiter(side.crossbar.arbiter, lanes)
        both = (side.allocator.of_outputs, side.allocator.of_heads)
        draws += 1 if side.allocator.is_wavefront else lanes * sum(_of_arbiter(each, lanes) for each in both)
    return draws
