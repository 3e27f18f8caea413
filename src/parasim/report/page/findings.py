"""What a study found: a ranking for each list of rivals that varies, and a sentence on each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from parasim.io.units import format_size, format_time
from parasim.io.wording import between, listed, percent
from parasim.report.page.cheapest import Cheapest, cheapest
from parasim.report.rivals import RIVALS, SETTING, may_differ_in_samples, setting_name, with_rivals
from parasim.report.saturation import is_traffic, saturation_lines
from parasim.report.selection import name_of, varying
from parasim.report.what_ran import is_nccl
from parasim.report.winner import TIE_SHARE, Contest, contests_of, rows_of, why_tied
from parasim.study.results.columns import CHEAPEST_WITHIN, NUMBERED_JOBS, POINT_COLUMNS

_MOST_IN_HEADLINE = 2  # sentences


@dataclass
class Standing:
    """A rival's record over the comparisons in which all ran."""

    name: str
    wins: list[Contest] = field(default_factory=list)
    ties: list[Contest] = field(default_factory=list)  # in which it is one of several that are the fastest
    slowdowns: list[float] = field(default_factory=list)  # its time over the fastest's, in each comparison

    @property
    def merit(self) -> tuple[int, int]:
        return len(self.wins) + len(self.ties), len(self.wins)

    @property
    def cells(self) -> list[str]:
        sizes = sorted({contest.size for contest in self.wins if contest.size is not None})
        return [
            f"{len(self.wins):,} of {len(self.slowdowns):,}" + f", {len(self.ties):,} tied" * bool(self.ties),
            ", ".join(map(format_size, sizes)) if len(sizes) < 4 else between(sizes, format_size),
            between((contest.saved_share for contest in self.wins), percent),
            _factor(max(self.slowdowns)),
        ]


@dataclass
class Ranking:
    noun: str
    by_setting: list[list[Contest]]
    named_by: list[str]  # the columns that tell the settings apart
    caveat: str = ""

    @property
    def settings(self) -> Iterator[tuple[str, list[Contest]]]:
        for contests in self.by_setting:
            yield setting_name(next(iter(contests[0].points.values()))._asdict(), self.named_by), contests

    @cached_property
    def contests(self) -> list[Contest]:
        """Those with a rival, whether or not it ran."""
        every = (contest for contests in self.by_setting for contest in contests)
        return [each for each in every if len({*each.correct, *each.wrong, *each.absent, *each.unfit}) > 1]

    @cached_property
    def complete(self) -> list[Contest]:
        return [contest for contest in self.contests if len(contest.correct) > 1 and not contest.absent]

    @cached_property
    def standings(self) -> list[Standing]:
        """Those that are most often the fastest, alone or not, come first."""
        standings: dict[str, Standing] = {}
        for contest in self.complete:
            for name, timing in contest.correct.items():
                standing = standings.setdefault(name, Standing(name))
                standing.slowdowns.append(timing.mean_s / contest.time_s if contest.time_s else 1)
                if name in contest.best:
                    (standing.wins if contest.winner else standing.ties).append(contest)
        return sorted(standings.values(), key=lambda each: (each.merit, -max(each.slowdowns)), reverse=True)

    @property
    def tells_apart(self) -> bool:
        return any(len(contest.best) < len(contest.correct) for contest in self.complete)

    @property
    def claim(self) -> str:
        """A sentence without its full stop."""
        fitting = {name for contest in self.contests for name in contest.correct}
        if len(fitting) == 1 and all(each.unfit and not each.absent for each in self.contests):
            return f"{min(fitting)} is the only {self.noun} that fits in memory"
        if not self.tells_apart:
            return f"No {self.noun} wins, as {self._why_none_wins()}"
        top = self.standings[0]
        first = [each for each in self.standings if each.merit == top.merit]
        names, are_several = listed([each.name for each in first], most=3), len(first) > 1
        if top.wins:
            claim = f"{names} {'are each' if are_several else 'is'} the fastest {self.noun}"
            claim += self._how_often(top.wins) or (
                f", with {percent(top.wins[0].saved_share)} less time than {top.wins[0].order[1]}"
            )
        else:
            last = max(self.standings, key=lambda each: max(each.slowdowns))
            claim = f"{names} {'tie' if are_several else 'ties'} for the fastest {self.noun}"
            claim += f"{self._how_often(top.ties)}, while {last.name} takes "
            claim += f"{'up to ' * (len(self.complete) > 1)}{_factor(max(last.slowdowns))} as long"
        is_checked = all(
            contest.correct[each.name].is_checked for each in first for contest in each.wins + each.ties
        )
        notes = [
            f"tied in {len(top.ties):,} more" * bool(top.wins and top.ties),
            "not checked for correctness" * (not is_checked),
            self.caveat,
        ]
        return f"{claim} ({'; '.join(filter(None, notes))})" if any(notes) else claim

    @property
    def _is_partial(self) -> bool:
        return any(contest.absent and contest.correct for contest in self.contests)

    def _why_none_wins(self) -> str:
        if self.complete:
            return f"they {why_tied(self.complete)}"
        if self._is_partial:
            return "no setting has a result of them all"
        if any(contest.unfit for contest in self.contests):
            return (
                f"{'at most one' if any(each.correct for each in self.contests) else 'none'} fits in memory"
            )
        return "fewer than two give a correct result"

    def _how_often(self, contests: list[Contest]) -> str:
        """Empty if the study makes just one comparison."""
        total = len(self.complete)
        if total == 1 and not self._is_partial:
            return ""
        everywhere = {1: "the one comparison", 2: "both comparisons"}.get(total, f"all {total:,} comparisons")
        share = everywhere if len(contests) == total else f"{len(contests):,} of {total:,} comparisons"
        return f" in {share}{' where all ran' * self._is_partial}"


