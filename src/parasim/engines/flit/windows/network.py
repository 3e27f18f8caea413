"""The network as a set of ports, simulated a window of cycles at a time.

A flit takes many cycles to cross a router. So within a window that long, nothing that a port sends can affect
another, and each port can do all of the window's cycles in one tight loop. That is exact if packets are single
flits, routing is blind to load, and neither credits nor queue space run out.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.flit.windows import arbiter
from parasim.engines.flit.windows import queues as fifo
from parasim.engines.flit.windows.queues import FLIT_BITS, FLIT_MASK, MESSAGE_BITS, MESSAGE_MASK, Queues
from parasim.engines.kernel import slots
from parasim.engines.kernel.draws import below, first_state, next_state, scatter
from parasim.engines.kernel.heap import NEVER
from parasim.engines.kernel.jit import (
    Records,
    compiled,
    inlined,
    kernel,
    records,
    select,
    unsigned,
    wide,
)
from parasim.engines.kernel.machine import WORDS_PER_LINE, prefetch
from parasim.engines.kernel.runtime import Runtime, deliver_to, next_time, run_instant
from parasim.engines.kernel.traffic import Traffic
from parasim.errors import InputError
from parasim.network.fabric import NO_ROUTER, Fabric
from parasim.network.system import System

_WORK_PER_CALL = 8_000_000  # in flits sent; a node of the program counts as several
_WORK_PER_NODE = 8
_MOST_BUSY_CYCLES = 1 << (62 - FLIT_BITS)
_MOST_INBOX_ENTRIES = 1 << 27


class State(NamedTuple):
    queues: Queues
    messages: Records
    slots: IntArray  # of the messages on their way
    route: IntArray  # the fabric's table, flat
    # [router, layer, cycle % horizon]: queue << MESSAGE_BITS | message. A cycle's arrivals fill the layers
    # from the first on, so that the upper ones seldom take room in the cache.
    inbox: IntArray
    inbox_count: IntArray
    busy_until: IntArray  # by router: it has nothing to do from this cycle on
    is_injecting: np.ndarray  # by rank
    turn: IntArray  # by port: the VC that goes first
    port_flits: IntArray
    departures: (
        IntArray  # those of one port in this window: entries stamped with the cycle in which they left
    )
    shares: IntArray  # of one message, by queue of its interface
    clock: Records


def can_simulate(system: System) -> bool:
    router, fabric = system.router, system.fabric
    is_injection = fabric.port_source == NO_ROUTER
    leaving = 1 + np.where(is_injection, router.interface_latency, router.crossbar_latency)
    return bool(
        system.end_point.packet_flits == 1
        and router.vcs == 2
        and (fabric.port_speed == 1).all()
        and router.routing_latency == 1
        and router.output_depth is None
        and not (router.balancing or router.injects_adaptively or router.ejects_on_same_parity)
        and (router.credits(fabric.port_latency, is_injection) >= leaving + 2 * fabric.port_latency).all()
        and np.prod(_inbox_shape(fabric)) <= _MOST_INBOX_ENTRIES
    )


def _window(fabric: Fabric) -> int:
    return min(int(fabric.port_delay[fabric.port_target != NO_ROUTER].min()), fifo.LONGEST_WINDOW)


def _inbox_shape(fabric: Fabric) -> tuple[int, int, int]:
    horizon = 1 << int(fabric.port_delay.max() + _window(fabric)).bit_length()
    inputs = np.bincount(fabric.port_target[fabric.port_target != NO_ROUTER])
    return len(fabric.router_port_start) - 1, int(inputs.max()), horizon


class WindowNetwork:
    def __init__(self, system: System, traffic: Traffic, seed: int, room: int) -> None:
        self.fabric, self.traffic = system.fabric, traffic
        ports, (routers, layers, horizon) = len(self.fabric.port_target), _inbox_shape(self.fabric)
        messages = min(room * (len(traffic.flits) + 4096), MESSAGE_MASK)
        # `start` counts only the cycles in which the network works, and so fits into a queue's entry.
        fields = ("start", "idle", "window", "cycle_time", "fixes_queue", "random", "work")
        clock = records(1, **dict.fromkeys(fields, np.int64))
        clock.window, clock.cycle_time = _window(self.fabric), system.router.cycle
        clock.fixes_queue, clock.random = system.router.fixes_message_queue, first_state(seed, 2)
        self.state = State(
            queues=fifo.new_queues(2 * ports, messages, room),
            messages=records(
                messages,
                flits_left=np.int64,
                last=np.int64,
                router=np.int32,
                ejection_set=np.int32,
                receive=np.int64,
            ),
            slots=slots.new_slots(messages),
            route=self.fabric.route.ravel(),
            inbox=np.empty((routers, layers, horizon), np.int64),
            inbox_count=np.zeros((routers, horizon), np.int32),
            busy_until=np.zeros(routers, np.int64),
            is_injecting=np.zeros(system.ranks, np.bool_),
            turn=np.zeros(ports, np.int8),
            port_flits=np.zeros(ports, np.int64),
            departures=np.empty(fifo.LONGEST_WINDOW, np.int64),
            shares=np.zeros(2 * self.fabric.interface_ports, np.int64),
            clock=clock,
        )

    def advance(self, runtime: Runtime) -> bool:
        if self.state.clock.start[0] > _MOST_BUSY_CYCLES:
            raise InputError(
                f"the network is busy for over {_MOST_BUSY_CYCLES:,} cycles. Use the flow engine"
            )
        return _advance(self.state, self.fabric, self.traffic, runtime)

    def port_flits(self) -> IntArray:
        return self.state.port_flits


@kernel
def _advance(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime) -> bool:
    """Each window: the ranks, then their injection ports, then the routers' ports in the next window."""
    clock, progress = state.clock[0], runtime.state[0]
    clock.work = -_WORK_PER_NODE * progress.executed
    while clock.work + _WORK_PER_NODE * progress.executed < _WORK_PER_CALL:
        time, is_idle = next_time(runtime), not slots.any_taken(state.slots)
        if time == NEVER and is_idle:
            return True
        cycle = (time - 1) // clock.cycle_time + 1 - clock.idle  # of the first clock edge at or after it
        if is_idle and cycle > clock.start:
            clock.idle += cycle - clock.start
            cycle = clock.start
        if cycle < clock.start + clock.window:
            for index in range(run_instant(runtime)):
                _submit(state, fabric, traffic, runtime, runtime.outbox[index], cycle)
        else:
            _inject(state, fabric, runtime)
            clock.start += clock.window
            _switch(state, fabric, runtime)
            clock.work += len(state.is_injecting) // 8 + 8
    return False


