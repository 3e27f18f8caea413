"""The `flow` engine: fluid queues, at a cost that does not depend on the size of messages."""

from parasim.engines import RunOptions
from parasim.engines.embedded import run_embedded
from parasim.engines.flow.bundles import find_bundles
from parasim.engines.flow.network import FlowNetwork
from parasim.engines.flow.scope import check_system
from parasim.engines.result import Result
from parasim.network.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    check_system(system)
    bundles = find_bundles(system.fabric, system.router.fixes_message_queue)
    return run_embedded(
        "flow",
        lambda work, room: FlowNetwork(system, bundles, work, options.seed, room),
        program,
        system,
        options,
    )
