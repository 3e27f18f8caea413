"""The choices in importing HLO or a profile. `parasim.load` and `parasim import` take the same ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.io.files import PathLike, check_path
from parasim.io.units import non_negative, parse_time, whole_number
from parasim.workloads.processors import Processor, find_processor

CHOICES = {
    "compute": ("traced", "roofline"),
    "recipe": ("step", "paper"),
    "unprofiled": ("drop", "model"),
    "loops": ("profile", "module", "once"),
}

_FOR_ALL = ("processor", "ranks", "reduction_traffic")
_FOR_MODULE = (*_FOR_ALL, "trip_counts", "op_seconds", "branch_probabilities", "loops")
_APPLICABLE = {
    "an HLO module": _FOR_MODULE,
    "an HLO module with a profile": (*_FOR_MODULE, "profile", "compute", "unprofiled"),
    "a profile": (*_FOR_ALL, "compute", "recipe", "keep_occurrences", "step_occurrences"),
}


@dataclass
class ImportOptions:
    """docs/hlo.md describes each."""

    processor: str | Processor | None = None
    ranks: int | None = None
    reduction_traffic: float = 3.0  # a reduction reads two vectors and writes one
    trip_counts: Mapping[str, int] = field(default_factory=dict)
    op_seconds: Mapping[str, float] = field(default_factory=dict)
    branch_probabilities: Mapping[str, Sequence[float]] = field(default_factory=dict)
    loops: str | None = None
    profile: PathLike | None = None
    compute: str = "traced"
    unprofiled: str = "drop"
    recipe: str = "step"
    keep_occurrences: Collection[int] | None = None
    step_occurrences: int | None = None

    @classmethod
    def of(cls, source: str, given: Mapping[str, Any]) -> "ImportOptions":
        """The options for `source`, a key of _APPLICABLE. None stands for the default."""
        chosen = {name: value for name, value in given.items() if value is not None}
        for name in chosen:
            if name not in (each.name for each in fields(cls)):
                raise unknown("option", name, _APPLICABLE[source])
            if name not in _APPLICABLE[source]:
                raise InputError(
                    f"{name} does not apply to {source}. These do: {', '.join(_APPLICABLE[source])}"
                )
        return cls(**chosen)

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (choice := getattr(self, name)) is not None:
                setattr(self, name, str(choice).lower())
                if getattr(self, name) not in allowed:
                    raise unknown(name, choice, allowed)
        if self.profile is not None:
            check_path("profile", self.profile)
        if self.loops == "profile" and self.profile is None:
            raise InputError("loops can be counted from a profile only if one is given")
        if self.ranks is not None:
            self.ranks = whole_number("ranks", self.ranks)
            limits.check_limit("ranks", self.ranks, limits.MAX_RANKS)
        non_negative("reduction_traffic", self.reduction_traffic)
        self._check_by_name()
        self._check_occurrences()

    def _check_by_name(self) -> None:
        self.trip_counts = {
            name: whole_number(f"the trip count of {name}", count, least=0)
            for name, count in _by_name("trip_counts", self.trip_counts)
        }
        self.op_seconds = {
            name: parse_time(seconds, f"the time of {name}")
            for name, seconds in _by_name("op_seconds", self.op_seconds)
        }
        self.branch_probabilities = {
            name: [non_negative(f"a probability of {name}", each) for each in _listed(probabilities)]
            for name, probabilities in _by_name("branch_probabilities", self.branch_probabilities)
        }

    def _check_occurrences(self) -> None:
        if self.keep_occurrences is not None:
            counts = _listed(self.keep_occurrences)
            self.keep_occurrences = {whole_number("each of keep_occurrences", count) for count in counts}
        if self.step_occurrences is not None:
            whole_number("step_occurrences", self.step_occurrences)
            if self.recipe != "step":
                raise InputError("step_occurrences applies only to the recipe 'step'")

    def processor_or(self, default: str) -> Processor:
        return find_processor(default if self.processor is None else self.processor)


def _by_name(option: str, values: object) -> list[tuple[str, Any]]:
    if not isinstance(values, Mapping):
        raise InputError(f"{option} must map names to values, not be {values!r}")
    return [(str(name).lstrip("%"), value) for name, value in values.items()]


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Collection) and not isinstance(values, str) else [values]
