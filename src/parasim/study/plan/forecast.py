"""What is left to do of a study, and what that will take."""

import os
from dataclasses import dataclass

from parasim.errors import ParaSimError, collected_warnings, warn
from parasim.io.wording import abridged
from parasim.study.config.model import Study
from parasim.study.plan.batches import batches
from parasim.study.plan.estimates import Cost, Estimator, PointCost, in_turn
from parasim.study.plan.planning import Planner
from parasim.study.plan.points import Point
from parasim.study.results.store import PointStore
from parasim.study.run.stages import Bench


@dataclass
class Forecast:
    points: int = 0
    stored: int = 0
    not_estimated: int = 0
    cpu_s: float = 0
    longest_job_s: float = 0
    memory_bytes: float = 0  # of the largest job

    def add(self, job: Cost) -> None:
        self.cpu_s += job.seconds
        self.longest_job_s = max(self.longest_job_s, job.seconds)
        self.memory_bytes = max(self.memory_bytes, job.megabytes * 1e6)


def forecast(study: Study) -> Forecast:
    total, store, estimator = Forecast(), PointStore(), Estimator()
    costs: dict[str, PointCost] = {}
    estimated: list[Point] = []
    counted: set[str] = set()  # entries under different names may be the same point
    setups_by_cause: dict[str, list[str]] = {}
    for series in Planner().series(study):
        missing = [point for point in series.points if store.stored(point) is None]
        total.points += len(series.runs)
        total.stored += len(series.runs) - len(missing)
        if not (new := [point for point in missing if point.run_key not in counted]):
            continue
        counted.update(point.run_key for point in new)
        try:
            with collected_warnings([]):  # the run will give them
                costs |= estimator.costs(new, Bench(series.setup))
            estimated += new
        except ParaSimError as error:
            setups_by_cause.setdefault(str(error), []).append(str(series.setup))
            total.not_estimated += len(new)
    for cause, setups in setups_by_cause.items():
        warn(f"no estimate for {abridged(setups, 1)}: {cause}")
    for batch in batches(estimated, os.cpu_count() or 1):
        programs = {(point.setup.program_key, point.size): point for point in batch.points}
        total.add(in_turn(costs[point.run_key].translation for point in programs.values()))
        for part in batch.parts:
            total.add(in_turn(costs[point.run_key].simulation for point in part))
    return total
