"""Fluid FIFO queues. Times are in cycles and amounts in flits, both real numbers.

A queue stands for the like VCs of all ports of a group. Each port is a lane with a backlog of its own: packets
pick their port at random, so the backlogs drift apart, and the slowest lane decides when a message is whole.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, offsets
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flow.chance import exponential, new_dice, normal
from parasim.engines.flow.port_groups import PortGroups
from parasim.engines.jit.compiling import Records, compiled, inlined, records, unsigned

MOST_LANES = 16  # of a wider group of links, only this many ports are followed


class Queues(NamedTuple):
    rows: Records
    lanes: FloatArray  # their backlogs
    scratch: FloatArray  # by lane of one queue
    vc_waits: FloatArray  # by VC of one lane
    dice: Records
    packet: float  # in flits


def new_queues(
    fabric: Fabric, groups: PortGroups, is_used: np.ndarray, packet_flits: int, seed: int
) -> Queues:
    _, member, members = np.unique(groups.queue_of, return_index=True, return_counts=True)
    port = member // fabric.vcs
    group = groups.of_port[port]
    ports = np.bincount(groups.of_port)[group]
    lanes = np.where(port < fabric.first_link_port, ports, np.minimum(ports, MOST_LANES))
    rows = records(
        len(member),
        time=np.float64,  # up to which the rest is known
        inflow=np.float64,  # flits a cycle
        backlog=np.float64,
        arrived=np.float64,  # since the start
        announced=np.float64,  # yet to arrive, of the trains that are flowing in
        arrived_when_idle=np.float64,
        capacity=np.float64,  # of the whole group, in flits a cycle
        ports=np.float64,
        delay=np.float64,
        flight=np.float64,
        trains=np.int32,  # flowing in
        vcs=np.int32,  # on each port
        station=np.int32,  # where it leads
        rank=np.int32,  # that it feeds, or NO_RANK
        first_lane=np.uint32,
        end_lane=np.uint32,
        first_rival=np.int32,  # the group's queues, this one included
        end_rival=np.int32,
        has_rivals=np.bool_,  # whether any message can come to another of them
    )
    rows.capacity, rows.ports, rows.vcs = ports * fabric.port_speed[port], ports, members // ports
    rows.has_rivals = np.bincount(group, is_used)[group] > 1
    rows.delay, rows.flight = fabric.port_delay[port], fabric.port_flight[port]
    rows.station, rows.rank = fabric.queue_station[member], fabric.port_rank[port]
    rows.first_lane, rows.end_lane = offsets(lanes)[:-1], offsets(lanes)[1:]
    rows.first_rival = np.searchsorted(group, group)
    rows.end_rival = np.searchsorted(group, group, "right")
    return Queues(
        rows,
        np.zeros(lanes.sum()),
        np.zeros(lanes.max()),
        np.zeros(fabric.vcs),
        new_dice(seed),
        float(packet_flits),
    )


@inlined
def begin_inflow(queue: Records, rate: float, flits: float) -> None:
    queue.inflow += rate
    queue.announced += flits
    queue.trains += 1


@inlined
def end_inflow(queue: Records, rate: float) -> None:
    queue.inflow -= rate
    queue.trains -= 1
    if not queue.trains:  # so that rounding does not add up
        queue.inflow = queue.announced = 0


@inlined
def served(queue: Records) -> float:
    return queue.arrived - queue.backlog


@inlined
def advance(queues: Queues, queue: Records, now: float) -> None:
    """Bring the queue's group up to `now`. No inflow has changed since the last time."""
    span = now - queue.time
    if span <= 0:
        return
    if not queue.has_rivals:
        _flow(queues, queue, now, queue.capacity * span)
        return
    _advance_rivals(queues, queue, now)


@compiled
def _advance_rivals(queues: Queues, queue: Records, now: float) -> None:
    span = now - queue.time
    per_vc, spare = _round_robin(queues, queue, span)
    for index in range(queue.first_rival, queue.end_rival):
        rival = queues.rows[unsigned(index)]
        _flow(queues, rival, now, max(per_vc * rival.vcs, _demand(rival, span) + spare))


