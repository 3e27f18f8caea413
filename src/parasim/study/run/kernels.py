"""Compiling a study's kernels while its graphs are built and translated."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from parasim import engines
from parasim.engines.cache_folder import cache_root
from parasim.errors import ParaSimError, collected_warnings
from parasim.io.files import write_file
from parasim.study import layout
from parasim.study.digests import RESULT_SOURCES, source_digest
from parasim.study.plan.points import Setup
from parasim.study.plan.rendering import system_of


def compile_for(setup: Setup) -> None:
    """An engine may have several kernels, and the system picks one. The first job to need another compiles it."""
    ensure_cache()
    with suppress(ParaSimError), collected_warnings([]):  # the points will tell
        engines.compile_kernels(setup.engine, system_of(setup.system))
        write_file(cache_root() / _mark(setup.engine), "")


def are_compiled(engine: str) -> bool:
    """It only spares a job: a kernel that is missing after all is compiled when it is called."""
    return any(os.path.exists(root / _mark(engine)) for root in (cache_root(), Path(layout.COMPILED)))  # noqa: PTH110


def ensure_cache() -> None:
    """Where the kernel cache cannot be written, each job would compile. They share one in this folder instead."""
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError:
        os.environ["PARASIM_CACHE_DIR"] = str(Path(layout.COMPILED).resolve())


def _mark(engine: str) -> str:
    return f"compiled/{engine}.{source_digest(RESULT_SOURCES)}"
