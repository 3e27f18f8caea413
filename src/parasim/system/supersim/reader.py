"""From resolved settings to a System."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any

from parasim.errors import InputError, located
from parasim.system.hardware import Router
from parasim.system.routing.selection import Selection
from parasim.system.supersim.hardware import read_end_point, read_router
from parasim.system.supersim.pipeline import read_pipelined_router
from parasim.system.supersim.settings import (
    CHANNEL_CYCLE,
    END_POINT,
    LABEL_OPTIONS,
    OWN_DEFAULTS,
    ROUTER_CYCLE,
    ROUTING,
    Reader,
    is_overridden,
)
from parasim.system.supersim.topologies import check_routing, ranks_if_unmodelled, read_topology
from parasim.system.system import NotModelled, System
from parasim.system.topology import Topology

if TYPE_CHECKING:
    from parasim.workloads.blast.generator import Traffic

_SECOND_APPLICATION = "/workload/applications/1/type"
# The settings under /network that decide which ranks there are and how many ports each has.
_SHAPE = ("topology", "dimension_widths", "concentration", "interface_ports", "global_width", "local_width")
_POINTERS = {
    **{key: f"/parasim/{key}" for key in OWN_DEFAULTS},
    "cores": f"{END_POINT}/cores",
    "packet_flits": f"{END_POINT}/max_packet_size",
    "units_per_second": f"{END_POINT}/units_per_second",
    "vcs": "/network/protocol_classes/0/num_vcs",
    "routing_s": f"/network{ROUTING}/latency",
    "input_depth": "/network/router/input_queue_depth",
    "interface_credits": "/network/interface/init_credits",
    "output_depth": "/network/router/output_queue_depth",
    "injects_adaptively": "/network/protocol_classes/0/injection/adaptive",
    "fixes_message_queue": "/network/protocol_classes/0/injection/fixed_msg_vc",
    "ejects_on_same_parity": f"/network{ROUTING}/mode",
}


def read_system(
    name: str,
    settings: dict[str, Any],
    overridden: Collection[str] = (),
    from_template: bool = False,
    protocol_classes: Collection[int] = (),
    lends_network: bool = False,
) -> System:
    """`overridden` are the pointers that the user changed. A template's `cores` are only a default.

    `protocol_classes` are those that carry traffic beside the graph's own. A file that `lends_network`
    was written for other applications, which are left out.
    """
    reader = Reader(settings)
    network = reader.under("/network")
    with located(name):
        end_point = read_end_point(reader)
        selection = Selection(settings["parasim"]["routing"], settings["parasim"]["queue_pairs"])
        background = _background(settings["parasim"]["background"])
        topology: Topology | InputError
        if ranks := ranks_if_unmodelled(network):
            topology, grid = network.refusal("/topology", "the topologies in docs/systems.md"), None
        else:
            topology = read_topology(network)
            ranks, grid = topology.ranks, topology.grid
    if not lends_network and reader.get(_SECOND_APPLICATION, None) is not None:
        topology = reader.refusal(_SECOND_APPLICATION, "one application")
    balancing = "adaptive" if network.get("/topology") == "single_router" else "reduction/algorithm"
    options = list(map(str, reader.get(f"/{LABEL_OPTIONS}", [])))
    used = {end_point.protocol_class, *protocol_classes}
    router, pipelined = (
        (topology, "") if isinstance(topology, NotModelled) else _router_or_error(reader, used)
    )
    return System(
        name=name,
        ranks=ranks,
        end_point=end_point,
        topology_or_error=topology,
        router_or_error=router,
        grid=grid,
        placement=settings["parasim"]["placement"],
        selection=selection,
        background=background,
        gains_cores=from_template and not is_overridden(_POINTERS["cores"], overridden),
        tuned=(*options, *(pointer for pointer in overridden if _tunes_network(pointer, reader))),
        setting_names=_POINTERS
        | {"balancing": f"/network{ROUTING}/{balancing}", "pipeline": " ".join(options) or pipelined},
        settings=settings,
    )


def _background(given: Any) -> "tuple[Traffic, ...]":
    if given in (None, OWN_DEFAULTS["background"]):
        return ()
    from parasim.workloads.blast.generator import read_background

    with located("background"):
        return read_background(given)


def _router_or_error(settings: Reader, used_classes: set[int]) -> tuple[Router | InputError, str]:
    """The plain router if it will do. Otherwise a pipelined one, with the first setting that asks for it."""
    cause = f"traffic in protocol class {max(used_classes)}"
    if used_classes == {0}:
        plain = _attempt(settings, _plain_router)
        if not isinstance(plain, NotModelled):
            return plain, ""
        cause = next(iter(plain.settings))
    return _attempt(settings, partial(read_pipelined_router, used_classes=used_classes)), cause


def _plain_router(settings: Reader) -> Router:
    check_routing(settings.under("/network"))
    return read_router(settings)


def _attempt(settings: Reader, read: Callable[[Reader], Router]) -> Router | InputError:
    try:
        with settings.collecting() as reader:
            router = read(reader)
    except InputError as error:
        return error.with_traceback(None)
    return router


def _tunes_network(pointer: str, settings: Reader) -> bool:
    if pointer == ROUTER_CYCLE:
        return bool(settings.get(ROUTER_CYCLE, None) != settings.get(CHANNEL_CYCLE))
    if pointer.startswith("/network/"):
        return pointer.split("/")[2] not in _SHAPE
    return pointer in (_POINTERS["packet_flits"], f"{END_POINT}/protocol_class")
