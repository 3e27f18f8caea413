"""What a study found: the fastest algorithm by setting and size, and where the lead changes hands."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import pandas as pd

from parasim.report.crossovers import crossovers
from parasim.report.markup import counted
from parasim.report.selection import name_of, varying
from parasim.report.winner import POINT_COLUMNS, Verdict, deciding_times, verdict_on
from parasim.study.algorithms import DEFAULT_ALGORITHM
from parasim.units import format_size, format_time

_SETTING = [column for column in POINT_COLUMNS if column != "bytes"]
# How the collectives word their warning that a schedule gives a wrong result.
_INVALID = re.compile("schedules lose data|is not a correct|counts some contributions twice")


@dataclass
class _Point:
    size: float | None
    times: dict[str, list[float]] = field(default_factory=dict)
    invalid: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)  # valid rivals that ran only at other sizes

    def verdict(self) -> Verdict:
        """Among the valid schedules, if there is one."""
        return verdict_on(
            {name: each for name, each in self.times.items() if name not in self.invalid} or self.times
        )

    def outcome(self) -> tuple[tuple[str, ...], bool, tuple[str, ...]]:
        """What neighbouring sizes must share to be told as one: the best, whether it had a rival, and cautions."""
        verdict = self.verdict()
        cautions = []
        for name in sorted(self.invalid):
            if name in verdict.best or self.invalid == self.times.keys():
                cautions.append(f"{name} gives a wrong result.")
            elif fmean(self.times[name]) < verdict.time_s:
                cautions.append(f"{name} is faster, but gives a wrong result.")
        cautions += [f"{name} failed here." for name in sorted(self.failed)]
        if absent := sorted(self.absent - self.failed):
            cautions.append(f"Not run here: {', '.join(absent)}.")
        return tuple(sorted(verdict.best)), verdict.runner_up is not None, tuple(cautions)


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


def find(table: pd.DataFrame, failures: Iterable[Mapping[str, Any]] = ()) -> Findings:
    settings, peaks = _points(table, failures), _peaks(table)
    columns = varying(table, [column for column in _SETTING if column != "ranks"]) or ["system"]
    if "system" in columns or table["ranks"].nunique() > 1:
        columns.insert(columns.index("system") + 1 if "system" in columns else len(columns), "ranks")
    contested: list[Finding] = []
    others: list[Finding] = []
    for setting, points in settings.items():
        name = name_of(pd.Series(setting, _SETTING), columns)
        finding = Finding(name, list(_stretches(points)), list(_crossovers(points)), peaks.get(setting, ""))
        (contested if any(len(point.times) > 1 for point in points) else others).append(finding)
    every = [point for points in settings.values() for point in points]
    invalid = sorted({name for point in every for name in point.invalid})
    return Findings(_headline(every), contested, others, invalid)


def _points(
    table: pd.DataFrame, failures: Iterable[Mapping[str, Any]]
) -> dict[tuple[Any, ...], list[_Point]]:
    """By setting, in the order of their sizes."""
    settings: dict[tuple[Any, ...], dict[float | None, _Point]] = {}
    rows = table.assign(time_s=deciding_times(table)).reindex(
        columns=[*_SETTING, "bytes", "algorithm", "time_s", "warnings"], fill_value=""
    )
    for *setting, size, algorithm, time, warnings in rows.itertuples(index=False):
        size = None if pd.isna(size) else size
        point = settings.setdefault(tuple(setting), {}).setdefault(size, _Point(size))
        point.times.setdefault(algorithm, []).append(time)
        if _INVALID.search(warnings):
            point.invalid.add(algorithm)
    for run in failures:
        if failed_at := settings.get(tuple(run[column] for column in _SETTING), {}).get(run["bytes"]):
            failed_at.failed.add(run["algorithm"])
    for points in settings.values():
        valid = {name for point in points.values() for name in point.times.keys() - point.invalid}
        for point in points.values():
            point.absent = valid - point.times.keys()
    return {
        key: sorted(points.values(), key=lambda point: point.size or 0) for key, points in settings.items()
    }


def _peaks(table: pd.DataFrame) -> dict[tuple[Any, ...], str]:
    """By setting: the best bus bandwidth of a valid schedule, as the mean over seeds."""
    if "busbw_gb_per_s" not in table:
        return {}
    valid = table[~table["warnings"].str.contains(_INVALID)].dropna(subset="busbw_gb_per_s")
    point = [*_SETTING, "algorithm", "algorithms_used", "collective_bytes"]
    means = valid.reindex(columns=[*point, "busbw_gb_per_s", "bound_share"]).groupby(point).mean()
    peaks = {}
    for *setting, algorithm, used, size, busbw, share in (
        means.sort_values("busbw_gb_per_s").reset_index().values
    ):
        name = used.partition(": ")[2] if algorithm == DEFAULT_ALGORITHM else algorithm
        bound = "" if pd.isna(share) else f", {share:.0%} of the system's bound"
        peaks[tuple(setting)] = f"{busbw:.4g} GB/s{bound}, by {name} at {format_size(size)}."
    return peaks


def _headline(points: list[_Point]) -> str:
    if not points:
        return "No point of this study finished."
    verdicts = [(point, verdict) for point in points if (verdict := point.verdict()).runner_up is not None]
    wins = Counter(verdict.winner for point, verdict in verdicts if verdict.winner not in point.invalid)
    if not (compared := wins.total()):
        return "No point compares two valid algorithms, so there is no winner to name."
    ties = wins.pop(None, 0)
    if list(wins.values()) == [compared]:
        return f"{next(iter(wins))} wins wherever valid algorithms compete: at {counted(compared, 'point')}."
    parts = [
        f"{name} {'' if place else 'is the fastest '}at {count:,}"
        for place, (name, count) in enumerate(wins.most_common())
    ]
    if ties == compared:
        return "No algorithm leads by more than the spread over seeds, so there is no winner to name."
    if ties:
        parts.append(f"there is no winner at {ties:,}")
    return f"Of {counted(compared, 'point')} with a choice of valid algorithms, {', '.join(parts)}."


def _stretches(points: list[_Point]) -> Iterator[Stretch]:
    for (_, _, cautions), alike in itertools.groupby(points, _Point.outcome):
        run = list(alike)
        verdicts = [point.verdict() for point in run]
        sizes = [format_size(point.size) for point in run if point.size is not None]
        times = [format_time(verdict.time_s) for verdict in verdicts]
        sentence = _sentence(verdicts)
        if verdicts[0].runner_up is None and len(run[0].times) > 1:
            sentence = f"{verdicts[0].best[0]} is the only valid one"
        winner = None if verdicts[0].winner in run[0].invalid else verdicts[0].winner
        yield Stretch(_span(sizes), winner, _span(times), sentence, cautions)


def _sentence(verdicts: list[Verdict]) -> str:
    first = verdicts[0]
    if first.winner is None or len(verdicts) == 1:
        return str(max(verdicts, key=lambda verdict: verdict.spread_s))
    saved = _span([f"{100 * share:.3g}%" for share in sorted(verdict.saved_share for verdict in verdicts)])
    rival = first.runner_up if len({verdict.runner_up for verdict in verdicts}) == 1 else "the next"
    seeds = " (one seed)" if any(verdict.seeds == 1 for verdict in verdicts) else ""
    return f"{first.winner} takes {saved} less time than {rival}{seeds}"


def _span(texts: list[str]) -> str:
    return " to ".join(dict.fromkeys(texts[:1] + texts[-1:]))


def _crossovers(points: list[_Point]) -> Iterator[str]:
    won = [
        (point, winner)
        for point in points
        if (winner := point.verdict().winner) and winner not in point.invalid
    ]
    for (left, before), (right, after) in itertools.pairwise(won):
        if before == after or left.size is None or right.size is None:
            continue
        if all({before, after} <= point.times.keys() - point.invalid for point in (left, right)):
            curves = [
                pd.Series({point.size: fmean(point.times[name]) for point in (left, right)})
                for name in (before, after)
            ]
            for size, _ in crossovers(*curves):
                between = f"between the runs at {format_size(left.size)} and {format_size(right.size)}"
                yield f"{after} overtakes {before} near {format_size(float(f'{size:.3g}'))}, {between}."
