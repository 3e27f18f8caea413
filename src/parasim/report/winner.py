"""Which rival is the fastest in a setting, if all the others ran there too and the seeds let us tell."""

from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import pandas as pd

from parasim.report.rivals import SETTING
from parasim.study.results.columns import CONDITION_COLUMNS

# What rival algorithms share, beside the size. The rank count follows from these.
SETTING_COLUMNS = ("workload", "system", *CONDITION_COLUMNS)
Setting = tuple[Any, ...]
TIE_SHARE = 0.001  # a smaller lead is below the error of any engine
_RESULT = (
    "time_s",
    "least_s",
    "most_s",
    "seeds",
    "is_correct",
    "is_checked",
    "algorithm_ran",
    "engine",
    "tokens",
    "fits",
)
_Row: Any = namedtuple("_Row", (*SETTING, "bytes", *_RESULT))  # type: ignore[misc]


class Timing(NamedTuple):
    mean_s: float
    spread_s: float  # the range over seeds
    seeds: int
    is_checked: bool = True

    def is_level_with(self, fastest: "Timing") -> bool:
        return self.is_close_to(fastest) or self.mean_s - fastest.mean_s <= max(
            self.spread_s, fastest.spread_s
        )

    def is_close_to(self, fastest: "Timing") -> bool:
        return self.mean_s - fastest.mean_s <= TIE_SHARE * self.mean_s


@dataclass
class Contest:
    """The rivals in one setting and size. An algorithm goes by the name of what ran."""

    size: float | None
    correct: dict[str, Timing] = field(default_factory=dict)
    wrong: dict[str, Timing] = field(default_factory=dict)
    points: dict[str, Any] = field(default_factory=dict)  # by the config's entry
    failed: set[str] = field(default_factory=set)  # the entries with a failed run
    absent: set[str] = field(default_factory=set)  # the rival entries with no result to compare
    unfit: set[str] = field(default_factory=set)  # the entries that have lost, as their plan does not fit
    tokens: float = 0  # if the rivals' steps differ in their tokens, each time is scaled to so many

    def add(self, entry: str, name: str, point: Any) -> None:
        timings = self.correct if point.is_correct else self.wrong
        scale = self.tokens / point.tokens if self.tokens else 1
        timing = Timing(
            scale * point.time_s, scale * (point.most_s - point.least_s), point.seeds, point.is_checked
        )
        # Entries that ran the same algorithm are one contestant, unless their results say otherwise.
        if timings.setdefault(name, timing) != timing:
            timings[f"{name} (for {entry})"] = timing
        self.points[entry] = point

    @cached_property
    def order(self) -> list[str]:
        """The correct rivals, fastest first."""
        return sorted(self.correct, key=lambda name: self.correct[name].mean_s)

    @cached_property
    def best(self) -> list[str]:
        """The fastest, then those that tie with it."""
        timings, order = self.correct, self.order
        return [name for name in order if timings[name].is_level_with(timings[order[0]])]

    @property
    def time_s(self) -> float:
        return self.correct[self.order[0]].mean_s

    @property
    def leader(self) -> str | None:
        return self.best[0] if len(self.best) == 1 < len(self.order) else None

    @property
    def winner(self) -> str | None:
        return None if self.absent else self.leader

    @property
    def saved_share(self) -> float:
        """The leader's margin, as a share of the runner-up's time."""
        return 1 - self.time_s / self.correct[self.order[1]].mean_s


def why_tied(contests: list[Contest]) -> str:
    """What keeps the fastest of these contests level, as the end of a sentence about them."""
    are_close = {
        each.correct[name].is_close_to(each.correct[each.best[0]])
        for each in contests
        for name in each.best[1:]
    }
    margins = {True: f"{TIE_SHARE:.1%}", False: "the spread over seeds"}
    return f"differ by no more than {' or '.join(margins[each] for each in sorted(are_close))}"


def contests_of(points: list[Any], failed: list[Any], column: str) -> dict[Setting, list[Contest]]:
    """The rivals in `column`, by setting and then in the order of sizes. Both lists are `rows_of`.

    The rivals are the entries that were given the same work anywhere in the study, less the wrong algorithms.
    A system has a rank count of its own, so its rivals are those of that count.
    """
    is_of_algorithms = column == "algorithm_asked"
    shared = [name for name in SETTING if name != column]
    scope = ["work", *["variant"] * (column != "variant"), *["ranks"] * (column == "system_name")]
    setting_of, scope_of, entry_of = attrgetter(*shared), attrgetter(*scope), attrgetter(column)
    settings: dict[Setting, dict[float | None, Contest]] = defaultdict(dict)
    rivals: dict[object, set[str]] = defaultdict(set)
    alike = defaultdict(list)
    for point in points:
        alike[setting_of(point), point.bytes].append(point)
        if point.is_correct or not is_of_algorithms:
            rivals[scope_of(point)].add(entry_of(point))
    for (setting, size), own in alike.items():
        tokens = {point.tokens for point in own}
        contest = settings[setting][size] = Contest(
            size, tokens=max(tokens) * (len(tokens) > 1 and all(tokens))
        )
        # Networks and algorithms can still be compared on a plan that fits with none of them.
        needs_fit = column == "variant" or any(point.fits for point in own)
        for point in own:
            entry = entry_of(point)
            if point.fits or not needs_fit:
                contest.add(entry, point.algorithm_ran if is_of_algorithms else entry, point)
            else:
                contest.unfit.add(entry)
                contest.points[entry] = point
    for point in failed:
        rivals[scope_of(point)].add(entry_of(point))
        if missed := settings.get(setting_of(point), {}).get(point.bytes):
            missed.failed.add(entry_of(point))
    for by_size in settings.values():
        for contest in by_size.values():
            # A wrong algorithm has lost. A system that ran one has yet to show its time.
            settled = (
                {*contest.correct, *contest.wrong, *contest.points} if is_of_algorithms else contest.correct
            )
            contest.absent = rivals[scope_of(next(iter(contest.points.values())))].difference(
                settled, contest.unfit
            )
    return {
        key: sorted(each.values(), key=lambda contest: contest.size or 0) for key, each in settings.items()
    }


def rows_of(points: pd.DataFrame) -> list[Any]:
    """What contests need of a table `with_rivals`, as plain tuples, which are far quicker to walk."""
    table = points[list(_Row._fields)].astype(object)
    table["bytes"] = table["bytes"].where(table["bytes"].notna(), None)
    return list(map(_Row._make, table.to_numpy().tolist()))