@inlined
def _submit(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime, node: int, cycle: int) -> None:
    """Spread the message's flits at random over the ports and VCs of its rank's interface."""
    clock, shares = state.clock[0], state.shares
    source, destination, flits = traffic.source[node], traffic.destination[node], traffic.flits[node]
    slot = slots.take(state.slots)
    message = state.messages[slot]
    message.receive, message.flits_left, message.last = runtime.nodes[node].partner, flits, 0
    message.router, message.ejection_set = (
        fabric.router_of_rank[destination],
        fabric.first_ejection_set + destination,
    )

    if clock.fixes_queue:
        clock.random = next_state(clock.random)
        shares[below(clock.random, len(shares))] = flits
    else:
        clock.random = scatter(clock.random, flits, shares)
    for index in range(len(shares)):
        if shares[index]:
            entry = cycle << FLIT_BITS | (index & 1) << MESSAGE_BITS | slot
            fifo.push_many(state.queues, source * len(shares) + index, entry, shares[index])
            shares[index] = 0
    state.is_injecting[source] = True


@compiled
def _inject(state: State, fabric: Fabric, runtime: Runtime) -> None:
    for rank in range(len(state.is_injecting)):
        if state.is_injecting[rank]:
            has_more = False
            for port in range((rank + 1) * fabric.interface_ports, (rank + 2) * fabric.interface_ports):
                _prefetch_port(state.queues, port)  # the next rank's; ejection ports follow the last
            for port in range(rank * fabric.interface_ports, (rank + 1) * fabric.interface_ports):
                _forward(state, fabric, port, _serve(state, port))
                has_more |= _has_flits(state.queues, port)
            state.is_injecting[rank] = has_more


@compiled
def _switch(state: State, fabric: Fabric, runtime: Runtime) -> None:
    clock = state.clock[0]
    for router in range(len(state.busy_until)):
        if state.busy_until[router] <= clock.start:
            continue
        for index in range(fabric.router_port_start[router], fabric.router_port_start[router + 1]):
            _prefetch_port(state.queues, fabric.router_ports[index])
        _take_arrivals(state, router)
        for index in range(fabric.router_port_start[router], fabric.router_port_start[router + 1]):
            port = fabric.router_ports[index]
            if not _has_flits(state.queues, port):
                continue
            sent = _serve(state, port)
            if port < fabric.first_link_port:
                _eject(state, runtime, fabric.port_delay[port], sent)
            else:
                _forward(state, fabric, port, sent)
            if _has_flits(state.queues, port):
                state.busy_until[router] = max(state.busy_until[router], clock.start + clock.window + 1)