@inlined
def _demand(queue: Records, span: float) -> float:
    return queue.backlog + queue.inflow * span


@inlined
def _round_robin(queues: Queues, queue: Records, span: float) -> tuple[float, float]:
    """What the group can send from each VC that never runs dry, and what capacity it leaves unused."""
    per_vc = 0.0
    while True:
        left, hungry_vcs = queue.capacity * span, 0
        for index in range(queue.first_rival, queue.end_rival):
            rival = queues.rows[unsigned(index)]
            if _demand(rival, span) <= per_vc * rival.vcs:
                left -= _demand(rival, span)
            else:
                hungry_vcs += rival.vcs
        if not hungry_vcs:
            return per_vc, left
        if left / hungry_vcs <= per_vc:
            return per_vc, -inf
        per_vc = left / hungry_vcs


@inlined
def _flow(queues: Queues, queue: Records, now: float, service: float) -> None:
    arrivals = queue.inflow * (now - queue.time)
    queue.time = now
    queue.arrived += arrivals
    queue.announced -= arrivals
    if queue.ports == 1:
        queue.backlog = queues.lanes[queue.first_lane] = max(queue.backlog + arrivals - service, 0.0)
    elif arrivals > 0:
        _spray(queues, queue, arrivals / queue.ports, service / queue.ports)
    elif queue.backlog > 0:
        lanes = queues.lanes[queue.first_lane : queue.end_lane]
        for lane in range(len(lanes)):
            lanes[lane] = max(lanes[lane] - service / queue.ports, 0.0)
        add_up(queue, lanes)
    if queue.backlog == 0:
        queue.arrived_when_idle = queue.arrived


@inlined
def _spray(queues: Queues, queue: Records, arrivals: float, service: float) -> None:
    """Each lane's backlog moves as a Brownian motion that is reflected at zero. The amounts are for one lane."""
    lanes, dice = queues.lanes[queue.first_lane : queue.end_lane], queues.dice[0]
    draw_shares(queues, queues.scratch, len(lanes), arrivals)
    variance = arrivals * queues.packet * (1 - 1 / len(lanes))
    own_turn = queues.packet * min(arrivals / service, 1.0) / 2  # the fluid counts this as waiting
    for lane in range(len(lanes)):
        rise = queues.scratch[lane] - service
        above_lowest = (rise + sqrt(rise * rise + 2 * variance * exponential(dice))) / 2
        lanes[lane] = max(lanes[lane] + rise, above_lowest - own_turn, 0.0)
    add_up(queue, lanes)


@inlined
def draw_shares(queues: Queues, shares: FloatArray, count: int, mean: float) -> None:
    """Deal packets at random into shares[:count], by the normal approximation of the multinomial distribution."""
    dice, deviation, total = queues.dice[0], sqrt(mean * queues.packet), 0.0
    for index in range(count):
        shares[index] = deviation * normal(dice)
        total += shares[index]
    for index in range(count):
        shares[index] += mean - total / count


@inlined
def add_up(queue: Records, lanes: FloatArray) -> None:
    total = 0.0
    for backlog in lanes:
        total += backlog
    queue.backlog = total * queue.ports / len(lanes)


@inlined
def time_to_serve(queues: Queues, queue: Records, flits: float) -> float:
    """How long the queue's first `flits` take, given what is known of its rivals."""
    if not queue.has_rivals:
        return flits / queue.capacity
    vcs, backlog, inflow, announced = 0, -queue.backlog, -queue.inflow, -queue.announced
    for index in range(queue.first_rival, queue.end_rival):
        rival = queues.rows[unsigned(index)]
        backlog += rival.backlog
        inflow += rival.inflow
        announced += rival.announced
        if rival.backlog > 0 or rival.trains:
            vcs += rival.vcs
    if not (queue.backlog > 0 or queue.trains):
        vcs += queue.vcs
    time = min(flits * vcs / queue.vcs, flits + max(backlog + announced, 0.0)) / queue.capacity
    if inflow < queue.capacity:
        time = min(time, (flits + max(backlog, 0.0)) / (queue.capacity - inflow))
    return time
