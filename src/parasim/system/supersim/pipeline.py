"""From the settings of a router that is more than the plain output-queued one."""

from collections.abc import Collection

from parasim import limits
from parasim.system.hardware import Router
from parasim.system.pipeline import Allocator, Arbiter, InputSide, Pipeline, ProtocolClass, Scheduler
from parasim.system.routing.selection import CongestionSensor
from parasim.system.supersim.hardware import read_clock, read_depths, read_output_depth
from parasim.system.supersim.schemes import read_scheme
from parasim.system.supersim.selection import read_sensor
from parasim.system.supersim.settings import CHANNEL_CYCLE, END_POINT, ROUTER_CYCLE, Reader

_OUTPUT_QUEUED, _INPUT_QUEUED = "output_queued", "input_queued"
_ARCHITECTURES = (_OUTPUT_QUEUED, _INPUT_QUEUED, "input_output_queued")
_ARBITERS = {
    "lslp": Arbiter.ROUND_ROBIN,
    "lru": Arbiter.LEAST_RECENT,
    "random": Arbiter.RANDOM,
    "random_priority": Arbiter.RANDOM_START,
    "comparing": Arbiter.OLDEST,
}
_WAVEFRONTS = {"sequential": Arbiter.ROUND_ROBIN, "random": Arbiter.RANDOM_START}


def read_pipelined_router(settings: Reader, used_classes: Collection[int]) -> Router:
    network = settings.under("/network")
    router, interface = network.under("/router"), network.under("/interface")
    architecture = router.modelled("/architecture", _ARCHITECTURES)
    interface.modelled("/type", ["standard"])
    classes = _read_classes(network, used_classes)
    schemes = [each.scheme for each in classes if each.scheme]
    if settings.integer(ROUTER_CYCLE, most=10**12) > settings.integer(CHANNEL_CYCLE, most=10**12):
        settings.refuse(ROUTER_CYCLE, f"at most that of the channels, {settings.get(CHANNEL_CYCLE)}")
    has_inputs, has_outputs = architecture != _OUTPUT_QUEUED, architecture != _INPUT_QUEUED
    if not has_inputs:
        _check_whole_packets(router, interface)
    pipeline = Pipeline(
        cycle=settings.integer(ROUTER_CYCLE, most=10**12),
        crossing=router.integer("/crossbar/latency" if has_inputs else "/transfer_latency"),
        input_side=_read_input_side(router) if has_inputs else None,
        output_side=_read_scheduler(router.under("/output_crossbar_scheduler")) if has_outputs else None,
        interface=_read_scheduler(interface.under("/crossbar_scheduler")),
        ages_at_each_router=_metadata(settings) == "local_timestamp",
        sensor=_read_sensor(router, architecture) if any(each.reads_load for each in schemes) else None,
        classes=classes,
    )
    clock = read_clock(settings)
    router_cycle_s = clock.cycle_s * pipeline.cycle / settings.integer(CHANNEL_CYCLE, most=10**12)
    input_depth, interface_credits = read_depths(network)
    return Router(
        cycle_s=clock.cycle_s,
        vcs=sum(each.vcs for each in classes),
        routing_s=max(each.latency for each in schemes) * router_cycle_s,
        transfer_s=pipeline.crossing * router_cycle_s,
        crossbar_s=(router.integer("/output_crossbar/latency") if has_outputs else 1) * clock.cycle_s,
        interface_s=interface.integer("/crossbar/latency") * clock.cycle_s,
        input_depth=input_depth,
        interface_credits=interface_credits,
        output_depth=router.integer("/output_queue_depth") if has_inputs else read_output_depth(router),
        fixes_message_queue=False,
        injects_adaptively=False,
        ejects_on_same_parity=False,
        balancing=None,
        pipeline=pipeline,
    )


