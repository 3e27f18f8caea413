"""Running a network kernel to its end: pools, progress, time limits, and turning its state into a Result."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.engines.engine import RunOptions
from parasim.engines.fabric.clocked import clocked
from parasim.engines.jit.compiling import OutOfRoom
from parasim.engines.result import Result, Trace
from parasim.engines.runtime.collective_times import collective_times
from parasim.engines.runtime.nodes import count_flits, sent_bytes
from parasim.engines.runtime.pace import LARGEST_DRAW
from parasim.engines.runtime.scheduler import ARRIVAL, Runtime, new_runtime
from parasim.engines.runtime.scrambling import warn_of_scrambling
from parasim.engines.runtime.switches import Work, with_switches
from parasim.engines.runtime.traffic import Traffic
from parasim.engines.runtime.waits import Waits
from parasim.errors import DeadlockError, InputError, ParaSimError, warn
from parasim.io.progress import progress_bar
from parasim.system.faults.ranks import Paces, paces_of
from parasim.system.hardware import EndPoint
from parasim.system.placement import LINEAR, place
from parasim.system.system import System
from parasim.translation.activities import other_end
from parasim.translation.program import Kind, Program

_ROOMS = (1, 8, 64, 512)
_WAITS_SHOWN = 8
_GIVE_ALL_RANKS = "If it has a file of its own, give all ranks' files, as in graph.%d.pb"


class Network(Protocol):
    def advance(self, runtime: Runtime) -> bool:
        """Simulate for about a tenth of a second of real time. Returns whether all is over."""

    def link_bytes(self) -> FloatArray:
        """What each link of the table has carried."""


NewNetwork = Callable[[Work, int], Network]


def run_embedded(
    engine: str,
    new_network: NewNetwork,
    program: Program,
    system: System,
    options: RunOptions,
    stand_in: IntArray | None = None,
) -> Result:
    """`new_network(work, room)` makes the kernel's state, with pools that `room` scales.

    If the program has one rank for many, `stand_in` gives for each rank of the graph the one that runs for it.
    """
    end_point = system.end_point
    position = place(system.placement, program.ranks, system.ranks, options.seed)
    traffic = checked_traffic(program, end_point)
    if system.placement != LINEAR:
        traffic = traffic._replace(
            source=position.take(traffic.source), destination=position.take(traffic.destination)
        )
    executions = program.executions()
    copies = None if stand_in is None else np.bincount(stand_in)
    paces = _paces(program, system, options.seed, stand_in)
    _check_duration(program, executions, end_point, paces)
    _check_network_time(program, executions, traffic.flits, system)
    work = with_switches(Work(program, traffic, executions), system)
    runtime, network = _run_with_room(new_network, work, program, system, options, paces)
    if work.program is not program:
        runtime = runtime._replace(ranks=runtime.ranks[: program.ranks])  # without the switches
    bytes_sent, has_strays = sent_bytes(program, runtime.nodes)
    if has_strays or runtime.ranks.finish.min() < 0:
        check_all_finished(program, runtime.ranks.finish, runtime.nodes.tally[: len(program)])
    warn_of_scrambling(program, runtime)
    return Result(
        finish_s=runtime.ranks.finish / end_point.units_per_second,
        bytes_sent=bytes_sent,
        compute_s=runtime.ranks.busy / end_point.units_per_second,
        input_s=runtime.ranks.stalled / end_point.units_per_second,
        position=position,
        engine=engine,
        system=system.name,
        seed=options.seed,
        algorithms=program.algorithms,
        collectives=collective_times(program, runtime.nodes, end_point.units_per_second, copies),
        link_bytes=network.link_bytes(),
        trace=_trace(program, runtime, end_point) if options.trace else None,
        waits=Waits(
            program, runtime.waits.total[: len(program)], end_point.units_per_second, np.arange(program.ranks)
        )
        if options.times_waits
        else None,
    )


def _paces(program: Program, system: System, seed: int, stand_in: IntArray | None) -> Paces | None:
    if stand_in is None:
        return paces_of(system, program.ranks, seed)
    if not (paces := paces_of(system, len(stand_in), seed)):
        return None
    _, first_of_kind = np.unique(stand_in, return_index=True)
    return paces._replace(timeline_of_rank=paces.timeline_of_rank[first_of_kind])


def _run_with_room(
    new_network: NewNetwork,
    work: Work,
    program: Program,
    system: System,
    options: RunOptions,
    paces: Paces | None,
) -> tuple[Runtime, Network]:
    """A run that outgrows its pools starts again with larger ones. `program` is the work without the switches'."""
    total = work.executions.sum()
    trace_rows = int(total + work.executions[work.program.are(Kind.RECV)].sum()) if options.trace else 0
    limits.check_limit("executions of instructions to record", trace_rows, limits.MAX_PROGRAM_NODES)
    deadline = time.monotonic() + (options.time_limit_s or np.inf)
    queues = int(system.topology.ports_of_rank.max()) * system.router.vcs
    for room in _ROOMS:
        try:
            runtime = new_runtime(
                work.program,
                system.end_point,
                options.seed,
                trace_rows * room,
                room,
                queues,
                options.times_waits,
                paces,
            )
            runtime.nodes.duration[len(program) :] = 0  # switches pay no message overhead
            if options.rank_cores is not None:
                runtime.ranks.cores[: program.ranks] = options.rank_cores
            network = new_network(work, room)
            run_to_end(network.advance, runtime, total, options, deadline)
            return runtime, network
        except OutOfRoom:
            continue
        except MemoryError:
            raise InputError("the simulation needs more memory than this machine has") from None
    raise InputError("too many messages are on their way at once: does a sender run far ahead in a loop?")


