"""From a System back to SuperSim's settings, as they are or with other speeds."""

import copy
from collections.abc import Mapping
from typing import Any

from parasim.errors import InputError
from parasim.system.supersim.settings import CHANNEL_CYCLE, CLOCKS, END_POINT, Reader
from parasim.system.system import System


def settings_of(system: System) -> dict[str, Any]:
    """A copy of all that the system was read from, with what only SuperSim models, and with its present cores."""
    assert isinstance(system.settings, dict)
    settings = copy.deepcopy(system.settings)
    Reader(settings).get(END_POINT)["cores"] = system.end_point.cores
    return settings


def link_speed_overrides(
    system: System, bytes_per_s: float, what: str, others: Mapping[str, Any]
) -> dict[str, Any]:
    """The overrides `others`, and those that give the links the speed of `what`. The clocks keep their ratios."""
    if CHANNEL_CYCLE in others:
        raise InputError(f"both {what} and the override {CHANNEL_CYCLE} set the link speed")
    settings = Reader(system.settings)
    cycle = system.end_point.bytes_per_flit / bytes_per_s * system.end_point.units_per_second
    if abs(round(cycle) - cycle) > 0.01 * cycle:
        raise InputError(
            f"a flit of {what} takes {cycle:.3g} time units, and a clock needs a whole number. "
            f"Raise {END_POINT}/units_per_second"
        )
    scale = cycle / settings.number(CHANNEL_CYCLE)
    clocks = [clock for clock in CLOCKS if settings.get(clock, None)]
    return {clock: round(settings.number(clock) * scale) for clock in clocks} | dict(others)
