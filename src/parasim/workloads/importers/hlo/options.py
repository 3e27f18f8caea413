"""The choices in importing HLO or a profile."""

from collections.abc import Mapping, Set
from enum import Enum
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, model_validator

from parasim.errors import InputError, unknown
from parasim.options import (
    Count,
    FilePath,
    Flag,
    Index,
    NonNegative,
    Options,
    Ranks,
    Time,
    listed,
    one_of,
    read_by,
)
from parasim.workloads.processors import PROCESSORS, AnyProcessor, Processor, find_processor


class Source(Enum):
    """An option that is annotated with some of these applies to those alone."""

    MODULE = "an HLO module"
    MERGED = "an HLO module with a profile"
    PROFILE = "a profile"


MODULE, MERGED, PROFILE = Source


def _by_name(values: Any) -> dict[str, Any]:
    """From a mapping, or from `NAME=VALUE` once or several times."""
    if isinstance(values, Mapping):
        return {str(name).lstrip("%"): value for name, value in values.items()}
    named = {}
    for pair in values if isinstance(values, list | tuple) else [values]:
        name, _, value = str(pair).rpartition("=")
        if not name:
            raise InputError(f"it must map names to values, as NAME=VALUE does, not be {pair!r:.60}")
        named[name.strip()] = value
    return _by_name(named)


def _counts(values: Any) -> list[Any]:
    if not (counts := list(values) if isinstance(values, Set) else listed(values)):
        raise InputError("the list is empty")
    return counts


_Value = TypeVar("_Value")
_ByName = Annotated[dict[str, _Value], read_by(_by_name, dict[str, Any] | str), Field(default_factory=dict)]
_Probabilities = Annotated[list[NonNegative], read_by(listed)]
_Counts = Annotated[list[Count], read_by(_counts, list[int] | int | str)]


class ImportOptions(Options):
    """docs/hlo.md describes each."""

    processor: AnyProcessor | None = Field(
        None,
        description=f"{', '.join(PROCESSORS)}, or TFLOPS,GIB_PER_S. Default: V100; TPUv3 with a profile.",
    )
    ranks: Ranks | None = None
    """Scale a data-parallel program to this many ranks."""
    reduction_traffic: NonNegative = 3.0  # a reduction reads two vectors and writes one
    """Bytes moved a byte reduced."""
    trip_counts: Annotated[_ByName[Index], MODULE, MERGED, Flag("NAME=N", "--trip-count", repeatable=True)]
    """How often a loop runs."""
    op_seconds: Annotated[_ByName[Time], MODULE, MERGED, Flag("NAME=SECONDS", repeatable=True)]
    """The time of an op, opcode or custom call."""
    branch_probabilities: Annotated[
        _ByName[_Probabilities], MODULE, MERGED, Flag("NAME=P,Q", repeatable=True)
    ]
    """A conditional's; true first."""
    loops: Annotated[Annotated[str, one_of("profile", "module", "once")] | None, MODULE, MERGED] = None
    """Where trip counts come from. Default: the profile if there is one, else the module."""
    profile: Annotated[FilePath | None, MERGED, Flag("CSV")] = None
    """A profile to merge into the module."""
    compute: Annotated[str, one_of("traced", "roofline"), MERGED, PROFILE] = "traced"
    """The recorded times, or the processor's roofline."""
    unprofiled: Annotated[str, one_of("drop", "model"), MERGED] = "drop"
    """What to do with the ops that the merged profile lacks."""
    recipe: Annotated[str, one_of("step", "paper"), PROFILE] = "step"
    """From a profile alone: a mean step, or each row once as in the paper."""
    keep_occurrences: Annotated[_Counts | None, PROFILE, Flag("N,N,...")] = None
    """From a profile alone: keep only the rows that occur that often."""
    step_occurrences: Annotated[Count | None, PROFILE] = None
    """The occurrences of an op that runs once a step."""

    @classmethod
    def of(cls, given: Mapping[str, Any], is_profile: bool = False) -> Self:
        """The options for a profile, or else for a module."""
        chosen = {name: value for name, value in given.items() if value is not None}
        source = PROFILE if is_profile else MERGED if "profile" in chosen else MODULE
        applicable = [
            name
            for name, field in cls.model_fields.items()
            if source in ([mark for mark in field.metadata if isinstance(mark, Source)] or Source)
        ]
        for name in chosen:
            if name not in cls.model_fields:
                raise unknown("option", name, applicable)
            if name not in applicable:
                raise InputError(
                    f"{name} does not apply to {source.value}. These do: {', '.join(applicable)}"
                )
        return cls(**chosen)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.loops == "profile" and self.profile is None:
            raise InputError("loops can be counted from a profile only if one is given")
        if self.step_occurrences is not None and self.recipe != "step":
            raise InputError("step_occurrences applies only to the recipe 'step'")
        return self

    def processor_or(self, default: str) -> Processor:
        return self.processor or find_processor(default)