def checked_traffic(program: Program, end_point: EndPoint) -> Traffic:
    flits = np.empty(len(program), np.int64)
    columns = (program.kind, program.partner, program.bytes, program.extra_bytes)
    if (send := count_flits(*columns, end_point.bytes_per_flit, flits)) >= 0:
        receive = program.partner[send]
        raise InputError(
            f"rank {program.rank[send]} sends {program.bytes[send]:.16g} bytes in {program.describe(send)}, but "
            f"rank {program.rank[receive]} expects {program.bytes[receive]:.16g} in {program.describe(receive)}. "
            "A send's size is its bytes_in, and a receive's its bytes_out"
        )
    if program.peer.max(initial=-1) >= program.ranks:
        node = int((program.peer >= program.ranks).argmax())
        error = DeadlockError if program.kind[node] == Kind.RECV else InputError
        raise error(
            f"rank {program.rank[node]} waits on rank {program.peer[node]} in {program.describe(node)}, "
            f"but that rank has no part in the graph. {_GIVE_ALL_RANKS}"
        )
    return Traffic(program.rank, program.peer, flits, _protocol_classes(program, end_point))


def _protocol_classes(program: Program, end_point: EndPoint) -> IntArray:
    if not end_point.class_of_opcode:
        return np.full(len(program), end_point.protocol_class, np.int8)
    own = dict(end_point.class_of_opcode)
    classes = [own.get(origin.opcode, end_point.protocol_class) for origin in program.origins]
    return np.array([*classes, 0], np.int8).take(program.origin)


def _check_duration(
    program: Program, executions: FloatArray, end_point: EndPoint, paces: Paces | None
) -> None:
    at_most = program.most_executions * (program.seconds.max(initial=0) + end_point.message_overhead_s)
    if not paces and at_most * end_point.units_per_second <= limits.MAX_TIME_UNITS:
        return
    seconds = executions * (program.seconds + end_point.message_overhead_s)
    longest = seconds.sum()
    if paces:
        slowest = (
            np.bincount(program.rank, seconds, program.ranks)
            * paces.slowdown.max(axis=1)[paces.timeline_of_rank]
        )
        longest += slowest.max() * (1 + LARGEST_DRAW * paces.jitter.max())
    if longest * end_point.units_per_second > limits.MAX_TIME_UNITS:
        raise InputError(
            f"the ranks' delays add up to {longest:.3g} s, more than the clock can count at "
            f"{end_point.units_per_second:g} units_per_second"
        )


def _check_network_time(program: Program, executions: FloatArray, flits: IntArray, system: System) -> None:
    """As if the messages went one by one, each over two of the slowest hops. Kernels do not see an overflow."""
    network = clocked(system)
    later = min(
        (fault.share or 1.0 for fault, *_ in system.faults if fault.from_s and not fault.until_s), default=1.0
    )
    speed, delay = network.ports.speed.min() * later, 2 * network.ports.delay.max()
    at_most = program.most_executions * (flits.max(initial=0) / speed + delay)
    if at_most * network.cycle <= limits.MAX_TIME_UNITS:
        return
    is_send = program.are(Kind.SEND)
    cycles = (executions[is_send] * (flits[is_send] / speed + delay)).sum()  # `@` would leave BLAS spinning
    if cycles * network.cycle > limits.MAX_TIME_UNITS:
        raise InputError(
            f"the messages add up to {cycles:.3g} cycles of {network.cycle:,} time units, more than the "
            "clock can count. Lower units_per_second and channel_cycle_time alike"
        )


