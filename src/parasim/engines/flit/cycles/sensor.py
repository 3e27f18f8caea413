"""Routing by load: the congestion sensor, and the choice among a packet's options."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.jit.compiling import Records, compiled, inlined, records, select, unsigned
from parasim.engines.jit.draws import below, next_state
from parasim.system.routing.selection import Scope

_VC, _MEAN, _LEAST, _MOST = int(Scope.VC), int(Scope.MEAN), int(Scope.LEAST), int(Scope.MOST)
_RESOLUTION = 1e-6  # of readings
_NO_RIVAL = 2**62


class Sensor(NamedTuple):
    load: IntArray  # [port, VC], in flits
    scale: FloatArray  # by port: what one flit reads as
    lanes: Records  # `congestion`, and `rivals`: only options with the same number there are compared
    settings: Records  # one row


def new_sensor(system: ClockedSystem, credits: IntArray) -> Sensor:
    fabric, balancing = system.fabric, system.router.balancing
    flags = ("is_on", "is_plain", "counts_output", "counts_downstream", "keeps_earlier_best")
    numbers = ("latency", "granularity", "sensor_scope", "routing_scope")
    settings = records(
        1, **dict.fromkeys(flags, np.bool_), **dict.fromkeys(numbers, np.int64), minimum=np.float64
    )
    scale, lanes = (
        np.ones(len(credits)),
        records(len(credits) * fabric.vcs, congestion=np.int64, rivals=np.int64),
    )
    if balancing:
        sensor = balancing.sensor
        settings.is_on, settings.keeps_earlier_best = True, balancing.keeps_earlier_best
        settings.counts_output, settings.counts_downstream = sensor.counts_output, sensor.counts_downstream
        settings.latency, settings.granularity = system.cycles(sensor.latency_s), sensor.granularity
        settings.sensor_scope, settings.routing_scope = sensor.scope, balancing.scope
        settings.minimum = sensor.minimum
        settings.is_plain = sensor.scope == balancing.scope == Scope.VC and not (
            sensor.is_normalised or sensor.minimum
        )
        if sensor.is_normalised:
            scale /= sensor.counts_downstream * credits + sensor.counts_output * (
                system.router.output_depth or 0
            )
        lanes.congestion = int(sensor.minimum / _RESOLUTION + 0.5)
        lanes.rivals.reshape(-1, fabric.vcs).T[:] = system.topology.links.direction
    return Sensor(np.zeros((len(credits), fabric.vcs), np.int64), scale, lanes, settings)


@inlined
def least_loaded(sensor: Sensor, options: IntArray, drawn: int, random: int) -> tuple[int, int]:
    """A random one of the emptiest rivals of the lane `drawn`, and the new random state."""
    rivals, keeps_earlier_best = sensor.lanes[unsigned(drawn)].rivals, sensor.settings[0].keeps_earlier_best
    least, best, ties, chosen, tickets = _NO_RIVAL - 1, drawn, 0, drawn, 0
    for option in options:
        lane = sensor.lanes[unsigned(option)]
        congestion = select(lane.rivals == rivals, lane.congestion, _NO_RIVAL)
        ties = select(congestion < least, 0, ties) + (congestion <= least)
        random = next_state(random)
        best = select((congestion <= least) & (below(random, ties) == 0), option, best)
        least = min(least, congestion)
        if keeps_earlier_best:
            tickets, random = tickets + ties, next_state(random)
            chosen = select(below(random, tickets) < ties, best, chosen)
    return select(keeps_earlier_best, chosen, best), random


@inlined
def update(sensor: Sensor, port: int, vc: int, change: int) -> None:
    load = sensor.load[unsigned(port)]
    load[unsigned(vc)] += change
    if sensor.settings[0].is_plain:
        sensor.lanes[unsigned(port * len(load) + vc)].congestion = load[unsigned(vc)]
    else:
        _read_port(sensor, port)


@compiled
def _read_port(sensor: Sensor, port: int) -> None:
    vcs = sensor.load.shape[1]
    for vc in range(vcs):
        sensor.lanes[port * vcs + vc].congestion = int(_congestion(sensor, port, vc) / _RESOLUTION + 0.5)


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
