"""The `flit` engine: every flit, every cycle."""

from parasim.engines import RunOptions
from parasim.engines.embedded import Network, Traffic, run_embedded
from parasim.engines.flit import windows
from parasim.engines.result import Result
from parasim.network.system import System
from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    def new_network(traffic: Traffic, room: int) -> Network:
        if windows.can_simulate(system):
            return windows.WindowNetwork(system, traffic, options.seed, room)
        from parasim.engines.flit.cycles import CycleNetwork

        return CycleNetwork(system, traffic, options.seed, room)

    return run_embedded("flit", new_network, program, system, options)