def run_to_end(
    advance: Callable[[Runtime], bool], runtime: Runtime, total: float, options: RunOptions, deadline: float
) -> None:
    started = time.monotonic()
    if advance(runtime):
        return
    deadline += time.monotonic() - started  # the first call may have compiled the kernel
    style = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with progress_bar("simulating", shown=options.progress, total=total, bar_format=style) as bar:
        while not advance(runtime):
            executed = int(runtime.state.executed[0])
            bar.update(executed - bar.n)
            if time.monotonic() > deadline:
                raise ParaSimError(
                    f"stopped at the time limit of {options.time_limit_s:g} s, {executed / total:.0%} of the way"
                )


def check_all_finished(program: Program, finish: IntArray, tally: IntArray) -> None:
    is_receive = program.are(Kind.RECV)
    if (finish < 0).any():
        (waiting,) = np.nonzero(is_receive & (tally < 0))
        waiting = waiting[np.lexsort([program.rank[waiting], program.partner[waiting] >= 0])]
        lines = [
            f"  rank {program.rank[node]} waits for {other_end(program, node)} in {program.describe(node)}"
            + (": no send matches it" if program.partner[node] < 0 else "")
            for node in waiting[:_WAITS_SHOWN]
        ]
        if len(waiting) > _WAITS_SHOWN:
            lines.append(f"  and {len(waiting) - _WAITS_SHOWN} more receives wait")
        lines = [*dict.fromkeys(lines), *_partly_reached(program, tally), *_likely_cause(program)]
        raise DeadlockError(
            "\n".join([f"{(finish < 0).sum()} of {program.ranks} ranks cannot finish:", *lines])
        )
    is_stray = (is_receive | program.are(Kind.SEND) & (program.partner < 0)) & (tally > 0)
    if is_stray.any():
        node = is_stray.argmax()
        warn(
            f"{tally[is_stray].sum()} messages were never received, "
            f"as at {program.describe(node)} on rank {program.rank[node]}"
        )


def _partly_reached(program: Program, tally: IntArray) -> list[str]:
    """Lines about collectives that wait for all members before they take their group."""
    leaders, members = np.unique(program.partner[program.are(Kind.ACQUIRE)], return_counts=True)
    reached = members - tally[leaders]
    return [
        f"  only {reached[each]} of {members[each]} ranks reach {program.describe(leaders[each])}"
        for each in np.flatnonzero((reached > 0) & (reached < members))[:_WAITS_SHOWN]
    ]


def _likely_cause(program: Program) -> list[str]:
    """A line about a rank that is absent, or about loops or conditionals that differ between ranks."""
    absent = np.setdiff1d(program.peer[program.are(Kind.RECV)], program.rank[program.origin >= 0])
    if len(absent):
        return [f"Rank {absent[0]} has no part in the graph. {_GIVE_ALL_RANKS}"]
    (sends,) = np.nonzero(program.are(Kind.SEND) & (program.partner >= 0))
    executions = program.executions()
    if len(unequal := sends[executions[sends] != executions[program.partner[sends]]]):
        ends = (
            f"{executions[node]:.0f} time(s) in {program.describe(node)} on rank {program.rank[node]}"
            for node in (unequal[0], program.partner[unequal[0]])
        )
        cause = "A message is sent {}, but received {}.".format(*ends)
        return [f"{cause} Each send has one receive for all iterations, so their loops must count alike"]
    branches = program.parameter[program.are(Kind.BRANCH)]
    if (np.unique(branches, return_counts=True)[1] == 1).any():
        return ["Ranks take the same branch of a conditional only if it has the same id on each"]
    return []


def _trace(program: Program, runtime: Runtime, end_point: EndPoint) -> Trace:
    rows = runtime.trace[: runtime.state.traced[0]]
    if len(runtime.nodes) > len(program) + 1:
        rows = rows[rows.node < len(program)]  # without the switches
    runs, arrivals = rows[rows.ready != ARRIVAL], rows[rows.ready == ARRIVAL]
    times = (runs.ready, runs.started, runs.finished)
    return Trace(program, end_point.units_per_second, runs.node, *times, arrivals.node, arrivals.finished)
