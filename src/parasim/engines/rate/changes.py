"""Links that change their speed during the run.

Between two changes the network is an ordinary one, with its own routes and groups of links. At a change, a new one
takes over what is left of each activity, and routes it anew. A route that has no way round a dead link stalls on it.
"""

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.cut_off import check_connected
from parasim.engines.jit.compiling import kernel, wide
from parasim.engines.rate import forms, routes, solver
from parasim.engines.rate.network import RateNetwork, State
from parasim.engines.rate.sharing import NONE
from parasim.engines.runtime.scheduler import Runtime
from parasim.engines.runtime.switches import Work
from parasim.system.faults.applying import at_time, changes_s
from parasim.system.system import System
from parasim.translation.activities import Activities

_LEAST_BYTES = 1e-30  # so that an empty message stalls too


class ChangingNetwork:
    def __init__(self, system: System, work: Work, activities: Activities, seed: int, room: int) -> None:
        self._system, self._work, self._activities = system, work, activities
        self._seed, self._room = seed, room
        self._times_s = [0.0, *changes_s(system)]  # from the latest change on
        self._network = self._new_network()
        self._earlier_bytes = np.zeros(len(system.topology.links))

    def advance(self, runtime: Runtime) -> bool:
        if not self._network.advance(runtime):
            return False
        old, state = self._network, self._network.state
        if not (runtime.events[0].id or state.held[0].id or state.network.solver.ends.rows[0].id):
            return True
        if len(self._times_s) == 1:  # something has stalled for good
            check_connected(self._work.program, at_time(self._system, self._times_s[0]), self._seed)
            return True
        del self._times_s[0]
        self._network = self._new_network()
        self._network.state = _carried_over(state, self._network.state, old.until)
        _take_over(self._network.state, state.network.solver, old.until)
        self._earlier_bytes += old.link_bytes()
        return False

    def link_bytes(self) -> FloatArray:
        return np.maximum(self._earlier_bytes + self._network.link_bytes(), 0.0)

    def lost_units(self) -> FloatArray:
        return self._network.lost_units()

    def _new_network(self) -> RateNetwork:
        system, (_, *later_s) = at_time(self._system, self._times_s[0]), self._times_s
        network = RateNetwork(system, self._work, self._activities, self._seed, self._room)
        network.until = (
            round(later_s[0] * system.end_point.units_per_second) if later_s else solver.STALLED - 1
        )
        if not system.topology.links.bytes_per_s.all():
            for rows in (network.state.sends.rows, network.state.forms.rows):
                rows.bytes = np.maximum(rows.bytes, _LEAST_BYTES)
        return network


def _carried_over(old: State, new: State, now: int) -> State:
    """The new state, with all that waits in the old one. An outbox sends what is left at its new speed."""
    for name in ("ready", "first_ready", "started", "lost"):
        new.forms.rows[name] = old.forms.rows[name]
    before, after, messages = old.sends.rows, new.sends.rows, old.messages
    stretch = np.divide(
        after.outbox_time, before.outbox_time, np.ones(len(after)), where=before.outbox_time > 0
    )
    backlog = np.maximum(old.sends.free_from[before.outbox] - now, 0) * stretch
    np.maximum.at(new.sends.free_from, after.outbox, now + np.ceil(backlog).astype(np.int64))
    (waiting,) = np.nonzero(messages.earliest_start > now)
    waits = (messages.earliest_start[waiting] - now) * stretch[old.sends.row_of_node[messages.node[waiting]]]
    messages.earliest_start[waiting] = now + np.ceil(waits).astype(np.int64)
    held = old.held[1 : 1 + old.held[0].id]
    held.time = messages.earliest_start[held.id]
    held.sort(order=["time", "id"])  # which makes it a heap again
    sends = new.sends._replace(last_message=old.sends.last_message)
    return new._replace(sends=sends, messages=messages, message_slots=old.message_slots, held=old.held)


@kernel
def _take_over(state: State, old: solver.Solver, now: int) -> None:
    """Start what is left of the old solver's activities, and take that out of what its resources have carried."""
    network, active = state.network, old.ends.rows[1 : 1 + old.ends.rows[0].id]
    for row in active:
        if old.progress[row.id].owner >= 0:
            state.messages[old.progress[row.id].owner].latency = 0
    for row in active:
        progress, slot = old.progress[row.id], old.sharing.activities[row.id].first_entry
        left = max(progress.work - progress.rate * (now - progress.since), 0.0)
        while slot != NONE:
            entry = old.sharing.entries[slot]
            old.used[entry.resource] -= entry.weight * left
            slot = entry.next_of_activity
        if progress.owner < 0:
            forms.weigh(state.forms, state.spraying, network, -1 - progress.owner)
        else:
            message = state.messages[progress.owner]
            send = state.sends.rows[state.sends.row_of_node[message.node]]
            way = wide(send.first_set), wide(send.target), send.flow, progress.part
            latency = routes.add_flow(
                network.routing, network.weights, *way, 1.0, network.solver.sharing.resources
            )
            message.latency = max(message.latency, latency)
        solver.start(network.solver, network.weights, left, progress.owner).part = progress.part
    solver.share(network.solver, now)
