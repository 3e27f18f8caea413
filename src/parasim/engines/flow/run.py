"""Setting up a run."""

from parasim.engines.engine import RunOptions
from parasim.engines.fabric.clocked import clocked
from parasim.engines.flow.network import FlowNetwork
from parasim.engines.flow.port_groups import find_port_groups
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import run_embedded
from parasim.system.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    network = clocked(system)
    groups = find_port_groups(network.fabric, system.router.fixes_message_queue)
    return run_embedded(
        "flow",
        lambda work, room: FlowNetwork(network, groups, work, options.seed, room),
        program,
        system,
        options,
    )
