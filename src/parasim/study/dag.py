"""What the rules ask: which files a job needs, and its order."""

import fcntl
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from parasim.errors import InputError, ParaSimError
from parasim.files import read_text
from parasim.study import hlo_examples, jobs, layout
from parasim.study.config import Settings, Study
from parasim.study.planning import Planner
from parasim.study.points import Series
from parasim.study.stages import collected_warnings
from parasim.study.workload_kinds import workload_of


@contextmanager
def plain_errors() -> Iterator[None]:
    """Stop Snakemake with the message alone: it would wrap an exception in a traceback."""
    try:
        with collected_warnings([]) as messages:
            yield
    except ParaSimError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    for message in dict.fromkeys(messages):
        print(f"Warning: {message}", file=sys.stderr)


class Plan:
    """A study is planned when a target first needs it, so one study's missing file does not stop another."""

    def __init__(self, studies: dict[str, Study]) -> None:
        self._studies = studies  # by folder, which is the wildcard `study`
        self.left_out: dict[str, str] = {}  # the studies that `all` goes without, and why
        self._planner = Planner()
        self._of_study: dict[str, list[Series]] = {}
        self._by_name: dict[str, Series] = {}  # by the name of any file that the series needs or makes

    def series_files(self, study: str) -> list[str]:
        with plain_errors():
            return [layout.SERIES.format(name=series.key) for series in self._series_of(study)]

    def series(self, name: str) -> Series:
        # On a cluster each job starts Snakemake anew, with only the job's own file for a target.
        for study in self._studies if name not in self._by_name else []:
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

    def system_order(self, name: str) -> str:
        return json.dumps(asdict(self.series(name).setup.system))

    def translation_order(self, name: str) -> str:
        return json.dumps(asdict(self.series(name).setup.translation))

    def lock_folder(self) -> None:
        """Unlike Snakemake's own lock, this one ends with its process, so a killed run leaves none behind."""
        Path(layout.LOCK).parent.mkdir(parents=True, exist_ok=True)
        self._lock = Path(layout.LOCK).open("w")  # noqa: SIM115
        with plain_errors(), suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ParaSimError("another run is at work in this folder. Wait for it to end") from None

    def recall_failures(self) -> None:
        """Snakemake's report of a failed job is long enough to push ours off the screen."""
        for study in self._of_study:
            listing = Path(layout.STUDY.format(study=study), layout.FAILURES)
            if listing.exists():
                first = read_text(listing).partition("\n")[0]
                print(f"{listing} names the points that failed. The first: {first}", file=sys.stderr)

    def recall_missing_examples(self) -> None:
        """Name all that could not be fetched in one place, below Snakemake's reports."""
        if missing := self._missing_examples(*self._of_study):
            print(f"Files of hlo-examples are missing. {hlo_examples.how_to_get(missing)}", file=sys.stderr)

    def can_download_for(self, study: str, url: str) -> bool:
        """Fetch what the study lacks. If that fails, the study is left out."""
        with plain_errors():
            self._series_of(study)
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

    def _missing_examples(self, *studies: str) -> list[hlo_examples.Example]:
        setups = [series.setup for study in studies for series in self._of_study[study]]
        workloads = {setup.workload.key: setup.workload.options for setup in setups}
        needed = {path for options in workloads.values() for path in workload_of(options).files()}
        return [
            each
            for each in hlo_examples.examples().values()
            if each.local in needed and not each.local.exists()
        ]

    def _series_of(self, study: str) -> list[Series]:
        if study not in self._of_study:
            self._of_study[study] = self._planner.series(self._studies[study])
            for series in self._of_study[study]:
                rendered = (
                    jobs.rendered_name(series.setup.system),
                    jobs.rendered_name(series.setup.translation),
                )
                for name in filter(None, (series.key, jobs.graphs_name(series), *rendered)):
                    self._by_name.setdefault(name, series)
        return self._of_study[study]


def read_settings(sources: Any) -> Settings:
    """The config, from Snakemake's record of its command line. Its own reader would miss YAML's traps."""
    return Settings.read(config_files(sources), sources.config)


def config_files(sources: Any) -> list[Path]:
    main = [] if sources.replace_workflow_config else [layout.own_or_packaged(layout.CONFIG)]
    return [*main, *sources.configfiles]
