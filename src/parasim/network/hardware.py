"""The settings of routers and end points, as the embedded engines model them."""

from dataclasses import dataclass

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError, unknown
from parasim.network.balancing import Balancing, Scope, read_balancing, routing_scope
from parasim.network.settings import END_POINT, Reader

_SEND_ORDERS = ("supersim", "program")


@dataclass(frozen=True)
class EndPoint:
    cores: int
    bytes_per_flit: int
    packet_flits: int
    units_per_second: float  # all times in an engine are whole units
    shuffles_sends: bool  # those of one instant, as SuperSim's event queue does
    message_overhead_s: float  # a send holds a core for this long


@dataclass(frozen=True)
class Depth:
    """The flits that an input queue holds: so many for each cycle of its channel's latency, within bounds."""

    per_cycle: float
    least: int
    most: int

    def at(self, latency: IntArray | int) -> IntArray:
        return np.clip(np.ceil(self.per_cycle * latency), self.least, self.most).astype(np.int64)


@dataclass(frozen=True)
class Router:
    """An output-queued router. Latencies are in cycles, and depths in flits."""

    cycle: int  # in time units
    vcs: int
    routing_latency: int
    transfer_latency: int
    crossbar_latency: int
    interface_latency: int  # of the interface's crossbar
    external_latency: int  # of the channels between a rank and its router
    input_depth: Depth
    interface_credits: Depth
    output_depth: int | None  # None is infinite
    fixes_message_queue: bool  # a message's packets all take one port and VC of the interface
    injects_adaptively: bool  # into the emptiest queue of the interface
    ejects_on_same_parity: bool  # a torus that routes by port keeps a packet on odd or on even VCs to the end
    balancing: Balancing | None

    def credits(self, latency: IntArray, is_injection: np.ndarray) -> IntArray:
        """What each VC of these channels starts with."""
        return np.where(is_injection, self.interface_credits.at(latency), self.input_depth.at(latency))


def read_end_point(settings: Reader) -> EndPoint:
    settings.modelled("/workload/applications/1/type", [None], default=None)
    settings.modelled("/workload/applications/0/type", ["paragraph"])
    end_point = settings.under(END_POINT)
    send_order = settings.get("/parasim/send_order")
    if send_order not in _SEND_ORDERS:
        raise unknown("send_order", send_order, _SEND_ORDERS)
    return EndPoint(
        cores=end_point.integer("/cores"),
        bytes_per_flit=end_point.integer("/bytes_per_flit"),
        packet_flits=end_point.integer("/max_packet_size"),
        units_per_second=float(end_point.integer("/units_per_second", most=10**18)),
        shuffles_sends=send_order == "supersim",
        message_overhead_s=settings.number("/parasim/message_overhead_s"),
    )


def read_router(settings: Reader) -> Router:
    """Refuses what is not modelled. docs/flit-engine.md says why the keys that are not read have no effect."""
    network = settings.under("/network")
    router, interface = network.under("/router"), network.under("/interface")
    traffic = network.under("/protocol_classes/0")
    router.modelled("/architecture", ["output_queued"])
    router.modelled("/store_and_forward", [True])
    interface.modelled("/type", ["standard"])
    traffic.modelled("/injection/algorithm", ["common"])
    settings.modelled(f"{END_POINT}/protocol_class", [0])
    cycle = settings.integer("/simulator/channel_cycle_time", most=10**12)
    if settings.get("/simulator/router_cycle_time") != cycle:
        raise settings.refusal("/simulator/router_cycle_time", f"that of the channels, {cycle}")
    for scheduler in (router.under("/output_crossbar_scheduler"), interface.under("/crossbar_scheduler")):
        _check_scheduler(scheduler, settings.integer(f"{END_POINT}/max_packet_size"))

    return Router(
        cycle=cycle,
        vcs=traffic.integer("/num_vcs", most=limits.MAX_VCS),
        routing_latency=traffic.integer("/routing/latency"),
        transfer_latency=router.integer("/transfer_latency"),
        crossbar_latency=router.integer("/output_crossbar/latency"),
        interface_latency=interface.integer("/crossbar/latency"),
        external_latency=network.integer("/external_channel/latency"),
        input_depth=_read_depth(router, "/input_queue_mode", "/input_queue_depth", "/input_queue"),
        interface_credits=_read_depth(interface, "/init_credits_mode", "/init_credits", "/credits"),
        output_depth=_read_output_depth(router),
        fixes_message_queue=traffic.flag("/injection/fixed_msg_vc"),
        injects_adaptively=traffic.flag("/injection/adaptive"),
        ejects_on_same_parity=routing_scope(network) != Scope.VC and network.get("/topology") == "torus",
        balancing=read_balancing(network),
    )


def _check_scheduler(scheduler: Reader, packet_flits: int) -> None:
    """Round robin, a whole packet at a time."""
    scheduler.modelled("/allocator/type", ["r_separable"])
    scheduler.modelled("/allocator/resource_arbiter/type", ["lslp"])
    for key in ("/full_packet", "/packet_lock"):
        if not scheduler.flag(key) and packet_flits > 1:
            raise scheduler.refusal(key, "true where packets have several flits")


def _read_output_depth(router: Reader) -> int | None:
    if router.get("/output_queue_depth") == "infinite":
        return None
    try:
        return router.integer("/output_queue_depth")
    except InputError:
        raise router.error("/output_queue_depth", 'must be "infinite", or from 1 to 1e9 flits') from None


def _read_depth(settings: Reader, mode: str, depth: str, bounds: str) -> Depth:
    if settings.modelled(mode, ["fixed", "tailored"]) == "fixed":
        return Depth(0.0, settings.integer(depth), settings.integer(depth))
    least = settings.integer(f"{bounds}_min", least=0)
    if not settings.number(depth):
        raise settings.error(depth, "must be more than 0")
    return Depth(settings.number(depth), least, settings.integer(f"{bounds}_max", max(least, 1), most=2**32))
