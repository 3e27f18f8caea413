"""A network kernel under synthetic traffic, which to the graph's run time is a network like any other."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.engines.blast.measuring import Measurement
from parasim.engines.blast.phases import Phases
from parasim.engines.blast.sources import Pool, PoolFull, messages_per_round, order_of, transactions_per_span
from parasim.engines.engine import RunOptions
from parasim.engines.jit import heap
from parasim.engines.jit.heap import NEVER
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import Network, NewNetwork, run_embedded
from parasim.engines.runtime.scheduler import ARRIVAL, Runtime, wake
from parasim.engines.runtime.switches import Work
from parasim.engines.runtime.timed_sends import HAND_OVER, PAUSE, PAUSE_EXECUTIONS
from parasim.engines.runtime.traffic import Traffic
from parasim.errors import InputError, collected_warnings, warn
from parasim.system.system import System
from parasim.translation.program import Program
from parasim.workloads.blast.model import Workload

_SPANS_IN_POOL, _POOL_GROWTH = 8, 3
_LEAST_SPAN = 256  # cycles


def run_with_blast(
    engine: str,
    new_network: NewNetwork,
    program: Program,
    system: System,
    options: RunOptions,
    workload: Workload,
) -> Result:
    if options.trace and not workload.is_background:
        raise InputError(f"{workload.name} has no instructions for `log` or `explain` to follow")
    if workload.is_background:  # under endless traffic, a graph that cannot finish would wait for ever
        with collected_warnings([]):
            run_embedded(engine, new_network, program, system, replace(options, trace=False))
    run_on = partial(run_embedded, engine, program=program, system=system, options=options)
    new_phases = partial(Phases, workload, system.end_point, options.seed)
    result, measured = _with_growing_pool(run_on, new_network, new_phases, workload, system.name)
    if not workload.is_background:
        return replace(_with_all_ranks(result, system), traffic=measured)
    if measured.saturated:
        warn(
            f"{system.name} delivered {measured.delivered_rate:.3g} of a background load of "
            f"{measured.injected_rate:.3g}. Where its queues keep growing, the time depends on its warm-up"
        )
    return replace(result, traffic=measured, link_bytes=None)  # the kernel's count has the warm-up in it


def _with_growing_pool(
    run_on: Callable[[NewNetwork], Result],
    new_network: NewNetwork,
    new_phases: Callable[[], Phases],
    workload: Workload,
    system_name: str,
) -> tuple[Result, Measurement]:
    """A run whose messages outgrow the pool starts again with a larger one."""
    at_once = sum(transactions_per_span(each) * messages_per_round(each) for each in workload.applications)
    limits.check_limit("messages of synthetic traffic at once", 2 * at_once, limits.MAX_BLAST_MESSAGES)
    rows, phases = min(_SPANS_IN_POOL * at_once, limits.MAX_BLAST_MESSAGES), None

    def loaded(work: Work, room: int) -> Network:
        nonlocal phases
        phases = new_phases()
        return _LoadedNetwork(new_network, work, room, phases, rows)

    while True:
        with suppress(PoolFull):
            result = run_on(loaded)
            assert phases
            return result, phases.measurement()
        if rows == limits.MAX_BLAST_MESSAGES:
            raise InputError(
                f"{system_name}: more than {rows:,} messages of {workload.name} are queued or under way at once, "
                "which is ParaSim's limit. Lower the load, or send longer messages"
            )
        rows = min(_POOL_GROWTH * rows, limits.MAX_BLAST_MESSAGES)


def _with_all_ranks(result: Result, system: System) -> Result:
    assert result.link_bytes is not None
    topology, idle = system.topology, np.zeros(system.ranks)
    senders = topology.links.source[topology.from_ranks] - topology.switches
    return replace(
        result,
        finish_s=idle + result.finish_s.max(),
        bytes_sent=np.bincount(senders, result.link_bytes[topology.from_ranks], system.ranks).astype(float),
        compute_s=idle,
        input_s=idle,
        position=np.arange(system.ranks),
    )


class _LoadedNetwork:
    def __init__(self, new_network: NewNetwork, work: Work, room: int, phases: Phases, rows: int) -> None:
        self.phases, self.workload, self.program = phases, phases.workload, work.program
        self.first = len(work.program) + 1  # after the run time's blank row
        traffic = Traffic(*(np.pad(column, (0, 1 + rows)) for column in work.traffic))
        traffic.flits[self.first + PAUSE] = self.workload.most_flits  # for the kernel's checks of its queues
        most_packets = -(-self.workload.most_flits // phases.end_point.packet_flits)
        self.pool = Pool(
            Traffic(*(column[self.first :] for column in traffic)),
            most_packets * self.workload.keeps_messages,
        )
        self.network = new_network(work._replace(traffic=traffic), room)
        self.runtime: Runtime | None = None
        self.since = self.until = 0  # the span that the kernel is in

    def link_bytes(self) -> FloatArray:
        return self.network.link_bytes()

    def advance(self, runtime: Runtime) -> bool:
        if self.runtime is None:
            self.runtime = self._with_timed_sends(runtime)
            self._wake(0, self.first + PAUSE)
        self.network.advance(self.runtime)
        if runtime.state.executed[0] < PAUSE_EXECUTIONS:
            return False
        runtime.state.executed -= PAUSE_EXECUTIONS
        self.phases.observe(self.pool, self.since, self.until, self._graph_end(runtime))
        if self.phases.end != NEVER:
            self._hand_back(runtime)
            return True
        if self.workload.is_background and self.phases.start == self.until:
            runtime.times.ready = runtime.times.started = self.until
            self._wake(self.until, self.program.entries)
        self._next_span()
        return False

    def _graph_end(self, runtime: Runtime) -> int:
        """NEVER while a rank still runs, and 0 if the traffic has no graph beside it."""
        if not self.workload.is_background:
            return 0
        finish = runtime.ranks.finish[: self.program.ranks]
        return NEVER if finish.min() < 0 else int(finish.max())

    def _with_timed_sends(self, runtime: Runtime) -> Runtime:
        """The graph is held back, as its events are left out."""
        rows = len(self.pool.timed.rows)
        runtime.state.terminal_cycle = self.workload.cycle
        return runtime._replace(
            events=heap.new_heap(len(runtime.events) + rows),
            outbox=np.empty(len(runtime.outbox) + rows, np.int32),
            timed=self.pool.timed,
        )

    def _wake(self, time: int, nodes: IntArray | int) -> None:
        assert self.runtime
        wake(self.runtime.events, time, np.array(nodes, np.int64, ndmin=1))

    def _next_span(self) -> None:
        """Spans are long until the run may end. From there they grow anew, so that it does not go far past its end."""
        sources, cycle = [each.sources for each in self.phases.applications], self.workload.cycle
        now = self.until // cycle
        ahead = self.phases.soonest_end // cycle - now
        until = now + min(_LEAST_SPAN + max(ahead, -ahead // 8), *(each.span for each in sources))
        if self.until < self.phases.start:  # a graph is to start exactly then
            until = min(until, self.phases.start // cycle)
        if until * cycle > limits.MAX_TIME_UNITS // 2:
            raise InputError(f"{self.workload.name} runs for longer than the clock can count")
        requests = np.concatenate([each.create(self.pool, until) for each in sources])
        rows = self.pool.timed.rows
        requests = requests[order_of(rows.created[requests] // cycle)]
        rows.next[requests[:-1]] = requests[1:]
        if len(requests):
            self._wake(int(rows.created[requests[0]]) + HAND_OVER, self.first + requests[0])
        self.since, self.until = self.until, until * cycle
        self._wake(self.until, self.first + PAUSE)

    def _hand_back(self, runtime: Runtime) -> None:
        """Leave in the graph's run time what it would have if the graph had started at time 0."""
        if not self.workload.is_background:
            runtime.ranks.finish = self.until
            return
        start, trace = self.phases.start, runtime.trace[: runtime.state.traced[0]]
        runtime.ranks.finish -= start
        trace.ready[trace.ready != ARRIVAL] -= start
        trace.started -= start
        trace.finished -= start
