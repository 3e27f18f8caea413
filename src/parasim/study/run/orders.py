"""What a job is to do. It is a file, as the list may be long, and as a job on a cluster cannot plan it anew."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from parasim.errors import ParaSimError
from parasim.study import layout
from parasim.study.digests import digest
from parasim.study.plan.points import Point, Series
from parasim.study.results.seals import read_checked, write_checked


@dataclass(frozen=True)
class Order:
    series: list[Series]
    inputs: list[str] = field(default_factory=list)  # the files that the job waits for
    programs: str | None = None  # for `simulate`: the folder of its `translate` job

    @classmethod
    def of(cls, points: Iterable[Point], inputs: Iterable[object], programs: str | None = None) -> "Order":
        """The points go system by system, so that the job loads each system once, and small sizes go first."""
        series: dict[tuple[str, str, float], Series] = {}
        for point in sorted(points, key=lambda point: (point.size or 0, point.seed)):
            place = (point.setup.system.key, point.setup.key, point.setup.time_limit_s or 0)
            series.setdefault(place, Series(point.setup, [])).runs.append((point.size, point.seed, []))
        return cls([series[place] for place in sorted(series)], sorted(set(map(str, inputs))), programs)

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points]

    @cached_property
    def name(self) -> str:
        return digest(self._values)

    def write(self) -> None:
        write_checked(Path(layout.ORDER.format(name=self.name)), self._values)

    @classmethod
    def read(cls, name: str) -> "Order":
        path = Path(layout.ORDER.format(name=name))
        if (values := read_checked(path)) is None:
            raise ParaSimError(f"{path} is missing or damaged. Run the study again")
        return cls(list(map(Series.from_values, values["series"])), values["inputs"], values["programs"])

    @cached_property
    def _values(self) -> dict[str, Any]:
        return asdict(self)
