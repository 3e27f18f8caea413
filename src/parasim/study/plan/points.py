"""What to simulate, in plain values that pass between processes. A `key` digests all that matters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from parasim.engines import AUTO, takes_compact
from parasim.io.units import format_size
from parasim.study.digests import digest


@dataclass(frozen=True)
class WorkloadRecipe:
    options: dict[str, Any]
    ranks: int
    processor: dict[str, Any] | None
    key: str
    # With `plan: best`, `key` also covers what the search runs on, and this is the key without that.
    own_key: str | None = None


@dataclass(frozen=True)
class SystemRecipe:
    source: str  # a label or a path
    overrides: dict[str, Any]
    key: str
    warnings: str = ""  # the digest of what its text gives, which equal settings need not share


@dataclass(frozen=True)
class TranslationRecipe:
    source: str  # a label, a path or "default"
    grid: dict[str, Any] | None
    key: str
    has_policy: bool = False  # which makes the program depend on the system
    on_cluster: bool = False  # which has defaults of its own


@dataclass(frozen=True)
class Setup:
    """All of a point but its size and seed."""

    workload: WorkloadRecipe
    system: SystemRecipe
    translation: TranslationRecipe
    engine: str
    code: str  # the digest of the sources that make a result
    columns: dict[str, Any]  # how the table names it
    time_limit_s: float | None = None
    supersim: str | None = None  # the binary, if that is the engine
    supersim_digest: str | None = None
    faults: Sequence[dict[str, Any]] = ()

    @cached_property
    def key(self) -> str:
        recipes = (self.workload.key, self.system.key, self.translation.key, self.faults)
        # A policy knows a system by its name, and a row's warnings quote it.
        return digest(
            *recipes, self.system.source, self.system.warnings, self.engine, self.supersim_digest, self.code
        )

    @cached_property
    def program_key(self) -> str:
        """Of all that a program depends on, beside its size, unless its algorithm looks at the system."""
        system = self.key if self.translation.has_policy else None
        may_be_compact = self.engine if self.engine == AUTO or takes_compact(self.engine) else None
        return digest(self.workload.key, self.translation.key, system, may_be_compact, self.code)

    def __str__(self) -> str:
        names = self.columns
        details = [names["algorithm"], names["processor"], names["overrides"], self.engine]
        details += [names["faults"]] if self.faults else []
        return f"{names['workload']} on {names['system']} ({', '.join(filter(None, details))})"


@dataclass(frozen=True)
class Point:
    setup: Setup
    size: float | None  # None for a workload that has no size to sweep
    seed: int

    @cached_property
    def key(self) -> str:
        return digest(self.setup.key, self.size, self.seed)

    @property
    def run_key(self) -> str:
        """Of an attempt at the point. A time limit changes no result, but decides whether there is one."""
        return f"{self.key} {self.setup.time_limit_s}"

    @property
    def columns(self) -> dict[str, Any]:
        return self.setup.columns | {"bytes": self.size, "seed": self.seed}

    def __str__(self) -> str:
        size = "" if self.size is None else f", {format_size(self.size)}"
        return f"{self.setup}{size}, seed {self.seed}"


@dataclass(frozen=True)
class Series:
    """Points that share a setup."""

    setup: Setup
    runs: list[tuple[float | None, int, list[str]]]  # size, seed, and the sweeps that ask for it

    @property
    def points(self) -> list[Point]:
        return [Point(self.setup, size, seed) for size, seed, _ in self.runs]

    @cached_property
    def key(self) -> str:
        return digest(self.setup.key, self.setup.columns, self.runs)

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "Series":
        """From what `asdict` gave, after it went through JSON."""
        setup = values["setup"]
        recipes = {
            "workload": WorkloadRecipe(**setup["workload"]),
            "system": SystemRecipe(**setup["system"]),
            "translation": TranslationRecipe(**setup["translation"]),
        }
        return cls(Setup(**setup | recipes), [tuple(run) for run in values["runs"]])
