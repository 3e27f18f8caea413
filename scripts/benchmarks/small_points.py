"""The CPU time of a study of many small points, against the same simulations in one process.

    scripts/run python scripts/benchmarks/small_points.py FOLDER

It fails if the study of 216 points costs more than its loop and two studies of one point, or prints more than
40 lines, or if the one of ten times the points costs more than three times its loop. Kernels are compiled first.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ONE = {"systems": ["torus-c2b4"], "ranks": [16], "algorithms": ["bidir-ring"], "sizes": [10_000]}
SMALL = {
    "processors": ["TPUv3", "V100", "A100"],
    "systems": ["torus-c2b4", "fattree-t2", "dragonfly-c2"],
    "ranks": [16, 32],
    "algorithms": ["bidir-ring", "recursive-doubling", "direct"],
    "sizes": [10_000, 30_000, 100_000, 300_000],
}
TENFOLD = SMALL | {"sizes": [round(10_000 * 30 ** (step / 39)) for step in range(40)]}

# Planning gives the systems' labels, and the clocks that each processor sets.
LOOP = """
import parasim
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner

for series in Planner().series(Settings.of_folder().study("s")):
    system, names = series.setup.system, series.setup.columns
    for point in series.points:
        graph = parasim.workloads.allreduce(names["ranks"], point.size)
        parasim.simulate(graph, system.source, names["algorithm"], overrides=system.overrides)
"""
AS_LOOP, AS_STUDY = ["-c", LOOP], ["-m", "parasim", "run", "s", "--cores", "2"]


def measure(folder: Path, study: dict, arguments: list[str]) -> tuple[float, int]:
    """The CPU seconds of Python with these arguments, and the lines that it printed."""
    (folder / "config").mkdir(parents=True, exist_ok=True)
    (folder / "config/config.yaml").write_text(json.dumps({"studies": {"s": study}}))
    before = os.times()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    after = os.times()
    if done.returncode:
        sys.exit(done.stderr)
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return cpu_s, len((done.stdout + done.stderr).splitlines())


def main(folder: Path) -> bool:
    measure(folder / "compiling", ONE, AS_STUDY)
    one_s, _ = measure(folder / "one", ONE, AS_STUDY)
    print(f"1 point: {one_s:.1f} s", flush=True)
    is_met = True
    for points, study, loops, ones in ((216, SMALL, 1, 2), (2160, TENFOLD, 3, 0)):
        loop_s, _ = measure(folder / str(points), study, AS_LOOP)
        study_s, lines = measure(folder / str(points), study, AS_STUDY)
        most_s = loops * loop_s + ones * one_s
        is_met &= study_s <= most_s and lines <= 40
        figures = f"{study_s:.1f} s and {lines} lines. The loop takes {loop_s:.1f} s, so the limit is {most_s:.1f} s"
        print(f"{points:,} points: {figures}", flush=True)
    return is_met


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit(__doc__)
    sys.exit(0 if main(Path(sys.argv[1])) else "FAILED: a limit is passed")
