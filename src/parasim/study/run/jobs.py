"""The work of the rules up to `simulate`."""

import errno
import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parasim.errors import ParaSimError, collected_warnings
from parasim.io.files import write_file
from parasim.study import layout
from parasim.study.digests import RESULT_SOURCES, check_unchanged, source_digest
from parasim.study.plan.estimates import Cost, Estimator
from parasim.study.plan.points import Point, Setup, WorkloadRecipe
from parasim.study.plan.rendering import rendered_name
from parasim.study.results import outcomes
from parasim.study.results.store import PointStore
from parasim.study.run import kernels
from parasim.study.run.guard import Guard
from parasim.study.run.orders import Order
from parasim.study.run.stages import Bench, PlanSearch, StageFiles


def graphs_folder(recipe: WorkloadRecipe) -> Path:
    return Path(layout.GRAPHS.format(name=f"{recipe.options['kind']}-{recipe.ranks}.{recipe.key}"))


def stage_files(setup: Setup, programs: Path | str | None = None) -> StageFiles:
    def path(pattern: str, name: str | None) -> Path | None:
        return Path(pattern.format(name=name)) if name else None

    return StageFiles(
        graphs=graphs_folder(setup.workload),
        system=path(layout.SYSTEM, rendered_name(setup.system)),
        translation=path(layout.TRANSLATION, rendered_name(setup.translation)),
        programs=Path(programs, setup.program_key) if programs else None,
        syntheses=Path(layout.SYNTHESES.format(code=setup.code)),
    )


def build_graphs(order: Order, guard: Guard | None = None, search: PlanSearch | None = None) -> None:
    guard = guard or Guard()
    kernels.ensure_cache()  # the search for a plan simulates
    for number, point in enumerate(order.points):
        bench = Bench(point.setup, StageFiles(graphs_folder(point.setup.workload)), search=search)
        with _left_to_simulate(guard), guard.step(number):
            bench.graph(point.size)
            bench.facts(point.size)


def translate(order: Order, folder: Path, guard: Guard | None = None, estimate: bool = False) -> None:
    """Write each distinct program of the order, and on request what simulating each point will take."""
    guard, estimator = guard or Guard(), Estimator()
    folder.mkdir(parents=True, exist_ok=True)
    is_sound: dict[tuple[str, float | None], bool] = {}  # of each program that was tried
    looking: set[str] = set()  # a program that follows the system is not kept, so `simulate` makes those
    costs: dict[str, Cost] = {}
    first_step = 0  # a step keeps its number when a worker starts anew
    for bench, points in _benches(order, folder):
        key = bench.setup.program_key
        for place, size in enumerate(point.size for point in points):
            if key not in looking and (key, size) not in is_sound:
                is_sound[key, size] = False
                with _left_to_simulate(guard), guard.step(first_step + place):
                    if bench.program(size).system_seen is not None:
                        looking.add(key)
                    is_sound[key, size] = True
        if estimate:
            with _left_to_simulate(guard), guard.step(first_step + len(points)):
                sound = [point for point in points if is_sound.get((key, point.size), True)]
                found = estimator.costs(sound, bench)
                costs |= {run: each.simulation for run, each in found.items()}
        first_step += len(points) + 1
    if estimate:
        write_file(folder / layout.COSTS, json.dumps(costs))


def simulate(order: Order, log: Path, guard: Guard | None = None, search: PlanSearch | None = None) -> None:
    """Store each point, and add its outcome to `log`. A worker that follows a killed one goes on from there."""
    store, guard = PointStore(), guard or Guard()
    kernels.ensure_cache()
    done = outcomes.read(log)
    runs = ((bench, point) for bench, points in _benches(order, order.programs, search) for point in points)
    for number, (bench, point) in enumerate(runs):
        if point.run_key not in done:
            cause = None
            try:
                with guard.step(number):
                    store.row(point, bench)
            except Exception as error:
                if _ends_job(error, guard):
                    raise
                cause = _cause_of(error)
            outcomes.add(log, point, cause)


def _benches(
    order: Order, programs: Path | str | None, search: PlanSearch | None = None
) -> Iterator[tuple[Bench, list[Point]]]:
    """One at a time, so that a job holds one system and one program, however many points it has."""
    bench = None
    for series in order.series:
        check_unchanged("ParaSim's code", series.setup.code, source_digest(RESULT_SOURCES))
        bench = Bench(series.setup, stage_files(series.setup, programs), after=bench, search=search)
        yield bench, series.points


@contextmanager
def _left_to_simulate(guard: Guard) -> Iterator[None]:
    """`simulate` tries again what fails in the block, and reports it for each point that it costs."""
    try:
        with collected_warnings([]):
            yield
    except Exception as error:
        if _ends_job(error, guard):
            raise


def _ends_job(error: Exception, guard: Guard) -> bool:
    """On a full disk no further result could be kept. Lack of memory is left to the retry, if there is one."""
    causes = (error, error.__context__)
    if any(isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT) for cause in causes):
        return True
    return guard.will_retry and any(isinstance(cause, MemoryError) for cause in causes)


def _cause_of(error: Exception) -> str:
    if isinstance(error, ParaSimError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"a fault in ParaSim: {error!r}\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"
