"""One run of the workflow: its lock, its tidying, the studies that it leaves out, and what it prints."""

import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from parasim.errors import ParaSimError
from parasim.io.files import file_lock
from parasim.io.wording import counted
from parasim.study import layout
from parasim.study.config import hlo_examples
from parasim.study.run.closing import closing_lines
from parasim.study.run.dag import Plan
from parasim.study.run.progress import Progress
from parasim.study.run.snakemake_glue import Scheduler, plain_errors, say


class Run:
    def __init__(self, plan: Plan, scheduler: Scheduler) -> None:
        self.left_out: dict[str, str] = {}  # the studies that `all` goes without, and why
        self._plan, self._scheduler = plan, scheduler
        self._progress: Progress | None = None
        self._held = ExitStack()

    def lock_folder(self) -> None:
        """Unlike Snakemake's own lock, this one ends with its process, so a killed run leaves none behind."""
        refusal = "another run is at work in this folder. Wait for it to end"
        with plain_errors():
            self._held.enter_context(file_lock(Path(layout.LOCK), refusal))

    def remove_leftovers(self) -> None:
        with plain_errors():
            for folder in self._plan.folders.values():
                folder.remove_leftovers()
        ours = {Path(layout.ORDER.format(name=name)) for name in self._plan.orders}
        for path in set(Path(layout.JOBS).glob("*")) - ours:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def show_progress(self) -> None:
        if self._scheduler.is_quiet_about("progress"):
            return
        for study, stored in self._plan.stored.items():
            points = sum(len(series.runs) for series in self._plan.planned[study])
            name = self._plan.studies[study].name
            say(f"{name}: {counted(points, 'point')}, {stored:,} stored already")
        if orders := [self._plan.order(name) for name in self._scheduler.names_of_jobs("simulate")]:
            self._progress = Progress(orders)
            say(
                f"Simulating {counted(self._progress.total, 'distinct point')} in {counted(len(orders), 'job')}"
            )
            self._progress.start()

    def remove_outdated_figures(self) -> None:
        for folder in self._plan.folders.values():
            folder.remove_what_the_table_outdates()

    def can_download_for(self, study: str, url: str) -> bool:
        """Fetch what the study lacks. If that fails, the study is left out."""
        missing = self._missing_examples(study)
        try:
            for example in missing if study not in self.left_out else []:
                hlo_examples.fetch(example, url, None)
        except ParaSimError as error:
            cause = str(error).partition("\n")[0]
            self.left_out[study] = f"{cause}\n{hlo_examples.how_to_get(self._missing_examples(study))}"
        return study not in self.left_out

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
        for study in self._plan.tables:
            with plain_errors():
                lines = closing_lines(study, self._plan.folders[study].figures_recipe)
            if not self._scheduler.is_quiet_about("all"):
                say("\n".join([f"{self._plan.studies[study].name}:", *(lines or ["  It has no new table."])]))
        for study, cause in self.left_out.items():
            say(f"Warning: the study {study} was left out: {cause}")

    def explain_failure(self, logs: list[str]) -> None:
        if self._scheduler.was_interrupted:
            say("Stopped by Ctrl-C. The finished points are stored, and the same command goes on from there.")
            sys.exit(128 + signal.SIGINT)  # Snakemake would exit with 1
        if missing := self._missing_examples(*self._plan.tables):
            say(f"Files of hlo-examples are missing. {hlo_examples.how_to_get(missing)}")
        if not any(Path(layout.FAILURES.format(study=study)).exists() for study in self._plan.tables):
            say(f"Error: the run failed. Snakemake's log is {', '.join(logs)}")

    def _missing_examples(self, *studies: str) -> list[hlo_examples.Example]:
        needed = {path for study in studies for path in self._plan.study_inputs(study)}
        examples = hlo_examples.examples().values()
        return [each for each in examples if each.local in needed and not each.local.exists()]
