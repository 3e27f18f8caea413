"""The findings setting by setting: who leads at which sizes, and what a reader must know beside that."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from parasim.io.units import format_size, format_time, significant
from parasim.io.wording import between, listed, percent
from parasim.report.rivals import SETTING, setting_name
from parasim.report.selection import varying
from parasim.report.winner import Contest, why_tied
from parasim.study.config.algorithms import DEFAULT_ALGORITHM


class Stretch(NamedTuple):
    """Neighbouring sizes with the same outcome."""

    setting: str
    sizes: str
    winner: str | None
    outcome: str
    time: str  # at the first size and at the last
    crossover: str
    cautions: tuple[str, ...]


def stretches(settings: Iterable[tuple[str, list[Contest]]]) -> Iterator[Stretch]:
    for setting, contests in settings:
        last_led = None
        for (*_, cautions), alike in itertools.groupby(contests, _what_neighbours_share):
            run = list(alike)
            ends = run[0], run[-1]
            sizes = " to ".join(dict.fromkeys(format_size(end.size) for end in ends if end.size is not None))
            times = " to ".join(dict.fromkeys(format_time(end.time_s) for end in ends if end.correct))
            crossover = _crossover(last_led, run[0]) if last_led and run[0].leader else ""
            last_led = run[-1] if run[-1].leader else last_led
            yield Stretch(setting, sizes, run[0].winner, _outcome(run), times, crossover, cautions)


def peaks(points: pd.DataFrame) -> list[list[str]]:
    """A heading, then the best bus bandwidth of a correct algorithm in each setting. Empty if there is none."""
    if "busbw_gb_per_s" not in points:
        return []
    setting = [name for name in SETTING if name != "algorithm_asked"]
    told = varying(points, setting) or ["system_name"]
    correct = points[points["is_correct"]].dropna(subset="busbw_gb_per_s")
    best = correct.loc[correct.groupby(setting, sort=False)["busbw_gb_per_s"].idxmax()]
    rows = [
        [
            setting_name(point, told),
            f"{point['busbw_gb_per_s']:.4g} GB/s",
            "" if pd.isna(share := point.get("bound_share")) else f"{share:.0%}",
            point["algorithm_ran"],
            format_size(point["collective_bytes"]),
        ]
        for point in best.to_dict("records")
    ]
    return [["Setting", "Bus bandwidth", "Of the system's bound", "Algorithm", "Size"], *rows] if rows else []


def _what_neighbours_share(contest: Contest) -> tuple[set[str], str | None, str | None, tuple[str, ...]]:
    return set(contest.best), contest.leader, contest.winner, tuple(_cautions(contest))


def _outcome(run: list[Contest]) -> str:
    first = run[0]
    if not first.best:
        return "none fits in memory" if first.unfit else "no correct result"
    if len(first.order) == 1:
        return f"only {first.best[0]} {'is correct' if first.wrong else 'fits' if first.unfit else 'ran'}"
    if not first.leader:
        return f"no winner: {listed(first.best)} {why_tied(run)}"
    rival = first.order[1] if len({each.order[1] for each in run}) == 1 else "the next"
    seeds = " (one seed)" * any(each.correct[name].seeds == 1 for each in run for name in each.order[:2])
    saved = between((each.saved_share for each in run), percent)
    return f"{first.leader} takes {saved} less time than {rival}{seeds}"


def _cautions(contest: Contest) -> Iterator[str]:
    ran = defaultdict(set)
    for point in contest.points.values():
        ran[point.algorithm_asked].add(point.algorithm_ran)
    for asked, names in ran.items():
        if names != {asked} and (len(contest.points) > 1 or asked != DEFAULT_ALGORITHM):
            yield f"For {asked}, {listed(sorted(names))} ran."
    for name, timing in sorted(contest.wrong.items()):
        if not contest.correct or name in contest.absent:
            yield f"{name} gives a wrong result."
        elif timing.mean_s < contest.time_s:
            yield f"{name} is faster, but gives a wrong result."
    if unchecked := sorted(name for name in contest.best if not contest.correct[name].is_checked):
        yield f"Too large to check for correctness: {listed(unchecked)}."
    if len(engines := {point.engine for point in contest.points.values()}) > 1:
        yield f"They ran on different engines: {listed(sorted(engines))}."
    if contest.unfit:
        yield f"Too large for the processor's memory: {listed(sorted(contest.unfit))}."
    if contest.tokens:
        yield f"Their steps differ in size, so each time is that for {contest.tokens:,.0f} tokens."
    if contest.failed:
        yield f"{listed(sorted(contest.failed))} failed here."
    if absent := sorted(contest.absent.difference(contest.failed, contest.wrong)):
        yield f"Not run here: {listed(absent)}."


def _crossover(left: Contest, right: Contest) -> str:
    """Where straight lines between the two leaders' times meet."""
    before, after = left.best[0], right.best[0]
    if left.size is None or right.size is None or before == after:
        return ""
    if after not in left.correct or before not in right.correct:
        return ""
    behind, ahead = left.correct[after].mean_s - left.time_s, right.correct[before].mean_s - right.time_s
    size = left.size + (right.size - left.size) * behind / (behind + ahead)
    return f"It overtakes {before} near {format_size(significant(size, 3))}."
