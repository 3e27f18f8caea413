"""Setting up a run."""

from dataclasses import replace

from parasim.engines.engine import RunOptions
from parasim.engines.rate.network import RateNetwork
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import run_embedded
from parasim.system.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    # The scrambled order of sends is a trait of SuperSim's queues, which this engine does not model.
    in_order = replace(system, end_point=replace(system.end_point, shuffles_sends=False))
    return run_embedded(
        "rate", lambda work, room: RateNetwork(system, work, options.seed, room), program, in_order, options
    )
