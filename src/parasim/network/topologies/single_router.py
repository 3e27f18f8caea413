"""All ranks on one router."""

import numpy as np

from parasim import limits
from parasim.network.settings import Reader
from parasim.network.topology import ARRIVED, OptionSets, Routing, Topology, ranks_per_router


def single_router(network: Reader) -> Topology:
    ranks = ranks_per_router(network)
    limits.check_limit("ranks", ranks, limits.MAX_RANKS)
    no_links = np.empty(0, np.int64)

    def route(vcs: int) -> Routing:
        network.modelled("/protocol_classes/0/routing/algorithm", ["direct"])
        return OptionSets().routing(np.full((1, 1, 1), ARRIVED, np.int32), np.empty((0, vcs), np.int64))

    return Topology(
        router_names=["router"],
        router_of_rank=np.zeros(ranks, np.int64),
        interface_ports=network.integer("/interface_ports"),
        link_source=no_links,
        link_target=no_links,
        link_latency=no_links,
        route=route,
    )
