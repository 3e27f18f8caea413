"""What a study found: a ranking for each list of rivals that varies, and a sentence on each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from parasim.io.units import format_size, format_time
from parasim.report.page.markup import between, listed, percent
from parasim.report.page.stored import read_study
from parasim.report.rivals import RIVALS, SETTING, may_differ_in_samples, setting_name, with_rivals
from parasim.report.selection import varying
from parasim.report.winner import Contest, contests_of, rows_of


@dataclass
class Standing:
    """A rival's record over the comparisons in which all ran."""

    name: str
    wins: list[Contest]
    ties: int  # the comparisons in which it is one of several that are the fastest
    slowdowns: list[float]  # its time over the fastest's, in each comparison

    @property
    def cells(self) -> list[str]:
        sizes = sorted({contest.size for contest in self.wins if contest.size is not None})
        return [
            f"{len(self.wins):,} of {len(self.slowdowns):,}" + f", {self.ties:,} tied" * bool(self.ties),
            ", ".join(map(format_size, sizes)) if len(sizes) < 4 else between(sizes, format_size),
            between((contest.saved_share for contest in self.wins), percent),
            f"{max(self.slowdowns):.3g}×",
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
        return [each for each in every if len({*each.correct, *each.wrong, *each.absent}) > 1]

    @cached_property
    def complete(self) -> list[Contest]:
        return [contest for contest in self.contests if len(contest.correct) > 1 and not contest.absent]

    @cached_property
    def standings(self) -> list[Standing]:
        wins, slowdowns = defaultdict(list), defaultdict(list)
        for contest in self.complete:
            wins[contest.winner].append(contest)
            for name, timing in contest.correct.items():
                slowdowns[name].append(timing.mean_s / contest.time_s if contest.time_s else 1)
        ties = Counter(name for contest in wins[None] for name in contest.best)
        standings = [Standing(name, wins[name], ties[name], each) for name, each in slowdowns.items()]
        return sorted(standings, key=lambda each: (-len(each.wins), -each.ties, max(each.slowdowns)))

    @property
    def has_winner(self) -> bool:
        return bool(self.standings and self.standings[0].wins)

    @property
    def claim(self) -> str:
        """A sentence without its full stop."""
        is_partial = any(contest.absent and contest.correct for contest in self.contests)
        if not self.complete:
            cause = (
                "no setting has a result of them all"
                if is_partial
                else "fewer than two give a correct result"
            )
            return f"no {self.noun} wins, as {cause}"
        if not self.has_winner:
            has_spread = any(contest.has_spread for contest in self.complete)
            how = "differ by no more than the spread over seeds" if has_spread else "take the same time"
            return f"no {self.noun} wins, as the fastest {how}"
        wins, total = self.standings[0].wins, len(self.complete)
        first = [each for each in self.standings if len(each.wins) == len(wins)]
        claim = f"{listed([each.name for each in first])} {'are each' if first[1:] else 'is'} the fastest {self.noun}"
        if total > 1 or is_partial:
            everywhere = {1: "the one comparison", 2: "both comparisons"}.get(
                total, f"all {total:,} comparisons"
            )
            share = everywhere if len(wins) == total else f"{len(wins):,} of {total:,} comparisons"
            claim += f" in {share}{' where all ran' * is_partial}"
        else:
            claim += f", with {percent(wins[0].saved_share)} less time than {wins[0].order[1]}"
        if not all(contest.correct[each.name].is_checked for each in first for contest in each.wins):
            claim += " (not checked for correctness)"
        return f"{claim} ({self.caveat})" if self.caveat else claim


@dataclass(frozen=True)
class Findings:
    rankings: list[Ranking]  # those with a winner first. Without rivals, that of algorithms holds the times
    points: pd.DataFrame

    @property
    def lines(self) -> list[str]:
        return [_sentence(each.claim) for each in self.rankings if each.contests] or [self._times()]

    @property
    def headline(self) -> str:
        claims = [each.claim for each in self.rankings if each.has_winner]
        return _sentence(", and ".join(claims[:2])) if claims else self.lines[0]

    def _times(self) -> str:
        if self.points.empty:
            return "No point of this study finished."
        times = between(self.points["time_s"], format_time)
        wrong = "" if self.points["is_correct"].all() else ", counting algorithms that give a wrong result"
        if len(self.points) > 1:
            return f"The {len(self.points):,} points take {times}{wrong}."
        point = self.points.iloc[0].to_dict()
        setting = setting_name(point, ["system_name", "ranks", "bytes", "algorithm_ran"])
        return f"{point['workload']} takes {times} ({setting}){wrong}."


def headline_lines(folder: Path) -> list[str]:
    """The main findings of the study in `folder`: a line of plain text for each ranking, so five at most."""
    record, _, points = read_study(folder)
    return [" ".join(line.split()) for line in find(points, record.failures).lines]


def find(points: pd.DataFrame, failures: Iterable[Mapping[str, Any]] = ()) -> Findings:
    points, failed = with_rivals(points, failures)
    differing = varying(pd.concat([points[list(SETTING)], failed[list(SETTING)]]), SETTING)
    rows, failed_rows = rows_of(points), rows_of(failed)

    def ranking(column: str) -> Ranking:
        is_uneven = column == "variant" and may_differ_in_samples(points[column].unique())
        return Ranking(
            RIVALS[column],
            list(contests_of(rows, failed_rows, column).values()),
            [name for name in differing if name != column] or ["work"],
            "by the time of a step, whatever its samples" * is_uneven,
        )

    rankings = [each for column in RIVALS if column in differing and (each := ranking(column)).contests]
    rankings.sort(key=lambda each: not each.has_winner)
    return Findings(rankings or [ranking("algorithm_asked")], points)


def _sentence(claim: str) -> str:
    """A name keeps its case."""
    return f"No{claim[2:]}." if claim.startswith("no ") and " wins, as " in claim else f"{claim}."
