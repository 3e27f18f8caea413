"""The stages from a recipe to a result: render the configs, build the graph, translate, simulate."""

import gc
import json
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from parasim import engines
from parasim.api import lower_for_system
from parasim.collectives.grid import Grid
from parasim.engines.result import Result
from parasim.errors import InputError, ParaSimError, ParaSimWarning, warn
from parasim.files import read_json, write_file
from parasim.graph.io import read_graph, write_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.network.labels import is_family, is_label, system_label
from parasim.network.settings import END_POINT, is_overridden
from parasim.network.system import System, load_system
from parasim.study import layout
from parasim.study.algorithms import DEFAULT_ALGORITHM, is_config_file
from parasim.study.digests import GRAPH_SOURCES, digest, settings_digest, source_digest
from parasim.study.points import Point, Setup, SystemRecipe, TranslationRecipe, WorkloadRecipe
from parasim.translation.config import Translation, load_translation
from parasim.translation.export import export
from parasim.translation.labels import render_translation
from parasim.translation.program import Program
from parasim.workloads.processors import Processor

Made = TypeVar("Made")


def check_system(text: str) -> str:
    """A label in full; a family or a path as it is."""
    if not is_label(text):
        return text
    return text.strip().lower() if is_family(text) else system_label(text)


def open_system(source: str, overrides: dict[str, Any]) -> System:
    """The system of a file, or of a label under the folder's own template."""
    template = layout.own_or_packaged(layout.SYSTEM_TEMPLATE)
    return load_system(os.path.expanduser(source), overrides, template=template)  # noqa: PTH111


def system_key(source: str, system: System) -> str:
    """Equal settings are not enough: `System.with_cores` adds cores unless the user has set them."""
    gains_cores = system.from_template and not is_overridden(f"{END_POINT}/cores", system.overridden)
    return digest(settings_digest(system.settings, Path(source).expanduser().parent), gains_cores)


def translation_config(source: str, grid: Grid | None) -> Any:
    """ParaGraph's translation config of a file, or of a label under the folder's own template."""
    if is_config_file(source):
        return read_json(Path(source).expanduser())
    if source == DEFAULT_ALGORITHM:
        return {}
    template = layout.own_or_packaged(layout.TRANSLATION_TEMPLATE)
    try:
        return json.loads(render_translation(source, grid, template))
    except json.JSONDecodeError as error:
        raise InputError(f"{template}: what it gives for {source} is not JSON: {error}") from None


def open_translation(source: str, config: Any) -> Translation:
    if is_config_file(source):
        return load_translation(Path(source).expanduser())
    return load_translation(config, source)


def translation_key(source: str, config: Any, grid: Grid | None) -> str:
    with collected_warnings([]):
        own_code = open_translation(source, config).with_defaults(grid).code_digests
    return digest(source, settings_digest(config, Path(source).expanduser().parent), repr(grid), own_code)


def workload_key(options: dict[str, Any], ranks: int, processor: dict[str, Any] | None, files: object) -> str:
    return digest(options, ranks, processor, files, source_digest(GRAPH_SOURCES))


def render_system(recipe: SystemRecipe) -> str:
    system = open_system(recipe.source, recipe.overrides)
    check_unchanged(layout.SYSTEM_TEMPLATE, recipe.key, system_key(recipe.source, system))
    return json.dumps(system.settings, indent=2) + "\n"


def render_algorithm(recipe: TranslationRecipe) -> str:
    grid = _grid_of(recipe)
    config = translation_config(recipe.source, grid)
    check_unchanged(layout.TRANSLATION_TEMPLATE, recipe.key, translation_key(recipe.source, config, grid))
    return json.dumps(config, indent=2) + "\n"


def check_unchanged(what: object, planned_key: str, key: str) -> None:
    """An edit made while jobs wait would store the new result under the old digest."""
    if key != planned_key:
        raise ParaSimError(f"{what} changed after the study was planned. Run the command again")


def graph_of(recipe: WorkloadRecipe, size: float | None, folder: Path | None) -> Graph | RankGraphs:
    def build() -> Graph | RankGraphs:
        from parasim.study.workload_kinds import workload_of

        workload = workload_of(recipe.options)
        key = workload_key(recipe.options, recipe.ranks, recipe.processor, workload.fingerprint())
        check_unchanged(workload.label(), recipe.key, key)
        return workload.build(recipe.ranks, size, Processor(**recipe.processor) if recipe.processor else None)

    def save(graph: Graph | RankGraphs, path: Path) -> None:
        if isinstance(graph, Graph):  # a graph a rank comes from files already
            write_graph(graph, path)

    return _kept(_file_of(size, folder, ".pb"), build, save, read_graph)


