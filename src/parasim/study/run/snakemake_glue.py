"""What depends on Snakemake's ways: its errors, its record of the config, and its scheduler."""

import atexit
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from parasim.errors import ParaSimError, collected_warnings
from parasim.study import layout
from parasim.study.config.model import Settings

_DEFAULT_RATE_LIMIT = (100, 1)  # jobs, and seconds
_shown: set[str] = set()  # reading the config and planning its studies warn of the same things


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
        if message not in _shown:
            _shown.add(message)
            print(f"Warning: {message}", file=sys.stderr)


def read_settings(sources: Any) -> Settings:
    """The config, from Snakemake's record of its command line. Its own reader would miss YAML's traps."""
    return Settings.read(config_files(sources), sources.config)


def config_files(sources: Any) -> list[Path]:
    main = [] if sources.replace_workflow_config else [layout.own_or_packaged(layout.CONFIG)]
    return [*main, *sources.configfiles]


def force_files(workflow: Any, files: Iterable[str]) -> None:
    """As `--forcerun` does, but from within an input function. It deletes nothing, so a dry run can tell too."""
    if workflow.is_main_process:  # and not the Snakemake around one job on a cluster
        workflow.dag.forcefiles.update(files)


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
