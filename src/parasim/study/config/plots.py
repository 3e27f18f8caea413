"""An entry of a study's `plots`. Its columns and values are checked when the study is planned."""

# Pydantic copies a mutable default.
# ruff: noqa: RUF012

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from parasim.errors import InputError, unknown
from parasim.study.config.sections import Section, one_or_many
from parasim.study.results.columns import COSTS, JOB_MEASURES, MEASURES

STEP_SPLIT = "step_split"
_KINDS = ("line", "bar", "scatter", "heatmap")
# The config's own keys will do for their columns.
_COLUMNS_OF_KEYS = {"size": "bytes", "sizes": "bytes", "engine": "engine_asked", "sweep": "sweeps"} | {
    f"{column}s": column for column in ("workload", "system", "algorithm", "processor", "seed", "job")
}


def _kind(written: Any) -> str:
    kind = re.sub(r"[ _-]|s$", "", str(written).lower())
    if kind not in _KINDS:
        raise unknown("kind of plot", written, _KINDS)
    return kind


_Column = Annotated[str, AfterValidator(lambda name: _COLUMNS_OF_KEYS.get(name.strip(), name.strip()))]
_Columns = Annotated[list[_Column], one_or_many(str, may_be_empty=True)]
Value = bool | int | float | str | None


class Plot(Section):
    """One figure, from columns of results.csv."""

    x: _Column
    """The column along the horizontal axis."""
    y: _Column = "time_s"
    """The number that is shown. By default, the finish time by which a point is judged. `step_split` stacks
    the parts of a training step."""
    series: _Columns = []
    """The columns that tell lines or bars apart. In a heat map, its rows."""
    panels: _Columns = []
    """The columns that tell panels apart. Two give rows and columns."""
    kind: Annotated[Literal["line", "bar", "scatter", "heatmap"], BeforeValidator(_kind)] | None = None
    """By default, lines over a list of numbers, bars over one of names, and a scatter over a result."""
    where: dict[_Column, Annotated[list[Value], one_or_many(Value)]] = {}
    """Only the points that have these values. A list stands for any of its values."""
    log: Annotated[list[Literal["x", "y"]], one_or_many(Literal["x", "y"], may_be_empty=True)] | None = None
    """The logarithmic axes: x, y, [x, y] or []. By default the values decide."""
    baseline: dict[_Column, Value] | Value = None
    """Divide y by that of the like point with these values. A value alone is one of `series`, or else of `x`."""
    title: str | None = None
    """The figure's heading. By default, the study's."""

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> Self:
        if repeated := [column for column in self.roles if self.roles.count(column) > 1]:
            raise InputError(f"{repeated[0]} is given twice among x, series and panels")
        return self

    @model_validator(mode="after")
    def _can_be_stacked(self) -> Self:
        others = {
            "series": self.series,
            "baseline": self.baseline_values,
            "kind": self.kind not in (None, "bar"),
            "log": self.log,
        }
        if self.y == STEP_SPLIT and (given := [key for key, value in others.items() if value]):
            raise InputError(
                f"{STEP_SPLIT} is drawn as bars whose colours are the parts of a step, so it takes no `{given[0]}`. "
                "Tell points apart by x and panels"
            )
        return self

    @property
    def y_column(self) -> str:
        """That of the whole bar, if it is stacked."""
        return "step_s" if self.y == STEP_SPLIT else self.y

    @property
    def roles(self) -> list[str]:
        """The columns that decide where a point is drawn."""
        return [self.x, *self.series, *self.panels]

    @property
    def baseline_values(self) -> dict[str, list[Value]]:
        """As `where` would select the baseline's points. Empty if there is none."""
        if isinstance(self.baseline, dict):
            return {column: [value] for column, value in self.baseline.items()}
        return {} if self.baseline is None else {(self.series or [self.x])[0]: [self.baseline]}

    @property
    def shows_seeds(self) -> bool:
        """If so, they are not averaged."""
        return "seed" in (*self.roles, self.y, *self.baseline_values)

    @property
    def shows_jobs(self) -> bool:
        """If so, each job of a point is a point."""
        return not {"job", *JOB_MEASURES}.isdisjoint(
            [*self.roles, self.y, *self.where, *self.baseline_values]
        )

    @property
    def has_front(self) -> bool:
        """Whether it shows a time or a speed against a cost."""
        is_merit = (self.y in MEASURES and self.y.endswith("_s")) or self.y in ("mfu", "bound_share")
        return (
            self.x in COSTS
            and is_merit
            and self.kind in (None, "line", "scatter")
            and not self.baseline_values
        )

    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)
