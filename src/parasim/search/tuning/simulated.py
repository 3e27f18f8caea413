"""Costs from simulations. They go through the store of the studies, so no point is simulated twice."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from parasim.collectives.libraries.nccl.layout import Layout
from parasim.errors import InputError, ParaSimError, unknown, warn
from parasim.io.progress import progress_bar
from parasim.search.tuning.candidates import candidate_labels, check_candidate
from parasim.search.tuning.curves import Curves
from parasim.search.tuning.search import search
from parasim.study.config.algorithms import DEFAULT_ALGORITHM
from parasim.study.config.entries import workload_entry
from parasim.study.config.model import TunedCollective
from parasim.study.config.systems import system_entry, takes_ranks
from parasim.study.plan.planning import Planner
from parasim.study.plan.points import Point, Setup
from parasim.study.results.store import PointStore
from parasim.study.run import stages
from parasim.system.cluster.loading import is_cluster
from parasim.system.view import view_of

DEFAULT_METRIC = "finish_max_s"
_SIZES_ON_CLUSTERS = [4.0**power for power in range(5, 18)]  # 1 KiB to 16 GiB
_LEAST_SIZES = 4  # a default budget pays for so many sizes of every curve


class Simulations:
    """The grid of one collective. `run` measures a part of it."""

    def __init__(self, opcode: str, keys: TunedCollective) -> None:
        self._opcode, self._keys, self._store = opcode, keys, PointStore()
        for key in ("processors", "overrides", "engine"):
            if len(getattr(keys, key)) > 1:
                raise InputError(f"a policy is for one setting, so `{key}` takes one value here")
        if len(keys.fault_choices) > 1:
            raise InputError("a policy is for one setting, so `faults` takes one entry here")
        are_clusters = all(is_cluster(each.system) for entry in keys.systems for each in entry)
        sizes = keys.sizes or (_SIZES_ON_CLUSTERS if keys.systems and are_clusters else [])
        if not sizes and opcode != "barrier":
            raise InputError("it needs `sizes`, such as [1kB, 10kB, 100kB, 1MB]")
        self._sizes = [0.0] if opcode == "barrier" else sorted(set(sizes))
        self._setups: dict[Curves, dict[str, Setup]] = {}
        self._plan()
        self.grid = len(self._sizes) * len(keys.seeds) * sum(map(len, self._setups.values()))
        self.rows: list[dict[str, Any]] = []
        self.new = 0  # of the rows, those that were not stored

    def run(self) -> list[Curves]:
        keys, candidates = self._keys, {curves: list(each) for curves, each in self._setups.items()}
        with progress_bar(self._opcode, total=self._budget()) as self._bar:
            budget = self._budget() // len(keys.seeds)
            search(candidates, self._sizes, budget, keys.explore, keys.training_seed, self._measure)
        for message in dict.fromkeys(line for row in self.rows for line in row["warnings"].splitlines()):
            warn(message)
        return [curves for curves in candidates if curves.costs]

    def _budget(self) -> int:
        budget = self._keys.budget
        if isinstance(budget, str):
            return math.floor(self.grid * float(budget.removesuffix("%")) / 100)
        return budget or max(self.grid // 3, self.grid // len(self._sizes) * _LEAST_SIZES)

    def _plan(self) -> None:
        keys, planner = self._keys, Planner()
        reduction = {"reduction_s": keys.reduction_s, "reduction_gib_per_s": keys.reduction_gib_per_s}
        lists = {
            "workloads": [workload_entry({"kind": self._opcode, **reduction})],
            "sizes": self._sizes[:1],
        }
        sweep = keys.model_copy(update=lists | {"algorithms": [DEFAULT_ALGORITHM], "seeds": [1]})
        for point in planner.points(sweep):
            names = point.columns
            layout = _layout_of(point.setup, names["ranks"])
            curves = Curves(
                names["system_family"],
                names["system"],
                names["ranks"],
                nodes=layout.nodes if layout else None,
            )
            labels = candidate_labels(self._opcode, keys, layout)
            self._setups[curves] = self._usable_setups(planner, sweep, curves, labels)

    def _usable_setups(
        self, planner: Planner, sweep: TunedCollective, curves: Curves, labels: list[str]
    ) -> dict[str, Setup]:
        """By label. It warns of an algorithm that the user listed and that cannot run."""
        ranks = [curves.ranks] if takes_ranks(curves.family) else []
        setups, refusals = {}, {}
        for label in labels:
            one = {"systems": [system_entry(curves.family)], "ranks": ranks, "algorithms": [label]}
            try:
                setup = next(planner.points(sweep.model_copy(update=one))).setup
                translation = stages.Bench(setup).translation_for(self._keys.seeds[0])
                check_candidate(label, self._opcode, curves.ranks, self._sizes, translation, setup.engine)
                setups[label] = setup
            except InputError as error:
                refusals[label] = str(error).removeprefix(f"{curves.system}: ")
        if not setups:
            raise InputError(f"no algorithm can run on {curves.system}: {refusals[labels[0]]}")
        for label, refusal in refusals.items():
            if label in self._keys.algorithms:
                warn(f"{label} is no candidate on {curves.system}: {refusal}")
        return setups

    def _measure(self, curves: Curves, algorithm: str, size: float) -> None:
        metric, values = self._keys.metric or DEFAULT_METRIC, []
        for seed in self._keys.seeds:
            point = Point(self._setups[curves][algorithm], size, seed)
            self.new += self._store.stored(point) is None
            try:
                row = self._store.row(point)
            except ParaSimError as error:
                raise type(error)(f"{point}: {error}") from None
            numeric = [column for column, value in row.items() if isinstance(value, float)]
            if metric not in numeric:
                raise unknown("metric", metric, numeric)
            self.rows.append(row)
            values.append(row[metric])
            self._bar.update()
        curves.add(algorithm, size, fmean(values), self._keys.higher_is_better)


def _layout_of(setup: Setup, ranks: int) -> Layout | None:
    """Of all ranks, if the system is a cluster."""
    system = stages.Bench(setup).system
    return Layout(view_of(system, seed=1).of(np.arange(ranks))) if system.cluster else None
