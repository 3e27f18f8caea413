"""What the kernel knows of ports, queues and messages, and how that follows from a system.

A lane is one VC of one link: an output queue, the channel, and the input queue at its far end.
Lanes are numbered as the fabric's queues. So that links can have any speed, ports and inputs keep their time
in ticks, which are fractions of a cycle.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.switch_tree import Outlets
from parasim.engines.fabric.tables import NO_ROUTER
from parasim.engines.flit.cycles.checks import check_messages, check_queues, longest_event_delay
from parasim.engines.flit.cycles.runs import MESSAGE_MASK, Runs, new_runs
from parasim.engines.flit.cycles.sensor import Sensor, new_sensor
from parasim.engines.jit.calendar import Calendar, new_calendar
from parasim.engines.jit.compiling import Records, records
from parasim.engines.jit.draws import first_state
from parasim.engines.jit.machine import cache_lines
from parasim.engines.jit.slots import new_slots
from parasim.engines.runtime.embedded import Traffic
from parasim.errors import located

TICK_BITS = 20
NONE = -1
UNLIMITED = 2**62

# The kinds of event, in the order that they take within a cycle. The subject is a lane, but for PORT_FREE.
LOAD = 0  # the congestion sensor learns of `flits` more or fewer
ROUTED = 1  # the packet at the front of the input has been routed
ARRIVED = 2  # a packet is whole in the input queue
CREDIT = 3  # the sender learns of room for a flit
FLIT_LEFT = 4  # a flit has left the output queue
TRANSFERRED = 5  # a packet has crossed the router to the output queue
PORT_FREE = 6  # the port has sent the last flit of a packet
KINDS = 7


class State(NamedTuple):
    ports: Records
    outputs: Records  # by lane
    inputs: Records  # by lane
    messages: Records
    slots: IntArray  # of the messages on their way
    runs: Runs
    calendar: Calendar
    sensor: Sensor
    due: IntArray  # the ports that send in this cycle
    shares: IntArray  # of one message, by lane of its interface
    outlets: Outlets  # of switches that reduce
    turns: IntArray  # by outlet: which of its lanes gets the next flit
    shared: Records  # one row: settings, the clock and counters


def new_state(system: ClockedSystem, traffic: Traffic, outlets: Outlets, seed: int, room: int) -> State:
    fabric, credits = system.fabric, system.credits
    largest_packet = min(system.end_point.packet_flits, int(traffic.flits.max(initial=1)))
    with located(system.name):
        check_messages(traffic)
        check_queues(system, largest_packet)
        longest_delay = longest_event_delay(system, largest_packet)
    ports = _ports(system, credits, largest_packet)
    outputs, inputs = _outputs(system, credits), _inputs(system, ports)
    shared = _shared(system, seed)
    shared.settling = longest_delay
    messages = min(room * (len(traffic.flits) + 4096), MESSAGE_MASK)
    message_fields = dict.fromkeys(("source", "destination", "router", "node"), np.int32)
    return State(
        ports=ports,
        outputs=outputs,
        inputs=inputs,
        messages=records(messages, flits_left=np.int64, last=np.int64, **message_fields),
        slots=new_slots(messages),
        runs=new_runs(room * (8 * len(outputs) + (1 << 17)), outputs, inputs),
        calendar=new_calendar(KINDS, longest_delay, room * (4 * len(outputs) + (1 << 15))),
        sensor=new_sensor(system, credits),
        due=np.zeros(len(ports) + 1, np.int32),
        shares=np.zeros(fabric.interface_ports * fabric.vcs, np.int64),
        outlets=outlets,
        turns=np.zeros(len(outlets.start) - 1, np.int64),
        shared=shared,
    )


def _ports(system: ClockedSystem, credits: IntArray, largest_packet: int) -> Records:
    fabric, router = system.fabric, system.router
    ports = cache_lines(
        len(fabric.port_target),
        eligible=np.int64,  # a bit for each VC that has a packet and the credits for it
        free_tick=np.int64,
        flit_ticks=np.int64,
        flits_sent=np.int64,
        flight=np.int32,  # cycles from sending a flit until it arrives
        latency=np.int32,
        rank=np.int32,  # that it feeds, or NO_RANK
        routing_in_flight=np.int32,  # the cycles of routing that pass before the ARRIVED event
        turn=np.int8,  # the VC that goes first
        is_awake=np.bool_,  # it is due, or will be told when it is free
        counts_credits=np.bool_,
        counts_leaving=np.bool_,
    )
    is_injection, is_ejection = system.is_injection, fabric.port_target == NO_ROUTER
    ports.flit_ticks = (1 << TICK_BITS) / fabric.port_speed
    ports.latency, ports.flight, ports.rank = fabric.port_latency, fabric.port_flight, fabric.port_rank
    # The input of a fast link routes several packets at once, to keep up with it.
    ports.routing_in_flight = np.where(fabric.port_speed > 1, system.routing_latency, 1)

    # Events that can change nothing are left out.
    has_finite_outputs = router.output_depth is not None
    never_backs_up = is_ejection | (not has_finite_outputs and system.routing_latency == 1)
    may_run_out = credits < ports.flight + fabric.port_latency + 3 * (largest_packet - 1)
    senses_credits = router.balancing is not None and router.balancing.sensor.counts_downstream
    ports.counts_credits = ~never_backs_up | may_run_out | (fabric.port_speed != 1) | senses_credits
    ports.counts_leaving = np.where(is_injection, router.injects_adaptively, has_finite_outputs)
    return ports


def _outputs(system: ClockedSystem, credits: IntArray) -> Records:
    vcs = system.fabric.vcs
    lanes = np.arange(len(credits) * vcs)
    outputs = cache_lines(
        len(lanes),
        head=np.int32,
        tail=np.int32,
        port=np.int32,
        vc=np.int32,
        credits=np.int64,
        queued=np.int64,  # flits that have not begun to leave
        ever_queued=np.int64,
        present=np.int64,  # flits that have not left, where the port counts them leaving
        reserved=np.int64,  # those and the ones that are crossing the router to here
        first_waiter=np.int32,  # the inputs whose packets wait for room here, in order
        last_waiter=np.int32,
    )
    outputs.port, outputs.vc = np.divmod(lanes, vcs)
    outputs.credits, outputs.first_waiter = np.repeat(credits, vcs), NONE
    return outputs


def _inputs(system: ClockedSystem, ports: Records) -> Records:
    """Each row repeats what it needs of its port, which spares the kernel a second cache miss."""
    fabric = system.fabric
    inputs = cache_lines(
        len(ports) * fabric.vcs,
        head=np.int32,
        tail=np.int32,
        free_tick=np.int64,
        message=np.int32,  # of the packet at the front, which is being routed or waits for room
        flits=np.int32,  # 0 if there is none
        next_waiter=np.int32,
        station=np.int32,
        flit_ticks=np.int32,
        latency=np.int32,
        routing_in_flight=np.int32,
        counts_credits=np.bool_,
    )
    port = np.repeat(ports, fabric.vcs)
    inputs.station, inputs.flit_ticks = fabric.queue_station, np.minimum(port["flit_ticks"], 1 << TICK_BITS)
    for field in ("latency", "routing_in_flight", "counts_credits"):
        inputs[field] = port[field]
    return inputs


def _shared(system: ClockedSystem, seed: int) -> Records:
    router = system.router
    values = {
        "cycle_time": system.cycle,
        "packet_flits": system.end_point.packet_flits,
        "routing_latency": system.routing_latency,
        "transfer_latency": system.transfer_latency,
        "output_depth": router.output_depth or UNLIMITED,
        "fixes_queue": router.fixes_message_queue,
        "injects_adaptively": router.injects_adaptively,
        "rank_lanes": system.fabric.first_ejection_port
        * system.fabric.vcs,  # these come first, and have no bound
        "ejects_on_same_parity": router.ejects_on_same_parity,
        "random": first_state(seed, 2),
        "now": 0,  # counts only the cycles in which the network works, so that its ticks do not overflow
        "idle": 0,  # the other cycles
        "settling": 0,  # cycles after the last message until no trace of it is left
        "due": 0,
        "work": 0,
    }
    shared = records(1, **dict.fromkeys(values, np.int64))
    shared[0] = tuple(values.values())
    return shared
