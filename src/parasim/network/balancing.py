"""The settings of routing that looks at load."""

from dataclasses import dataclass
from enum import IntEnum

from parasim.network.settings import ROUTING, Reader


class Scope(IntEnum):
    """What a reading covers: one VC, or more of its port."""

    VC = 0
    MEAN = 1
    LEAST = 2
    MOST = 3


_FULLEST = 1e12  # no reading comes near it
_ROUTING_MODES = {"vc": Scope.VC, "port_ave": Scope.MEAN, "port_min": Scope.LEAST, "port_max": Scope.MOST}
_SENSOR_MODES = {
    f"{style}_{name}": scope
    for style in ("absolute", "normalized")
    for name, scope in zip(("vc", "port", "min", "max"), Scope, strict=True)
}


@dataclass(frozen=True)
class CongestionSensor:
    counts_output: bool  # the flits in an output queue or crossing the router to it
    counts_downstream: bool  # those that have left it and whose credits have not come back
    scope: Scope  # LEAST and MOST are the lesser and the greater of the VC's load and its port's mean
    is_normalised: bool  # by the room in the queues that it counts
    latency: int
    granularity: int  # readings are rounded to multiples of its inverse, unless it is 0
    minimum: float


@dataclass(frozen=True)
class Balancing:
    """A packet takes the least congested of its minimal options."""

    sensor: CongestionSensor
    scope: Scope  # a VC's own reading, or the mean, least or most of those of its port
    keeps_earlier_best: bool  # SuperSim's single router also draws from the best of each first few options


def routing_scope(network: Reader) -> Scope:
    if network.get("/topology") in ("single_router", "hyperx"):  # SuperSim reads no mode for these
        return Scope.VC
    return _ROUTING_MODES[network.modelled(f"{ROUTING}/mode", _ROUTING_MODES, default="vc")]


def read_balancing(network: Reader) -> Balancing | None:
    """None if routing is blind to load. The sensor's settings then have no effect."""
    routing, is_single = network.under(ROUTING), network.get("/topology") == "single_router"
    reductions = ["all_minimal", "least_congested_minimal"]
    is_reduced = routing.modelled("/reduction/algorithm", reductions, default="all_minimal") != "all_minimal"
    if is_single and is_reduced:
        raise routing.error("/reduction/algorithm", "has no effect on a single router: see routing/adaptive")
    if not (routing.flag("/adaptive", default=False) if is_single else is_reduced):
        return None
    balancing = Balancing(_read_sensor(network.under("/router")), routing_scope(network), is_single)
    if {balancing.scope, balancing.sensor.scope} != {Scope.VC} and network.get("/protocol_classes/1", None):
        raise network.refusal("/protocol_classes/1", "one protocol class where whole ports are sensed")
    return balancing


def _read_sensor(router: Reader) -> CongestionSensor:
    sensor = router.under("/congestion_sensor")
    sensor.modelled("/algorithm", ["buffer_occupancy"])
    sensor.modelled("/phantom", [False], default=False)
    counted = router.modelled("/congestion_mode", ["output", "downstream", "output_and_downstream"])
    mode = sensor.modelled("/mode", _SENSOR_MODES)
    is_normalised = mode.startswith("normalized")
    if is_normalised and "output" in counted and router.get("/output_queue_depth") == "infinite":
        raise sensor.error("/mode", "cannot be normalized while it counts infinite output queues")
    return CongestionSensor(
        counts_output="output" in counted,
        counts_downstream="downstream" in counted,
        scope=_SENSOR_MODES[mode],
        is_normalised=is_normalised,
        latency=sensor.integer("/latency"),
        granularity=sensor.integer("/granularity", least=0),
        minimum=min(sensor.number("/minimum"), _FULLEST),
    )
