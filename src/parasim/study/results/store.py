"""The results of single points, kept under their digests and shared by all studies of a folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from parasim.errors import collected_warnings
from parasim.io.files import PathLike
from parasim.io.reads import are_unchanged, note_reads
from parasim.study import layout
from parasim.study.plan.points import Point
from parasim.study.results.columns import JOB_MEASURES, NUMBERED_JOBS
from parasim.study.results.machine import this_machine
from parasim.study.results.seals import read_checked, write_checked
from parasim.study.results.statistics import summarise

if TYPE_CHECKING:  # gathering a table only reads, and need not load the simulator
    from parasim.engines.result import Result
    from parasim.study.run.stages import Bench


class PointStore:
    def __init__(self, folder: PathLike = layout.POINTS) -> None:
        self._folder = Path(folder)

    def stored(self, point: Point, even_if_outdated: bool = False) -> dict[str, Any] | None:
        record = read_checked(self._path(point))
        if record is None or not (even_if_outdated or are_unchanged(record["reads"])):
            return None
        note_reads(record["reads"])
        return dict(record["measured"])

    def row(self, point: Point, bench: Bench | None = None) -> dict[str, Any]:
        """The point's row of results.csv. It is simulated only if it is not stored."""
        measured = self.stored(point)
        if measured is None:
            from parasim.study.run.stages import Bench

            bench = bench or Bench(point.setup)
            measured = _simulated(point, bench) | bench.facts(point.size)
            write_checked(self._path(point), {"measured": measured, "reads": bench.reads})
            note_reads(bench.reads)
        return point.columns | measured

    def _path(self, point: Point) -> Path:
        key = point.key
        return self._folder / key[:2] / f"{key}.json"


def _simulated(point: Point, bench: Bench) -> dict[str, Any]:
    from parasim.study.results.bandwidth_columns import bandwidth_columns

    result, warnings = bench.simulate(point)
    measured = _measured(result, warnings)
    if len(result.algorithms) == 1:  # or else the graph is not worth reading again
        with collected_warnings([]):
            measured |= bandwidth_columns(bench.graph(point.size), bench.system_for(point.seed), result)
    return measured | {"over_ranks": summarise(result.finish_s), "made_on": this_machine()}


def _measured(result: Result, warnings: list[str]) -> dict[str, Any]:
    """The columns that come from a simulation. Means, deviations and extremes are over the ranks."""
    return {
        "ranks": len(result.finish_s),
        "engine": result.engine,
        "finish_mean_s": float(result.finish_s.mean()),
        "finish_std_s": float(result.finish_s.std()),
        "finish_min_s": float(result.finish_s.min()),
        "finish_max_s": float(result.finish_s.max()),
        "compute_mean_s": float(result.compute_s.mean()),
        "input_mean_s": float(result.input_s.mean()),
        "sent_mean_bytes": float(result.bytes_sent.mean()),
        "algorithms_used": "; ".join(
            f"{opcode}: {name}" for opcode, name in sorted(result.algorithms.items())
        ),
        "warnings": "\n".join(warnings),
        **_of_step(result),
        **_of_traffic(result),
        **_of_jobs(result),
    }


def _of_jobs(result: Result) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for prefix, job in zip(NUMBERED_JOBS, result.jobs, strict=False):
        values = {name: getattr(job, name.removeprefix("job_")) for name in JOB_MEASURES}
        columns[prefix] = job.name
        columns |= {name.replace("job", prefix): each for name, each in values.items() if each is not None}
    if fits := [job.fits for job in result.jobs if job.fits is not None]:
        columns["fits"] = "true" if all(fits) else "false"
    return columns


def _of_traffic(result: Result) -> dict[str, Any]:
    if result.traffic is None or result.traffic.is_background:
        return {}
    figures = result.traffic.applications[0].figures()
    return figures | {"saturated": int(figures["saturated"])}


def _of_step(result: Result) -> dict[str, Any]:
    if result.step_s is None:
        return {}
    return {
        "step_s": result.step_s,
        "tokens_per_s": result.tokens_per_s,
        "mfu": result.mfu,
        "memory_bytes": result.memory_bytes,
        "fits": "true" if result.fits else "false",
        **(result.step_split or {}),
    }
