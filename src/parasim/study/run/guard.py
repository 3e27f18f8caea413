"""Keeping a job alive when one of its steps is killed, as the system does to a process that takes too much memory."""

import mmap
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from parasim.errors import ParaSimError

_NO_STEP = -1
_GRACE_S = 0.3  # for a worker to tidy up after Ctrl-C


class Guard:
    def __init__(self, will_retry: bool = False) -> None:
        self.will_retry = will_retry  # the workflow starts this job again, with more memory, if it fails
        self._step = memoryview(mmap.mmap(-1, 8)).cast("q")  # shared with the workers
        self._fatal: dict[int, str] = {}

    def supervise(self) -> None:
        """Return in a worker process. If a signal ends that within a step, return again in a new one."""
        while True:
            self._step[0] = _NO_STEP
            if not (worker := os.fork()):
                return
            status = _wait_for(worker)
            if status >= 0:
                sys.exit(status)
            cause = _cause_of(-status)
            if self._step[0] == _NO_STEP or self.will_retry or -status in (signal.SIGINT, signal.SIGTERM):
                raise ParaSimError(f"the job was {cause}")
            self._fatal[self._step[0]] = cause

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        """A part of the job. One that has cost a worker its life fails at once."""
        if number in self._fatal:
            raise ParaSimError(self._fatal[number])
        self._step[0] = number
        try:
            yield
        finally:
            self._step[0] = _NO_STEP


def _wait_for(worker: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    except KeyboardInterrupt:
        time.sleep(_GRACE_S)
        os.kill(worker, signal.SIGKILL)  # the compiler, for one, is deaf to Ctrl-C for seconds
        os.waitpid(worker, 0)
        raise


def _cause_of(number: int) -> str:
    if number == signal.SIGKILL:
        return "killed, most likely for lack of memory"
    return f"ended by signal {number} ({signal.strsignal(number)})"
