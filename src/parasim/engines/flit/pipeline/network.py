"""The network on two clocks, the routers' and the channels'. Only edges with work are visited."""

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.pipeline import inputs, outputs, ports
from parasim.engines.flit.pipeline.allocation import allocate
from parasim.engines.flit.pipeline.building import candidate_tables, new_state
from parasim.engines.flit.pipeline.deadlock import Watch
from parasim.engines.flit.pipeline.interfaces import submit
from parasim.engines.flit.pipeline.queues import append
from parasim.engines.flit.pipeline.sensor import CREDITED, SENT
from parasim.engines.flit.pipeline.state import (
    ARRIVED,
    CHANNEL_CLOCK,
    CHANNEL_KINDS,
    CREDIT,
    CROSSED,
    FADED,
    INJECTED,
    LOAD,
    ROUTED,
    ROUTER_CLOCK,
    ROUTER_KINDS,
    State,
)
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import next_cycle, release_batch, schedule, take_batch
from parasim.engines.jit.compiling import OutOfRoom, Records, compact_kernel, inlined, unsigned, wide
from parasim.engines.jit.heap import NEVER
from parasim.engines.runtime.scheduler import Runtime, deliver, next_time, run_instant
from parasim.engines.runtime.timed_sends import HAND_OVER
from parasim.engines.runtime.traffic import Traffic
from parasim.errors import InputError

_WORK_PER_CALL = 5_000_000  # in steps of a part; a node of the program counts as several
_WORK_PER_NODE = 8
_LONGEST_TIME = 2**62
_RUNNING, _FINISHED, _STUCK, _OUT_OF_TIME, _OVERFLOWED = range(5)


class PipelineNetwork:
    def __init__(self, system: ClockedSystem, traffic: Traffic, seed: int, room: int) -> None:
        self.system, self.traffic = system, traffic
        self.state = new_state(system, traffic, seed, room)
        self.fabric, self.watch = candidate_tables(system), Watch(system, self.state)

    def advance(self, runtime: Runtime) -> bool:
        system = self.system
        try:
            outcome = _advance(self.state, self.fabric, self.traffic, runtime)
        except OutOfRoom:
            if len(self.state.packets) <= limits.MAX_QUEUED_PACKETS or not self.state.packets[-1].flits:
                raise
            raise InputError(
                f"{system.name}: over {limits.MAX_QUEUED_PACKETS:,} packets wait in the network at once. "
                f"Make {system.setting('output_depth')} smaller, or max_packet_size larger"
            ) from None
        if outcome == _OUT_OF_TIME:
            raise InputError(f"{system.name}: the network works for longer than the clock can count")
        if outcome == _OVERFLOWED:
            raise InputError(
                f"{system.name}: the crossbar overfills the {system.router.output_depth} flits of "
                f"{system.setting('output_depth')}. That queue of an input-queued router has no flow control, so "
                "under a faster router clock it must hold as much as all input queues of the next port"
            )
        self.watch.check(is_stuck=outcome == _STUCK)
        return outcome == _FINISHED

    def link_bytes(self) -> FloatArray:
        flits = self.state.outputs.sent.reshape(len(self.state.ports), -1).sum(axis=1, dtype=np.float64)
        return np.asarray(flits * self.system.end_point.bytes_per_flit)


@compact_kernel
def _advance(state: State, fabric: Fabric, traffic: Traffic, runtime: Runtime) -> int:
    """At one time, the ranks go before the network."""
    shared, progress = state.shared[0], runtime.state[0]
    last_work = shared.work + _WORK_PER_NODE * progress.executed + _WORK_PER_CALL
    while shared.work + _WORK_PER_NODE * progress.executed < last_work:
        edge, time = _next_edge(state), next_time(runtime)
        if edge == NEVER and (slots.any_taken(state.free_messages) or time == NEVER):
            return _STUCK if slots.any_taken(state.free_messages) else _FINISHED
        now = min(edge, time)
        if now > _LONGEST_TIME or shared.has_overflowed:
            return _OVERFLOWED if shared.has_overflowed else _OUT_OF_TIME
        if now != shared.now:
            _move_clocks(shared, now)
        if time <= edge:
            for index in range(run_instant(runtime)):
                node = wide(runtime.outbox[index])
                if traffic.flits[node]:
                    created = time - HAND_OVER * (node >= progress.first_timed)
                    submit(state, traffic, node, fabric.router_of_rank[traffic.destination[node]], created)
                else:
                    deliver(runtime, node, time - 1)
        else:
            _run_edge(state, fabric, runtime)
    return _RUNNING


