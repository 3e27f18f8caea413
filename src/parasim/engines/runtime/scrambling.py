"""Noticing when SuperSim's order of simultaneous sends, which no real transport has, may decide a result."""

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.runtime.scheduler import Runtime
from parasim.engines.runtime.send_order import BURST, MOST_PACKETS_IN_FLIGHT, Ties
from parasim.errors import warn
from parasim.translation.program import Kind, Program

# Of a rank's sends in one instruction. A rank that merely catches up on a few steps of a ring stays below this.
_LEAST_SHARE = 0.2


def warn_of_scrambling(program: Program, runtime: Runtime) -> None:
    if _overturns_a_sequence(program, runtime) or _mixes_up_a_pipeline(program, runtime.ties):
        warn(
            "as in SuperSim, a rank's simultaneous sends left out of order, which can slow this algorithm by tens "
            "of per cent. To judge the algorithm itself, set the override send_order=program"
        )


def _overturns_a_sequence(program: Program, runtime: Runtime) -> bool:
    """Whether a long message got ahead of the one that it was to follow, as at the root of a tree."""
    if not runtime.ties.counts.long_sends[0]:
        return False
    is_long = program.are(Kind.SEND) & (runtime.nodes.packets[: len(program)] == MOST_PACKETS_IN_FLIGHT)
    in_sequence = is_long[program.before] & is_long[program.after]
    place = runtime.ties.place
    return bool((place[program.before[in_sequence]] > place[program.after[in_sequence]]).any())


def _mixes_up_a_pipeline(program: Program, ties: Ties) -> bool:
    """Whether a rank sent many messages to one peer at once."""
    if not ties.counts.bursts[0]:
        return False
    burst = ties.burst
    (sends,) = np.nonzero(program.are(Kind.SEND) & (program.peer >= 0))
    to_one_peer = _how_often(burst[sends].astype(np.int64) * program.ranks + program.peer[sends])
    in_instruction = _how_often(program.origin[sends].astype(np.int64) * program.ranks + program.rank[sends])
    return bool(
        ((burst[sends] > 0) & (to_one_peer >= np.maximum(BURST, _LEAST_SHARE * in_instruction))).any()
    )


def _how_often(keys: IntArray) -> IntArray:
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]
