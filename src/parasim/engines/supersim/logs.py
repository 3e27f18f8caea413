"""Reading the instruction log that SuperSim writes for a rank."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from parasim.errors import ParaSimError

_COMPUTING = (b"delay", b"outfeed")


class RankLog(NamedTuple):
    finish_s: float
    compute_s: float  # while at least one core was busy
    receives: int
    input_s: float  # while it only read input


def read_log(path: Path) -> RankLog:
    finish, receives, computing, reading = None, 0, [], []
    try:
        with path.open("rb") as file:
            next(file, None)
            for line in file:
                if not line.endswith(b"\n"):
                    raise ParaSimError(f"SuperSim's log {path} is cut short. Is the disk full?")
                # Names are not quoted, and may hold commas and line breaks.
                if len(cells := line.rsplit(b",", 6)) < 7:
                    continue
                opcode, started, finished = cells[1], float(cells[3]), float(cells[4])
                finish = max(finished, finish or 0.0)
                receives += opcode == b"recv-done"
                if opcode in _COMPUTING and finished > started:
                    computing.append((started, finished))
                elif opcode == b"infeed":
                    reading.append((started, finished))
    except (OSError, ValueError) as error:
        raise ParaSimError(
            f"cannot read SuperSim's log {path}: {getattr(error, 'strerror', error)}"
        ) from None
    if finish is None:
        raise ParaSimError(f"SuperSim's log {path} has no instruction in it")
    compute_s = _covered(computing)
    return RankLog(finish, compute_s, receives, _covered(computing + reading) - compute_s)


def _covered(intervals: list[tuple[float, float]]) -> float:
    starts, ends = np.array(sorted(intervals)).reshape(-1, 2).T
    reached = np.maximum.accumulate(ends)
    return float((reached - np.maximum(starts, np.concatenate([[0.0], reached])[:-1])).sum())
