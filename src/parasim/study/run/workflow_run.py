"""One run of the workflow: its lock, its tidying, the studies that it leaves out, and its last words."""

import sys
from contextlib import ExitStack
from pathlib import Path

from parasim.errors import ParaSimError
from parasim.io.files import file_lock, read_text
from parasim.study import layout
from parasim.study.config import hlo_examples
from parasim.study.run.dag import Plan
from parasim.study.run.snakemake_glue import plain_errors


class Run:
    def __init__(self, plan: Plan) -> None:
        self.left_out: dict[str, str] = {}  # the studies that `all` goes without, and why
        self._plan = plan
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
            print(f"Warning: going on without the study {study}: {cause}", file=sys.stderr)
            self.left_out[study] = f"{cause}\n{hlo_examples.how_to_get(self._missing_examples(study))}"
        return study not in self.left_out

    def recall_left_out(self) -> None:
        for study, cause in self.left_out.items():
            print(f"Warning: the study {study} was left out: {cause}", file=sys.stderr)

    def recall_failures(self) -> None:
        """Snakemake's report of a failed job is long enough to push ours off the screen."""
        for study in self._plan.planned:
            listing = Path(layout.STUDY.format(study=study), layout.FAILURES)
            if listing.exists():
                first = read_text(listing).partition("\n")[0]
                print(f"{listing} names the points that failed. The first: {first}", file=sys.stderr)
        if missing := self._missing_examples(*self._plan.planned):
            print(f"Files of hlo-examples are missing. {hlo_examples.how_to_get(missing)}", file=sys.stderr)

    def _missing_examples(self, *studies: str) -> list[hlo_examples.Example]:
        needed = {path for study in studies for path in self._plan.study_inputs(study)}
        examples = hlo_examples.examples().values()
        return [each for each in examples if each.local in needed and not each.local.exists()]
