"""From a rank's send to the first router."""

from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows import inbox
from parasim.engines.flit.windows.interfaces import (
    Burst,
    Heads,
    append_run,
    first_ready,
    prefetch_runs,
    take_burst,
)
from parasim.engines.flit.windows.queues import CYCLE, FLIT_BITS
from parasim.engines.flit.windows.state import State
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import Records, compiled, inlined, select, unsigned, wide
from parasim.engines.jit.draws import below, next_state, next_two_states, scatter
from parasim.engines.jit.heap import NEVER
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime.scheduler import Runtime, receive_of
from parasim.engines.runtime.traffic import Traffic


@inlined
def prefetch_submit(state: State, fabric: Fabric, traffic: Traffic, node: int) -> None:
    source, destination = traffic.source[unsigned(node)], traffic.destination[unsigned(node)]
    here, there = fabric.router_of_rank[unsigned(source)], fabric.router_of_rank[unsigned(destination)]
    prefetch(fabric.routes.choices, here * fabric.routes.listed + there)
    prefetch(state.interfaces.ports, source * fabric.interface_ports)
    prefetch(state.interfaces.ports, (source + 1) * fabric.interface_ports - 1)


@inlined
def submit(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime, node: int, cycle: int) -> None:
    """Spread the message's flits at random over the ports and VCs of its rank's interface."""
    clock, shares = state.clock[0], state.shares
    send, slot = unsigned(node), slots.take(state.slots)
    source, destination, flits = traffic.source[send], traffic.destination[send], traffic.flits[send]
    message = state.messages[unsigned(slot)]
    message.receive, message.flits_left, message.last = receive_of(runtime, node), flits, 0
    message.router = fabric.router_of_rank[unsigned(destination)]
    message.ejection_set = fabric.first_ejection_set + destination
    first_option, choices = inbox.options_at(fabric, fabric.router_of_rank[unsigned(source)], message)

    if clock.fixes_queue:
        clock.random = next_state(clock.random)
        shares[below(clock.random, len(shares))] = flits
    else:
        clock.random = scatter(clock.random, flits, shares)
    used = 0
    for index in range(len(shares)):  # without a branch, as a short message leaves random queues out
        state.used_shares[unsigned(used)] = index
        used += shares[index] != 0
    for place in range(used):
        index = state.used_shares[place]
        run = append_run(state.interfaces, source * len(shares) + index)
        run.ready, run.flits, run.message = cycle, shares[unsigned(index)], slot
        run.first_option, run.choices = first_option, choices
        shares[unsigned(index)] = 0
    state.is_injecting[unsigned(source)] = True


@compiled
def inject(state: State, fabric: Fabric) -> None:
    """Run the ranks' ports through the window."""
    for rank in range(len(state.is_injecting)):
        if state.is_injecting[rank]:
            has_more = False
            for port in range(rank * fabric.interface_ports, (rank + 1) * fabric.interface_ports):
                has_more |= _inject_at(state, fabric, unsigned(port))
            state.is_injecting[rank] = has_more


@inlined
def _inject_at(state: State, fabric: Fabric, port: int) -> bool:
    """Returns whether flits are left."""
    clock, runs, row = state.clock[0], state.interfaces.runs, state.interfaces.ports[port]
    prefetch_runs(state.interfaces, wide(port))
    router, delay = fabric.port_target[port], fabric.port_delay[port]
    heads = Heads(wide(row.favoured), wide(row.other))
    now, end, sent = max(clock.start, first_ready(runs, heads)), clock.start + clock.window, 0
    while now < end:
        tray = inbox.tray_for(state.inboxes, router, now + delay)
        until = min(end, tray.start + clock.window - delay)
        while now < until:
            burst, heads = take_burst(state.interfaces, heads, now, until)
            _file_burst(
                state, burst, inbox.reserve(state.inboxes, tray, burst.flits), now + delay - tray.start
            )
            now, sent = max(now + burst.flits, first_ready(runs, heads)), sent + burst.flits
    row.favoured, row.other = heads
    clock.work += sent
    state.port_flits[port] += sent
    return now != NEVER


@inlined
def _file_burst(state: State, burst: Burst, place: int, cycle: int) -> None:
    """From that place in a tray on, and from that cycle of its window.

    It writes two flits at a time. A last one too many lies beyond the tray's count, and its draw is taken back.
    """
    flits, runs, clock = state.inboxes.flits, state.interfaces.runs, state.clock[0]
    opener, follower = _way_of(runs[unsigned(burst.opener)]), _way_of(runs[unsigned(burst.follower)])
    stamp, end, first_draw, second_draw = cycle << FLIT_BITS, place + burst.flits, 0, clock.random
    while place < end:
        first_draw, second_draw = next_two_states(second_draw)
        flits[unsigned(place)] = _routed(state, opener, first_draw) + stamp
        flits[unsigned(place + 1)] = _routed(state, follower, second_draw) + stamp + CYCLE
        place, stamp = place + 2, stamp + 2 * CYCLE
    clock.random = select(place == end, second_draw, first_draw)


@inlined
def _way_of(run: Records) -> tuple[int, int, int]:
    """Read once, where the run's own fields would be read again after each write."""
    return wide(run.first_option), wide(run.choices), wide(run.message)


@inlined
def _routed(state: State, way: tuple[int, int, int], draw: int) -> int:
    first_option, choices, message = way
    return state.inboxes.addresses[unsigned(first_option + below(draw, choices))] + message
