"""The work of the rules up to `simulate`. Each job gets an order: its recipe, as JSON."""

import errno
import json
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from parasim.errors import ParaSimError, collected_warnings
from parasim.io.files import write_file
from parasim.io.reads import Reads, collected_reads
from parasim.study import layout
from parasim.study.digests import RESULT_SOURCES, check_unchanged, digest, source_digest
from parasim.study.plan.estimates import Estimator
from parasim.study.plan.points import Point, Series, WorkloadRecipe
from parasim.study.plan.rendering import rendered_name
from parasim.study.results import seals
from parasim.study.results.store import PointStore
from parasim.study.run import stages
from parasim.study.run.guard import Guard
from parasim.study.run.stages import Bench, StageFiles


def graphs_name(series: Series) -> str:
    recipe = series.setup.workload
    return f"{recipe.options['kind']}-{recipe.ranks}.{digest(recipe.key, series.sizes)}"


def stage_files(series: Series) -> StageFiles:
    def path(pattern: str, name: str | None) -> Path | None:
        return Path(pattern.format(name=name)) if name else None

    return StageFiles(
        graphs=path(layout.GRAPHS, graphs_name(series)),
        system=path(layout.SYSTEM, rendered_name(series.setup.system)),
        translation=path(layout.TRANSLATION, rendered_name(series.setup.translation)),
        programs=path(layout.PROGRAMS, series.key),
    )


def build_graphs(order: str, folder: Path) -> None:
    recipe, sizes = json.loads(order)
    folder.mkdir(parents=True, exist_ok=True)
    for size in sizes:
        with _left_to_simulate(Guard()):
            stages.graph_of(WorkloadRecipe(**recipe), size, folder)
            stages.facts_of(WorkloadRecipe(**recipe), size, folder)


def translate(order: str, folder: Path, guard: Guard | None = None, estimate: bool = False) -> None:
    """Write the program of each size that still has a point to simulate, and on request what those will take."""
    series, bench = _bench_for(order)
    store, guard = PointStore(), guard or Guard()
    folder.mkdir(parents=True, exist_ok=True)
    missing = [point for point in series.points if store.stored(point) is None]
    translated = set()
    for number, size in enumerate(series.sizes):
        if any(point.size == size for point in missing):
            with _left_to_simulate(guard), guard.step(number):
                bench.program(size)
                translated.add(size)
    if estimate:
        with _left_to_simulate(guard):
            _, cost = Estimator().jobs([point for point in missing if point.size in translated], bench)
            write_file(folder / layout.COST, json.dumps(cost))


def simulate(order: str, path: Path, guard: Guard | None = None) -> None:
    """Write a row for each point of the series. That of a failed point holds its cause under `error`."""
    series, bench = _bench_for(order)
    store, guard = PointStore(), guard or Guard()
    if any(store.stored(point) is None for point in series.points):
        ensure_kernel_cache()
    rows = []
    reads: Reads = {}
    for number, (point, (_, _, sweeps)) in enumerate(zip(series.points, series.runs, strict=True)):
        try:
            with guard.step(number), collected_reads(reads):
                row = store.row(point, bench, progress=sys.stderr.isatty())
        except Exception as error:
            if _ends_job(error, guard):
                raise
            row = _failed_row(point, error)
        rows.append(row | {"sweeps": "; ".join(sweeps)})
    seals.unseal(path)
    write_file(path, json.dumps(rows))
    if not any("error" in row for row in rows):  # without a seal, the next run tries the failed points again
        seals.seal(path, reads=reads)


def ensure_kernel_cache() -> None:
    """Where the kernel cache cannot be written, each job would compile. They share one in this folder instead."""
    from parasim.engines.jit.cache import cache_root

    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError:
        os.environ["PARASIM_CACHE_DIR"] = str(Path(layout.COMPILED).resolve())


def _bench_for(order: str) -> tuple[Series, Bench]:
    series = Series.from_json(order)
    check_unchanged("ParaSim's code", series.setup.code, source_digest(RESULT_SOURCES))
    return series, Bench(series.setup, stage_files(series))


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


def _failed_row(point: Point, error: Exception) -> dict[str, Any]:
    if isinstance(error, ParaSimError):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = "out of memory"
    else:
        traceback.print_exception(error)
        cause = f"a fault in ParaSim: {error!r}"
    print(f"Failed: {point}: {cause}", file=sys.stderr)
    return point.columns | {"error": f"{point}: {cause}"}
