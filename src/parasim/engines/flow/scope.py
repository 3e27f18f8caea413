"""The settings that the flow engine cannot honour: all that make a queue push back or routing look at load."""

import numpy as np

from parasim.errors import InputError, located
from parasim.network.fabric import NO_ROUTER
from parasim.network.settings import ROUTING, Reader
from parasim.network.system import System

_ADVICE = "Use `engine: flit`"


def check_system(system: System) -> None:
    router, network = system.router, Reader(system.settings, "/network")
    balancing = "/adaptive" if network.get("/topology") == "single_router" else "/reduction/algorithm"
    features = (
        (router.output_depth is not None, "/router/output_queue_depth", "finite output queues"),
        (router.injects_adaptively, "/protocol_classes/0/injection/adaptive", "adaptive injection"),
        (router.balancing is not None, ROUTING + balancing, "adaptive routing"),
        (router.ejects_on_same_parity, f"{ROUTING}/mode", "routing by port on a torus"),
        (router.routing_latency > 1, f"{ROUTING}/latency", "routing that holds up an input queue"),
    )
    shortage = _shortage_of_credits(system)
    with located(system.name):
        for is_used, pointer, feature in features:
            if is_used:
                raise network.error(pointer, f"means {feature}, which the flow engine lacks. {_ADVICE}")
        if shortage:
            raise InputError(f"{shortage}. The flow engine has no back pressure. {_ADVICE}")


def _shortage_of_credits(system: System) -> str | None:
    router, fabric = system.router, system.fabric
    is_injection = fabric.port_source == NO_ROUTER
    leaving = 1 + np.where(is_injection, router.interface_latency, router.crossbar_latency)
    in_flight = np.ceil((leaving + 2 * fabric.port_latency) * fabric.port_speed).astype(np.int64)
    needed = in_flight + 2 * (system.end_point.packet_flits - 1)  # one packet comes in as another goes out
    credits = router.credits(fabric.port_latency, is_injection)
    port = (needed - credits).argmax()
    if credits[port] >= needed[port]:
        return None
    pointer = "/network/interface/init_credits" if is_injection[port] else "/network/router/input_queue_depth"
    return f"{pointer} gives {credits[port]} credits to a link that may stall with fewer than {needed[port]}"
