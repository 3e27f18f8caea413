"""The `analytic` engine: no network, only bytes over bandwidth, as in ParaGraph's `simulator`."""

import time

import numpy as np

from parasim import limits
from parasim.engines import RunOptions
from parasim.engines.analytic.clocks import Clocks
from parasim.engines.embedded import check_all_finished, checked_traffic, run_to_end
from parasim.engines.kernel.runtime import new_runtime
from parasim.engines.result import Result
from parasim.errors import InputError, located
from parasim.network.hardware import EndPoint
from parasim.network.settings import END_POINT, Reader
from parasim.network.system import System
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
# The settings under /network that decide which ranks there are and how many ports each has.
_SHAPE = ("topology", "dimension_widths", "concentration", "interface_ports", "global_width", "local_width")
_ROUTER_CYCLE = "/simulator/router_cycle_time"
_OF_PACKETS = (f"{END_POINT}/max_packet_size", f"{END_POINT}/protocol_class")


def run(program: Program, system: System, options: RunOptions) -> Result:
    bandwidth = _bandwidth(system)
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


def _bandwidth(system: System) -> float:
    """Bytes a second through all the ports of a rank, each way."""
    end_point, ports = system.end_point, system.topology.interface_ports
    refused = [
        pointer
        for pointer in system.overridden
        if pointer.startswith("/network/") and pointer.split("/")[2] not in _SHAPE
    ]
    refused += [pointer for pointer in system.overridden if pointer in _OF_PACKETS]
    refused += [f"{END_POINT}/cores above 1"] * (end_point.cores > 1)
    refused += ["/parasim/message_overhead_s"] * bool(end_point.message_overhead_s)
    speeds = np.unique(system.topology.rank_link_speed)
    refused += ["ranks whose links differ in speed"] * (len(speeds) > 1)
    with located(system.name):
        if refused:
            raise InputError(
                f"the analytic engine has one core a rank, no latency and no network, so it cannot honour "
                f"{refused[0]}. Use another engine"
            )
        cycle = Reader(system.settings).integer("/simulator/channel_cycle_time", most=10**12)
        if _ROUTER_CYCLE in system.overridden and Reader(system.settings).get(_ROUTER_CYCLE) != cycle:
            raise InputError(f"the analytic engine has no routers, so it cannot honour {_ROUTER_CYCLE}")
    return float(speeds[0]) * ports * end_point.bytes_per_flit * end_point.units_per_second / cycle
