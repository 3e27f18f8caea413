"""Systems that the kernel must refuse before it starts."""

import numpy as np

from parasim import limits
from parasim.engines.embedded import Traffic
from parasim.engines.flit.cycles.runs import LONGEST_RUN
from parasim.errors import InputError
from parasim.network.system import System

_FASTEST_LINK = 1024  # flits a cycle


def check_messages(traffic: Traffic) -> None:
    if (flits := traffic.flits.max(initial=1)) > LONGEST_RUN:
        raise InputError(f"a message of {flits:,} flits would take the flit engine days: use `engine: flow`")


def check_queues(system: System, largest_packet: int) -> None:
    """Every queue must hold a whole packet, and an interface must not be able to overfill its router's."""
    router = system.router
    external_latency = system.fabric.port_latency[: system.fabric.first_ejection_port]
    credits = router.interface_credits.at(external_latency)
    depths = {
        "/network/router/input_queue_depth": router.input_depth.at(system.fabric.port_latency).min(),
        "/network/interface/init_credits": credits.min(),
        "/network/router/output_queue_depth": router.output_depth or largest_packet,
    }
    for pointer, depth in depths.items():
        if depth < largest_packet:
            raise InputError(
                f"a packet of {largest_packet} flits does not fit in the {depth} that {pointer} allows. "
                "Make the queue deeper, or max_packet_size smaller"
            )
    room = router.input_depth.at(external_latency)
    may_back_up = router.output_depth is not None or router.routing_latency > 1
    for port in np.flatnonzero((credits > room) & (may_back_up | (room < 2 * largest_packet - 1)))[:1]:
        raise InputError(
            f"/network/interface/init_credits gives {credits[port]} credits, which would overflow the "
            f"{room[port]} flits of /network/router/input_queue_depth"
        )


def longest_event_delay(system: System, largest_packet: int) -> int:
    """In cycles. No event is scheduled further ahead."""
    fabric, router = system.fabric, system.router
    if fabric.port_speed.max() > _FASTEST_LINK:
        raise InputError(f"a link of the flit engine carries at most {_FASTEST_LINK} flits a cycle")
    sensing = router.balancing.sensor.latency if router.balancing else 0
    sending = np.ceil(largest_packet / fabric.port_speed.min())
    delay = (fabric.port_delay + fabric.port_latency).max() + sending + sensing + 2
    if delay > limits.MAX_DELAY_CYCLES:
        raise InputError(
            f"a packet and its credit take {delay:,.0f} cycles over one link and router, and the flit engine "
            f"takes at most {limits.MAX_DELAY_CYCLES:,}. Use a longer cycle"
        )
    return int(delay)
