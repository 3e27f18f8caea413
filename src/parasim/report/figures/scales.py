"""The axes of a plot: their limits, ticks and units. Panels that are given one scale line up."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from parasim.io.units import significant
from parasim.report.figures.axes import LETTER_INCHES, wrapped
from parasim.report.figures.headings import heading_of
from parasim.report.selection import value_name
from parasim.study.results.columns import unit_of

Direction = Literal["x", "y"]
NAME_LETTERS = 30  # in a line of the name of a place
_UNITS: dict[str, dict[str, float]] = {
    "s": {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9},
    "bytes": {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1},
    "share": {"%": 0.01},
    "cost": {"billions": 1e9, "millions": 1e6, "thousands": 1e3, "": 1},
    "power_w": {"MW": 1e6, "kW": 1e3, "W": 1},
    "gb_per_s": {"GB/s": 1},
    "gib_per_s": {"GiB/s": 1},
    "gbit_per_s": {"Gb/s": 1},
}


def number_text(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 and value == round(value) else f"{value:.6g}"


@dataclass(frozen=True)
class Quantity:
    """What an axis of results shows, in a unit that suits its values."""

    label: str
    unit: float = 1

    @classmethod
    def of(cls, heading: str, column: str, values: Sequence[float]) -> "Quantity":
        if not (units := _UNITS.get(unit_of(column) or column)):
            return cls(heading)
        name = next((name for name, unit in units.items() if max(values) >= 2 * unit), [*units][-1])
        return cls(f"{heading} ({name})" if name else heading, units[name])

    def text(self, value: float) -> str:
        return number_text(significant(value / self.unit, 12))


@dataclass(frozen=True)
class Results:
    """A scale with ticks at round numbers."""

    quantity: Quantity
    values: Sequence[float]
    is_log: bool
    from_zero: bool

    @property
    def label(self) -> str:
        return self.quantity.label

    def position(self, value: float) -> float:
        return value

    def apply(self, axes: Axes, direction: Direction, inches: float) -> None:
        axis, low, high = getattr(axes, f"{direction}axis"), min(self.values), max(self.values)
        if self.is_log and high > 0:
            least = _make_logarithmic(axes, direction, self.values)
            margin = max((high / least) ** 0.06, 1.05)
            limits = (least / margin / (2 if self.from_zero else 1) if low > 0 else 0, high * margin)
            ticks = round_log_ticks(limits[0] or least, limits[1], _room_for_ticks(direction, inches))
            axis.set_major_locator(FixedLocator(ticks if low > 0 else [0, *ticks]))
        else:
            low = min(low, 0) if self.from_zero else low
            margin = 0.06 * (high - low or abs(high) or self.quantity.unit)
            limits = (low - margin if low else 0, high + margin)
            axis.set_major_locator(MaxNLocator(_room_for_ticks(direction, inches), steps=[1, 2, 5, 10]))
        axes.set(**{f"{direction}lim": limits})
        axis.set_major_formatter(FuncFormatter(lambda value, _: self.quantity.text(value)))


@dataclass(frozen=True)
class Numbers:
    """The scale of a swept list, with ticks at as many of its values as have room."""

    column: str
    values: Sequence[float]  # distinct and in order
    is_log: bool

    @property
    def label(self) -> str:
        return heading_of(self.column)

    def position(self, value: float) -> float:
        return value

    def apply(self, axes: Axes, direction: Direction, inches: float) -> None:
        if self.is_log and self.values[-1] > 0:
            _make_logarithmic(axes, direction, self.values)
        transform = axes.xaxis.get_transform()
        along = transform.transform(np.array(self.values, float)).ravel()
        span = along[-1] - along[0] or abs(along[0]) or 1
        axes.set_xlim(*transform.inverted().transform(along[[0, -1]] + [-0.07 * span, 0.07 * span]).ravel())
        names = {value: value_name(self.column, value) for value in self.values}
        ticks = self._ticks(dict(zip(self.values, inches * along / span / 1.14, strict=True)), names)
        axes.set_xticks(ticks, [names[value] for value in ticks])

    def _ticks(self, places: dict[float, float], names: dict[float, str]) -> Sequence[float]:
        """Every n-th value, for the least n at which their names have room at their `places`, in inches."""
        # Powers of ten and of 1,024 are the easiest to read between.
        round_values = [value for value in self.values if names[value].split()[0] in ("1", "10", "100")]
        choices = [self.values, round_values] if self.is_log and len(round_values) > 2 else [self.values]
        evenly = (values[::step] for step in range(1, len(self.values) + 1) for values in choices)

        def has_room(one: float, other: float) -> bool:
            return bool(
                places[other] - places[one] >= LETTER_INCHES * (len(names[one] + names[other]) / 2 + 0.7)
            )

        ticks = next(each for each in evenly if all(itertools.starmap(has_room, itertools.pairwise(each))))
        if len(ticks) < min(3, len(self.values)):  # the values lie too unevenly for every n-th to do
            ticks = [self.values[0]]
            for value in self.values:
                if has_room(ticks[-1], value):
                    ticks = [*ticks, value]
        return ticks


@dataclass(frozen=True)
class Categories:
    """A place for each value, in the order given."""

    label: str
    names: dict[Any, str]

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {value: place for place, value in enumerate(self.names)}

    def position(self, value: Any) -> int:
        return self._places[value]

    def fits_upright(self, inches: float) -> bool:
        """Whether the names can stand side by side, each in at most two lines."""
        width = self._letters(inches)
        words = (word for name in self.names.values() for word in name.split())
        return all(len(word) <= width for word in words) and all(
            wrapped(name, width).count("\n") < 2 for name in self.names.values()
        )

    def apply(self, axes: Axes, direction: Direction, inches: float) -> None:
        places, names = range(len(self.names)), self.names.values()
        step = math.ceil(len(places) * 0.13 / inches)  # no more than a name a line of text
        if direction == "y":
            axes.set_yticks(places[::step], [wrapped(name, NAME_LETTERS) for name in names][::step])
            axes.set_ylim(len(places) - 0.5, -0.5)
        elif self.fits_upright(inches):
            axes.set_xticks(places, [wrapped(name, self._letters(inches)) for name in names])
        else:
            slanted = [wrapped(name, NAME_LETTERS) for name in names][::step]
            axes.set_xticks(places[::step], slanted, rotation=45, ha="right", rotation_mode="anchor")
        if direction == "x":
            axes.set_xlim(-0.5, len(places) - 0.5)
        axes.grid(axis=direction, visible=False)

    def _letters(self, inches: float) -> int:
        return max(1, int(inches / len(self.names) / LETTER_INCHES) - 1)


Scale = Results | Numbers | Categories


def lie_evenly_on_log_scale(values: Sequence[float]) -> bool:
    """Whether distinct values, in order, crowd less on a logarithmic axis than on a linear one."""
    positive = [value for value in values if value > 0]
    if len(positive) < 2 or values[0] < 0 or positive[-1] < 4 * positive[0]:
        return False
    linear, logarithmic = (np.diff(each).min() / np.ptp(each) for each in (positive, np.log(positive)))
    return bool(logarithmic >= linear)


def round_log_ticks(low: float, high: float, most: int) -> list[float]:
    """The finest round numbers of which no more than `most` lie in the range."""
    for locator in (
        MaxNLocator(most - 1, steps=[1, 2, 5, 10])
        if high < 6 * low
        else LogLocator(subs=(1, 2, 5), numticks=99),
        LogLocator(subs=(1, 3), numticks=99),
        LogLocator(numticks=99),
    ):
        if len(ticks := [tick for tick in locator.tick_values(low, high) if low <= tick <= high]) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]


def _room_for_ticks(direction: Direction, inches: float) -> int:
    return max(4, min(7, int(inches / (0.45 if direction == "x" else 0.22))))


def _make_logarithmic(axes: Axes, direction: Direction, values: Sequence[float]) -> float:
    """Zero gets a place below the least positive value, which is returned."""
    least = min(value for value in values if value > 0)
    set_scale = getattr(axes, f"set_{direction}scale")
    if min(values) > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=least, linscale=max(1, math.log10(max(values) / least) / 4))
    getattr(axes, f"{direction}axis").set_minor_locator(NullLocator())
    return least
