"""Topologies that only SuperSim simulates. All that we need to know of them is how many ranks they hold."""

from collections.abc import Callable

from parasim import limits
from parasim.network.settings import Reader


def _butterfly_ranks(network: Reader) -> int:
    ports: int = network.integer("/radix", least=2) ** network.integer("/stages", most=16)
    return ports // network.integer("/interface_ports")


_RANK_COUNTS: dict[str, Callable[[Reader], int]] = {
    "butterfly": _butterfly_ranks,
    "interface_only": lambda network: network.integer("/num_interfaces"),
}


def ranks_if_unmodelled(network: Reader) -> int | None:
    count = _RANK_COUNTS.get(str(network.get("/topology")))
    if count is None:
        return None
    limits.check_limit("ranks", count(network), limits.MAX_RANKS)
    return count(network)
