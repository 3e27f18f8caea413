"""Setting up a run."""

from parasim.engines.embedded import run_embedded
from parasim.engines.engine import RunOptions
from parasim.engines.fabric.clocked import clocked
from parasim.engines.flow.bundles import find_bundles
from parasim.engines.flow.network import FlowNetwork
from parasim.engines.result import Result
from parasim.system.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    network = clocked(system)
    bundles = find_bundles(network.fabric, system.router.fixes_message_queue)
    return run_embedded(
        "flow",
        lambda work, room: FlowNetwork(network, bundles, work, options.seed, room),
        program,
        system,
        options,
    )
