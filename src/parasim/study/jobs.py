"""The work of the rules up to `simulate`. Each job gets an order: its recipe, as JSON."""

import json
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from parasim.errors import ParaSimError
from parasim.files import write_file
from parasim.network.labels import is_label
from parasim.study import layout, stages
from parasim.study.digests import RESULT_SOURCES, digest, source_digest
from parasim.study.points import Point, Series, SystemRecipe, TranslationRecipe, WorkloadRecipe
from parasim.study.stages import Bench, StageFiles
from parasim.study.store import PointStore


def graphs_name(series: Series) -> str:
    recipe = series.setup.workload
    return f"{recipe.options['kind']}-{recipe.ranks}.{digest(recipe.key, series.sizes)}"


def rendered_name(recipe: SystemRecipe | TranslationRecipe) -> str | None:
    """None if there is nothing to render."""
    if not is_label(recipe.source) or recipe.source == stages.DEFAULT_ALGORITHM:
        return None
    return re.sub(r"[^\w-]", "_", recipe.source)[:100] + f".{recipe.key}"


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
        # `simulate` tries again what fails here, and reports it for each point that it costs.
        with suppress(Exception), stages.collected_warnings([]):
            stages.graph_of(WorkloadRecipe(**recipe), size, folder)
            stages.facts_of(WorkloadRecipe(**recipe), size, folder)


def render_system(order: str, path: Path) -> None:
    with stages.collected_warnings([]):
        write_file(path, stages.render_system(SystemRecipe(**json.loads(order))))


def render_translation(order: str, path: Path) -> None:
    write_file(path, stages.render_algorithm(TranslationRecipe(**json.loads(order))))


def translate(order: str, folder: Path) -> None:
    """Write the program of each size that still has a point to simulate."""
    series, bench = _bench_for(order)
    store = PointStore()
    folder.mkdir(parents=True, exist_ok=True)
    for size in dict.fromkeys(point.size for point in series.points if store.stored(point) is None):
        with suppress(Exception), stages.collected_warnings([]):  # as in build_graphs
            bench.program(size)


def simulate(order: str, path: Path) -> None:
    """Write a row for each point of the series. That of a failed point holds its cause under `error`."""
    series, bench = _bench_for(order)
    store = PointStore()
    rows = [
        _row_or_error(point, store, bench) | {"sweeps": "; ".join(sweeps)}
        for point, (_, _, sweeps) in zip(series.points, series.runs, strict=True)
    ]
    write_file(path, json.dumps(rows))


def _bench_for(order: str) -> tuple[Series, Bench]:
    series = Series.from_json(order)
    stages.check_unchanged("ParaSim's code", series.setup.code, source_digest(RESULT_SOURCES))
    return series, Bench(series.setup, stage_files(series))


def _row_or_error(point: Point, store: PointStore, bench: Bench) -> dict[str, Any]:
    try:
        return store.row(point, bench, progress=sys.stderr.isatty())
    except ParaSimError as error:
        cause = str(error)
    except MemoryError:
        cause = "out of memory"
    except Exception as error:
        traceback.print_exc()
        cause = f"a fault in ParaSim: {error!r}"
    print(f"Failed: {point}: {cause}", file=sys.stderr)
    return point.columns | {"error": f"{point}: {cause}"}
