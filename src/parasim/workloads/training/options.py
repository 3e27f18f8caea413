"""The options of a training run. The command line and the config take theirs from this one list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from parasim import limits
from parasim.errors import InputError, located, unknown
from parasim.io.units import non_negative, parse_read_rate, parse_size, parse_time, whole_number

ALL = "all"
_DATA_SET = ("samples", "file_count", "file_size", "read_rate")


def _count(value: Any) -> int:
    count = whole_number("it", value)
    if count > limits.MAX_EXECUTIONS:
        raise InputError(f"it must be {limits.MAX_EXECUTIONS:,} or less")
    return count


def _positive(value: Any) -> float:
    if not non_negative("it", value):
        raise InputError("it must be more than 0")
    return float(value)


def _share(value: Any) -> float:
    if _positive(value) > 1:
        raise InputError(f"it is a share of the peak, so 1 at most, not {value!r}")
    return float(value)


def _rate(value: Any) -> float:
    return _positive(parse_read_rate(value))


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"it must be true or false, not {value!r}")
    return value


def _count_or_all(value: Any) -> int | str:
    if not isinstance(value, str):
        return _count(value)
    text = value.strip().lower()
    return _count(int(text)) if text.isdecimal() and len(text) < 20 else _one_of(ALL)(text)


def _one_of(*allowed: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if str(value).strip().lower() not in allowed:
            raise unknown("value", value, allowed)
        return str(value).strip().lower()

    return read


def _option(default: Any, read: Callable[[Any], Any], written_as: Any, meaning: str) -> Any:
    return field(default=default, metadata={"read": read, "written_as": written_as, "meaning": meaning})


@dataclass(frozen=True)
class TrainingOptions:
    batch: int = _option(1, _count, int, "Samples in one microbatch of one replica.")
    microbatches: int = _option(1, _count, int, "Microbatches in a step.")
    tensor_parallel: int = _option(1, _count, int, "Ranks that share each layer.")
    pipeline_parallel: int = _option(1, _count, int, "Stages of the pipeline.")
    shards: int | str = _option(
        1, _count_or_all, int | str, "Replicas that share one copy of the weights, or all."
    )
    schedule: str = _option("1f1b", _one_of("1f1b", "gpipe"), str, "The pipeline's order: 1f1b or gpipe.")
    recompute: bool = _option(
        False, _flag, bool, "Run each block's forward pass again for its backward pass."
    )
    overlap: bool = _option(True, _flag, bool, "Exchange weights and gradients beside the computation.")
    fusion_threshold: float = _option(2**27, parse_size, float | str, "Most bytes to fuse; 0 fuses nothing.")
    fusion_cycle_s: float = _option(
        1e-3, parse_time, float | str, "Seconds between looks for ready gradients."
    )
    element_bytes: float = _option(2.0, _positive, float, "Bytes of a weight, a gradient or an activation.")
    efficiency: float = _option(1.0, _share, float, "The share of its peak rates that the processor reaches.")
    steps: int | None = _option(None, _count, int, "Steps to run. Default: 1, or all of the data set's.")
    samples: int | None = _option(None, _count, int, "Samples in the data set.")
    file_count: int | None = _option(None, _count, int, "Equal files that hold them.")
    file_size: float | None = _option(None, parse_size, float | str, "Bytes of one file.")
    read_rate: float | None = _option(None, _rate, float | str, "Bytes that a rank reads in a second.")
    sharding: str | None = _option(
        None,
        _one_of("strided", "contiguous"),
        str,
        "Which samples a replica takes: strided (default) or contiguous.",
    )
    epochs: int | None = _option(None, _count, int, "Passes over the data set. Default: 1.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "TrainingOptions":
        """From what a user wrote. None stands for the default."""
        readers = {each.name: each.metadata["read"] for each in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in readers:
                raise unknown("option", name, readers)
            if value is not None:
                with located(name):
                    values[name] = readers[name](value)
        return cls(**values)

    def __post_init__(self) -> None:
        given = [name for name in (*_DATA_SET, "sharding", "epochs") if getattr(self, name) is not None]
        if given and (missing := [name for name in _DATA_SET if name not in given]):
            raise InputError(f"{given[0]} is about a data set, which also needs {', '.join(missing)}")
        if self.steps and self.epochs:
            raise InputError("give either steps or epochs, not both")
