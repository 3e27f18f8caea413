"""What the checks share: running a study in a folder of its own, and comparing tables."""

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
    check(start(folder, study, *options).wait() == 0, f"the run failed. See {folder}/run.log")
    return (folder / "results" / study / "results.csv").read_text()


def check(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")
