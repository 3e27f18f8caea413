"""What a study found, in words: the fastest algorithm by setting and size, and where the lead changes hands."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from parasim.io.units import format_size, format_time
from parasim.report.page.markup import counted
from parasim.report.paper.crossovers import crossovers
from parasim.report.selection import name_of, varying
from parasim.report.winner import SETTING_COLUMNS, Contest, Setting, Verdict, contests_of
from parasim.study.config.algorithms import DEFAULT_ALGORITHM


@dataclass(frozen=True)
class Stretch:
    """Neighbouring sizes with the same outcome."""

    sizes: str
    winner: str | None
    time: str
    sentence: str
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    setting: str
    stretches: list[Stretch]
    crossovers: list[str]
    peak: str  # of the bus bandwidth, if the workload is one collective


@dataclass(frozen=True)
class Findings:
    headline: str
    contested: list[Finding]  # the settings in which algorithms were compared
    others: list[Finding]
    invalid: list[str]


def find(points: pd.DataFrame, failures: Iterable[Mapping[str, Any]] = ()) -> Findings:
    settings, peaks = contests_of(points, failures), _peaks(points)
    columns = varying(points, SETTING_COLUMNS) or ["system"]
    if "system" in columns or points["ranks"].nunique() > 1:
        columns.insert(columns.index("system") + 1 if "system" in columns else len(columns), "ranks")
    names = {
        _setting_of(point): name_of(point, columns)
        for _, point in points.drop_duplicates(list(SETTING_COLUMNS)).iterrows()
    }
    contested: list[Finding] = []
    others: list[Finding] = []
    for setting, contests in settings.items():
        stretches, changes = list(_stretches(contests)), list(_crossovers(contests))
        finding = Finding(names[setting], stretches, changes, peaks.get(setting, ""))
        (contested if any(len(contest.ran) > 1 for contest in contests) else others).append(finding)
    every = [contest for contests in settings.values() for contest in contests]
    invalid = sorted({name for contest in every for name in contest.wrong})
    return Findings(_headline(every), contested, others, invalid)


def _setting_of(point: pd.Series) -> Setting:
    return tuple(point[column] for column in SETTING_COLUMNS)


def _peaks(points: pd.DataFrame) -> dict[Setting, str]:
    """By setting: the best bus bandwidth of a correct algorithm."""
    if "busbw_gb_per_s" not in points:
        return {}
    correct = points[points["is_correct"]].dropna(subset="busbw_gb_per_s")
    fastest_first = correct.sort_values("busbw_gb_per_s", ascending=False, kind="stable")
    peaks = {}
    for _, point in fastest_first.drop_duplicates(list(SETTING_COLUMNS)).iterrows():
        share = point.get("bound_share")
        bound = "" if pd.isna(share) else f", {share:.0%} of the system's bound"
        where = f"by {point['algorithm_ran']} at {format_size(point['collective_bytes'])}"
        peaks[_setting_of(point)] = f"{point['busbw_gb_per_s']:.4g} GB/s{bound}, {where}."
    return peaks


def _headline(contests: list[Contest]) -> str:
    if not contests:
        return "No point of this study finished."
    compared = [contest for contest in contests if len(contest.correct) > 1]
    if not compared:
        return "No point compares two valid algorithms, so there is no winner to name."
    wins = Counter(contest.winner for contest in compared if not contest.absent)
    if not wins:
        return "No point has a result of every valid algorithm, so there is no winner to name."
    incomplete = len(compared) - wins.total()
    rest = (
        f" No winner is named at {counted(incomplete, 'point')} where some are missing." if incomplete else ""
    )
    return _tally(wins) + rest


def _tally(wins: Counter[str | None]) -> str:
    points, ties = counted(wins.total(), "point"), wins[None]
    winners = [(name, count) for name, count in wins.most_common() if name is not None]
    if not winners:
        return "No algorithm leads by more than the spread over seeds, so there is no winner to name."
    if len(wins) == 1:
        return f"{winners[0][0]} wins wherever all valid algorithms ran: at {points}."
    parts = [
        f"{name} {'' if place else 'is the fastest '}at {count:,}"
        for place, (name, count) in enumerate(winners)
    ]
    if ties:
        parts.append(f"there is no winner at {ties:,}")
    return f"Of {points} where all valid algorithms ran, {', '.join(parts)}."


def _stretches(contests: list[Contest]) -> Iterator[Stretch]:
    for (_, _, cautions), alike in itertools.groupby(contests, _outcome):
        run = list(alike)
        sizes = _span([format_size(contest.size) for contest in run if contest.size is not None])
        verdicts = [contest.verdict for contest in run if contest.verdict]
        if not verdicts:
            yield Stretch(sizes, None, "", "no valid algorithm ran", cautions)
            continue
        sentence = _sentence(verdicts)
        if verdicts[0].runner_up is None and run[0].wrong:
            sentence = f"{verdicts[0].best[0]} is the only valid one"
        times = _span([format_time(verdict.time_s) for verdict in verdicts])
        yield Stretch(sizes, run[0].winner, times, sentence, cautions)


def _outcome(contest: Contest) -> tuple[set[str], tuple[bool, ...], tuple[str, ...]]:
    """What neighbouring sizes must share to be told as one."""
    best = set(contest.verdict.best if contest.verdict else ())
    return best, (len(contest.correct) > 1, contest.winner is None), tuple(_cautions(contest))


def _cautions(contest: Contest) -> Iterator[str]:
    verdict = contest.verdict
    for asked, name in contest.ran.items():
        if name != asked and (len(contest.ran) > 1 or asked != DEFAULT_ALGORITHM):
            yield f"For {asked}, {name} ran."
    for name, timing in sorted(contest.wrong.items()):
        if not verdict:
            yield f"{name} gives a wrong result."
        elif timing.mean_s < verdict.time_s:
            yield f"{name} is faster, but gives a wrong result."
    for name in sorted(contest.unchecked.intersection(verdict.best if verdict else ())):
        yield f"{name} was too large to check for correctness."
    if len(contest.engines) > 1:
        yield f"They ran on different engines: {', '.join(sorted(contest.engines))}."
    for name in sorted(contest.failed):
        yield f"{name} failed here."
    if absent := sorted(contest.absent - contest.failed):
        yield f"Not run here: {', '.join(absent)}."


def _sentence(verdicts: list[Verdict]) -> str:
    first = verdicts[0]
    if first.leader is None or len(verdicts) == 1:
        return str(max(verdicts, key=lambda verdict: verdict.spread_s))
    saved = _span([f"{100 * share:.3g}%" for share in sorted(verdict.saved_share for verdict in verdicts)])
    rival = first.runner_up if len({verdict.runner_up for verdict in verdicts}) == 1 else "the next"
    seeds = " (one seed)" if any(verdict.seeds == 1 for verdict in verdicts) else ""
    return f"{first.leader} takes {saved} less time than {rival}{seeds}"


def _span(texts: list[str]) -> str:
    return " to ".join(dict.fromkeys(texts[:1] + texts[-1:]))


def _crossovers(contests: list[Contest]) -> Iterator[str]:
    led = [(contest, leader) for contest in contests if (leader := contest.leader)]
    for (left, before), (right, after) in itertools.pairwise(led):
        if before == after or left.size is None or right.size is None:
            continue
        if all({before, after} <= contest.correct.keys() for contest in (left, right)):
            curves = [
                pd.Series({contest.size: contest.correct[name].mean_s for contest in (left, right)})
                for name in (before, after)
            ]
            for size, _ in crossovers(*curves):
                between = f"between the runs at {format_size(left.size)} and {format_size(right.size)}"
                yield f"{after} overtakes {before} near {format_size(float(f'{size:.3g}'))}, {between}."
