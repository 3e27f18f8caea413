"""Routing by load: the congestion sensor, and the choice among a packet's options."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.kernel.draws import below, next_state
from parasim.engines.kernel.jit import Records, compiled, inlined, records, unsigned
from parasim.network.balancing import Scope
from parasim.network.system import System

_VC, _MEAN, _LEAST, _MOST = int(Scope.VC), int(Scope.MEAN), int(Scope.LEAST), int(Scope.MOST)
_TOLERANCE = 1e-6  # readings this close count as equal


class Sensor(NamedTuple):
    load: IntArray  # [port, VC], in flits
    scale: FloatArray  # by port: what one flit reads as
    rivals: IntArray  # by port: only options with the same number are compared
    settings: Records


def new_sensor(system: System, credits: IntArray) -> Sensor:
    fabric, balancing = system.fabric, system.router.balancing
    flags = dict.fromkeys(("is_on", "counts_output", "counts_downstream", "keeps_earlier_best"), np.bool_)
    settings = records(
        1,
        **flags,
        **dict.fromkeys(("latency", "granularity", "sensor_scope", "routing_scope"), np.int64),
        minimum=np.float64,
    )
    scale, rivals = np.ones(len(credits)), np.zeros(len(credits), np.int64)
    if balancing:
        sensor = balancing.sensor
        settings.is_on, settings.keeps_earlier_best = True, balancing.keeps_earlier_best
        settings.counts_output, settings.counts_downstream = sensor.counts_output, sensor.counts_downstream
        settings.latency, settings.granularity = sensor.latency, sensor.granularity
        settings.sensor_scope, settings.routing_scope = sensor.scope, balancing.scope
        settings.minimum = sensor.minimum
        if sensor.is_normalised:
            scale /= sensor.counts_downstream * credits + sensor.counts_output * (
                system.router.output_depth or 0
            )
        rivals[fabric.first_link_port :] = system.topology.link_direction
    return Sensor(np.zeros((len(credits), fabric.vcs), np.int64), scale, rivals, settings)


@compiled
def least_loaded(
    sensor: Sensor, outputs: Records, options: IntArray, drawn: int, random: int
) -> tuple[int, int]:
    """A random one of the emptiest rivals of the lane `drawn`, and the new random state."""
    settings, rivals = sensor.settings[0], sensor.rivals[unsigned(outputs[unsigned(drawn)].port)]
    least, best, ties, chosen, tickets = np.inf, drawn, 0, drawn, 0
    for index in range(len(options)):
        lane = options[unsigned(index)] + 0
        output = outputs[unsigned(lane)]
        if sensor.rivals[unsigned(output.port)] != rivals:
            continue
        reading = _congestion(sensor, output.port + 0, output.vc + 0)
        is_less = reading <= least - _TOLERANCE
        is_tie = reading < least + _TOLERANCE
        least, ties = min(least, reading), (0 if is_less else ties) + is_tie
        random = next_state(random)
        best = lane if is_tie & (below(random, ties) == 0) else best
        if settings.keeps_earlier_best:
            tickets += ties
            random = next_state(random)
            chosen = best if below(random, tickets) < ties else chosen
    return chosen if settings.keeps_earlier_best else best, random


@inlined
def _congestion(sensor: Sensor, port: int, vc: int) -> float:
    """Of one VC, or the mean, least or most of the port's VCs."""
    settings, load, scale = sensor.settings[0], sensor.load[unsigned(port)], sensor.scale[unsigned(port)]
    if settings.routing_scope == _VC:
        return _reading(settings, load, vc, scale)
    total, least, most = 0.0, np.inf, 0.0
    for each in range(len(load)):
        reading = _reading(settings, load, each, scale)
        total, least, most = total + reading, min(least, reading), max(most, reading)
    if settings.routing_scope == _MEAN:
        return total / len(load)
    return least if settings.routing_scope == _LEAST else most


@inlined
def _reading(settings: Records, load: IntArray, vc: int, scale: float) -> float:
    """The VC's load, its port's mean, or the lesser or greater of these two."""
    value = float(load[unsigned(vc)])
    if settings.sensor_scope != _VC:
        mean = 0.0
        for each in range(len(load)):
            mean += load[each]
        mean /= len(load)
        if settings.sensor_scope == _MEAN or (settings.sensor_scope == _MOST) == (mean > value):
            value = mean
    value *= scale
    if settings.granularity:
        value = np.floor(value * settings.granularity + 0.5) / settings.granularity
    return max(value, settings.minimum)