def facts_of(recipe: WorkloadRecipe, size: float | None, folder: Path | None) -> dict[str, Any]:
    """The columns of results.csv that come from the workload alone."""

    def find() -> dict[str, Any]:
        from parasim.study.workload_kinds import workload_of

        processor = Processor(**recipe.processor) if recipe.processor else None
        return workload_of(recipe.options).facts(graph_of(recipe, size, folder), processor)

    if size is not None:
        return {}
    with collected_warnings([]):  # the graph gives the same ones
        path = _file_of(size, folder, ".facts.json")
        return _kept(path, find, lambda facts, path: write_file(path, json.dumps(facts)), read_json)


@dataclass(frozen=True)
class StageFiles:
    """Where the jobs of earlier stages left their work. What is not there is made on the spot."""

    graphs: Path | None = None
    system: Path | None = None
    translation: Path | None = None
    programs: Path | None = None


class Bench:
    """Takes the points of one setup through the stages."""

    def __init__(self, setup: Setup, files: StageFiles | None = None) -> None:
        self.setup = setup
        self._files = files or StageFiles()
        self._setup_warnings: list[str] = []
        self._latest: dict[float | None, tuple[Program, list[str]]] = {}  # seeds share a program

    @cached_property
    def system(self) -> System:
        recipe, rendered = self.setup.system, self._files.system
        with collected_warnings(self._setup_warnings):
            system = (
                open_system(str(rendered), {}) if rendered else open_system(recipe.source, recipe.overrides)
            )
        if rendered:
            system = replace(system, overridden=tuple(recipe.overrides), from_template=True)
        _check_config(rendered, recipe, system_key(recipe.source, system))
        return replace(system, name=recipe.source)

    @cached_property
    def translation(self) -> Translation:
        recipe, rendered = self.setup.translation, self._files.translation
        grid = _grid_of(recipe)
        config = read_json(rendered) if rendered else translation_config(recipe.source, grid)
        _check_config(rendered, recipe, translation_key(recipe.source, config, grid))
        return open_translation(recipe.source, config).with_defaults(grid, self.setup.system.source)

    def graph(self, size: float | None) -> Graph | RankGraphs:
        return graph_of(self.setup.workload, size, self._files.graphs)

    def facts(self, size: float | None) -> dict[str, Any]:
        return facts_of(self.setup.workload, size, self._files.graphs)

    def program(self, size: float | None) -> Program:
        def make() -> Program:
            return lower_for_system(self.graph(size), self.translation, self.setup.translation.source)

        return _kept(_file_of(size, self._files.programs, ".npz"), make, Program.save, Program.load)

    def simulate(self, point: Point, progress: bool = False) -> tuple[Result, list[str]]:
        """The result, and what any stage warned of."""
        if point.size not in self._latest:
            self._latest.clear()
            gc.collect(1)  # jobs seldom collect, and a program is large
            with collected_warnings([]) as earlier_warnings:
                self._latest[point.size] = self.program(point.size), earlier_warnings
        program, earlier_warnings = self._latest[point.size]
        with collected_warnings([]) as run_warnings:
            result = engines.run_program(
                program,
                self.system,
                self.setup.engine,
                point.seed,
                progress=progress,
                time_limit_s=self.setup.time_limit_s,
                graphs=lambda: export(self.graph(point.size), self.translation, every_rank=True),
                supersim=self.setup.supersim,
            )
        return result, list(dict.fromkeys([*self._setup_warnings, *earlier_warnings, *run_warnings]))


@contextmanager
def collected_warnings(messages: list[str]) -> Iterator[list[str]]:
    """Add what the block warns of to `messages`, in place of showing it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ParaSimWarning)
        yield messages
    for warning in caught:
        if issubclass(warning.category, ParaSimWarning):
            messages.append(str(warning.message))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def _kept(
    path: Path | None,
    make: Callable[[], Made],
    save: Callable[[Made, Path], None],
    load: Callable[[Path], Made],
) -> Made:
    """What `path` holds, made first if need be. Either way it warns as its making did."""
    if path is None:
        return make()
    notes = path.with_suffix(".warnings.json")
    if path.exists():
        made, messages = load(path), read_json(notes) if notes.exists() else []
    else:
        with collected_warnings([]) as messages:
            made = make()
        if messages:
            write_file(notes, json.dumps(messages))
        save(made, path)
    for message in messages:
        warn(message)
    return made


def _check_config(rendered: Path | None, recipe: SystemRecipe | TranslationRecipe, key: str) -> None:
    if rendered and key != recipe.key:
        raise ParaSimError(f"{rendered} is not as it was generated. Delete it, and edit the template instead")
    check_unchanged(recipe.source, recipe.key, key)


def _file_of(size: float | None, folder: Path | None, extension: str) -> Path | None:
    stem = "whole" if size is None else f"{size:.17g}B"
    return folder / f"{stem}{extension}" if folder else None


def _grid_of(recipe: TranslationRecipe) -> Grid | None:
    return replace(Grid(**recipe.grid), widths=tuple(recipe.grid["widths"])) if recipe.grid else None
