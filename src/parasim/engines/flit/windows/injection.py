"""From a rank's send to the first router."""

from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows.hops import file_arrival, options_at
from parasim.engines.flit.windows.interfaces import Heads, append_run, first_ready, take_burst
from parasim.engines.flit.windows.state import State
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import compiled, inlined, unsigned, wide
from parasim.engines.jit.draws import below, next_state, scatter
from parasim.engines.jit.heap import NEVER
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime.scheduler import Runtime
from parasim.engines.runtime.traffic import Traffic


@inlined
def prefetch_submit(fabric: Fabric, traffic: Traffic, node: int) -> None:
    source, destination = traffic.source[unsigned(node)], traffic.destination[unsigned(node)]
    here, there = fabric.router_of_rank[unsigned(source)], fabric.router_of_rank[unsigned(destination)]
    prefetch(fabric.routes.choices, here * fabric.routes.listed + there)
    prefetch(traffic.flits, node)


@inlined
def submit(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime, node: int, cycle: int) -> None:
    """Spread the message's flits at random over the ports and VCs of its rank's interface."""
    clock, shares = state.clock[0], state.shares
    source, destination, flits = traffic.source[node], traffic.destination[node], traffic.flits[node]
    slot = slots.take(state.slots)
    message = state.messages[slot]
    message.receive, message.flits_left, message.last = runtime.nodes[node].partner, flits, 0
    message.router = fabric.router_of_rank[destination]
    message.ejection_set = fabric.first_ejection_set + destination
    first_option, choices = options_at(fabric, fabric.router_of_rank[source], message)

    if clock.fixes_queue:
        clock.random = next_state(clock.random)
        shares[below(clock.random, len(shares))] = flits
    else:
        clock.random = scatter(clock.random, flits, shares)
    for index in range(len(shares)):
        if shares[index]:
            run = append_run(state.interfaces, source * len(shares) + index)
            run.ready, run.flits, run.message = cycle, shares[index], slot
            run.first_option, run.choices = first_option, choices
            shares[index] = 0
    state.is_injecting[source] = True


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
    router, delay = unsigned(fabric.port_target[port]), fabric.port_delay[port]
    inbox, counts = state.inbox[router], state.inbox_count[router]
    heads = Heads(wide(row.favoured), wide(row.other))
    now, end, random, sent = clock.start, clock.start + clock.window, clock.random, 0
    while max(now, first_ready(runs, heads)) < end:
        start = max(now, first_ready(runs, heads))
        burst, heads = take_burst(state.interfaces, heads, start, end)
        run, following = runs[unsigned(burst.opener)], runs[unsigned(burst.follower)]
        now, sent = start + burst.flits, sent + burst.flits
        for cycle in range(start + delay, now + delay):
            random = next_state(random)
            queue = fabric.options[unsigned(run.first_option + below(random, run.choices))]
            file_arrival(inbox, counts, cycle, queue, wide(run.message))
            run, following = following, run
    if sent:
        row.favoured, row.other = heads
        clock.random, clock.work = random, clock.work + sent
        state.busy_until[router] = max(state.busy_until[router], now + delay)
        state.port_flits[port] += sent
    return first_ready(runs, heads) != NEVER
