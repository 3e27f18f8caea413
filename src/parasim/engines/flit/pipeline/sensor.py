"""The congestion sensor: a count of flits for each output VC, and what routing reads from the counts."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.jit.compiling import Records, inlined, records, unsigned
from parasim.engines.jit.machine import lowest_bit
from parasim.system.pipeline import Pipeline
from parasim.system.routing.selection import Scope

# The moments on a flit's way through an output at which it may begin or cease to count.
NEVER, CROSSING, SLOTTED, GRANTED, SENT, CREDITED = range(6)
_VC, _MEAN, _LEAST, _MOST = int(Scope.VC), int(Scope.MEAN), int(Scope.LEAST), int(Scope.MOST)
_SUM = int(Scope.SUM)


class Sensor(NamedTuple):
    load: FloatArray  # [port, VC]. It leaves out the phantoms, so it may be negative
    ports: Records  # `scale`: what one flit reads as. `span`: the channel cycles for which a phantom lasts
    settings: Records  # one row


def counted_span(pipeline: Pipeline) -> tuple[int, int]:
    if not (sensor := pipeline.sensor):
        return NEVER, NEVER
    start = CROSSING if sensor.counts_output or not pipeline.output_side else GRANTED
    if sensor.counts_downstream:
        return start, CREDITED
    return start, GRANTED if not pipeline.input_side else SLOTTED if pipeline.output_side else SENT


def new_sensor(system: ClockedSystem, pipeline: Pipeline) -> Sensor:
    ports = records(len(system.credits), scale=np.float64, span=np.int64)
    numbers = dict.fromkeys(("granularity", "minimum", "offset", "phantom_share"), np.float64)
    settings = records(1, scope=np.int64, latency=np.int64, **numbers)
    if sensor := pipeline.sensor:
        for field in ("scope", *numbers):
            settings[field] = getattr(sensor, field)
        settings.latency, ports.scale = system.cycles(sensor.latency_s), 1
        ports.span = np.clip(system.ports.latency * sensor.phantom_span, 1, 2**40)
        if sensor.is_normalised and pipeline.output_side:
            has_slot = sensor.counts_output and sensor.counts_downstream and bool(pipeline.input_side)
            own = sensor.counts_output * (system.router.output_depth or 0) + has_slot
            ports.scale /= sensor.counts_downstream * system.credits + own
        elif sensor.is_normalised:
            ports.scale /= system.credits
    return Sensor(np.zeros((len(ports), system.router.vcs)), ports, settings)


@inlined
def congestion(sensor: Sensor, port: int, vcs: int, scope: int) -> float:
    """The sum over a mask of VCs, or the mean, least or most of all VCs of the port."""
    is_own, count = scope in (_VC, _SUM), sensor.load.shape[1]
    vcs = vcs if is_own else (1 << count) - 1
    total, least, most = 0.0, np.inf, 0.0
    while vcs:
        reading = _reading(sensor, port, lowest_bit(vcs))
        total, least, most, vcs = total + reading, min(least, reading), max(most, reading), vcs & (vcs - 1)
    return total if is_own else total / count if scope == _MEAN else least if scope == _LEAST else most


@inlined
def _reading(sensor: Sensor, port: int, vc: int) -> float:
    settings, load = sensor.settings[0], sensor.load[unsigned(port)]
    flits = max(load[unsigned(vc)], 0.0)
    if settings.scope != _VC:
        total = 0.0
        for each in load:
            total += max(each, 0.0)
        mean = total / len(load)
        flits = (
            mean
            if settings.scope == _MEAN
            else min(flits, mean)
            if settings.scope == _LEAST
            else max(flits, mean)
        )
    reading = flits * sensor.ports[unsigned(port)].scale
    if settings.granularity:
        reading = np.floor(reading * settings.granularity + 0.5) / settings.granularity
    return settings.offset + max(reading, settings.minimum)
