"""What the rules ask: which files a job needs, its order, and which files must be made again."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from parasim.errors import InputError, collected_warnings
from parasim.io.reads import fingerprint
from parasim.study import layout
from parasim.study.config import hlo_examples
from parasim.study.config.model import Study
from parasim.study.config.workload_kinds import workload_of
from parasim.study.plan.planning import Planner
from parasim.study.plan.points import Series, SystemRecipe, TranslationRecipe
from parasim.study.plan.rendering import rendered_name, rendered_text
from parasim.study.results import seals
from parasim.study.results.study_folder import FilesOfFigures, StudyFolder
from parasim.study.run import jobs
from parasim.study.run.snakemake_glue import plain_errors


class Plan:
    """A study is planned when a target first needs it, so one study's missing file does not stop another."""

    def __init__(
        self,
        studies: dict[str, Study],
        files_of_figures: FilesOfFigures = lambda *_: (),
        make_again: Callable[[Iterable[str]], None] = lambda _: None,
    ) -> None:
        self.studies = studies  # by folder, which is the wildcard `study`
        self.planned: dict[str, list[Series]] = {}  # by folder too
        self.folders: dict[str, StudyFolder] = {}  # of the planned studies
        self._files_of_figures, self._make_again = files_of_figures, make_again
        self._planner = Planner()
        self._by_name: dict[str, Series] = {}  # by the name of any file that the series needs or makes
        self._texts: dict[str, str] = {}  # Snakemake asks again whenever a job ends

    def series_files(self, study: str) -> list[str]:
        with plain_errors():
            return [layout.SERIES.format(name=series.key) for series in self._series_of(study)]

    def folder(self, study: str) -> StudyFolder:
        with plain_errors():
            self._series_of(study)
        return self.folders[study]

    def study_inputs(self, study: str) -> set[Path]:
        """The files that the study's workloads read."""
        with plain_errors():
            workloads = {each.setup.workload.key: each.setup.workload for each in self._series_of(study)}
        return {path for recipe in workloads.values() for path in workload_of(recipe.options).files()}

    def series(self, name: str) -> Series:
        # On a cluster each job starts Snakemake anew, with only the job's own file for a target.
        for study in self.studies if name not in self._by_name else []:
            with suppress(InputError), collected_warnings([]):
                self._series_of(study)
            if name in self._by_name:
                break
        with plain_errors():
            if name not in self._by_name:
                raise InputError(f"no study needs {name}. Has the config or the code changed meanwhile?")
        return self._by_name[name]

    def workload_files(self, name: str) -> list[str]:
        paths = map(str, workload_of(self.series(name).setup.workload.options).files())
        # Snakemake would take these for its own variables. The digests track such a file all the same.
        return [path for path in paths if not set(path) & set("{}<>")]

    def translate_inputs(self, name: str) -> list[str]:
        files = jobs.stage_files(self.series(name))
        return [str(path) for path in (files.graphs, files.translation) if path]

    def simulate_inputs(self, name: str) -> list[str]:
        series = self.series(name)
        files = jobs.stage_files(series)
        kernels = layout.KERNELS.format(engine=series.setup.engine, code=series.setup.code)
        return [str(path) for path in (files.programs, files.system, kernels) if path]

    def graphs_order(self, name: str) -> str:
        series = self.series(name)
        return json.dumps([asdict(series.setup.workload), series.sizes])

    def system_text(self, name: str) -> str:
        return self._text_of(self.series(name).setup.system)

    def translation_text(self, name: str) -> str:
        return self._text_of(self.series(name).setup.translation)

    def _text_of(self, recipe: SystemRecipe | TranslationRecipe) -> str:
        if recipe.key not in self._texts:
            with plain_errors():
                self._texts[recipe.key] = rendered_text(recipe)
        return self._texts[recipe.key]

    def _series_of(self, study: str) -> list[Series]:
        if study not in self.planned:
            self.planned[study] = self._planner.series(self.studies[study])
            for series in self.planned[study]:
                rendered = rendered_name(series.setup.system), rendered_name(series.setup.translation)
                for name in filter(None, (series.key, jobs.graphs_name(series), *rendered)):
                    self._by_name.setdefault(name, series)
            files = [layout.SERIES.format(name=series.key) for series in self.planned[study]]
            self.folders[study] = StudyFolder(self.studies[study], files, self._files_of_figures)
            self._make_again(map(str, self._outdated(study, files)))
        return self.planned[study]

    def _outdated(self, study: str, series_files: list[str]) -> Iterator[str | Path]:
        yield from self.folders[study].outdated()
        yield from (file for file in series_files if not seals.current_seal(file))
        yield from self._damaged_generated_files(study)
        if not seals.is_intact(layout.INDEX):  # the end of any run writes it
            yield layout.FINISHED.format(study=study)

    def _damaged_generated_files(self, study: str) -> Iterator[Path]:
        """One that is absent is made when a job needs it."""
        graphs = set()
        configs: dict[Path | None, SystemRecipe | TranslationRecipe] = {}
        for series in self.planned[study]:
            files = jobs.stage_files(series)
            graphs.add(files.graphs)
            configs |= {files.system: series.setup.system, files.translation: series.setup.translation}
        for folder in filter(None, graphs):
            held = {*folder.glob("[!.]*"), *seals.sealed_files(folder)}
            if not all(seals.current_seal(path, folder.name) for path in held):
                yield folder
        needed = self.study_inputs(study)
        contents = {
            each.local: each.sha256 for each in hlo_examples.examples().values() if each.local in needed
        }
        for path, recipe in configs.items():
            if path and path.exists():
                contents[path] = hashlib.sha256(self._text_of(recipe).encode()).hexdigest()
        yield from (path for path, content in contents.items() if fingerprint(path) not in (content, None))
