"""How long the computations of a trace took on slow ranks, or under jitter."""

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import kernel
from parasim.engines.result import Trace
from parasim.engines.runtime.pace import Pace, new_pace, paced_end
from parasim.system.faults.ranks import Paces


def paced_durations(trace: Trace, usual: IntArray, paces: Paces, seed: int) -> IntArray:
    """From the `usual` duration of each row. The trace does not hold them, so the run's draws are made again."""
    pace, durations = new_pace(trace.program, paces, trace.units_per_second, seed), usual.copy()
    _pace_rows(pace, trace.node.copy(), trace.started.copy(), durations)
    return durations


@kernel
def _pace_rows(pace: Pace, node: IntArray, started: IntArray, durations: IntArray) -> None:
    for row in range(len(node)):
        if durations[row]:
            durations[row] = paced_end(pace, node[row], durations[row], started[row]) - started[row]
