"""An entry of `workloads` or `systems`: a mapping of options, in which a list is swept."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from parasim.study.config.workload_kinds import Workload, parse_workloads
from parasim.study.config.workload_kinds.together import Jobs

Choice = TypeVar("Choice", bound=BaseModel)


@dataclass(frozen=True)
class Entry(Generic[Choice]):
    """An entry, and its `choices`: one for each combination of the options that it sweeps."""

    written: Any = field(compare=False)
    choices: Collection[Choice]
    swept: tuple[str, ...] = ()  # the options that it gives as a list, though they hold one value

    def __iter__(self) -> Iterator[Choice]:
        return iter(self.choices)

    def __len__(self) -> int:
        return len(self.choices)

    @property
    def name(self) -> str | None:
        name = self.written.get("name") if isinstance(self.written, dict) else None
        return str(name) if name and not isinstance(name, list) else None


def workload_entry(written: Any) -> Entry[Workload]:
    workloads = parse_workloads(written)
    values = next(iter(workloads)).model_dump(mode="json", exclude={"name"})
    if values["kind"] == "together":  # whose options are lists, with a value for each job
        return Entry(
            written, workloads, tuple(key for key in Jobs.swept(written) if key not in ("jobs", "name"))
        )
    swept = (
        key
        for key, given in (written.items() if isinstance(written, dict) else ())
        if isinstance(given, list) and key in values and not isinstance(values[key], list)
    )
    return Entry(written, workloads, tuple(swept))