@inlined
def _next_edge(state: State) -> int:
    shared = state.shared[0]
    router, channel = shared.next_router_cycle, shared.next_channel_cycle
    allocates = shared.may_allocate and state.heads[0] > 0
    if not (allocates or state.due_inputs[0] or state.due_crossings[0] or state.due_ports[ROUTER_CLOCK, 0]):
        router = next_cycle(state.router_events, router)
    if not (state.due_queues[0] or state.due_ports[CHANNEL_CLOCK, 0]):
        channel = next_cycle(state.channel_events, channel)
    return min(
        NEVER if router == NEVER else router * shared.router_period,
        NEVER if channel == NEVER else channel * shared.channel_period,
    )


@inlined
def _move_clocks(shared: Records, now: int) -> None:
    shared.now = now
    shared.instants += 1
    shared.work += 1
    shared.router_cycle, shared.channel_cycle = now // shared.router_period, now // shared.channel_period
    shared.next_router_cycle = shared.router_cycle + (shared.router_cycle * shared.router_period < now)
    shared.next_channel_cycle = shared.channel_cycle + (shared.channel_cycle * shared.channel_period < now)


@inlined
def _run_edge(state: State, fabric: Fabric, runtime: Runtime) -> None:
    """First the answers to the requests of earlier cycles, then all that arrives, and then the queues move."""
    shared = state.shared[0]
    of_routers = shared.next_router_cycle == shared.router_cycle
    of_channels = shared.next_channel_cycle == shared.channel_cycle
    if of_routers:
        shared.crossed_cycle = (
            (shared.router_cycle + shared.crossing) * shared.router_period // shared.channel_period
        )
        _handle_router_events(state, fabric)
        if shared.may_allocate:
            allocate(state)
        outputs.cross_all(state)
        ports.serve_all(state, runtime, ROUTER_CLOCK)
    if of_channels:
        ports.serve_all(state, runtime, CHANNEL_CLOCK)
        _handle_channel_events(state)
        outputs.step_all(state)
    if of_routers:
        inputs.step_all(state)
    shared.next_router_cycle, shared.next_channel_cycle = shared.router_cycle + 1, shared.channel_cycle + 1


@inlined
def _handle_router_events(state: State, fabric: Fabric) -> None:
    calendar, cycle = state.router_events, state.shared[0].router_cycle
    for kind in range(ROUTER_KINDS):
        while True:
            first, end = take_batch(calendar, cycle, kind)
            if not end:
                break
            for event in calendar.events[first : end if kind == ROUTED else first]:
                inputs.prefetch_routing(state, wide(event.subject))
            for event in calendar.events[first:end]:
                lane = wide(event.subject)
                if kind == ROUTED:
                    inputs.finish_routing(state, fabric, lane)
                elif kind == CROSSED:
                    append(
                        state.packets,
                        state.output_queues[unsigned(lane)],
                        wide(event.message),
                        wide(event.flits),
                    )
                    outputs.wake(state, lane)
                elif kind == LOAD:
                    _count(state, lane, wide(event.flits))
            release_batch(calendar, cycle, first)


@inlined
def _count(state: State, lane: int, flits: int) -> None:
    """Flits that were just added count less, as phantoms, until they fade."""
    shared, share = state.shared[0], state.sensor.settings[0].phantom_share
    _add_load(state, lane, flits * (1 - share * (flits > 0)))
    if share and flits > 0:
        added = (shared.router_cycle - 1) * shared.router_period // shared.channel_period
        fades = max(added + state.sensor.ports[state.outputs[lane].port].span, shared.next_channel_cycle)
        schedule(state.channel_events, fades, FADED, lane).flits = flits


@inlined
def _add_load(state: State, lane: int, flits: float) -> None:
    port = wide(state.outputs[unsigned(lane)].port)
    state.sensor.load[unsigned(port), unsigned(lane - port * state.shared[0].vcs)] += flits


@inlined
def _handle_channel_events(state: State) -> None:
    calendar, cycle = state.channel_events, state.shared[0].channel_cycle
    for kind in range(CHANNEL_KINDS):
        while True:
            first, end = take_batch(calendar, cycle, kind)
            if not end:
                break
            _handle_batch(state, kind, calendar.events[first:end])
            release_batch(calendar, cycle, first)


@inlined
def _handle_batch(state: State, kind: int, events: Records) -> None:
    if kind == ARRIVED:
        inputs.arrive_all(state, events)
    elif kind == CREDIT:
        for event in events:
            outputs.take_credit(state, wide(event.subject))
        for event in events[: len(events) * (state.shared[0].counts_until == CREDITED)]:
            outputs.sense(state, CREDITED, wide(event.subject), 1)
    else:
        for event in events:
            lane = wide(event.subject)
            if kind == INJECTED:
                outputs.wake(state, lane)
            elif kind == FADED:
                _add_load(state, lane, event.flits * state.sensor.settings[0].phantom_share)
            else:
                outputs.sense(state, SENT, lane, 1)
