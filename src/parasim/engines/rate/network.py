"""Messages as the solver's activities, and the loop over the instants at which something starts or ends."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit import heap, slots
from parasim.engines.jit.compiling import Records, compiled, inlined, kernel, records, unsigned, wide
from parasim.engines.jit.draws import first_state, keyed_fraction
from parasim.engines.rate import routes, solver
from parasim.engines.rate.resources import resources_of
from parasim.engines.rate.sends import Sends, new_sends
from parasim.engines.rate.weights import Weights, new_weights
from parasim.engines.runtime.scheduler import Runtime, deliver, next_time, run_instant
from parasim.engines.runtime.switches import Work
from parasim.system.routing.selection import ADAPTIVE, ECMP
from parasim.system.system import System

_STEPS_PER_CALL = 4_000_000
_FIRST_POOL = 1 << 20  # memory that is never touched costs nothing
_ENTRIES_PER_ACTIVITY = 4
_HASH_STREAM = 2
_NO_MESSAGE = -1


class State(NamedTuple):
    solver: solver.Solver
    routing: routes.Routing
    weights: Weights  # of the activity that is being put together
    sends: Sends
    messages: Records
    message_slots: IntArray
    held: Records  # a heap of the messages that only wait for their outbox
    selection: Records


class RateNetwork:
    def __init__(self, system: System, work: Work, seed: int, room: int) -> None:
        self.resources = resources = resources_of(system).with_outlets(work.outlets, system.router.vcs)
        fabric, sends = resources.fabric, new_sends(system, work, resources)
        selection = records(1, hashes=np.bool_, adapts=np.bool_, queue_pairs=np.int64, salt=np.int64)
        selection.hashes, selection.adapts = (system.selection.rule == rule for rule in (ECMP, ADAPTIVE))
        selection.queue_pairs, selection.salt = system.selection.queue_pairs, first_state(seed, _HASH_STREAM)
        pool = min(room * (len(sends.rows) + _FIRST_POOL), (2**31 - 1) // _ENTRIES_PER_ACTIVITY)
        times = dict.fromkeys(("earliest_start", "latency"), np.int64)
        self.state = State(
            solver=solver.new_solver(resources.capacity, pool, _ENTRIES_PER_ACTIVITY * pool),
            routing=routes.new_routing(
                fabric.routes,
                fabric.router_of_rank,
                fabric.first_ejection_set,
                resources.set_start,
                resources.hops,
            ),
            weights=new_weights(len(resources.capacity)),
            sends=sends,
            messages=records(pool, node=np.int32, next=np.int32, flows=np.int32, **times),
            message_slots=slots.new_slots(pool),
            held=heap.new_heap(pool),
            selection=selection,
        )

    def advance(self, runtime: Runtime) -> bool:
        return _advance(self.state, runtime)

    def link_bytes(self) -> FloatArray:
        return self.resources.by_link(self.state.solver.used)


@kernel
def _advance(state: State, runtime: Runtime) -> bool:
    counts, progress = state.solver.sharing.counts[0], runtime.state[0]
    pause = counts.steps + progress.executed + _STEPS_PER_CALL
    while counts.steps + progress.executed < pause:
        now = min(next_time(runtime), solver.next_end(state.solver), heap.first_time(state.held))
        if now == heap.NEVER:
            return True
        while solver.next_end(state.solver) == now:
            _end_flow(state, runtime, solver.pop_ended(state.solver), now)
        if next_time(runtime) == now:
            for send in runtime.outbox[: run_instant(runtime)]:
                _submit(state, runtime, wide(send), now)
        while heap.first_time(state.held) == now:
            _start_flows(state, heap.pop(state.held))
        solver.share(state.solver, now)
    return False


@inlined
def _send_of(state: State, message: Records) -> Records:
    return state.sends.rows[unsigned(state.sends.row_of_node[unsigned(message.node)])]


@inlined
def _submit(state: State, runtime: Runtime, node: int, now: int) -> None:
    """Put the node's message into its outbox and its connection."""
    sends = state.sends
    send = sends.rows[unsigned(sends.row_of_node[unsigned(node)])]
    if send.first_set < 0:  # it crosses no link
        deliver(runtime, node, now - 1 if send.target < 0 else now)
        return
    slot = slots.take(state.message_slots)
    message = state.messages[unsigned(slot)]
    message.node, message.next = node, _NO_MESSAGE
    message.earliest_start = max(now, sends.free_from[unsigned(send.outbox)])
    sends.free_from[unsigned(send.outbox)] = message.earliest_start + solver.whole_units(send.outbox_time)
    ahead = sends.last_message[unsigned(send.connection)] - 1
    sends.last_message[unsigned(send.connection)] = slot + 1
    if ahead != _NO_MESSAGE:
        state.messages[unsigned(ahead)].next = slot
    elif message.earliest_start > now:
        heap.push(state.held, message.earliest_start, slot)
    else:
        _start_flows(state, slot)


@compiled
def _start_flows(state: State, slot: int) -> None:
    """Make an activity of the message, or one for each of its queue pairs."""
    message, selection = state.messages[unsigned(slot)], state.selection[0]
    send = _send_of(state, message)
    first_set, target = wide(send.first_set), wide(send.target)
    is_hashed = selection.hashes and target >= 0  # switches that reduce deal out their data evenly
    message.flows, message.latency = selection.queue_pairs if is_hashed else 1, 0
    for queue_pair in range(message.flows):
        if is_hashed:
            flow = int(keyed_fraction(selection.salt, send.flow, wide(queue_pair)) * 2.0**53)
            latency = routes.add_hashed(state.routing, state.weights, first_set, target, flow, 1.0)
        elif selection.adapts:
            loads = state.solver.sharing.resources
            latency = routes.add_adapted(state.routing, state.weights, first_set, target, 1.0, loads)
        else:
            latency = routes.add_sprayed(state.routing, state.weights, first_set, target, 1.0)
        message.latency = max(message.latency, latency)
        solver.start(state.solver, state.weights, send.bytes / message.flows, slot)


@inlined
def _end_flow(state: State, runtime: Runtime, slot: int, now: int) -> None:
    """With its last flow the message has left, and the next of its connection may follow."""
    message = state.messages[unsigned(slot)]
    message.flows -= 1
    if message.flows:
        return
    deliver(runtime, wide(message.node), now + message.latency)
    if message.next == _NO_MESSAGE:
        state.sends.last_message[unsigned(_send_of(state, message).connection)] = 0
    else:
        heap.push(
            state.held, max(now, state.messages[unsigned(message.next)].earliest_start), wide(message.next)
        )
    slots.give_back(state.message_slots, slot)
