"""From the settings under /network to a topology, and the check that its routing is one that we model."""

from collections.abc import Callable
from functools import partial

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.system.links import Attachment, Channel
from parasim.system.supersim.custom import read_custom
from parasim.system.supersim.hardware import read_clock
from parasim.system.supersim.settings import ROUTING, Reader, ranks_per_router
from parasim.system.topologies.dragonfly import Tier, dragonfly
from parasim.system.topologies.fat_tree import Stage, fat_tree
from parasim.system.topologies.grid import grid
from parasim.system.topologies.hyperx import hyperx
from parasim.system.topologies.single_router import single_router
from parasim.system.topology import Topology


def _channel(network: Reader, pointer: str) -> Channel:
    return read_clock(network.root).channel(network.integer(f"{pointer}/latency"))


def _attachment(network: Reader, ranks: int | None = None) -> Attachment:
    ports = network.integer("/interface_ports", most=limits.MAX_PORTS)
    return Attachment(ranks or ranks_per_router(network), ports, _channel(network, "/external_channel"))


def _is_scaled(network: Reader) -> bool:
    """Whether a channel's latency grows with the distance between its routers."""
    return bool(network.modelled("/channel_mode", ["fixed", "scalar"], default="fixed") == "scalar")


def _scaled_channel(network: Reader, pointer: str, distance: IntArray) -> Channel:
    """The scalar at `pointer` times the distance, rounded up. SuperSim holds the scalar in single precision."""
    if not 1e-6 <= network.number(pointer) <= 1e6:
        raise network.error(pointer, "must be between 1e-6 and 1e6")
    return read_clock(network.root).channel(np.ceil(float(np.float32(network.number(pointer))) * distance))


