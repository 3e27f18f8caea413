"""From a router's inbox through its output queues to the next router, or to a rank."""

from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows import arbiter, inbox
from parasim.engines.flit.windows import queues as fifo
from parasim.engines.flit.windows.queues import FLIT_BITS, FLIT_MASK, MESSAGE_BITS, MESSAGE_MASK, Queues
from parasim.engines.flit.windows.state import State
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import compiled, inlined, select, unsigned
from parasim.engines.jit.draws import below, next_state, ones
from parasim.engines.jit.machine import BLOCK, highest_bit, matches
from parasim.engines.runtime.scheduler import Runtime, deliver_to

_ODD_VC = 1 << MESSAGE_BITS
_FEW_FLITS = 8


@compiled
def switch(state: State, fabric: Fabric, runtime: Runtime) -> None:
    """Run the routers' ports through the window."""
    clock = state.clock[0]
    for router in range(len(state.has_backlog)):
        ports = range(fabric.router_port_start[router], fabric.router_port_start[router + 1])
        if state.has_backlog[router]:
            for index in ports:
                _prefetch_port(state.queues, fabric.router_ports[unsigned(index)])
        tray = inbox.Tray(router, clock.windows, clock.start)
        if not inbox.is_empty(state.inboxes, tray):
            _take_arrivals(state, tray)
        elif not state.has_backlog[router]:
            continue
        has_backlog = False
        for index in ports:
            port = fabric.router_ports[unsigned(index)]
            if not _has_flits(state.queues, port):
                continue
            sent = _serve(state, port)
            if port < fabric.first_link_port:
                _eject(state, runtime, fabric.port_delay[unsigned(port)], sent)
            else:
                _forward(state, fabric, port, sent)
            has_backlog |= _has_flits(state.queues, port)
        state.has_backlog[router] = has_backlog


@inlined
def _prefetch_port(queues: Queues, port: int) -> None:
    fifo.prefetch_ends(queues, 2 * port)
    fifo.prefetch_ends(queues, 2 * port + 1)


@inlined
def _has_flits(queues: Queues, port: int) -> bool:
    even, odd = queues.rows[unsigned(2 * port)], queues.rows[unsigned(2 * port + 1)]
    return (even.head != even.tail) | (odd.head != odd.tail)


@inlined
def _take_arrivals(state: State, tray: inbox.Tray) -> None:
    """Move this window's arrivals to their output queues, in the order of their cycles."""
    done, count = 0, inbox.take(state.inboxes, tray)
    while done < count:
        # A call within this loop would cost it its registers.
        while done + 1 < count:
            queue, entry = _arrival(state, tray, done)
            next_queue, next_entry = _arrival(state, tray, done + 1)
            if not fifo.try_push_two(state.queues, queue, entry, next_queue, next_entry):
                break
            done += 2
        if done < count:
            queue, entry = _arrival(state, tray, done)
            fifo.push(state.queues, queue, entry)
            done += 1


@inlined
def _arrival(state: State, tray: inbox.Tray, index: int) -> tuple[int, int]:
    """Its queue, and its entry there."""
    flit = state.inboxes.in_order[unsigned(index)]
    return flit >> inbox.QUEUE_SHIFT, (tray.start << FLIT_BITS) + (flit & inbox.ENTRY_MASK)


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
    """The departures go to the next router's tray for the cycle from which they may leave it."""
    departures, delay, first = state.departures, fabric.port_delay[unsigned(port)], 0
    while first < sent:
        cycle = (departures[unsigned(first)] >> FLIT_BITS) + delay
        tray, end = inbox.tray_for(state.inboxes, fabric.port_target[unsigned(port)], cycle), sent
        while (departures[unsigned(end - 1)] >> FLIT_BITS) + delay >= tray.start + state.clock[0].window:
            end -= 1
        _route(state, fabric, port, tray, first, end)
        first = end


@inlined
def _route(state: State, fabric: Fabric, port: int, tray: inbox.Tray, first: int, end: int) -> None:
    """Choose the queue of each of these departures at the next router, and file it."""
    inboxes, stations = state.inboxes, fabric.queue_station
    even_station, odd_station = stations[unsigned(2 * port)], stations[unsigned(2 * port + 1)]
    deciding_bits = select(even_station == odd_station, MESSAGE_MASK, FLIT_MASK)
    later = (fabric.port_delay[unsigned(port)] - tray.start) << FLIT_BITS
    random, place = state.clock[0].random, inbox.reserve(inboxes, tray, end - first) - first
    looked_up, option, choices = -1, 0, 0
    for index in range(first, end):
        departure = state.departures[unsigned(index)]
        if departure & deciding_bits != looked_up:  # a flit mostly has the options of the one before
            looked_up = departure & deciding_bits
            station = select(departure & _ODD_VC != 0, odd_station, even_station)
            option, choices = inbox.options_at(
                fabric, station, state.messages[unsigned(departure & MESSAGE_MASK)]
            )
        random = next_state(random)
        address = inboxes.addresses[unsigned(option + below(random, choices))]
        inboxes.flits[unsigned(place + index)] = address + (departure & ~_ODD_VC) + later
    state.clock[0].random = random


@inlined
def _eject(state: State, runtime: Runtime, delay: int, sent: int) -> None:
    """The flits of long messages are counted a block at a time, in one step for each message in it."""
    departures = state.departures
    if sent < _FEW_FLITS or state.messages[unsigned(departures[0] & MESSAGE_MASK)].flits_left < _FEW_FLITS:
        for index in range(sent):
            _receive(state, runtime, delay, departures[unsigned(index)], 1)
        return
    for first in range(0, sent, BLOCK):
        uncounted = (1 << min(sent - first, BLOCK)) - 1  # a bit for each
        while uncounted:
            last = departures[unsigned(first + highest_bit(uncounted))]
            of_message = uncounted & matches(departures, first, MESSAGE_MASK, last & MESSAGE_MASK)
            _receive(state, runtime, delay, last, ones(of_message))
            uncounted ^= of_message


@inlined
def _receive(state: State, runtime: Runtime, delay: int, last: int, flits: int) -> None:
    """So many flits of one message reach its rank. `last` is the departure of the last of them."""
    clock, slot = state.clock[0], last & MESSAGE_MASK
    message = state.messages[unsigned(slot)]
    message.last = select(last > message.last, last, message.last)
    message.flits_left -= flits
    if not message.flits_left:
        cycle = (message.last >> FLIT_BITS) + delay + clock.idle
        deliver_to(runtime, message.receive, cycle * clock.cycle_time)
        slots.give_back(state.slots, slot)
