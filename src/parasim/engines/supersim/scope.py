"""Programs that SuperSim would get wrong without a word. They are refused before it starts."""

import numpy as np

from parasim import limits
from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.system.hardware import EndPoint
from parasim.translation.program import Kind, Program

_LONGEST_UNITS = 2**63
_USE_OURS = "Use `engine: flit` or `engine: flow`"


def check_program(program: Program, end_point: EndPoint) -> None:
    too_large = np.flatnonzero((program.kind == Kind.SEND) & (program.bytes > limits.MAX_SUPERSIM_BYTES))
    if too_large.size:
        node = too_large[0]
        raise InputError(
            f"rank {program.rank[node]} sends {program.bytes[node]:,.0f} bytes in {program.describe(node)}. "
            "SuperSim counts a message's bytes in 32 bits, so it would drop each full 4 GiB. Use `engine: flow`"
        )
    delays_s = program.executions() @ program.seconds
    if delays_s * end_point.units_per_second > _LONGEST_UNITS:
        raise InputError(
            f"the ranks' delays add up to {delays_s:.3g} s, more than SuperSim's clock can count"
        )


def check_graph(graph: Graph) -> None:
    for each in graph.entry.walk():
        if each.opcode == "conditional" and sum(branch.probability > 0 for branch in each.subroutines) > 1:
            raise InputError(
                f"the conditional {each.name!r} has several possible branches, and SuperSim may run more than "
                f"one of them in a row. {_USE_OURS}"
            )
