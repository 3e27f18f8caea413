"""What the generator of a training step knows about it, beyond its instructions. Files do not keep this."""

from typing import NamedTuple


class Memory(NamedTuple):
    """One rank's bytes at their peak."""

    weights: float
    gradients: float
    optimizer: float
    activations: float

    @property
    def total(self) -> float:
        return sum(self)


class StepFacts(NamedTuple):
    processor: str  # that the computation was timed for
    steps: int  # in the graph
    tokens: int  # of one step
    flops: float  # the model's in one step, on all ranks together
    peak_flops_per_s: float  # of all ranks together, in the step's precision
    memory: Memory  # of the fullest rank
    fits: bool
