"""An entry of a study's `faults`: those of one run, in which a list of values is swept."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from parasim import limits
from parasim.study.config.combinations import Combinations
from parasim.system.faults.options import Fault, read_faults

_NONE_AT_ZERO = ("random_links", "random_switches", "random_nics", "random_ranks", "jitter")


@dataclass(frozen=True)
class FaultsEntry:
    written: Any
    choices: Collection[tuple[Fault, ...]]


def faults_entry(written: Any) -> FaultsEntry:
    if written is None or isinstance(written, str):
        return FaultsEntry(written, [read_faults(written)])
    given = written if isinstance(written, list) else [written]
    each_alone = Combinations(lambda *faults: [*faults], *map(_swept, given))
    limits.check_limit("points", len(each_alone), limits.MAX_POINTS)
    return FaultsEntry(written, [*map(read_faults, each_alone)])


def _swept(fault: Any) -> Collection[Any]:
    if not isinstance(fault, dict):
        return [fault]
    lists = Fault.swept(fault)
    return Combinations(lambda *values: fault | dict(zip(lists, values, strict=True)), *lists.values())


def numbers_of(faults: tuple[Fault, ...]) -> dict[str, float]:
    """By key, the number that the faults give it, unless they give it several."""
    found: dict[str, set[float]] = {}
    for fault in faults:
        for key, value in fault.model_dump(exclude_unset=True).items():
            if isinstance(value, int | float):
                found.setdefault(key, set()).add(value)
    unhit = {key: 0.0 for key in _NONE_AT_ZERO if not faults}
    return unhit | {key: min(values) for key, values in found.items() if len(values) == 1}
