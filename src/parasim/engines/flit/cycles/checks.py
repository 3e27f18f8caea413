"""Systems that the kernel must refuse before it starts."""

import numpy as np

from parasim import limits
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.flit.cycles.runs import LONGEST_RUN
from parasim.engines.flit.queue_checks import check_interface_credits, check_packet_fits
from parasim.engines.runtime.embedded import Traffic
from parasim.errors import InputError

_FASTEST_LINK = 1024  # flits a cycle


def check_messages(traffic: Traffic) -> None:
    if (flits := traffic.flits.max(initial=1)) > LONGEST_RUN:
        raise InputError(f"a message of {flits:,} flits would take the flit engine days: use `engine: flow`")


def check_queues(system: ClockedSystem, largest_packet: int) -> None:
    """Every queue must hold a whole packet, and an interface must not be able to overfill its router's."""
    router = system.router
    external_latency, credits = system.ports.latency[system.is_injection], system.credits[system.is_injection]
    depths = {
        "input_depth": router.input_depth.at(system.ports.latency).min(),
        "interface_credits": credits.min(),
        "output_depth": router.output_depth or largest_packet,
    }
    check_packet_fits(system, depths, largest_packet)
    room = router.input_depth.at(external_latency)
    may_back_up = router.output_depth is not None or system.routing_latency > 1
    check_interface_credits(system, (credits > room) & (may_back_up | (room < 2 * largest_packet - 1)))


def longest_event_delay(system: ClockedSystem, largest_packet: int) -> int:
    """In cycles. No event is scheduled further ahead."""
    fabric, router = system.fabric, system.router
    if fabric.port_speed.max() > _FASTEST_LINK:
        raise InputError(f"a link of the flit engine carries at most {_FASTEST_LINK} flits a cycle")
    sensing = system.cycles(router.balancing.sensor.latency_s) if router.balancing else 0
    sending = np.ceil(largest_packet / fabric.port_speed.min())
    delay = (fabric.port_delay + fabric.port_latency).max() + sending + sensing + 2
    if delay > limits.MAX_DELAY_CYCLES:
        raise InputError(
            f"a packet and its credit take {delay:,.0f} cycles over one link and router, and the flit engine "
            f"takes at most {limits.MAX_DELAY_CYCLES:,}. Use a longer cycle"
        )
    return int(delay)
