"""Queues that are too shallow, in the same words for all kernels."""

from collections.abc import Mapping

import numpy as np

from parasim.engines.fabric.clocked import ClockedSystem
from parasim.errors import InputError


def check_packet_fits(system: ClockedSystem, depths: Mapping[str, int], largest_packet: int) -> None:
    """`depths` are by the name of their setting."""
    for name, depth in depths.items():
        if depth < largest_packet:
            raise InputError(
                f"a packet of {largest_packet} flits does not fit in the {depth} that {system.setting(name)} allows. "
                "Make the queue deeper, or max_packet_size smaller"
            )


def check_interface_credits(system: ClockedSystem, overflows: np.ndarray) -> None:
    """`overflows` is by port of the ranks, which come first among the ports."""
    if overflows.any():
        port = overflows.argmax()
        raise InputError(
            f"{system.setting('interface_credits')} gives {system.credits[port]} credits, which would overflow the "
            f"{system.router.input_depth.at(system.ports.latency[port])} flits of {system.setting('input_depth')}"
        )
