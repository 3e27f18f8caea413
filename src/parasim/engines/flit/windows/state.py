"""What the window kernel keeps, and which systems it can serve."""

import math
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.tables import NO_ROUTER, Fabric
from parasim.engines.flit.windows.inbox import Inboxes, new_inboxes
from parasim.engines.flit.windows.interfaces import Interfaces, new_interfaces
from parasim.engines.flit.windows.queues import LONGEST_WINDOW, MESSAGE_MASK, Queues, new_queues
from parasim.engines.jit.compiling import Records, records, unset_records
from parasim.engines.jit.draws import first_state
from parasim.engines.jit.slots import new_slots
from parasim.engines.runtime.traffic import Traffic

_MOST_INBOX_ENTRIES = 1 << 27
_FIRST_RUNS, _RUNS_PER_NODE = 1 << 22, 4  # an all-to-all can have all its messages waiting at once
_MOST_RUNS = 1 << 30  # their numbers have 32 bits


class State(NamedTuple):
    interfaces: Interfaces
    queues: Queues  # of the routers
    messages: Records
    slots: IntArray  # of the messages on their way
    inboxes: Inboxes
    has_backlog: np.ndarray  # by router: whether flits have stayed in its queues from the last window
    is_injecting: np.ndarray  # by rank
    turn: IntArray  # by port of a router: the VC that goes first
    port_flits: IntArray
    departures: IntArray  # those of one port in this window, stamped with the cycle in which they left
    shares: IntArray  # of one message, by queue of its interface
    used_shares: IntArray
    clock: Records


def can_simulate(system: ClockedSystem) -> bool:
    router, fabric = system.router, system.fabric
    return bool(
        system.end_point.packet_flits == 1
        and router.vcs == 2
        and not fabric.ranks_route
        and (fabric.port_speed == 1).all()
        and system.routing_latency == 1
        and router.output_depth is None
        and not (router.balancing or router.injects_adaptively or router.ejects_on_same_parity)
        and (system.credits >= fabric.port_flight + fabric.port_latency).all()
        and math.prod(_inbox_shape(fabric)) <= _MOST_INBOX_ENTRIES
    )


def new_state(system: ClockedSystem, traffic: Traffic, seed: int, room: int) -> State:
    fabric, nodes = system.fabric, len(traffic.flits)
    ports, (routers, trays, inputs, window) = len(fabric.port_target), _inbox_shape(fabric)
    interface_queues = 2 * fabric.interface_ports
    messages = min(room * (nodes + 4096), MESSAGE_MASK)
    runs = min(messages * interface_queues, room * (_FIRST_RUNS + _RUNS_PER_NODE * nodes), _MOST_RUNS)
    # `start` counts only the cycles in which the network works, and so fits into a queue's entry.
    fields = ("start", "windows", "idle", "window", "cycle_time", "fixes_queue", "random", "work")
    clock = records(1, **dict.fromkeys(fields, np.int64))
    clock.window, clock.cycle_time = window, system.cycle
    clock.fixes_queue, clock.random = system.router.fixes_message_queue, first_state(seed, 2)
    return State(
        interfaces=new_interfaces(fabric.first_ejection_port, runs),
        queues=new_queues(2 * ports, messages, room, _place_in_router(fabric), int(traffic.flits.sum())),
        messages=unset_records(
            messages,
            flits_left=np.int64,
            last=np.int64,
            router=np.int32,
            ejection_set=np.int32,
            receive=np.int64,
        ),
        slots=new_slots(messages),
        inboxes=new_inboxes(fabric, routers, trays, inputs, window),
        has_backlog=np.zeros(routers, np.bool_),
        is_injecting=np.zeros(system.topology.ranks, np.bool_),
        turn=np.zeros(ports, np.int8),
        port_flits=np.zeros(ports, np.int64),
        departures=np.empty(LONGEST_WINDOW, np.int64),
        shares=np.zeros(interface_queues, np.int64),
        used_shares=np.zeros(interface_queues, np.int64),
        clock=clock,
    )


def _place_in_router(fabric: Fabric) -> IntArray:
    """By queue. The ranks' own ports have no use for one."""
    starts, place = fabric.router_port_start, np.zeros(len(fabric.port_target), np.int64)
    place[fabric.router_ports] = np.arange(starts[-1]) - starts[:-1].repeat(starts[1:] - starts[:-1])
    return (2 * place[:, np.newaxis] + (0, 1)).ravel()


def _inbox_shape(fabric: Fabric) -> tuple[int, int, int, int]:
    """The routers, the trays of each, its inputs, and the cycles of a window."""
    feeds_router = fabric.port_target != NO_ROUTER
    delays = fabric.port_delay[feeds_router]
    window = min(int(delays.min()), LONGEST_WINDOW)
    trays = 1 << ((int(delays.max()) + window - 1) // window).bit_length()
    inputs = int(np.bincount(fabric.port_target[feeds_router]).max())
    return len(fabric.router_port_start) - 1, trays, inputs, window
