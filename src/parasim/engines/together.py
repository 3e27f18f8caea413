"""Running several jobs: all at once, and then each alone on the same ranks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from parasim.engines.result import JobResult, Result
from parasim.engines.training_step import step_fields
from parasim.errors import collected_warnings
from parasim.system.system import System
from parasim.translation.together import JointProgram, LoweredJob


def run_together(program: JointProgram, system: System, run: Callable[..., Result]) -> Result:
    """`run` is `run_program` with the run's settings."""
    assert system.placement == program.placement
    jobs = program.jobs
    counts = [len(job.ranks) for job in jobs]
    with collected_warnings([]):  # the run warns if the user has set too few
        cores = np.repeat([system.with_cores(job.cores).end_point.cores for job in jobs], counts)
    result = run(program.running(*jobs), system, rank_cores=cores)

    def alone(job: LoweredJob) -> Result:
        with collected_warnings([]):
            return run(program.running(job), system, rank_cores=cores, engine=result.engine, trace=False)

    return replace(
        result,
        start_s=np.repeat([job.start_s for job in jobs], counts),
        jobs=[_result_of(job, result, alone(job) if len(jobs) > 1 else result, system) for job in jobs],
    )


def _result_of(job: LoweredJob, together: Result, alone: Result, system: System) -> JobResult:
    tick = system.end_point.units_per_second
    start = int(job.start_s * tick)  # as the clock has it
    time_s, alone_s = (
        (round(each.finish_s[job.ranks].max() * tick) - start) / tick for each in (together, alone)
    )
    slowdown = time_s / alone_s if alone_s else 1.0
    result = JobResult(
        job.name, job.ranks, job.start_s, time_s, alone_s, slowdown, job.algorithms, alone.link_bytes
    )
    if not job.facts:
        return result
    return replace(result, **step_fields(time_s, job.facts))