@inlined
def _prefetch_port(queues: Queues, port: int) -> None:
    fifo.prefetch_ends(queues, 2 * port)
    fifo.prefetch_ends(queues, 2 * port + 1)


@inlined
def _has_flits(queues: Queues, port: int) -> bool:
    even, odd = queues.rows[unsigned(2 * port)], queues.rows[unsigned(2 * port + 1)]
    return (even.head != even.tail) | (odd.head != odd.tail)


@inlined
def _take_arrivals(state: State, router: int) -> None:
    """Move this window's arrivals to their output queues, in the order of their cycles."""
    clock, inbox, counts = state.clock[0], state.inbox[router], state.inbox_count[router]
    for cycle in range(clock.start, min(clock.start + clock.window, state.busy_until[router])):
        row, stamp = unsigned(cycle & (len(counts) - 1)), cycle << FLIT_BITS
        # Each cycle fetches one line of the next router's inbox, and together they cover its first layers.
        layer = (router + 1) * len(inbox) + (cycle & (WORDS_PER_LINE - 1))
        prefetch(state.inbox, layer * len(counts) + wide(row))
        for index in range(counts[row]):
            arrival = inbox[unsigned(index), row]
            fifo.push(state.queues, arrival >> MESSAGE_BITS, stamp | arrival & FLIT_MASK)
        counts[row] = 0


@inlined
def _serve(state: State, port: int) -> int:
    """Send a flit a cycle through the window, from the two VCs in turn. Returns how many went to `departures`."""
    clock, pool, departures = state.clock[0], state.queues.pool, state.departures
    rows, turn = state.queues.rows, state.turn[unsigned(port)]
    favoured, other = rows[unsigned(2 * port + turn)], rows[unsigned(2 * port + 1 - turn)]
    sent = arbiter.send(pool, favoured, other, departures, clock.start, clock.window)
    if sent:
        state.turn[unsigned(port)] = ~departures[unsigned(sent - 1)] >> MESSAGE_BITS & 1
    state.port_flits[unsigned(port)] += sent
    clock.work += sent
    return sent


@inlined
def _forward(state: State, fabric: Fabric, port: int, sent: int) -> None:
    """Route each departure at the next router, and file it there under the cycle from which it may leave."""
    if not sent:
        return
    clock, departures, router = state.clock[0], state.departures, fabric.port_target[port]
    even_route = fabric.queue_station[2 * port] * len(state.busy_until)
    odd_route = fabric.queue_station[2 * port + 1] * len(state.busy_until)
    deciding_bits = MESSAGE_MASK if even_route == odd_route else FLIT_MASK
    random, delay = clock.random, fabric.port_delay[port]
    inbox, counts = state.inbox[router], state.inbox_count[router]
    looked_up, first, choices = -1, 0, 0
    for index in range(sent):
        departure = departures[unsigned(index)]
        if departure & deciding_bits != looked_up:  # a flit mostly has the options of the one before
            looked_up = departure & deciding_bits
            message = state.messages[unsigned(departure & MESSAGE_MASK)]
            route = select(departure >> MESSAGE_BITS & 1 == 1, odd_route, even_route)
            options = state.route[unsigned(route + message.router)]
            options = select(options < 0, message.ejection_set, options)
            first = fabric.set_start[unsigned(options)]
            choices = fabric.set_start[unsigned(options + 1)] - first
        random = next_state(random)
        queue = fabric.options[unsigned(first + below(random, choices))]
        row = unsigned(((departure >> FLIT_BITS) + delay) & (len(counts) - 1))
        filed = counts[row]
        inbox[unsigned(filed), row] = queue << MESSAGE_BITS | departure & MESSAGE_MASK
        counts[row] = filed + 1
    clock.random = random
    state.busy_until[router] = max(state.busy_until[router], (departures[sent - 1] >> FLIT_BITS) + delay + 1)


@inlined
def _eject(state: State, runtime: Runtime, delay: int, sent: int) -> None:
    clock = state.clock[0]
    for index in range(sent):
        departure = state.departures[unsigned(index)]
        slot = departure & MESSAGE_MASK
        message = state.messages[unsigned(slot)]
        message.last = select(departure > message.last, departure, message.last)
        message.flits_left -= 1
        if not message.flits_left:
            cycle = (message.last >> FLIT_BITS) + delay + clock.idle
            deliver_to(runtime, message.receive, cycle * clock.cycle_time)
            slots.give_back(state.slots, slot)
