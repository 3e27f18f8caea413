"""From a router's inbox through its output queues to the next router, or to a rank."""

from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows import arbiter
from parasim.engines.flit.windows import queues as fifo
from parasim.engines.flit.windows.hops import file_arrival, options_at
from parasim.engines.flit.windows.queues import FLIT_BITS, FLIT_MASK, MESSAGE_BITS, MESSAGE_MASK, Queues
from parasim.engines.flit.windows.state import State
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import compiled, inlined, select, unsigned, wide
from parasim.engines.jit.draws import below, next_state
from parasim.engines.jit.machine import WORDS_PER_LINE, prefetch
from parasim.engines.runtime.scheduler import Runtime, deliver_to


@compiled
def switch(state: State, fabric: Fabric, runtime: Runtime) -> None:
    """Run the routers' ports through the window."""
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
    even_station, odd_station = fabric.queue_station[2 * port], fabric.queue_station[2 * port + 1]
    deciding_bits = MESSAGE_MASK if even_station == odd_station else FLIT_MASK
    random, delay = clock.random, fabric.port_delay[port]
    inbox, counts = state.inbox[router], state.inbox_count[router]
    looked_up, first, choices = -1, 0, 0
    for index in range(sent):
        departure = departures[unsigned(index)]
        if departure & deciding_bits != looked_up:  # a flit mostly has the options of the one before
            looked_up = departure & deciding_bits
            station = select(departure >> MESSAGE_BITS & 1 == 1, odd_station, even_station)
            first, choices = options_at(fabric, station, state.messages[unsigned(departure & MESSAGE_MASK)])
        random = next_state(random)
        queue = fabric.options[unsigned(first + below(random, choices))]
        file_arrival(inbox, counts, (departure >> FLIT_BITS) + delay, queue, departure & MESSAGE_MASK)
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
