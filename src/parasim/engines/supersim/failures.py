"""Why a run of SuperSim failed, from what it printed."""

import os
import signal
from pathlib import Path

from parasim.errors import DeadlockError, InputError, ParaSimError
from parasim.io.files import decode_text

_TAIL_BYTES = 4000
_LINES_SHOWN = 3
_LINE_WIDTH = 400

# Each is a piece of SuperSim's last words, the kind of error, and the cause.
_KNOWN: list[tuple[str, type[ParaSimError], str]] = [
    (
        "duplicate component name",
        InputError,
        "it gives two channels the same name. As published it does so on every two-level fat tree, and on a "
        "dragonfly with parallel global links between two routers. Use `engine: flit`",
    ),
    (
        "received_.emplace",
        InputError,
        "a sender ran ahead in a loop, and it cannot hold two unreceived messages of one send. "
        "Use `engine: flit`",
    ),
    (
        "remainingTerminals_ == 0",
        DeadlockError,
        "some ranks never finished, though each receive has its send. The network may have deadlocked",
    ),
    (
        "seconds == 0.0",
        InputError,
        "a send or a receive has `seconds` of its own, which it does not take. Use `engine: flit`",
    ),
    ("json.exception", InputError, "a setting that it needs is missing or of the wrong type"),
    ("bad_alloc", ParaSimError, "it ran out of memory, as it keeps an object for each flit"),
]


def failure(status: int, output: Path) -> ParaSimError:
    """The error for an exit status other than 0."""
    tail = _tail(output)
    kind, cause = next(((kind, cause) for text, kind, cause in _KNOWN if text in tail), (ParaSimError, ""))
    if not cause and status == -signal.SIGKILL:
        cause = "it was killed, perhaps for lack of memory"
    elif not cause:
        cause = f"it ended with {signal.strsignal(-status) if status < 0 else f'status {status}'}"
    complaints = [line.strip()[-_LINE_WIDTH:] for line in tail.splitlines() if _is_complaint(line)]
    return kind("\n  ".join([f"SuperSim failed: {cause}. See {output}", *complaints[-_LINES_SHOWN:]]))


def _is_complaint(line: str) -> bool:
    """Not a part of the settings, which SuperSim prints first."""
    return bool(line.strip()) and not line.strip().startswith(('"', "{", "}", "[", "]"))


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return decode_text(file.read())
