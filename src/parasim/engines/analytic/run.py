"""Setting up a run, at the bandwidth of all the links of a rank."""

import time

import numpy as np

from parasim import limits
from parasim.engines.analytic.clocks import Clocks
from parasim.engines.engine import RunOptions
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import check_all_finished, checked_traffic, run_to_end
from parasim.engines.runtime.scheduler import new_runtime
from parasim.system.hardware import EndPoint
from parasim.system.system import System
from parasim.translation.program import Kind, Program

# Only the run time's order of work is used here, and none of its clock.
_TIMELESS = EndPoint(
    cores=1,
    bytes_per_flit=1,
    packet_flits=1,
    units_per_second=0.0,
    shuffles_sends=False,
    message_overhead_s=0.0,
)


def run(program: Program, system: System, options: RunOptions) -> Result:
    topology = system.topology
    bandwidth = float(topology.links.bytes_per_s[0] * topology.ports_of_rank[0])  # all ranks are alike
    checked_traffic(program, system.end_point)
    return run_at_bandwidth(program, bandwidth, options, system.name)


def run_at_bandwidth(
    program: Program, bytes_per_s: float, options: RunOptions, system_name: str, has_peers: bool = True
) -> Result:
    """Without `has_peers` a rank runs on its own, and every message that it expects is there."""
    executions = program.executions().sum()
    trace_rows = int(executions) if options.trace else 0
    limits.check_limit("executions of instructions to record", trace_rows, limits.MAX_PROGRAM_NODES)
    runtime = new_runtime(program, _TIMELESS, options.seed, trace_rows=0, room=1)
    clocks = Clocks(program, runtime, bytes_per_s, has_peers, trace_rows)
    run_to_end(
        clocks.advance, runtime, executions, options, time.monotonic() + (options.time_limit_s or np.inf)
    )

    tally = runtime.nodes.tally[:-1]
    if has_peers:
        check_all_finished(program, runtime.ranks.finish, tally)
    sent = np.where(program.kind == Kind.SEND, tally * program.bytes, 0.0)
    return Result(
        finish_s=clocks.finish_s(),
        bytes_sent=np.bincount(program.rank, sent, program.ranks).astype(np.float64),
        compute_s=clocks.compute_s(),
        input_s=clocks.input_s(),
        engine="analytic",
        system=system_name,
        seed=options.seed,
        algorithms=program.algorithms,
        trace=clocks.trace() if options.trace else None,
    )
