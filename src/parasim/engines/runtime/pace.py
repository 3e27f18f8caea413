"""How long a computation takes on a rank that is slow, or under jitter."""

from math import log
from typing import NamedTuple

import numpy as np

from parasim.engines.jit.compiling import Records, compiled, records, wide
from parasim.engines.jit.draws import first_state, keyed_fraction
from parasim.graph.ir import BARE
from parasim.system.faults.ranks import Paces
from parasim.translation.program import Kind, Program

LARGEST_DRAW = 37  # times the mean: an exponential number from 53 random bits is no larger
_JITTER_STREAM = 102
_NO_COMPUTATION = -1


class Pace(NamedTuple):
    nodes: Records  # empty if no fault concerns computation
    spans: Records  # each timeline's, end to end


def new_pace(program: Program, paces: Paces | None, units_per_second: float, seed: int) -> Pace:
    """A draw goes by the rank, the instruction and its execution, so that all algorithms meet the same jitter."""
    pace = Pace(
        records(len(program) if paces else 0, key=np.int64, executions=np.int64, span=np.int64),
        records(
            paces.slowdown.size if paces else 0, until=np.float64, slowdown=np.float64, jitter=np.float64
        ),
    )
    if paces:
        timelines, spans = paces.slowdown.shape
        pace.spans.until = np.tile(np.rint(paces.until_s * units_per_second), timelines)
        pace.spans.slowdown, pace.spans.jitter = paces.slowdown.ravel(), np.tile(paces.jitter, timelines)
        computes = [each.opcode == "delay" and not each.name.endswith(BARE) for each in program.origins]
        (nodes,) = np.nonzero((program.kind == Kind.DELAY) & np.array([*computes, False])[program.origin])
        rank, instruction = program.rank[nodes], np.array([each.id for each in program.origins], np.int64)
        pace.nodes.span = _NO_COMPUTATION
        pace.nodes.span[nodes] = paces.timeline_of_rank[rank] * spans
        key = instruction[program.origin[nodes]] * len(paces.timeline_of_rank) + rank
        pace.nodes.key[nodes] = key ^ first_state(seed, _JITTER_STREAM)
    return pace


@compiled
def paced_end(pace: Pace, number: int, duration: int, now: int) -> int:
    """When the node ends, if it starts now. A slowdown that begins or ends meanwhile counts for its part."""
    node = pace.nodes[number]
    if node.span == _NO_COMPUTATION:
        return now + duration
    while pace.spans[node.span].until <= now:
        node.span += 1
    span, node.executions = node.span, node.executions + 1
    left = duration * (
        1 - pace.spans[span].jitter * log(1 - keyed_fraction(node.key, wide(0), node.executions))
    )
    while left * pace.spans[span].slowdown > pace.spans[span].until - now:
        left -= (pace.spans[span].until - now) / pace.spans[span].slowdown
        now, span = int(pace.spans[span].until), span + 1
    return now + int(left * pace.spans[span].slowdown + 0.5)
