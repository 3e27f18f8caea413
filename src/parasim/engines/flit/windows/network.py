"""The network as a set of ports, simulated a window of cycles at a time.

A flit takes many cycles to cross a router. So within a window that long, nothing that a port sends can affect
another, and each port can do all of the window's cycles in one tight loop. That is exact if packets are single
flits, routing is blind to load, and neither credits nor queue space run out.
"""

from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows.injection import inject, prefetch_submit, submit
from parasim.engines.flit.windows.queues import FLIT_BITS
from parasim.engines.flit.windows.routers import switch
from parasim.engines.flit.windows.state import State, new_state
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import inlined, kernel
from parasim.engines.jit.heap import NEVER
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime.scheduler import (
    Runtime,
    next_time,
    prefetch_first_user,
    prefetch_wake,
    run_instant,
)
from parasim.engines.runtime.traffic import Traffic
from parasim.errors import InputError

_WORK_PER_CALL = 8_000_000  # in flits sent; a node of the program counts as several
_WORK_PER_NODE = 8
_MOST_BUSY_CYCLES = 1 << (62 - FLIT_BITS)
_MOST_PREFETCHED_WAKES = 2048  # about what the cache holds


class WindowNetwork:
    def __init__(self, system: ClockedSystem, traffic: Traffic, seed: int, room: int) -> None:
        self.fabric, self.traffic = system.fabric, traffic
        self.bytes_per_flit = system.end_point.bytes_per_flit
        self.state = new_state(system, traffic, seed, room)

    def advance(self, runtime: Runtime) -> bool:
        if self.state.clock.start[0] > _MOST_BUSY_CYCLES:
            raise InputError(
                f"the network is busy for over {_MOST_BUSY_CYCLES:,} cycles. Use the flow engine"
            )
        return _advance(self.state, self.fabric, self.traffic, runtime)

    def link_bytes(self) -> FloatArray:
        return self.state.port_flits.astype(float) * self.bytes_per_flit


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
            sends = runtime.outbox[: run_instant(runtime)]
            for node in sends:
                prefetch_submit(state, fabric, traffic, node)
            for node in sends:
                submit(state, fabric, traffic, runtime, node, cycle)
        else:
            inject(state, fabric)
            clock.start += clock.window
            clock.windows += 1
            switch(state, fabric, runtime)
            _prefetch_wakes(state, traffic, runtime)
            clock.work += len(state.is_injecting) // 8 + 8
    return False


@inlined
def _prefetch_wakes(state: State, traffic: Traffic, runtime: Runtime) -> None:
    """A large program is not in the cache. The ranks would wait for its rows one by one; here the waits overlap."""
    clock = state.clock[0]
    end = (clock.idle + clock.start + clock.window) * clock.cycle_time
    events = runtime.events[1 : 1 + min(runtime.events[0].id, _MOST_PREFETCHED_WAKES)]
    for event in events:
        prefetch_first_user(runtime, event.id)
    for event in events:
        if event.time < end:
            user = prefetch_wake(runtime, event.id)
            prefetch(traffic.source, user)
            prefetch(traffic.destination, user)
            prefetch(traffic.flits, user)
