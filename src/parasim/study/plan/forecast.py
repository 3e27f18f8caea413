"""What is left to do of a study, and what that will take."""

from dataclasses import dataclass

from parasim.errors import ParaSimError, collected_warnings, warn
from parasim.study.config.model import Study
from parasim.study.plan.estimates import Cost, Estimator
from parasim.study.plan.planning import Planner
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
    counted: set[str] = set()  # entries under different names may be the same point
    for series in Planner().series(study):
        missing = [point for point in series.points if store.stored(point) is None]
        total.points += len(series.runs)
        total.stored += len(series.runs) - len(missing)
        if not (new := [point for point in missing if point.key not in counted]):
            continue
        counted.update(point.key for point in new)
        try:
            with collected_warnings([]):  # the run will give them
                jobs = estimator.jobs(new, Bench(series.setup))
        except ParaSimError as error:
            warn(f"no estimate for {series.setup}: {error}")
            total.not_estimated += len(new)
            continue
        for job in jobs:
            total.add(job)
    return total
