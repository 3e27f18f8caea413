"""The `flit` engine: every flit, every cycle."""

from parasim.engines import RunOptions
from parasim.engines.embedded import run_embedded
from parasim.engines.flit import windows
from parasim.engines.result import Result
from parasim.errors import InputError
from parasim.network.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    if not windows.can_simulate(system):
        raise InputError(
            f"{system.name}: the flit engine needs one-flit packets, two VCs, a routing latency of 1 "
            "and input queues deep enough never to stall. For other settings use `engine: supersim`"
        )
    return run_embedded(
        "flit",
        lambda traffic, room: windows.WindowNetwork(system, traffic, options.seed, room),
        program,
        system,
        options,
    )
