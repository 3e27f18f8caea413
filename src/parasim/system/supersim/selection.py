"""From the settings of routing that looks at load."""

from parasim.system.routing.selection import Balancing, CongestionSensor, Scope
from parasim.system.supersim.settings import ROUTING, Reader

_FULLEST = 1e12  # no reading comes near it
ROUTING_MODES = {"vc": Scope.VC, "port_ave": Scope.MEAN, "port_min": Scope.LEAST, "port_max": Scope.MOST}
_SENSOR_MODES = {
    f"{style}_{name}": scope
    for style in ("absolute", "normalized")
    for name, scope in zip(("vc", "port", "min", "max"), Scope, strict=False)
}


def routing_scope(network: Reader) -> Scope:
    if network.get("/topology") in ("single_router", "hyperx"):  # SuperSim reads no mode for these
        return Scope.VC
    return ROUTING_MODES[network.modelled(f"{ROUTING}/mode", ROUTING_MODES, default="vc")]


def read_balancing(network: Reader, cycle_s: float) -> Balancing | None:
    """None if routing is blind to load. The sensor's settings then have no effect."""
    routing, is_single = network.under(ROUTING), network.get("/topology") == "single_router"
    reductions = ["all_minimal", "least_congested_minimal"]
    is_reduced = routing.modelled("/reduction/algorithm", reductions, default="all_minimal") != "all_minimal"
    if is_single and is_reduced:
        raise routing.error("/reduction/algorithm", "has no effect on a single router: see routing/adaptive")
    if not (routing.flag("/adaptive", default=False) if is_single else is_reduced):
        return None
    router = network.under("/router")
    router.modelled("/congestion_sensor/algorithm", ["buffer_occupancy"])
    router.modelled("/congestion_sensor/phantom", [False], default=False)
    balancing = Balancing(read_sensor(router, cycle_s), routing_scope(network), is_single)
    if {balancing.scope, balancing.sensor.scope} != {Scope.VC} and network.get("/protocol_classes/1", None):
        raise network.refusal("/protocol_classes/1", "one protocol class where whole ports are sensed")
    return balancing


def read_sensor(router: Reader, cycle_s: float) -> CongestionSensor:
    sensor = router.under("/congestion_sensor")
    has_phantom = sensor.flag("/phantom", default=False)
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
        latency_s=sensor.integer("/latency") * cycle_s,
        granularity=sensor.integer("/granularity", least=0),
        minimum=min(sensor.number("/minimum"), _FULLEST),
        offset=min(sensor.number("/offset"), _FULLEST) if sensor.get("/offset", None) else 0.0,
        phantom_share=sensor.number("/value_coeff") if has_phantom else 0.0,
        phantom_span=sensor.number("/length_coeff") if has_phantom else 0.0,
    )
