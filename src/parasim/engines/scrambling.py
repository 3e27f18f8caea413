"""Noticing when SuperSim's order of simultaneous sends, which no real transport has, may decide a result."""

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.kernel.send_order import BURST
from parasim.errors import warn
from parasim.translation.program import Kind, Program

# Of a rank's sends in one instruction. A rank that merely catches up on a few steps of a ring stays below this.
_LEAST_SHARE = 0.2


def warn_of_scrambled_pipeline(program: Program, burst: IntArray) -> None:
    """`burst` numbers the nodes that were sent together, and is 0 for the others."""
    if not burst.any():
        return
    (sends,) = np.nonzero((program.kind == Kind.SEND) & (program.peer >= 0))
    to_one_peer = _how_often(burst[sends].astype(np.int64) * program.ranks + program.peer[sends])
    in_instruction = _how_often(program.origin[sends].astype(np.int64) * program.ranks + program.rank[sends])
    if ((burst[sends] > 0) & (to_one_peer >= np.maximum(BURST, _LEAST_SHARE * in_instruction))).any():
        warn(
            f"a rank sends {BURST} or more messages to one peer at once. As in SuperSim they leave out of order, "
            "which slows a pipeline down. To judge the algorithm, set the override send_order=program"
        )


def _how_often(keys: IntArray) -> IntArray:
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]
