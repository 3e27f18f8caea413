"""Messages and forms as the solver's activities, and the loop over the instants at which something starts or ends."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit import heap, slots
from parasim.engines.jit.compiling import Records, compiled, inlined, kernel, records, unsigned, wide
from parasim.engines.rate import forms, routes, solver
from parasim.engines.rate.exchanges import Spraying, new_spraying
from parasim.engines.rate.form_table import EXCHANGE, Forms, new_forms
from parasim.engines.rate.resources import resources_of
from parasim.engines.rate.sends import OWN_ROUTE, Sends, new_sends
from parasim.engines.rate.weights import new_weights
from parasim.engines.runtime.scheduler import Runtime, deliver, next_time, run_instant
from parasim.engines.runtime.switches import Work
from parasim.system.system import System
from parasim.translation.activities import Activities

_STEPS_PER_CALL = 4_000_000
_FIRST_POOL = 1 << 20  # memory that is never touched costs nothing
_ENTRIES_PER_ACTIVITY = 4
_FORMS_PER_LINK = 16
_MOST_SLOTS = 2**31 - 1
_NO_MESSAGE = -1


class State(NamedTuple):
    network: forms.Network
    sends: Sends
    messages: Records
    message_slots: IntArray
    held: Records  # a heap of the messages that only wait for their outbox
    forms: Forms
    spraying: Spraying


class RateNetwork:
    def __init__(self, system: System, work: Work, activities: Activities, seed: int, room: int) -> None:
        self.resources = resources = resources_of(system).with_outlets(work.outlets, system.router.vcs)
        sends, count = new_sends(system, work, resources), len(resources.capacity)
        spraying = new_spraying(resources.fabric, bool((activities.shape == EXCHANGE).any()))
        table = new_forms(system, work, activities, resources, room)
        pool = room * (len(sends.rows) + len(table.rows) + _FIRST_POOL)
        entries = min(
            _ENTRIES_PER_ACTIVITY * pool + min(len(table.kept), room * _FORMS_PER_LINK * count), _MOST_SLOTS
        )
        pool = min(pool, _MOST_SLOTS // _ENTRIES_PER_ACTIVITY)
        times = dict.fromkeys(("earliest_start", "latency"), np.int64)
        self.until = heap.NEVER - 1  # the last instant to simulate
        self.state = State(
            network=forms.Network(
                solver.new_solver(resources.capacity, pool, entries),
                routes.new_routing(resources, system.selection, seed),
                new_weights(count),
            ),
            sends=sends,
            messages=records(pool, node=np.int32, next=np.int32, flows=np.int32, **times),
            message_slots=slots.new_slots(pool),
            held=heap.new_heap(pool),
            forms=table,
            spraying=spraying,
        )

    def advance(self, runtime: Runtime) -> bool:
        return _advance(self.state, runtime, self.until)

    def link_bytes(self) -> FloatArray:
        return self.resources.by_link(self.state.network.solver.used)

    def lost_units(self) -> FloatArray:
        """By form: how much sooner it might have ended, had its early members not waited for the late ones."""
        return np.array(self.state.forms.rows.lost)


@kernel
def _advance(state: State, runtime: Runtime, until: int) -> bool:
    counts, progress = state.network.solver.sharing.counts[0], runtime.state[0]
    pause = counts.steps + progress.executed + _STEPS_PER_CALL
    while counts.steps + progress.executed < pause:
        now = min(next_time(runtime), solver.next_end(state.network.solver), heap.first_time(state.held))
        if now > until:
            return True
        while solver.next_end(state.network.solver) == now:
            owner = solver.pop_ended(state.network.solver)
            if owner < 0:
                forms.end(state.forms, runtime, -1 - owner, now)
            else:
                _end_flow(state, runtime, owner, now)
        if next_time(runtime) == now:
            for send in runtime.outbox[: run_instant(runtime)]:
                row = wide(state.sends.row_of_node[unsigned(send)])
                if row >= 0:
                    _submit(state, runtime, wide(send), now)
                    continue
                # Each caller is optimised with all that it calls, so a function for this would take seconds to compile.
                form = state.forms.rows[-1 - row]
                if not forms.is_last_member(form, now):
                    continue
                if form.is_prepared:
                    forms.add_kept(state.forms, state.forms.rows[form.like], state.network.weights)
                else:
                    forms.weigh(state.forms, state.spraying, state.network, -1 - row)
                solver.start(state.network.solver, state.network.weights, form.work, row)
        while heap.first_time(state.held) == now:
            _release(state, heap.pop(state.held))
        solver.share(state.network.solver, now)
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
        _release(state, slot)


@inlined
def _release(state: State, slot: int) -> None:
    message = state.messages[unsigned(slot)]
    send = _send_of(state, message)
    if send.like == OWN_ROUTE:
        _start_flows(state.network, send, message, slot)
        return
    like = state.forms.rows[unsigned(send.like)]
    forms.add_kept(state.forms, like, state.network.weights)
    message.flows, message.latency = 1, int(like.latency)
    solver.start(state.network.solver, state.network.weights, send.bytes, slot)


@compiled
def _start_flows(network: forms.Network, send: Records, message: Records, slot: int) -> None:
    """Make an activity of the message, or one for each of its queue pairs."""
    routing, weights, loads = network.routing, network.weights, network.solver.sharing.resources
    first_set, target = wide(send.first_set), wide(send.target)
    message.flows, message.latency = routes.flows_of(routing, target), 0
    for flow in range(wide(message.flows)):
        latency = routes.add_flow(routing, weights, first_set, target, send.flow, flow, 1.0, loads)
        message.latency = max(message.latency, latency)
        solver.start(network.solver, weights, send.bytes / message.flows, slot).part = flow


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
