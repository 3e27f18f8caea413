"""The options of a training run, but for its model, ranks and processor."""

from typing import Annotated, Any, Self

from pydantic import TypeAdapter, ValidationError, model_validator

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.options import (
    Flag,
    Options,
    Positive,
    PositiveShare,
    ReadRate,
    Size,
    Time,
    number,
    one_of,
    read_by,
    whole,
)

ALL, SELECTIVE, FP8 = "all", "selective", "fp8"
_DATA_SET = ("samples", "file_count", "file_size", "read_rate")
_WHOLE = whole(most=limits.MAX_EXECUTIONS)
_SWITCH = TypeAdapter(bool)
_Count = Annotated[int, _WHOLE, Flag("N")]


def _count_or_all(value: Any) -> int | str:
    if not isinstance(number(value), str):
        return _WHOLE.func(value)  # type: ignore[call-arg]
    if value.strip().lower() != ALL:
        raise unknown("value", value, [ALL])
    return ALL


def _recomputation(value: Any) -> bool | str:
    named: dict[str, bool | str] = {"none": False, SELECTIVE: SELECTIVE, "full": True}
    if (name := str(value).strip().lower()) in named:
        return named[name]
    try:
        return _SWITCH.validate_python(value)
    except ValidationError:
        raise unknown("value", value, ["true", "false", *named]) from None


class TrainingOptions(Options):
    batch: _Count = 1
    """Samples in one microbatch of one replica."""
    microbatches: _Count | None = None
    """Microbatches in a step. Default: 1, or what global_batch needs."""
    global_batch: _Count | None = None
    """Samples in a step, over all replicas."""
    tensor_parallel: _Count = 1
    """Ranks that share each layer."""
    sequence_parallel: bool = False
    """Those ranks also split the tokens between a block's branches."""
    tensor_overlap: bool = False
    """Their collectives run beside the matrix products."""
    context_parallel: _Count = 1
    """Ranks that share each sequence."""
    expert_parallel: _Count = 1
    """Ranks that a block's experts are dealt out to."""
    expert_tensor_parallel: _Count | None = None
    """Ranks that share each expert. Default: as much of tensor_parallel as the ranks allow."""
    expert_skew: Positive = 1.0
    """The tokens that the busiest rank's experts get, over the mean."""
    pipeline_parallel: _Count = 1
    """Stages of the pipeline."""
    virtual_stages: _Count = 1
    """Chunks of the model in each stage, which 1F1B interleaves."""
    scatter_gather: bool = False
    """Tensor-parallel ranks each send a part to the next stage, which gathers them."""
    zero: Annotated[int, whole(least=0, most=3), Flag("0-3")] | None = None
    """Replicas shard the optimizer's state (1), also the gradients (2), also the weights (3)."""
    shards: Annotated[int | str, read_by(_count_or_all, int | str), Flag("N|all")] | None = None
    """Replicas that share one copy of the weights, or all. Default: 1, or all with zero 3."""
    schedule: Annotated[str, one_of("1f1b", "gpipe")] = "1f1b"
    """The pipeline's order."""
    recompute: Annotated[
        bool | str, read_by(_recomputation, bool | str), Flag("[selective|full|none]", is_also_switch=True)
    ] = False
    """Run each block's forward pass again for its backward pass: all of it, or (selective) its cheap parts."""
    overlap: bool = True
    """Exchange weights and gradients beside the computation."""
    fusion_threshold: Size = 2**27
    """Most bytes to fuse; 0 fuses nothing."""
    fusion_cycle_s: Time = 1e-3
    """The time between looks for ready gradients."""
    precision: Annotated[str, one_of("bf16", "fp16", FP8)] | None = None
    """Of the blocks' matrix products. Default: 16 bits."""
    element_bytes: Positive | None = None
    """Bytes of a weight, a gradient or an activation. Default: 2."""
    gradient_bytes: Positive = 4.0
    """Bytes of memory in which a gradient accumulates."""
    efficiency: PositiveShare | None = None
    """The share of its peak rates that the processor reaches. Default: by its kernels if known, or else 1."""
    steps: _Count | None = None
    """Steps to run. Default: 1, or all of the data set's."""
    samples: _Count | None = None
    """Samples in the data set."""
    file_count: _Count | None = None
    """Equal files that hold them."""
    file_size: Size | None = None
    """Bytes of one file."""
    read_rate: ReadRate | None = None
    """Bytes that a rank reads in a second."""
    sharding: Annotated[str, one_of("strided", "contiguous")] | None = None
    """Which samples a replica takes. Default: strided."""
    epochs: _Count | None = None
    """Passes over the data set. Default: 1."""

    @property
    def zero_stage(self) -> int:
        return self.zero or (0 if self.shards in (None, 1) else 3)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if None not in (self.zero, self.shards) and (self.zero == 3) == (self.shards == 1):
            raise InputError(
                f"zero={self.zero} and shards={self.shards} disagree: replicas share a copy of the weights "
                "with zero=3, and only then"
            )
        if self.precision and self.element_bytes not in (None, 2):
            raise InputError(
                f"precision={self.precision} and element_bytes={self.element_bytes:g} disagree: with that "
                "precision, weights, gradients and activations are stored and sent in 2 bytes"
            )
        if self.virtual_stages > 1 and self.schedule != "1f1b":
            raise InputError(f"virtual_stages interleave the schedule 1f1b, not {self.schedule}")
        if self.expert_skew < 1:
            raise InputError(f"expert_skew is the most over the mean, so 1 or more, not {self.expert_skew:g}")
        return self

    @model_validator(mode="after")
    def _has_whole_data_set(self) -> Self:
        given = [name for name in (*_DATA_SET, "sharding", "epochs") if getattr(self, name) is not None]
        if given and (missing := [name for name in _DATA_SET if name not in given]):
            raise InputError(f"{given[0]} is about a data set, which also needs {', '.join(missing)}")
        if self.steps and self.epochs:
            raise InputError("give either steps or epochs, not both")
        return self
