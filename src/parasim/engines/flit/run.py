"""Choosing the kernel for a run."""

from parasim import limits
from parasim.engines.engine import RunOptions
from parasim.engines.fabric.clocked import clocked
from parasim.engines.flit import windows
from parasim.engines.needs import traffic_cause
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import Network, run_embedded
from parasim.engines.runtime.switches import Work
from parasim.errors import InputError
from parasim.system.system import System
from parasim.translation.program import Kind, Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    def new_network(work: Work, room: int) -> Network:
        if system.router.pipeline:
            from parasim.engines.flit.pipeline import PipelineNetwork

            _check_pipeline(system, has_reducing_switches=work.program is not program)
            return PipelineNetwork(network, work.traffic, options.seed, room)
        # The window kernel has no switches that reduce, and does not tell when each packet arrives.
        times_packets = blast is not None and blast.most_flits > 1
        if windows.can_simulate(network) and work.program is program and not times_packets:
            return windows.WindowNetwork(network, work.traffic, options.seed, room)
        from parasim.engines.flit.cycles import CycleNetwork

        return CycleNetwork(network, work.traffic, work.outlets, options.seed, room)

    _check_volume(program, system)
    network, blast = clocked(system), options.blast
    if not blast and traffic_cause(program, system):
        from parasim.engines.blast.fitting import workload_for

        blast = workload_for(program, system)
    if blast:
        from parasim.engines.blast.run import run_with_blast

        return run_with_blast("flit", new_network, program, system, options, blast)
    return run_embedded("flit", new_network, program, system, options)


def _check_pipeline(system: System, has_reducing_switches: bool) -> None:
    if has_reducing_switches or any(len(each.links) for each in system.faults):
        what = "in-network reduction" if has_reducing_switches else "a fault of a link"
        raise InputError(
            f"{system.name}: {what} needs the plain output-queued router with minimal routing, "
            f"and so does not go with {system.setting('pipeline')}"
        )


def _check_volume(program: Program, system: System) -> None:
    longest = program.bytes.max(initial=0) / system.end_point.bytes_per_flit
    if longest <= limits.MAX_MESSAGE_FLITS and longest * program.most_executions <= limits.MAX_FLITS:
        return
    is_send = program.are(Kind.SEND)
    flits = program.bytes[is_send] / system.end_point.bytes_per_flit
    try:
        limits.check_limit("flits in one message", flits.max(initial=0), limits.MAX_MESSAGE_FLITS)
        limits.check_limit("flits", (flits * program.executions()[is_send]).sum(), limits.MAX_FLITS)
    except InputError as error:
        raise InputError(
            f"{error} for the flit engine. Use the flow engine, whose cost does not grow with size"
        ) from None
