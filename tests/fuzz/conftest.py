import itertools
import os
import random
import signal
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from fuzz.mutator import Mutator

from parasim import InputError, ParaSimWarning

SECONDS = float(os.environ.get("PARASIM_FUZZ_SECONDS", 0))
SEED = os.environ.get("PARASIM_FUZZ_SEED") or (random.randrange(10**6) if SECONDS else 1)
ROUNDS = 100
HANG_S = 20  # of CPU time, for an input that should take milliseconds


@pytest.fixture
def fuzz(tmp_path, monkeypatch):
    """Gives `read` what `damaged` makes with a Mutator: as it is, or saved in a file called `name`."""
    monkeypatch.chdir(tmp_path)

    def run(read, damaged, name=None):
        outcomes, end = set(), time.process_time() + SECONDS
        for number in itertools.count():
            if number >= ROUNDS and time.process_time() >= end:
                break
            given = damaged(Mutator(f"{SEED} {number}"))
            if name:
                Path(name).write_bytes(given if isinstance(given, bytes) else given.encode())
            try:
                with _stopped_if_hung(), warnings.catch_warnings(action="ignore", category=ParaSimWarning):
                    warnings.simplefilter("error", RuntimeWarning)  # NumPy's overflows
                    read(name or given)
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
            except BaseException as error:
                shown = tmp_path / name if name else repr(given)
                error.add_note(f"PARASIM_FUZZ_SEED={SEED}, round {number}: {shown}")
                raise
        assert outcomes == {"read", "refused"}

    return run


@contextmanager
def _stopped_if_hung():
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("the reader hangs"))
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
