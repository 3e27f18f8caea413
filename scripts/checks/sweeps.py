"""What the checks share: running a study in a folder of its own, and comparing tables."""

import os
import signal
import subprocess
import sys
from pathlib import Path

PARASIM = [sys.executable, "-m", "parasim"]


def start(folder: Path, *arguments: str) -> subprocess.Popen:
    """`parasim run` in a process group of its own. Its output is added to run.log."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "run.log").open("a") as log:
        command = [*PARASIM, "run", *arguments]
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)


def finish(folder: Path, study: str, *options: str) -> str:
    """Run the study to its end, and return its results.csv."""
    run = start(folder, study, *options)
    try:
        check(run.wait() == 0, f"the run failed. See {folder}/run.log")
    except KeyboardInterrupt:
        os.killpg(run.pid, signal.SIGINT)
        raise
    return (folder / "results" / study / "results.csv").read_text()


def stored_points(folder: Path) -> dict[str, tuple[int, int]]:
    """A point that is simulated again gets a new file, with another inode and time."""
    files = folder.glob("results/.cache/points/*/[!.]*.json")
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def check(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")
