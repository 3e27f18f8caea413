"""Entries of `workloads` and `systems`: mappings of options, in which a list is swept."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel

from parasim.errors import InputError
from parasim.study.config.combinations import Combinations
from parasim.study.config.sections import Section
from parasim.study.config.workload_kinds import Workload, parse_workloads
from parasim.study.plan.rendering import check_system

Choice = TypeVar("Choice", bound=BaseModel)


@dataclass(frozen=True)
class Entry(Generic[Choice]):
    """An entry, and its `choices`: one for each combination of the options that it sweeps."""

    written: Any = field(compare=False)
    choices: Collection[Choice]

    def __iter__(self) -> Iterator[Choice]:
        return iter(self.choices)

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def name(self) -> str | None:
        name = self._mapping.get("name")
        return str(name) if name and not isinstance(name, list) else None

    @property
    def swept(self) -> list[str]:
        """The options that it gives as a list, though they hold one value. `name` and `system` are no options."""
        values = next(iter(self)).model_dump(mode="json", exclude={"name", "system"})
        return [
            key
            for key, given in self._mapping.items()
            if isinstance(given, list) and key in values and not isinstance(values[key], list)
        ]

    @property
    def _mapping(self) -> dict[str, Any]:
        return self.written if isinstance(self.written, dict) else {}


class NamedSystem(Section):
    """A label, a family or a file, under a name."""

    name: str | None = None
    """What figures and pages call it."""
    system: Annotated[str, AfterValidator(check_system)]


def workload_entry(written: Any) -> Entry[Workload]:
    return Entry(written, parse_workloads(written))


def system_entry(written: Any) -> Entry[NamedSystem]:
    """A label or a path alone is short for a mapping."""
    options = written if isinstance(written, dict) else {"system": written}
    swept = {key: values for key, values in options.items() if isinstance(values, list) and key != "name"}
    if empty := [key for key, values in swept.items() if not values]:
        raise InputError(f"{empty[0]}: the list is empty. Give it a value")

    def combined(*values: Any) -> NamedSystem:
        return NamedSystem.model_validate(options | dict(zip(swept, values, strict=True)))

    if not isinstance(written, dict | str | int | float):
        raise InputError(f"expected a label, a file or a mapping of `name` and `system`, not {written!r:.60}")
    if not isinstance(written, dict):  # so that a fault is placed at the entry, which has no key `system`
        check_system(str(written))
    return Entry(written, list(Combinations(combined, *swept.values())))
