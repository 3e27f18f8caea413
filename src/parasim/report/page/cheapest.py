"""The cheapest design that is nearly as fast as the fastest, for each piece of work."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from parasim.io.units import format_time
from parasim.io.wording import percent
from parasim.report.designs import CONDITIONS, front, rival_designs, work_of
from parasim.report.points import rows_of_points
from parasim.report.selection import name_of
from parasim.report.winner import TIE_SHARE
from parasim.study.plots.rows import Row, values_of

_NAMING = ("workload", "ranks", "processor", "overrides", "algorithm")


class Choice(NamedTuple):
    setting: str
    name: str
    gain: str  # beside the fastest design
    table: list[list[str]]  # the front, under its heading


@dataclass(frozen=True)
class Cheapest:
    within: float
    choices: list[Choice]
    caveats: list[str]  # of the prices

    @property
    def claim(self) -> str:
        """A sentence without its full stop."""
        name, count = Counter(each.name for each in self.choices).most_common(1)[0]
        total = len(self.choices)
        detail = self.choices[0].gain if total == 1 else f" in {count:,} of {total:,} comparisons"
        prices = f" (prices: {'; '.join(self.caveats)})" * bool(self.caveats)
        return f"The cheapest design within {percent(self.within)} of the best time is {name}{detail}{prices}"


def cheapest(points: pd.DataFrame, within: float) -> Cheapest | None:
    """None unless two designs with a cost ran the same work."""
    priced = rows_of_points(points[points["cost"].notna()]) if "cost" in points else []
    if not (groups := [rivals for rivals in rival_designs(priced) if len(rivals) > 1]):
        return None
    conditions = [column for column in CONDITIONS if len(values_of(priced, column)) > 1]
    choices = [_choice(rivals, within, conditions) for rivals in groups]
    return Cheapest(within, choices, list(filter(None, values_of(priced, "prices_note"))))


def _choice(rivals: list[Row], within: float, conditions: list[str]) -> Choice:
    designs = front(rivals, "cost", "time_s")
    fastest = designs[-1]

    def cheapest_within(share: float) -> Row:
        return next(row for row in designs if row["time_s"] <= fastest["time_s"] * (1 + share))

    chosen = cheapest_within(within)
    naming = ["system", *(column for column in _NAMING if len(values_of(rivals, column)) > 1)]
    if "ranks" in naming and all(f"{row['ranks']:,} ranks" in row["system_title"] for row in rivals):
        naming.remove("ranks")

    def slower(row: Row) -> str:
        return f"{row['time_s'] / fastest['time_s'] - 1 if fastest['time_s'] else 0:.2%}"

    gain, as_fast = ", and none is faster", cheapest_within(TIE_SHARE)
    if chosen["cost"] < as_fast["cost"]:
        saved = percent(1 - chosen["cost"] / as_fast["cost"])
        gain = f", which costs {saved} less than the fastest and takes {slower(chosen)} longer"
    has_power = all(row.get("power_w") is not None for row in designs)
    table = [["Design", "Cost", *["Power"] * has_power, "Time", "Slower by"]] + [
        [
            name_of(row, naming) + f" ← the cheapest within {percent(within)}" * (row is chosen),
            f"{row['cost']:,.0f}" if row["cost"] >= 1000 else f"{row['cost']:.4g}",
            *([f"{row['power_w'] / 1e3:,.1f} kW"] if has_power else []),
            format_time(row["time_s"]),
            slower(row),
        ]
        for row in designs
    ]
    setting = ", ".join(filter(None, [*work_of(chosen), name_of(chosen, conditions)]))
    return Choice(f"{setting} ({len(rivals):,} designs)", name_of(chosen, naming), gain, table)
