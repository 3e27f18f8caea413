"""Finding the SuperSim binary, and running it so that it never outlives us."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from parasim.errors import InputError
from parasim.io.files import PathLike

VARIABLE = "PARASIM_SUPERSIM"


def find_binary(given: PathLike | None = None) -> Path:
    """The one given, or else the one that the environment names, or else `supersim` on the PATH."""
    name, origin = (given, "supersim") if given else (os.environ.get(VARIABLE), VARIABLE)
    text = os.path.expanduser(name or "supersim")  # noqa: PTH111 (a Path would lose a leading ./)
    if found := shutil.which(text) or (name and shutil.which(os.path.join(os.curdir, text))):  # noqa: PTH118
        return Path(found).absolute()
    if name:
        cause = "is not a program that can be run" if os.path.exists(text) else "does not exist"  # noqa: PTH110
        raise InputError(f"{origin}: the SuperSim binary {name} {cause}")
    raise InputError(
        "the supersim engine needs a SuperSim binary, and there is no `supersim` on the PATH. Build it from "
        f"github.com/ssnetsim/supersim, and give its path in the config key `supersim` or in {VARIABLE}"
    )


def run_binary(binary: Path, settings: Path, output: Path, time_limit_s: float | None) -> int | None:
    """The exit status, which is negative for a signal, or None if the time ran out."""
    with output.open("wb") as file, _exiting_on_signals():
        try:
            child = subprocess.Popen([binary, settings], stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        except OSError as error:
            raise InputError(f"{binary}: cannot run it: {error.strerror}") from None
        try:
            return child.wait(time_limit_s)
        except subprocess.TimeoutExpired:
            return None
        finally:
            _kill_with_descendants(child)


def _kill_with_descendants(child: "subprocess.Popen[bytes]") -> None:
    """The binary may be a script around the real one."""
    if child.poll() is not None:
        return
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    child.wait()


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """By default these end Python on the spot, without its `finally` blocks."""
    can_handle = threading.current_thread() is threading.main_thread()
    numbers = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    for number in numbers * can_handle:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers * can_handle:
            signal.signal(number, signal.SIG_DFL)
