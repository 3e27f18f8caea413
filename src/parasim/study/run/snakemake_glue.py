"""What depends on Snakemake's ways: its errors, its record of the config, its scheduler and its log."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from parasim.errors import ParaSimError, collected_warnings
from parasim.study import layout
from parasim.study.config.model import Settings

_DEFAULT_RATE_LIMIT = (100, 1)  # jobs, and seconds
_SAID_OF_ANY_FAILURE = (
    "returned non-zero exit status",
    "Exiting because a job execution failed",
    "At least one job did not complete successfully",
)
_shown: set[str] = set()  # reading the config and planning its studies warn of the same things


def say(line: str) -> None:
    """Above the progress bar, if there is one."""
    tqdm.write(line, file=sys.stderr)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Stop Snakemake with the message alone: it would wrap an exception in a traceback."""
    try:
        with collected_warnings([]) as messages:
            yield
    except ParaSimError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    for message in messages:
        _say_once(f"Warning: {message}")


def _say_once(line: str) -> None:
    if line not in _shown:
        _shown.add(line)
        say(line)


def read_settings(sources: Any) -> Settings:
    """The config, from Snakemake's record of its command line. Its own reader would miss YAML's traps."""
    return Settings.read(config_files(sources), sources.config)


def config_files(sources: Any) -> list[Path]:
    main = [] if sources.replace_workflow_config else [layout.own_or_packaged(layout.CONFIG)]
    return [*main, *sources.configfiles]


class Scheduler:
    """What planning asks of Snakemake. None of it is known until Snakemake calls an input function."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.was_interrupted = False

    @property
    def cores(self) -> int | None:
        """None on a cluster."""
        return None if self._workflow.non_local_exec else self._workflow.resource_settings.cores or 1

    @property
    def runs_jobs(self) -> bool:
        """Unlike a dry run or a report."""
        return self._workflow.execution_settings is not None and not self._workflow.dryrun

    def force(self, files: Iterable[str]) -> None:
        """As `--forcerun` does. It deletes nothing, so a dry run can tell too."""
        from snakemake.settings.enums import RerunTrigger

        self._workflow.dag.forcefiles.update(files)
        # Seals decide. A table's inputs are the jobs of one run, and would count as changed in the next.
        self._workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])

    def names_of_jobs(self, rule: str) -> list[str]:
        return [job.wildcards.name for job in self._workflow.dag.needrun_jobs() if job.rule.name == rule]

    def is_quiet_about(self, subject: str) -> bool:
        """By the user's `--quiet`."""
        return bool(
            {subject, "all"} & {each.name.lower() for each in self._workflow.output_settings.quiet or ()}
        )

    def watch_for_ctrl_c(self) -> None:
        """It ends the jobs too, and Snakemake would tell only that they failed."""

        def note(number: int, frame: Any) -> None:
            self.was_interrupted = True
            signal.default_int_handler(number, frame)

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            with suppress(ValueError):  # a program may run the workflow in a thread
                signal.signal(signal.SIGINT, note)

    def quieten(self, when_idle: Callable[[], None]) -> None:
        """Keep all but warnings and errors off the screen, unless the user asks for more. The log file has it all."""
        from snakemake.common import NOTHING_TO_BE_DONE_MSG
        from snakemake.logging import logger

        def is_shown(record: logging.LogRecord) -> bool:
            if record.msg == NOTHING_TO_BE_DONE_MSG and self.runs_jobs:
                say(record.msg)
                when_idle()
                return False
            output = self._workflow.output_settings
            if not self.runs_jobs or output.verbose or output.printshellcmds or output.debug_dag:
                return True
            if record.levelno >= logging.WARNING and not self.was_interrupted and (line := _in_short(record)):
                _say_once(line)
            return False

        for handler in logger.handlers if self._workflow.is_main_process else []:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(is_shown)


def _in_short(record: logging.LogRecord) -> str:
    """A job that fails says why itself, and so does the end of the run."""
    if rule := getattr(record, "rule_name", None):
        details = [getattr(record, "rule_msg", None), *getattr(record, "log", [])]
        return (
            ""
            if rule == "conclude"
            else " ".join([f"A job of the rule {rule} failed.", *filter(None, details)])
        )
    message = str(record.msg or "")
    return "" if any(words in message for words in _SAID_OF_ANY_FAILURE) else message


def exit_quickly() -> None:
    """Python's last search for garbage among Snakemake's objects would be most of the wait after Ctrl-C."""
    atexit.register(gc.freeze)


def drop_default_rate_limit(workflow: Any) -> None:
    """No option turns it off, and a run never reaches it.

    Under a limit each round of the scheduler sets a timer for another round, and each finished job starts one
    more such chain. They come to fill a core, and Ctrl-C waits for the last timer.
    """
    with suppress(AttributeError):  # these are Snakemake's internals
        limiter = workflow.scheduler.job_rate_limiter
        if (limiter.max_jobs, limiter.timespan) == _DEFAULT_RATE_LIMIT:
            workflow.scheduler.job_rate_limiter = None
