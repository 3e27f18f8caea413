"""The network as packets and credits that are events in a calendar. Only cycles with work are visited."""

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.switch_tree import Outlets
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.cycles import inputs, outputs
from parasim.engines.flit.cycles.interfaces import submit
from parasim.engines.flit.cycles.sensor import update
from parasim.engines.flit.cycles.state import (
    ARRIVED,
    CREDIT,
    FLIT_LEFT,
    KINDS,
    LOAD,
    NONE,
    PORT_FREE,
    ROUTED,
    TICK_BITS,
    State,
    new_state,
)
from parasim.engines.flit.deadlock import circle, describe_circle
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import has_events, next_cycle, release_batch, take_batch
from parasim.engines.jit.compiling import Records, inlined, kernel, unsigned, wide
from parasim.engines.jit.heap import NEVER
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime.embedded import Traffic
from parasim.engines.runtime.scheduler import Runtime, deliver, next_time, run_instant
from parasim.errors import DeadlockError, InputError

_WORK_PER_CALL = 5_000_000  # in events; a node of the program counts as several
_WORK_PER_NODE = 8
_EMPTY_CYCLES_PER_WORK = 1024
_LONGEST_TIME = 2**62  # in ticks or in time units
_RUNNING, _FINISHED, _STUCK, _OUT_OF_TIME = range(4)


class CycleNetwork:
    def __init__(
        self, system: ClockedSystem, traffic: Traffic, outlets: Outlets, seed: int, room: int
    ) -> None:
        self.system, self.traffic = system, traffic
        self.state = new_state(system, traffic, outlets, seed, room)

    def advance(self, runtime: Runtime) -> bool:
        outcome = _advance(self.state, self.system.fabric, self.traffic, runtime)
        if outcome == _STUCK:
            raise DeadlockError(self._describe_deadlock())
        if outcome == _OUT_OF_TIME:
            raise InputError(f"{self.system.name}: the network works for longer than the clock can count")
        return outcome == _FINISHED

    def link_bytes(self) -> FloatArray:
        return np.array(self.state.ports.flits_sent, np.float64) * self.system.end_point.bytes_per_flit

    def _describe_deadlock(self) -> str:
        """An input waits for room in an output queue, and that for credits from the input of its own lane."""
        state, shared, waits = self.state, self.state.shared[0], {}
        for lane in np.flatnonzero(state.outputs.first_waiter != NONE).tolist():
            waiter = int(state.outputs[lane].first_waiter)
            while waiter != NONE:
                waits[waiter], waiter = [lane], int(state.inputs[waiter].next_waiter)
        lines = describe_circle(self.system, int(shared.now + shared.idle) * self.system.cycle, circle(waits))
        return "\n".join([*lines, "An infinite output_queue_depth rules this out"])


@kernel
def _advance(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime) -> int:
    """Each cycle: the ranks, then the calendar's events, then the ports."""
    shared, progress = state.shared[0], runtime.state[0]
    shared.work = -_WORK_PER_NODE * progress.executed
    last_cycle = min(_LONGEST_TIME >> TICK_BITS, _LONGEST_TIME // shared.cycle_time)
    while shared.work + _WORK_PER_NODE * progress.executed < _WORK_PER_CALL:
        if shared.now > last_cycle:
            return _OUT_OF_TIME
        network_cycle = shared.now if shared.due else next_cycle(state.calendar, shared.now)
        time = next_time(runtime)
        if network_cycle == NEVER and (slots.any_taken(state.slots) or time == NEVER):
            return _STUCK if slots.any_taken(state.slots) else _FINISHED
        if time != NEVER and (time - 1) // shared.cycle_time - shared.idle < network_cycle:
            _move_clock(shared, time, network_cycle == NEVER)
            for index in range(run_instant(runtime)):
                node = wide(runtime.outbox[index])
                if traffic.flits[node]:
                    submit(state, fabric, traffic, node)
                else:
                    deliver(runtime, node, time - 1)
        else:
            shared.work += (network_cycle - shared.now) // _EMPTY_CYCLES_PER_WORK
            shared.now = network_cycle
            while _handle_events(state, fabric):
                pass
            shared.work += shared.due + 1
            outputs.send_all(state, fabric, runtime)
            shared.now += 1
    return _RUNNING


@inlined
def _move_clock(shared: Records, time: int, is_idle: bool) -> None:
    """To the first clock edge at or after `time`."""
    cycle = (time - 1) // shared.cycle_time + 1 - shared.idle
    if is_idle:
        shared.idle += max(cycle - shared.now - shared.settling, 0)
        cycle = min(cycle, shared.now + shared.settling)
    shared.now = cycle


@inlined
def _handle_events(state: State, fabric: Fabric) -> bool:
    """Returns whether they brought more events into this cycle."""
    shared, calendar = state.shared[0], state.calendar
    for kind in range(KINDS):
        while True:
            first, end = take_batch(calendar, shared.now, kind)
            if not end:
                break
            _handle_batch(state, fabric, kind, calendar.events[first:end])
            release_batch(calendar, shared.now, first)
            shared.work += end - first
    return has_events(calendar, shared.now)


@inlined
def _handle_batch(state: State, fabric: Fabric, kind: int, events: Records) -> None:
    if kind in (ROUTED, ARRIVED):
        for event in events:
            prefetch(state.inputs, wide(event.subject))
        for event in events:
            lane = wide(event.subject)
            if kind == ROUTED or inputs.arrive(state, lane, wide(event.message), wide(event.flits)):
                target = inputs.route(state, fabric, lane)
                if target != NONE:
                    inputs.transfer(state, lane, target)
    elif kind == LOAD:
        for event in events:
            output = state.outputs[unsigned(event.subject)]
            update(state.sensor, wide(output.port), wide(output.vc), wide(event.flits))
    elif kind == CREDIT:
        for event in events:
            outputs.take_credit(state, wide(event.subject))
    elif kind == PORT_FREE:
        for event in events:
            outputs.free_port(state, wide(event.subject))
    else:
        for event in events:
            prefetch(state.outputs, wide(event.subject))
        for event in events:
            prefetch(state.runs.pool, wide(state.outputs[unsigned(event.subject)].tail))
        for event in events:
            lane = wide(event.subject)
            if kind == FLIT_LEFT:
                outputs.count_flit_out(state, lane)
            else:
                outputs.enqueue(state, lane, wide(event.message), wide(event.flits))
            inputs.admit_waiters(state, lane)
