"""Systems that the kernel must refuse before it starts."""

import numpy as np

from parasim import limits
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.flit.queue_checks import check_interface_credits, check_packet_fits
from parasim.errors import InputError
from parasim.system.pipeline import Pipeline


def check_system(system: ClockedSystem) -> None:
    if not system.topology.is_single_homed or not np.allclose(system.ports.speed, 1):
        raise InputError(
            f"{system.setting('pipeline')} needs links of one speed, and each rank on one switch"
        )
    limits.check_limit("VCs in all protocol classes", system.router.vcs, limits.MAX_PIPELINE_VCS)


def check_queues(system: ClockedSystem, pipeline: Pipeline, largest_packet: int) -> None:
    """A queue that takes only whole packets must hold one, and an interface must not overfill its router's."""
    router, inward, side = system.router, system.is_injection, pipeline.input_side
    room = router.input_depth.at(system.ports.latency)
    port = pipeline.output_side or (side and side.crossbar)
    takes_whole = {
        "input_depth": (not side or side.stores_packets or (port and port.needs_whole_packet), room.min()),
        "interface_credits": (
            not side or side.stores_packets or pipeline.interface.needs_whole_packet,
            system.credits[inward].min(),
        ),
        "output_depth": (
            pipeline.output_side and (not side or side.crossbar.needs_whole_packet),
            router.output_depth or largest_packet,
        ),
    }
    check_packet_fits(
        system, {name: depth for name, (must, depth) in takes_whole.items() if must}, largest_packet
    )
    check_interface_credits(system, system.credits[inward] > room[inward])


def longest_delays(system: ClockedSystem, pipeline: Pipeline, sensing: int, fading: int) -> tuple[int, int]:
    """How far ahead events are scheduled, in cycles of the routers and of the channels."""
    routing = max(each.scheme.latency for each in pipeline.classes if each.scheme)
    queued = 0
    if not pipeline.output_side and pipeline.cycle < system.cycle:
        queued = min(system.router.output_depth or 0, int(system.credits.max()) * system.router.vcs)
    channel = int((system.ports.flight + system.ports.latency).max()) + pipeline.crossing + queued
    delays = max(routing, pipeline.crossing, sensing) + 2, max(channel, fading) + 2
    limits.check_limit(
        "cycles for a flit and its credit over one link and router", max(delays), limits.MAX_DELAY_CYCLES
    )
    return delays
