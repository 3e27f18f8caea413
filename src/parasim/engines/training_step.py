"""The result of a training step in its own terms: time, throughput, memory, and where the time went."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from parasim.engines.result import Result
from parasim.graph.facts import StepFacts
from parasim.graph.ir import COMMUNICATION_OPCODES
from parasim.translation.program import Kind, Program

if TYPE_CHECKING:
    from parasim.engines.runtime.waits import Waits

# A rank is in one of these at a time. Data-parallel traffic runs beside them, and is exposed only outside them.
_IN_TURN = ("tensor", "context", "expert", "pipeline", "stage", "in flight")
_ROUNDING = 1e-12


def with_step(result: Result, facts: StepFacts | None) -> Result:
    if not facts:
        return result
    # The first stage has the first forward and the last backward pass, so its work spans the step.
    rank = int(result.finish_s[: facts.ranks // facts.pipeline.stages].argmax())
    split = _split(result, result.waits, rank) if result.waits else None
    return replace(
        result,
        waits=None,
        executions=int(result.waits.program.executions().sum()) if result.waits else 0,
        **step_fields(float(result.finish_s.max()), facts),
        step_split=split and {part: seconds / facts.steps for part, seconds in split.items()},
        step_split_rank=rank if split else None,
    )


def step_fields(time_s: float, facts: StepFacts) -> dict[str, Any]:
    """From the time of all steps."""
    step_s = time_s / facts.steps
    return {
        "step_s": step_s,
        "tokens_per_s": facts.tokens / step_s,
        "mfu": facts.flops / step_s / facts.peak_flops_per_s,
        "memory_bytes": facts.memory.total,
        "fits": facts.fits,
    }


def _split(result: Result, waits: Waits, rank: int) -> dict[str, float]:
    idle = _idle_s(waits, rank)
    end_s = result.finish_s.max()
    in_turn_s = sum(idle.values()) - idle["in flight"]
    parts = {
        "step_compute_s": result.compute_s[rank],
        "step_input_s": result.input_s[rank],
        "bubble_s": idle["stage"] - idle["in flight"] + end_s - result.finish_s[rank],
        "exposed_tensor_s": idle["tensor"],
        "exposed_context_s": idle["context"],
        "exposed_expert_s": idle["expert"],
        "exposed_pipeline_s": idle["pipeline"] + idle["in flight"],
        "exposed_data_s": result.exposed_communication_s[rank] - in_turn_s,
    }
    return {part: float(seconds) if seconds > _ROUNDING * end_s else 0.0 for part, seconds in parts.items()}


def _idle_s(waits: Waits, rank: int) -> dict[str, float]:
    """`stage` is the time in receives from other stages, and `in flight` the part of it with a message on its way."""
    program = waits.program
    (nodes,) = np.nonzero((program.rank == waits.stand_in[rank]) & (waits.units != 0))
    origins, origin_of_node = np.unique(program.origin[nodes], return_inverse=True)
    causes = np.array([_cause(program, origin) for origin in origins.tolist()], int)[origin_of_node]
    is_message, other = program.kind[nodes] == Kind.RECV, len(_IN_TURN)
    causes[is_message] = np.where(
        causes[is_message] == _IN_TURN.index("stage"), _IN_TURN.index("in flight"), other
    )
    idle = dict(zip(_IN_TURN, waits.seconds(nodes, causes, other + 1).tolist(), strict=False))
    # A copy of gradients into their buffer may keep the rank busy while a message travels.
    return idle | {"in flight": min(idle["in flight"], idle["stage"])}


def _cause(program: Program, origin: int) -> int:
    """Its place in _IN_TURN, or the one behind the last."""
    from parasim.workloads.training.passes import axis_of  # other workloads need not load the models

    name, opcode, *_ = program.origins[origin]
    axis = axis_of(name) if opcode in COMMUNICATION_OPCODES else None
    cause = "stage" if axis and opcode == "recv" else axis
    return _IN_TURN.index(cause) if cause in _IN_TURN else len(_IN_TURN)
