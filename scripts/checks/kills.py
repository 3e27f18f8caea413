"""Kill a small sweep twenty times at random moments, and compare its results with an undisturbed run's.

python scripts/checks/kills.py FOLDER [SEED]
"""

import math
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from sweeps import check, finish, start, stored_points

KILLS = 20
STUDY = ["example", "--cores", "2", "--config", "ranks=8", "algorithms=[torus-sle,torus-ile]"]
STUDY += ["sizes=[100kB,4MB]", f"seeds={list(range(1, 16))}"]


def kill_a_run(folder: Path, delay_s: float, points: float) -> bool:
    """Kill it after the delay, or once so many points are stored. False if it ended first."""
    run, deadline = start(folder, *STUDY), time.monotonic() + delay_s
    while time.monotonic() < deadline and len(stored_points(folder)) < points:
        with suppress(subprocess.TimeoutExpired):
            check(run.wait(0.02) == 0, f"a run failed. See {folder}/run.log")
            return False
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    return True


def main(folder: Path, seed: int) -> None:
    started = time.monotonic()
    expected = finish(folder / "undisturbed", *STUDY)
    whole_s, total = time.monotonic() - started, len(stored_points(folder / "undisturbed"))
    draws, killed = random.Random(seed), folder / "killed"
    finished: dict[str, tuple[int, int]] = {}
    kills = 0
    while kills < KILLS:
        # The points are a short part of the run, so two kills in three wait for some of them.
        delay_s = draws.uniform(0.05, 0.5) * whole_s if kills % 3 == 0 or len(finished) == total else math.inf
        points = (
            min(len(finished) + draws.randint(1, total // 5), total) if len(finished) < total else math.inf
        )
        if not kill_a_run(killed, delay_s, points):
            check(finish(killed, *STUDY) == expected, f"the tables under {folder} differ")
            (killed / "results/example/results.csv").unlink()  # leaves the next run something to do
            continue
        kills += 1
        now = stored_points(killed)
        check(finished.items() <= now.items(), "a finished point was lost or repeated")
        finished = now
        print(f"kill {kills}: {len(finished)} of {total} points are stored", flush=True)
    check(finish(killed, *STUDY) == expected, f"the tables under {folder} differ")
    check(finished.items() <= stored_points(killed).items(), "a finished point was lost or repeated")
    print(f"After {KILLS} kills: the same results.csv, byte for byte, and no point repeated")


if __name__ == "__main__":
    check(len(sys.argv) in (2, 3) and not Path(sys.argv[1]).exists(), __doc__)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 1)