def _read_classes(network: Reader, used: Collection[int]) -> tuple[ProtocolClass, ...]:
    listed = network.get("/protocol_classes")
    if not isinstance(listed, list) or len(listed) <= max(used):
        raise network.error(
            "/protocol_classes", f"must be a list that has class {max(used)}, which is in use"
        )
    classes = []
    for number in range(len(listed)):
        own = network.under(f"/protocol_classes/{number}")
        vcs = own.integer("/num_vcs", most=limits.MAX_VCS)
        if number not in used:
            classes.append(ProtocolClass(vcs))
            continue
        own.modelled("/injection/algorithm", ["common"])
        scheme = read_scheme(own.under("/routing"), network.get("/topology"))
        classes.append(
            ProtocolClass(vcs, scheme, *map(own.flag, ("/injection/fixed_msg_vc", "/injection/adaptive")))
        )
    return tuple(classes)


def _check_whole_packets(router: Reader, interface: Reader) -> None:
    """SuperSim's output-queued router aborts unless a packet's flits follow each other without a gap."""
    router.modelled("/store_and_forward", [True])
    for scheduler in (router.under("/output_crossbar_scheduler"), interface.under("/crossbar_scheduler")):
        for key in ("/full_packet", "/packet_lock"):
            if not scheduler.flag(key) and router.root.integer(f"{END_POINT}/max_packet_size") > 1:
                scheduler.refuse(key, "true where an output-queued router has packets of several flits")


def _read_input_side(router: Reader) -> InputSide:
    return InputSide(
        allocator=_read_allocator(router.under("/vc_scheduler/allocator")),
        waits_for_switch=router.flag("/vca_swa_wait"),
        stores_packets=router.flag("/store_and_forward"),
        crossbar=_read_scheduler(router.under("/crossbar_scheduler")),
    )


def _read_allocator(allocator: Reader) -> Allocator:
    kind = allocator.modelled("/type", ["rc_separable", "cr_separable", "wavefront"])
    if kind == "wavefront":
        return Allocator(_WAVEFRONTS[allocator.modelled("/scheme", _WAVEFRONTS)], is_wavefront=True)
    return Allocator(
        of_outputs=_read_arbiter(allocator.under("/resource_arbiter")),
        of_heads=_read_arbiter(allocator.under("/client_arbiter")),
        heads_pick_first=kind == "cr_separable",
        rounds=allocator.integer("/iterations"),
        slips=allocator.flag("/slip_latch"),
    )


def _read_scheduler(scheduler: Reader) -> Scheduler:
    """An input asks for one output, so only the outputs' arbiters matter."""
    scheduler.modelled("/allocator/type", ["r_separable", "rc_separable", "cr_separable"])
    flags = map(scheduler.flag, ("/full_packet", "/packet_lock", "/idle_unlock"))
    return Scheduler(_read_arbiter(scheduler.under("/allocator/resource_arbiter")), *flags)


def _read_arbiter(arbiter: Reader) -> Arbiter:
    kind = _ARBITERS[arbiter.modelled("/type", _ARBITERS)]
    if kind is not Arbiter.OLDEST:
        return kind
    if _metadata(arbiter.root) == "zero":
        return Arbiter.RANDOM
    return Arbiter.YOUNGEST if arbiter.flag("/greater") else Arbiter.OLDEST


def _metadata(settings: Reader) -> str:
    kinds = ["zero", "local_timestamp", "creation_timestamp"]
    return str(settings.modelled("/metadata_handler/type", kinds, default="zero"))


def _read_sensor(router: Reader, architecture: str) -> CongestionSensor | None:
    if router.modelled("/congestion_sensor/algorithm", ["buffer_occupancy", "null_sensor"]) == "null_sensor":
        return None
    if architecture == _INPUT_QUEUED and router.get("/congestion_mode") == "output_and_downstream":
        raise router.error("/congestion_mode", 'must be "output" or "downstream" in an input-queued router')
    return read_sensor(router, read_clock(router.root).cycle_s)
