"""Setting up a run."""

import numpy as np

from parasim.arrays import FloatArray, offsets
from parasim.engines.engine import RunOptions
from parasim.engines.rate.changes import ChangingNetwork
from parasim.engines.rate.network import RateNetwork
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import run_embedded
from parasim.engines.runtime.switches import Work
from parasim.errors import warn
from parasim.system.faults.applying import changes_s
from parasim.system.system import System
from parasim.translation.overheads import with_overheads
from parasim.translation.program import Program

_MUCH_LOST = 0.05  # of the run's time


def run(program: Program, system: System, options: RunOptions) -> Result:
    latest: list[RateNetwork | ChangingNetwork] = []
    kind = ChangingNetwork if changes_s(system) else RateNetwork

    def new_network(work: Work, room: int) -> RateNetwork | ChangingNetwork:
        latest[:] = [kind(system, work, program.activities, options.seed, room)]
        return latest[0]

    program = with_overheads(program, system.end_point.message_overhead_s)
    result = run_embedded("rate", new_network, program, system, options)
    warn_of_waiting(program, latest[0].lost_units() / system.end_point.units_per_second, result)
    return result


def warn_of_waiting(program: Program, lost_s: FloatArray, result: Result) -> None:
    """`lost_s` is by form. Those that run side by side lose the same time."""
    if not lost_s.any():
        return
    table = program.activities
    by_rank = np.bincount(program.rank[table.send], np.repeat(lost_s / table.lanes, table.members))
    if (share := min(by_rank.max() / result.finish_s.max(), 1)) > _MUCH_LOST:
        send = table.send[offsets(table.members)[lost_s.argmax()]]
        warn(
            f"the members of {program.describe(send)} arrive far apart, and the rate engine starts it when all are "
            f"there. If the early ones could send ahead, the run might be up to {share:.0%} shorter. The flow "
            "engine follows each message"
        )
