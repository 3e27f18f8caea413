"""The options of a study's entries as columns of results.csv, and the entries' names without them."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from parasim.collectives.labels import parse_label
from parasim.errors import InputError
from parasim.io.units import parse_size
from parasim.study.config.algorithms import DEFAULT_ALGORITHM, is_config_file
from parasim.study.config.faults import numbers_of
from parasim.study.config.model import Sweep
from parasim.study.config.systems import NamedSystem
from parasim.study.config.workload_kinds import Workload
from parasim.study.results.columns import RATE_UNITS, TAKEN, in_unit_of, options_text, unit_of
from parasim.system.cluster.options import Cluster
from parasim.system.faults.options import Fault, label_of

Option = tuple[str, str]  # the column of the list whose entry has it, and its key there


class OptionColumns:
    """A column for each swept option of a workload or a system, each option of an algorithm, each override,
    and each number in which the study's faults differ."""

    def __init__(self, sweeps: Collection[Sweep]) -> None:
        options = [each for sweep in sweeps for each in _options_of(sweep)]
        faults = [each for sweep in sweeps for each in sweep.fault_choices]
        self._columns = _column_names(dict.fromkeys([*options, *_differing_numbers(faults)]))
        self._has_faults = any(faults)

    @property
    def lists(self) -> dict[str, str]:
        """From each column to the list whose entries have the option."""
        return {column: owner for (owner, _), column in self._columns.items()}

    def cells(
        self,
        workload: Workload,
        workload_name: str | None,
        system: NamedSystem,
        cluster: Cluster | None,
        algorithm: str,
        overrides: Mapping[str, Any],
        faults: tuple[Fault, ...],
    ) -> dict[str, Any]:
        """An entry that has an option without sweeping it gives its one value."""
        values = {
            "workload": {key: value for key, value in workload.written().items() if value is not None},
            "system": _cluster_options(cluster) if cluster else {},
            "algorithm": _algorithm_options(algorithm),
            "overrides": overrides,
            "faults": numbers_of(faults),
        }
        given = {
            column: (owner, values[owner][key])
            for (owner, key), column in self._columns.items()
            if key in values[owner]
        }
        return {
            "workload_name": workload_name or self._without_swept_options(workload),
            "system_name": system.name or system.system,
            "faults": label_of(faults) if self._has_faults else "",
            "options": options_text({column: owner for column, (owner, _) in given.items()}),
            **{column: _cell(column, *each) for column, each in given.items()},
        }

    def _without_swept_options(self, workload: Workload) -> str:
        fields = type(workload).model_fields
        swept = [key for owner, key in self._columns if owner == "workload" and key in fields]
        # A default name starts with an option such as `model`, which cannot be left out of it.
        if any(fields[key].is_required() for key in swept):
            return workload.name or workload.describe(workload.kind, *swept)
        return workload.name or workload.default_name(*swept)


def _options_of(sweep: Sweep) -> Iterable[Option]:
    yield from (("workload", key) for entry in sweep.workloads for key in entry.swept)
    yield from (("system", key) for entry in sweep.systems for key in entry.swept)
    yield from (("algorithm", key) for label in sweep.algorithms for key in _algorithm_options(label))
    yield from (("overrides", key) for overrides in sweep.overrides for key in overrides)


def _differing_numbers(choices: list[tuple[Fault, ...]]) -> list[Option]:
    """And those by which any differs from a run without faults."""
    keys = dict.fromkeys(key for faults in choices if faults for key in numbers_of(faults))
    pairs = {pair for faults in choices for pair in numbers_of(faults).items()}
    count = Counter(key for key, _ in pairs)
    return [("faults", key) for key in keys if count[key] > 1]


def _cluster_options(cluster: Cluster) -> dict[str, Any]:
    """With the node's own values for those that are not given."""
    return cluster.model_copy(update=vars(cluster.hardware)).model_dump(mode="json", exclude_none=True)


def _algorithm_options(label: str) -> dict[str, Any]:
    return {} if label == DEFAULT_ALGORITHM or is_config_file(label) else parse_label(label)[1]


def _column_names(options: Collection[Option]) -> dict[Option, str]:
    """The plainest spelling that is neither taken nor wanted by another option."""

    def spellings(owner: str, key: str) -> tuple[str, ...]:
        end = key.rpartition("/")[2]  # of an override's JSON pointer
        end = key if end.isdigit() else end
        prefix = "system" if owner == "overrides" else owner
        return end, f"{prefix}_{end}", f"{owner}_{key.strip('/').replace('/', '_')}"

    wanted = Counter(name for option in options for name in set(spellings(*option)))
    return {
        option: next(
            (name for name in spellings(*option) if wanted[name] == 1 and name not in TAKEN),
            ".".join(option),
        )
        for option in options
    }


def _cell(column: str, owner: str, value: Any) -> float | str:
    """A size or a cluster's rate is a number, however it was typed, so that it can be an axis."""
    if owner in ("system", "overrides") and unit_of(column) in RATE_UNITS:
        with suppress(InputError):
            return in_unit_of(column, value)
    if isinstance(value, str) and column.endswith("bytes"):
        with suppress(InputError):
            return parse_size(value)
    is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
    return value if is_plain else json.dumps(value)
