"""results/<study>/ as a whole: what its files follow from, and which are left over."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from parasim.errors import InputError
from parasim.study import digests, layout
from parasim.study.config.model import Study
from parasim.study.results import seals
from parasim.study.results.record import Record, settings_text

# From the name of a set of figures, and the number of the study's `plots`, to their files.
FilesOfFigures = Callable[[str | None, int], Sequence[str]]


class StudyFolder:
    def __init__(self, study: Study, series_keys: list[str], files_of_figures: FilesOfFigures) -> None:
        self._folder = Path(layout.STUDY.format(study=study.folder))
        self._table = Path(layout.TABLE.format(study=study.folder))
        self._rows = Path(layout.ROWS.format(study=study.folder))
        self._files_of_figures = files_of_figures
        self.settings = settings_text(study)

        def recipe(sources: tuple[str, ...], *more: object) -> str:
            return digests.digest(study.folder, series_keys, digests.source_digest(sources), more)

        self.table_recipe = recipe(digests.TABLE_SOURCES)
        self.summary_recipe = recipe(digests.SUMMARY_SOURCES)
        self.plots = json.dumps([plot.written() for plot in study.plots])
        self.figures_recipe = recipe(
            digests.FIGURE_SOURCES,
            study.title,
            study.figures,
            self.settings,
            self.plots,
            study.cheapest_within,
        )
        summary = layout.SUMMARY.format(study=study.folder)
        drawn = [*files_of_figures(study.figures, len(study.plots)), layout.PAGE, layout.RECORD]
        self._recipes = {
            self._rows: self.table_recipe,
            self._table: self.table_recipe,
            **{Path(summary + extension): self.summary_recipe for extension in (".csv", ".png")},
            **{self._folder / name: self.figures_recipe for name in drawn},
            Path(layout.FINDINGS.format(study=study.folder)): self.figures_recipe,
        }

    def outdated(self) -> list[Path]:
        return [path for path, recipe in self._recipes.items() if not seals.current_seal(path, recipe)]

    def remove_leftovers(self) -> None:
        """The files of an earlier set of figures, which no rule will replace, and rows that are not this run's."""
        if not seals.current_seal(self._rows, self.table_recipe):
            self._rows.unlink(missing_ok=True)
        if not seals.seal_of(self._folder / layout.RECORD):
            self._seal_what_the_record_names()
        for path in seals.sealed_files(self._folder):
            if path not in self._recipes:
                seals.discard(path)

    def remove_what_the_table_outdates(self) -> None:
        """A run that failed, or that was asked for the table alone, must not leave old figures beside it."""
        if self._table not in (outdated := self.outdated()):
            for path in filter(seals.is_intact, outdated):
                seals.discard(path)

    def _seal_what_the_record_names(self) -> None:
        """ParaSim 0.1.0 wrote no seals."""
        with suppress(InputError):
            if figures := Record.read(self._folder).figures:
                for path in (self._folder / name for name in self._files_of_figures(figures, 0)):
                    if path.is_file() and not seals.seal_of(path):
                        seals.seal(path)