def _dimensions(network: Reader) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The routers along each dimension, and the parallel links between two of them."""
    widths, weights = network.integers("/dimension_widths"), network.integers("/dimension_weights")
    if len(widths) > limits.MAX_DIMENSIONS:
        raise network.error("/dimension_widths", f"must be {limits.MAX_DIMENSIONS} numbers or fewer")
    if len(weights) != len(widths) or max(weights) > limits.MAX_PARALLEL_LINKS:
        raise network.error(
            "/dimension_weights", f"must be {len(widths)} numbers, each {limits.MAX_PARALLEL_LINKS} or less"
        )
    return widths, weights


def _grid(network: Reader, wraps: bool) -> Topology:
    if network.get("/channel_mode", "fixed") != "fixed":
        raise network.error("/channel_mode", "has an effect only on a HyperX or a dragonfly")
    return grid(*_dimensions(network), _attachment(network), _channel(network, "/internal_channel"), wraps)


def _hyperx(network: Reader) -> Topology:
    def channel(dimension: int, distance: IntArray) -> Channel:
        if not _is_scaled(network):
            return _channel(network, "/internal_channel")
        scalar = network.get(f"/channel_scalars/{dimension}")
        if isinstance(scalar, int | float) and scalar <= 0:  # which SuperSim takes for 1
            return read_clock(network.root).channel(distance)
        return _scaled_channel(network, f"/channel_scalars/{dimension}", distance)

    widths, weights = _dimensions(network)
    if min(widths) < 2:
        raise network.error("/dimension_widths", "must each be 2 or more in a HyperX")
    in_dimension_order = network.get(f"{ROUTING}/algorithm", None) != "minimal"
    return hyperx(widths, weights, _attachment(network), channel, in_dimension_order)


def _dragonfly(network: Reader) -> Topology:
    def tier(reach: str, most_parallel: int) -> Tier:
        def channel(distance: IntArray) -> Channel:
            if _is_scaled(network):
                return _scaled_channel(network, f"/{reach}_scalar", distance)
            return _channel(network, f"/{reach}_channel")

        weight = network.integer(f"/{reach}_weight", most=most_parallel)
        return Tier(network.integer(f"/{reach}_width"), weight, channel)

    groups, members = tier("global", limits.MAX_GLOBAL_LINKS), tier("local", limits.MAX_PARALLEL_LINKS)
    return dragonfly(groups, members, _attachment(network))


def _fat_tree(network: Reader) -> Topology:
    listed = network.get("/down_up")
    form = "must list [down, up] ports for each level and then [down] for the top, as in [[8, 4], [4]]"
    if not isinstance(listed, list) or not 0 < len(listed) <= limits.MAX_DIMENSIONS:
        raise network.error("/down_up", form)
    levels = [network.integers(f"/down_up/{level}") for level in range(len(listed))]
    if [len(level) for level in levels] != [2] * (len(levels) - 1) + [1]:
        raise network.error("/down_up", form)
    channels = network.get("/internal_channels", [])
    if not isinstance(channels, list) or len(channels) != len(levels) - 1:
        raise network.error("/internal_channels", f"must list {len(levels) - 1}: one between each two levels")
    ranks, left_over = divmod(levels[0][0], network.integer("/interface_ports"))
    if left_over:
        raise network.error("/down_up/0/0", "must be a multiple of interface_ports")
    stages = [
        Stage(levels[below][1], levels[below + 1][0], _channel(network, f"/internal_channels/{below}"))
        for below in range(len(channels))
    ]
    return fat_tree(stages, _attachment(network, ranks))


# By SuperSim's name: what reads it, and the routing settings that we model, each with the values that it may have.
_TOPOLOGIES: dict[str, tuple[Callable[[Reader], Topology], dict[str, list[object]]]] = {
    "torus": (partial(_grid, wraps=True), {"algorithm": ["dimension_order"]}),
    "mesh": (partial(_grid, wraps=False), {"algorithm": ["dimension_order"]}),
    "single_router": (lambda network: single_router(_attachment(network)), {"algorithm": ["direct"]}),
    "fat_tree": (
        _fat_tree,
        {"algorithm": ["common_ancestor"], "least_common_ancestor": [True], "selection": ["all"]},
    ),
    "hyperx": (_hyperx, {"algorithm": ["dimension_order", "minimal"], "output_type": ["vc", "port"]}),
    "dragonfly": (_dragonfly, {"algorithm": ["minimal"]}),
    "custom": (read_custom, {}),  # ours alone
}
# Of the topologies that only SuperSim simulates, all that we need to know is how many ranks they hold.
_UNMODELLED_RANKS: dict[str, Callable[[Reader], int]] = {
    "butterfly": lambda network: (
        network.integer("/radix", least=2) ** network.integer("/stages", most=limits.MAX_DIMENSIONS)
        // network.integer("/interface_ports")
    ),
    "interface_only": lambda network: network.integer("/num_interfaces"),
}


def read_topology(network: Reader) -> Topology:
    read, _ = _TOPOLOGIES[network.modelled("/topology", _TOPOLOGIES)]
    return read(network)


def ranks_if_unmodelled(network: Reader) -> int | None:
    if count := _UNMODELLED_RANKS.get(str(network.get("/topology"))):
        limits.check_limit("ranks", count(network), limits.MAX_RANKS)
        return count(network)
    return None


def check_routing(network: Reader) -> None:
    kind, routing = network.modelled("/topology", _TOPOLOGIES), network.under(ROUTING)
    for key, modelled in _TOPOLOGIES[kind][1].items():
        routing.modelled(f"/{key}", modelled)
    is_adaptive = routing.get("/reduction/algorithm", "all_minimal") != "all_minimal"
    if kind == "custom" and routing.get("/algorithm") != "shortest_path":
        raise routing.error("/algorithm", 'must be "shortest_path" on a custom topology')
    if kind == "dragonfly":
        has_choice = max(network.integer("/global_weight"), network.integer("/local_weight")) > 1
        if routing.flag("/randomized_global") and has_choice and is_adaptive:
            raise routing.refusal("/randomized_global", "false where routing looks at congestion")
    if kind == "hyperx":
        if routing.integer("/max_outputs", least=0):  # 0 keeps all outputs, however they would be ranked
            routing.modelled("/output_algorithm", ["random"])
        if is_adaptive:
            raise routing.error("/reduction/algorithm", "has no effect on a HyperX: see output_algorithm")
        if routing.get("/algorithm") == "minimal":
            routing.modelled("/minimal", ["random"])
