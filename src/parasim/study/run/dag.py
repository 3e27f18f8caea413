"""What the rules ask: which jobs a study still needs, their orders, and which files must be made again."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from parasim.engines import AUTO
from parasim.errors import InputError, collected_warnings
from parasim.io.reads import fingerprint
from parasim.study import layout
from parasim.study.config import hlo_examples
from parasim.study.config.model import Study
from parasim.study.config.workload_kinds import workload_of
from parasim.study.plan.batches import batches, graph_batches
from parasim.study.plan.planning import Planner
from parasim.study.plan.points import Point, Series, SystemRecipe, TranslationRecipe
from parasim.study.plan.rendering import rendered_name, rendered_text
from parasim.study.results import seals
from parasim.study.results.store import PointStore
from parasim.study.results.study_folder import FilesOfFigures, StudyFolder
from parasim.study.run import jobs, kernels, stages
from parasim.study.run.orders import Order
from parasim.study.run.snakemake_glue import Scheduler, plain_errors


class Plan:
    """A study is planned when a target first needs it, so one study's missing file does not stop another.

    Only what is not stored gets a job, and what two studies share gets one job for both.
    """

    def __init__(
        self,
        studies: dict[str, Study],
        scheduler: Scheduler,
        files_of_figures: FilesOfFigures = lambda *_: (),
    ) -> None:
        self.studies = studies  # by folder, which is the wildcard `study`
        self.planned: dict[str, list[Series]] = {}  # by folder too
        self.folders: dict[str, StudyFolder] = {}  # of the planned studies
        self.tables: dict[str, Order] = {}  # the order of each study's `aggregate` job
        self.stored: dict[str, int] = {}  # how many of each study's points are
        self.orders: dict[str, Order] = {}  # by name
        self._scheduler, self._files_of_figures = scheduler, files_of_figures
        self._planner = Planner()
        self._configs: dict[str, SystemRecipe | TranslationRecipe] = {}  # by the name of the rendered file
        self._texts: dict[str, str] = {}  # Snakemake asks again whenever a job ends
        # The output of the job that makes each of these.
        self._outcomes: dict[str, str] = {}  # by a point's `run_key`
        self._graphs: dict[tuple[str, float | None], str] = {}  # by workload and size
        self._kernels: dict[str, str] = {}  # by engine

    def folder(self, study: str) -> StudyFolder:
        with plain_errors():
            self._series_of(study)
        return self.folders[study]

    def table_order(self, study: str) -> Order:
        if study not in self.tables:
            with plain_errors():
                series = self._series_of(study)
                self.tables[study] = self._placed(Order(series, sorted(set(self._give_out_jobs(study)))))
        return self.tables[study]

    def order(self, name: str) -> Order:
        # On a cluster each job starts Snakemake anew, with only the job's own file for a target.
        if name not in self.orders:
            with plain_errors():
                self.orders[name] = Order.read(name)
        return self.orders[name]

    def study_inputs(self, study: str) -> set[Path]:
        """The files that the study's workloads read."""
        with plain_errors():
            return _workload_files(self._series_of(study))

    def config_text(self, name: str) -> str:
        for study in self.studies:  # a target may name the file itself
            if name not in self._configs:
                with suppress(InputError), collected_warnings([]):
                    self._series_of(study)
        with plain_errors():
            if name not in self._configs:
                raise InputError(f"no study needs {name}. Has the config or the code changed meanwhile?")
            if name not in self._texts:
                self._texts[name] = rendered_text(self._configs[name])
        return self._texts[name]

    def _series_of(self, study: str) -> list[Series]:
        if study not in self.planned:
            self.planned[study] = series = self._planner.series(self.studies[study])
            for recipe in (
                recipe for each in series for recipe in (each.setup.system, each.setup.translation)
            ):
                if name := rendered_name(recipe):
                    self._configs.setdefault(name, recipe)
            keys = [each.key for each in series]
            self.folders[study] = StudyFolder(self.studies[study], keys, self._files_of_figures)
            self._scheduler.force(map(str, self.folders[study].outdated()))
            if not seals.is_intact(layout.INDEX):  # the end of any run writes it
                self._scheduler.force([layout.FINISHED.format(study=study)])
        return self.planned[study]

    def _give_out_jobs(self, study: str) -> list[str]:
        """Returns what the study's table waits for."""
        store = PointStore()
        points = [point for series in self.planned[study] for point in series.points]
        missing = [point for point in points if store.stored(point) is None]
        self.stored[study] = len(points) - len(missing)
        new = list(
            {point.run_key: point for point in missing if point.run_key not in self._outcomes}.values()
        )

        damaged_graphs = [
            point for point in _one_a_graph(points) if any(map(_is_damaged, _graph_files(point)))
        ]
        self._give_out_graphs([*new, *damaged_graphs])
        self._give_out_kernels(new)
        self._give_out_points(new)

        damaged_files = list(map(str, self._damaged_configs_and_downloads(study)))
        self._scheduler.force(damaged_files)
        outcomes = [self._outcomes[point.run_key] for point in missing]
        return [*outcomes, *self._graph_jobs(damaged_graphs), *damaged_files]

    def _give_out_graphs(self, points: list[Point]) -> None:
        absent = [
            point
            for point in _one_a_graph(points)
            if _graph_key(point) not in self._graphs and not all(map(_is_current, _graph_files(point)))
        ]
        for batch in graph_batches(absent, self._scheduler.cores):
            files = map(str, _workload_files(batch))
            # Snakemake would take these for its own variables. The digests track such a file all the same.
            order = Order.of(batch, (path for path in files if not set(path) & set("{}<>")))
            self._graphs |= dict.fromkeys(map(_graph_key, batch), self._job(order, layout.GRAPHS_BUILT))

    def _give_out_kernels(self, points: list[Point]) -> None:
        """With `auto`, only a point's program tells which kernel it needs."""
        for engine in sorted({point.setup.engine for point in points} - {AUTO, *self._kernels}):
            if not kernels.are_compiled(engine):
                own = (point for point in points if point.setup.engine == engine)
                smallest = min(own, key=lambda point: point.setup.workload.ranks)
                self._kernels[engine] = self._job(Order.of([smallest], []), layout.KERNELS_COMPILED)

    def _give_out_points(self, points: list[Point]) -> None:
        for batch in batches(points, self._scheduler.cores):
            setups = {point.setup.key: point.setup for point in batch.points}
            files = {key: jobs.stage_files(setup) for key, setup in setups.items()}
            configs = filter(
                None, (path for each in files.values() for path in (each.translation, each.system))
            )
            translation = Order.of(batch.points, [*self._graph_jobs(batch.points), *configs])
            programs = self._job(translation, layout.PROGRAMS)
            for part in batch.parts:
                compiled = filter(None, (self._kernels.get(point.setup.engine) for point in part))
                outcomes = self._job(Order.of(part, [programs, *compiled], programs), layout.OUTCOMES)
                self._outcomes |= {point.run_key: outcomes for point in part}

    def _graph_jobs(self, points: Iterable[Point]) -> set[str]:
        return {self._graphs[key] for key in map(_graph_key, points) if key in self._graphs}

    def _job(self, order: Order, output_pattern: str) -> str:
        """The job's output. It runs even if a killed run has left that behind."""
        output = output_pattern.format(name=self._placed(order).name)
        self._scheduler.force([output])
        return output

    def _placed(self, order: Order) -> Order:
        self.orders[order.name] = order
        if self._scheduler.runs_jobs:
            order.write()
        return order

    def _damaged_configs_and_downloads(self, study: str) -> Iterator[Path]:
        """One that is absent is made when a job needs it."""
        needed = self.study_inputs(study)
        contents = {
            each.local: each.sha256 for each in hlo_examples.examples().values() if each.local in needed
        }
        files = (jobs.stage_files(series.setup) for series in self.planned[study])
        for path in {path for each in files for path in (each.system, each.translation)}:
            if path and path.exists():
                contents[path] = hashlib.sha256(self.config_text(path.stem).encode()).hexdigest()
        yield from (path for path, content in contents.items() if fingerprint(path) not in (content, None))


def _workload_files(users: Iterable[Series | Point]) -> set[Path]:
    workloads = {each.setup.workload.key: each.setup.workload for each in users}
    return {path for recipe in workloads.values() for path in workload_of(recipe.options).files()}


def _graph_key(point: Point) -> tuple[str, float | None]:
    return point.setup.workload.key, point.size


def _one_a_graph(points: Iterable[Point]) -> list[Point]:
    return list({_graph_key(point): point for point in points}.values())


def _graph_files(point: Point) -> list[Path]:
    return stages.graph_files(point.size, jobs.graphs_folder(point.setup.workload))


def _is_current(graph_file: Path) -> bool:
    return seals.current_seal(graph_file, graph_file.parent.name) is not None


def _is_damaged(graph_file: Path) -> bool:
    """One that was never built is not."""
    return (graph_file.exists() or seals.seal_of(graph_file) is not None) and not _is_current(graph_file)
