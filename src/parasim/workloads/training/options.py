"""The options of a training run, but for its model, ranks and processor."""

from typing import Annotated, Any, Self

from pydantic import model_validator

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

ALL = "all"
_DATA_SET = ("samples", "file_count", "file_size", "read_rate")
_WHOLE = whole(most=limits.MAX_EXECUTIONS)
_Count = Annotated[int, _WHOLE, Flag("N")]


def _count_or_all(value: Any) -> int | str:
    if not isinstance(number(value), str):
        return _WHOLE.func(value)  # type: ignore[call-arg]
    if value.strip().lower() != ALL:
        raise unknown("value", value, [ALL])
    return ALL


class TrainingOptions(Options):
    batch: _Count = 1
    """Samples in one microbatch of one replica."""
    microbatches: _Count = 1
    """Microbatches in a step."""
    tensor_parallel: _Count = 1
    """Ranks that share each layer."""
    pipeline_parallel: _Count = 1
    """Stages of the pipeline."""
    shards: Annotated[int | str, read_by(_count_or_all, int | str), Flag("N|all")] = 1
    """Replicas that share one copy of the weights, or all."""
    schedule: Annotated[str, one_of("1f1b", "gpipe")] = "1f1b"
    """The pipeline's order."""
    recompute: bool = False
    """Run each block's forward pass again for its backward pass."""
    overlap: bool = True
    """Exchange weights and gradients beside the computation."""
    fusion_threshold: Size = 2**27
    """Most bytes to fuse; 0 fuses nothing."""
    fusion_cycle_s: Time = 1e-3
    """The time between looks for ready gradients."""
    element_bytes: Positive = 2.0
    """Bytes of a weight, a gradient or an activation."""
    efficiency: PositiveShare = 1.0
    """The share of its peak rates that the processor reaches."""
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

    @model_validator(mode="after")
    def _has_whole_data_set(self) -> Self:
        given = [name for name in (*_DATA_SET, "sharding", "epochs") if getattr(self, name) is not None]
        if given and (missing := [name for name in _DATA_SET if name not in given]):
            raise InputError(f"{given[0]} is about a data set, which also needs {', '.join(missing)}")
        if self.steps and self.epochs:
            raise InputError("give either steps or epochs, not both")
        return self
