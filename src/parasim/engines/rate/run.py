"""Setting up a run."""

from parasim.engines.engine import RunOptions
from parasim.engines.rate.network import RateNetwork
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import run_embedded
from parasim.system.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    return run_embedded(
        "rate", lambda work, room: RateNetwork(system, work, options.seed, room), program, system, options
    )
