"""From curves to rules. A tree or a forest is written out as the rules that it amounts to."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from parasim.collectives.policy import Rule
from parasim.io.units import significant
from parasim.search.tuning.curves import Curves
from parasim.study.config.tuning_keys import TuningKeys

_SIZE, _RANKS = 0, 1  # the first features; one for each system follows
_SAMPLES_AN_OCTAVE = 16
_BESIDE = (0.999, 1.001)  # samples that pin a split to a crossover
_LEAST_WEIGHT = 0.01


def learn(all_curves: Sequence[Curves], keys: TuningKeys) -> dict[str, list[Rule]]:
    """The rules of each system."""
    families = list(dict.fromkeys(curves.family for curves in all_curves))
    if keys.policy == "static":
        return {family: [_rule(1, 0, _best_on_average(all_curves))] for family in families}
    # All are sampled at each other's crossovers too, or a split made for one would cut slivers out of another.
    crossovers = [size for curves in all_curves for size, _ in curves.winners()[1:]]
    samples = [sample for curves in all_curves for sample in _samples(curves, crossovers, families)]
    features, labels, weights = zip(*samples, strict=True)
    # Weights tell a shallow tree where a mistake is cheap. They would only blur a forest of full trees.
    sample_weight = np.array(weights) if keys.max_depth else None
    model = _learner(keys).fit(np.array(features), labels, sample_weight=sample_weight)
    return {family: _rules(model, family, families) for family in families}


def _learner(keys: TuningKeys) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    shared = {"max_depth": keys.max_depth, "random_state": keys.training_seed}
    if keys.policy == "random-forest":
        return RandomForestClassifier(keys.trees, max_features=None, **shared)
    return DecisionTreeClassifier(**shared)


def _best_on_average(all_curves: Sequence[Curves]) -> str:
    """Of those that serve the most cases, the one with the least geometric mean of cost over the best."""
    losses: dict[str, list[float]] = {}
    for curves in all_curves:
        estimates = curves.estimates(np.geomspace(1 + curves.sizes[0], 1 + curves.sizes[-1], 50)[1:-1] - 1)
        if len(curves.sizes) == 1 or not np.isfinite(estimates.min(axis=0)).all():
            estimates = curves.estimates(curves.sizes)
        for name, row in zip(curves.costs, np.log(estimates / estimates.min(axis=0)), strict=True):
            losses.setdefault(name, []).extend(row[np.isfinite(row)])
    return min(losses, key=lambda name: (-len(losses[name]), sum(losses[name])))


def _features(size: float, ranks: float, family: str, families: list[str]) -> list[float]:
    return [math.log2(1 + size), math.log2(ranks), *(float(family == each) for each in families)]


def _samples(
    curves: Curves, crossovers: list[float], families: list[str]
) -> list[tuple[list[float], str, float]]:
    """Sizes along the curves with their winners, weighed by what the runner-up would lose."""
    winners, least, most = curves.winners(), curves.sizes[0], curves.sizes[-1]
    starts = [size for size, _ in winners]
    count = 1 + round(_SAMPLES_AN_OCTAVE * math.log2((1 + most) / (1 + least)))
    spread = np.geomspace(1 + least, 1 + most, count) - 1
    sizes = np.clip([*spread, *np.outer(crossovers, _BESIDE).ravel()], least, most)
    samples = []
    for size, costs in zip(sizes, np.sort(curves.estimates(sizes), axis=0).T, strict=True):
        loss = 1 - costs[0] / costs[1] if len(costs) > 1 and math.isfinite(costs[0]) else 0
        _, winner = winners[int(np.searchsorted(starts, size, "right")) - 1]
        samples.append((_features(size, curves.ranks, curves.family, families), winner, _LEAST_WEIGHT + loss))
    return samples


def _rules(model: Any, family: str, families: list[str]) -> list[Rule]:
    """The model's answer in each cell between the splits of its trees, with equal neighbours merged."""
    rank_starts = sorted({1, *(math.floor(2**split + 1e-3) + 1 for split in _splits(model, _RANKS))})
    size_starts = sorted({0, *(round(significant(2**split, 4)) for split in _splits(model, _SIZE))})
    middles = [(start + end - 1) / 2 for start, end in pairwise([*size_starts, 2 * size_starts[-1] + 1])]
    rules, previous = [], None
    for ranks in rank_starts:
        answers = model.predict(np.array([_features(size, ranks, family, families) for size in middles]))
        runs = groupby(zip(size_starts, answers, strict=True), key=lambda cell: str(cell[1]))
        band = [(next(cells)[0], algorithm) for algorithm, cells in runs]
        if band != previous:
            rules += [_rule(ranks, size, algorithm) for size, algorithm in band]
        previous = band
    return rules


def _splits(model: Any, feature: int) -> list[float]:
    trees = (each.tree_ for each in getattr(model, "estimators_", [model]))
    return [float(split) for tree in trees for split in tree.threshold[tree.feature == feature]]


def _rule(ranks: int, size: int, algorithm: str) -> Rule:
    return Rule(from_ranks=ranks, from_bytes=size, algorithm=algorithm)
