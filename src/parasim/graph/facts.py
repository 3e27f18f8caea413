"""What the generator of a training step knows about it, beyond its instructions.

A file keeps this in the graph's name, which every reader of the format passes on.
"""

import json
import re
from functools import lru_cache
from typing import NamedTuple

from parasim.errors import InputError

_IN_NAME = re.compile(r" step-v1=(\[.*\])")
# The parts of a training step, which add up to `step_s`.
STEP_PARTS = {
    "step_compute_s": "Computation",
    "step_input_s": "Wait for input",
    "bubble_s": "Pipeline bubble",
    "exposed_tensor_s": "Tensor communication",
    "exposed_context_s": "Context communication",
    "exposed_expert_s": "Expert communication",
    "exposed_pipeline_s": "Pipeline communication",
    "exposed_data_s": "Data communication",
}


class Memory(NamedTuple):
    """One rank's bytes at their peak."""

    weights: float
    gradients: float
    optimizer: float
    activations: float

    @property
    def total(self) -> float:
        return sum(self)


class Pipeline(NamedTuple):
    stages: int = 1
    chunks: int = 1  # of a stage
    microbatches: int = 1
    # The computation of a forward pass through the model's first and last chunk.
    first_forward_s: float = 0.0
    last_forward_s: float = 0.0


class StepFacts(NamedTuple):
    processor: str  # that the computation was timed for
    steps: int  # in the graph
    tokens: int  # of one step
    flops: float  # the model's in one step, on all ranks together
    peak_flops_per_s: float  # of all ranks together, in the step's precision
    memory: Memory  # of the fullest rank
    fits: bool
    ranks: int
    pipeline: Pipeline


def name_with(name: str, facts: StepFacts | None) -> str:
    return f"{name} step-v1={json.dumps(facts)}" if facts else name


@lru_cache(maxsize=1)  # the files of all ranks have the same
def _parsed(text: str) -> StepFacts:
    from pydantic import TypeAdapter, ValidationError  # which takes longer to load than most graphs

    try:
        facts = TypeAdapter(StepFacts).validate_json(text)
    except ValidationError:
        facts = None
    if not facts or min(facts.steps, facts.peak_flops_per_s, facts.ranks, *facts.pipeline[:3]) <= 0:
        raise InputError("the facts of the training step, after `step-v1=` in the graph's name, are damaged")
    return facts


def facts_in(name: str) -> tuple[str, StepFacts | None]:
    """The reverse of `name_with`."""
    if not (found := _IN_NAME.search(name)):
        return name, None
    return name.replace(found[0], ""), _parsed(found[1])
