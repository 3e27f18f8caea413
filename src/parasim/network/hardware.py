"""The settings of routers and end points, as the embedded engines model them."""

from dataclasses import dataclass

from parasim.errors import unknown
from parasim.network.settings import END_POINT, Reader

_SEND_ORDERS = ("supersim", "program")


@dataclass(frozen=True)
class EndPoint:
    cores: int
    bytes_per_flit: int
    packet_flits: int
    units_per_second: float  # all times in an engine are whole units
    shuffles_sends: bool  # when all ranks send at once, as SuperSim's event queue does
    message_overhead_s: float  # a send holds a core for this long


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
    input_depth: int
    interface_credits: int
    fixes_message_queue: bool  # a message's packets all take one port and VC of the interface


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
    router, interface = settings.under("/network/router"), settings.under("/network/interface")
    traffic = settings.under("/network/protocol_classes/0")
    router.modelled("/architecture", ["output_queued"])
    interface.modelled("/type", ["standard"])
    settings.modelled("/network/protocol_classes/1", [None], default=None)
    settings.modelled(f"{END_POINT}/protocol_class", [0])
    cycle = settings.integer("/simulator/channel_cycle_time", most=10**12)
    for clock in ("router", "interface"):
        if settings.get(f"/simulator/{clock}_cycle_time") != cycle:
            raise settings.refusal(f"/simulator/{clock}_cycle_time", f"that of the channels, {cycle}")

    traffic.modelled("/routing/mode", ["vc"], default="vc")
    traffic.modelled("/routing/reduction/algorithm", ["all_minimal"], default="all_minimal")
    traffic.modelled("/injection/algorithm", ["common"])
    traffic.modelled("/injection/adaptive", [False])
    router.modelled("/input_queue_mode", ["fixed"])
    router.modelled("/output_queue_depth", ["infinite"])
    interface.modelled("/init_credits_mode", ["fixed"])
    for scheduler in (router.under("/output_crossbar_scheduler"), interface.under("/crossbar_scheduler")):
        scheduler.modelled("/allocator/type", ["r_separable"])
        scheduler.modelled("/allocator/slip_latch", [True])
        scheduler.modelled("/allocator/resource_arbiter/type", ["lslp"])
    return Router(
        cycle=cycle,
        vcs=traffic.integer("/num_vcs", most=64),
        routing_latency=traffic.integer("/routing/latency"),
        transfer_latency=router.integer("/transfer_latency"),
        crossbar_latency=router.integer("/output_crossbar/latency"),
        interface_latency=interface.integer("/crossbar/latency"),
        external_latency=settings.integer("/network/external_channel/latency"),
        input_depth=router.integer("/input_queue_depth"),
        interface_credits=interface.integer("/init_credits"),
        fixes_message_queue=traffic.flag("/injection/fixed_msg_vc"),
    )