@dataclass(frozen=True)
class Findings:
    rankings: list[Ranking]  # those that tell rivals apart first. Without rivals, one holds the times
    points: pd.DataFrame
    cheapest: Cheapest | None = None

    @property
    def lines(self) -> list[str]:
        claims = [f"{each.claim}." for each in self.rankings if each.contests]
        return (claims or [self._times()] * len(self.rankings)) + self._answers

    @property
    def further_answers(self) -> list[str]:
        return self._answers[_MOST_IN_HEADLINE:]

    @cached_property
    def _answers(self) -> list[str]:
        """To the questions that a study with prices, several jobs or synthetic traffic is there for."""
        claims = [self.cheapest and self.cheapest.claim, _most_slowed(self.points)]
        return [f"{claim}." for claim in claims if claim] + saturation_lines(self.points)

    @property
    def headline(self) -> str:
        if self._answers:
            return " ".join(self._answers[:_MOST_IN_HEADLINE])
        claims = [each.claim for each in self.rankings if each.tells_apart]
        return f"{', and '.join(claims[:2])}." if claims else self.lines[0]

    def _times(self) -> str:
        points = self.points[~is_traffic(self.points)]
        if points.empty:
            return "No point of this study finished."
        times = between(points["time_s"], format_time)
        wrong = "" if points["is_correct"].all() else ", counting algorithms that give a wrong result"
        if len(points) > 1:
            return f"The {len(points):,} points take {times}{wrong}."
        point = points.iloc[0].to_dict()
        setting = setting_name(point, ["system_name", "ranks", "bytes", "algorithm_ran"])
        return f"{point['workload']} takes {times} ({setting}){wrong}."


def find(
    points: pd.DataFrame, failures: Iterable[Mapping[str, Any]] = (), within: float = CHEAPEST_WITHIN
) -> Findings:
    # Synthetic traffic has no time by which to judge it.
    designs = cheapest(points[~is_traffic(points)], within)
    everything, failed = with_rivals(points, failures)
    points = everything[~is_traffic(everything)]
    if points.empty and not everything.empty:
        return Findings([], everything)
    differing = varying(pd.concat([points[list(SETTING)], failed[list(SETTING)]]), SETTING)
    rows, failed_rows = rows_of(points), rows_of(failed)

    def ranking(column: str) -> Ranking:
        return Ranking(
            RIVALS[column],
            list(contests_of(rows, failed_rows, column).values()),
            [name for name in differing if name != column] or ["work"],
            _caveat(points, column),
        )

    rankings = [each for column in RIVALS if column in differing and (each := ranking(column)).contests]
    rankings.sort(key=lambda each: not each.tells_apart)
    return Findings(rankings or [ranking("algorithm_asked")], everything, designs)


def _most_slowed(points: pd.DataFrame) -> str:
    """Empty unless a point has several jobs."""
    if NUMBERED_JOBS[1] not in points:
        return ""
    points = points[points[NUMBERED_JOBS[0]] != ""]
    slowdowns = points[[f"{job}_slowdown" for job in NUMBERED_JOBS if job in points]]
    column = str(slowdowns.max().idxmax())
    point = points.loc[[slowdowns[column].idxmax()]].iloc[0]
    if point[column] < 1 + TIE_SHARE:
        return "No job is slowed by another"
    said = ("system", "ranks") if "ranks" in point["system_title"] else ("system",)
    setting = name_of(
        point, ["system", *(each for each in varying(points, POINT_COLUMNS) if each not in said)]
    )
    job = point[column.removesuffix("_slowdown")]
    return f"{job} is slowed the most by sharing the network, to {_factor(point[column])} its time alone, on {setting}"


def _caveat(points: pd.DataFrame, column: str) -> str:
    if column == "variant" and points["tokens"].any():
        differ = points[points["tokens"] > 0].groupby(["work", "ranks"])["tokens"].nunique().max() > 1
        caveats = ["by tokens a second"] * bool(differ) + ["among those that fit"] * (
            not points["fits"].all()
        )
        return ", ".join(caveats)
    if column == "variant" and may_differ_in_samples(points[column].unique()):
        return "by the time of a step, whatever its samples"
    if column == "algorithm_asked" and points["algorithm_ran"].map(is_nccl).nunique() > 1:
        return "only nccl pays for a library's protocol"
    if column == "system_name" and points.groupby(column)["ranks"].agg(frozenset).nunique() > 1:
        return "among systems with as many ranks"
    return ""


def _factor(ratio: float) -> str:
    """With the digits that tell it from 1."""
    return f"{ratio:.{4 if ratio < 1.01 else 3}g}×"
