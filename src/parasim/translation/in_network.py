"""The ranks' part in an in-network all-reduce: each hands its vector to the switches, and waits for the sum.

Both nodes have no peer, and are each other's partners. The SEND's `parameter` is a positive number that the
members of one collective share. The RECV's is the most segments into which the vector is cut.
"""

import numpy as np

from parasim.arrays import IntArray
from parasim.translation.program import Kind, Program, ProgramBuilder


def add_handovers(
    builder: ProgramBuilder, ranks: IntArray, origin: IntArray, size: float, segments: int
) -> tuple[IntArray, IntArray]:
    """The sends and the receives of one group."""
    first, count = builder.size, len(ranks)
    partners = np.arange(first + count, first + 2 * count)
    sends = builder.add(Kind.SEND, ranks, origin=origin, bytes=size, partner=partners, parameter=first + 1)
    receives = builder.add(Kind.RECV, ranks, origin=origin, bytes=size, partner=sends, parameter=segments)
    builder.link(sends, receives)
    return sends, receives


def handovers(program: Program) -> IntArray:
    """The SEND nodes that go to the switches."""
    (with_parameter,) = (program.parameter > 0).nonzero()
    return with_parameter[program.kind[with_parameter] == int(Kind.SEND)]
