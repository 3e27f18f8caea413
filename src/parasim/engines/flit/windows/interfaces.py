"""The queues of the ranks' interfaces, and the order in which a port sends from them.

A message enters a queue all at once, as a run of flits. So a port works in bursts: until a run ends or another
becomes ready, it sends from one run, or from two in turn.

A queue is a linked list of runs. Runs 0 and 1 end the lists of those VCs, and are never ready.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import Records, inlined, records, select, unset_records, unsigned, wide
from parasim.engines.jit.heap import NEVER
from parasim.engines.jit.machine import prefetch

_VCS = 2
_LOOK_AHEAD = 5  # in runs or ports. Those of a large network leave the cache between two windows


class Interfaces(NamedTuple):
    ports: Records
    runs: Records
    slots: IntArray  # of the runs, less the first two


class Heads(NamedTuple):
    """The first runs of a port's two queues."""

    favoured: int
    other: int


class Burst(NamedTuple):
    """A flit a cycle, of two runs in turn. They may be the same."""

    flits: int
    opener: int
    follower: int


def new_interfaces(ports: int, runs: int) -> Interfaces:
    interfaces = Interfaces(
        ports=records(ports, favoured=np.int32, other=np.int32, last=(np.int32, _VCS)),
        runs=unset_records(
            _VCS + runs,
            ready=np.int64,
            flits=np.int64,
            next=np.int32,
            message=np.int32,
            first_option=np.int32,  # of its queues at the first router
            choices=np.int32,
        ),
        slots=slots.new_slots(runs),
    )
    interfaces.ports.other = 1
    interfaces.runs.ready[:_VCS] = NEVER
    return interfaces


@inlined
def append_run(interfaces: Interfaces, queue: int) -> Records:
    """Returns the run, for the caller to fill in."""
    port, vc = interfaces.ports[unsigned(queue >> 1)], queue & 1
    number = _VCS + slots.take(interfaces.slots)
    prefetch(interfaces.runs, _VCS + slots.upcoming(interfaces.slots, _LOOK_AHEAD))
    is_empty = (port.favoured == vc) | (port.other == vc)
    interfaces.runs[unsigned(select(is_empty, vc, port.last[unsigned(vc)]))].next = number
    port.last[unsigned(vc)] = number
    port.favoured = select(port.favoured == vc, number, port.favoured)
    port.other = select(port.other == vc, number, port.other)
    run = interfaces.runs[unsigned(number)]
    run.next = vc
    return run


@inlined
def prefetch_runs(interfaces: Interfaces, port: int) -> None:
    """Those of a port that has its turn soon after this one."""
    soon = interfaces.ports[unsigned(min(port + _LOOK_AHEAD, len(interfaces.ports) - 1))]
    prefetch(interfaces.runs, wide(soon.favoured))
    prefetch(interfaces.runs, wide(soon.other))


@inlined
def first_ready(runs: Records, heads: Heads) -> int:
    """The cycle from which the port has something to send, or NEVER."""
    return min(runs[unsigned(heads.favoured)].ready, runs[unsigned(heads.other)].ready)


@inlined
def take_burst(interfaces: Interfaces, heads: Heads, start: int, end: int) -> tuple[Burst, Heads]:
    """From `start`, when a run must be ready, until `end` at the latest."""
    runs = interfaces.runs
    first, second = _swapped_if(runs[unsigned(heads.favoured)].ready > start, heads.favoured, heads.other)
    opener, rival = runs[unsigned(first)], runs[unsigned(second)]
    if rival.ready > start:
        flits = min(opener.flits, rival.ready - start, end - start)
        return Burst(flits, first, first), Heads(second, _take(interfaces, first, flits))
    flits = min(2 * opener.flits, 2 * rival.flits + 1, end - start)
    afterwards = _take(interfaces, first, flits - (flits >> 1)), _take(interfaces, second, flits >> 1)
    return Burst(flits, first, second), _swapped_if(flits & 1 == 1, *afterwards)


@inlined
def _swapped_if(condition: bool, first: int, second: int) -> Heads:
    return Heads(select(condition, second, first), select(condition, first, second))


@inlined
def _take(interfaces: Interfaces, number: int, flits: int) -> int:
    """Returns the queue's first run afterwards. One that ends can still be read until another is appended."""
    run = interfaces.runs[unsigned(number)]
    run.flits -= flits
    slots.give_back_if(interfaces.slots, number - _VCS, run.flits == 0)
    return select(run.flits == 0, run.next, number)
