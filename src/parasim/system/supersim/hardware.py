"""From the settings of the clock, the end points and the routers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.system.hardware import Depth, EndPoint, Router
from parasim.system.links import Channel
from parasim.system.routing.selection import Scope
from parasim.system.supersim.selection import read_balancing, routing_scope
from parasim.system.supersim.settings import CHANNEL_CYCLE, END_POINT, ROUTER_CYCLE, Reader

_SEND_ORDERS = ("supersim", "program")


class Clock(NamedTuple):
    """SuperSim has no speeds or times: a link carries a flit a cycle, and a latency is a count of cycles."""

    cycle_s: float
    bytes_per_s: float

    def channel(self, cycles: ArrayLike) -> Channel:
        return Channel(self.bytes_per_s, np.multiply(cycles, self.cycle_s))


def read_clock(settings: Reader) -> Clock:
    units_per_second = settings.integer(f"{END_POINT}/units_per_second", most=10**18)
    cycle_s = settings.integer(CHANNEL_CYCLE, most=10**12) / units_per_second
    return Clock(cycle_s, settings.integer(f"{END_POINT}/bytes_per_flit") / cycle_s)


def read_end_point(settings: Reader) -> EndPoint:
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
        protocol_class=end_point.integer("/protocol_class", least=0, most=limits.MAX_VCS),
    )


def read_router(settings: Reader) -> Router:
    """The plain router. Refuses all else. docs/flit-engine.md says why the keys that are not read have no effect."""
    network = settings.under("/network")
    router, interface = network.under("/router"), network.under("/interface")
    traffic = network.under("/protocol_classes/0")
    router.modelled("/architecture", ["output_queued"])
    router.modelled("/store_and_forward", [True])
    interface.modelled("/type", ["standard"])
    traffic.modelled("/injection/algorithm", ["common"])
    cycle_s = read_clock(settings).cycle_s
    if settings.get(ROUTER_CYCLE) != settings.get(CHANNEL_CYCLE):
        raise settings.refusal(ROUTER_CYCLE, f"that of the channels, {settings.get(CHANNEL_CYCLE)}")
    for scheduler in (router.under("/output_crossbar_scheduler"), interface.under("/crossbar_scheduler")):
        _check_scheduler(scheduler, settings.integer(f"{END_POINT}/max_packet_size"))

    input_depth, interface_credits = read_depths(network)
    return Router(
        cycle_s=cycle_s,
        vcs=traffic.integer("/num_vcs", most=limits.MAX_VCS),
        routing_s=traffic.integer("/routing/latency") * cycle_s,
        transfer_s=router.integer("/transfer_latency") * cycle_s,
        crossbar_s=router.integer("/output_crossbar/latency") * cycle_s,
        interface_s=interface.integer("/crossbar/latency") * cycle_s,
        input_depth=input_depth,
        interface_credits=interface_credits,
        output_depth=read_output_depth(router),
        fixes_message_queue=traffic.flag("/injection/fixed_msg_vc"),
        injects_adaptively=traffic.flag("/injection/adaptive"),
        ejects_on_same_parity=routing_scope(network) != Scope.VC and network.get("/topology") == "torus",
        balancing=read_balancing(network, cycle_s),
    )


def _check_scheduler(scheduler: Reader, packet_flits: int) -> None:
    """Round robin, a whole packet at a time."""
    scheduler.modelled("/allocator/type", ["r_separable"])
    scheduler.modelled("/allocator/resource_arbiter/type", ["lslp"])
    for key in ("/full_packet", "/packet_lock"):
        if not scheduler.flag(key) and packet_flits > 1:
            raise scheduler.refusal(key, "true where packets have several flits")


def read_output_depth(router: Reader) -> int | None:
    if router.get("/output_queue_depth") == "infinite":
        return None
    try:
        return router.integer("/output_queue_depth")
    except InputError:
        raise router.error("/output_queue_depth", 'must be "infinite", or from 1 to 1e9 flits') from None


def read_depths(network: Reader) -> tuple[Depth, Depth]:
    """Of a router's input queues, and the credits with which an interface starts."""
    return (
        _read_depth(network.under("/router"), "/input_queue_mode", "/input_queue_depth", "/input_queue"),
        _read_depth(network.under("/interface"), "/init_credits_mode", "/init_credits", "/credits"),
    )


def _read_depth(settings: Reader, mode: str, depth: str, bounds: str) -> Depth:
    if settings.modelled(mode, ["fixed", "tailored"]) == "fixed":
        return Depth(0.0, settings.integer(depth), settings.integer(depth))
    least = settings.integer(f"{bounds}_min", least=0)
    if not settings.number(depth):
        raise settings.error(depth, "must be more than 0")
    return Depth(settings.number(depth), least, settings.integer(f"{bounds}_max", max(least, 1), most=2**32))
