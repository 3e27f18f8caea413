"""Where a study's CPU time goes, from an empty folder and an empty kernel cache.

    scripts/run python scripts/benchmarks/stages.py FOLDER section4_1 --cores 2

Each Python process notes its own CPU time as it ends. Start-up is the interpreter's start and all imports.
The kernel's time includes compiling or loading it.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

PROBE = """
import atexit, importlib._bootstrap as bootstrap, json, os, sys, time

note = {"processes": 1, "start-up": time.process_time(), "kernel": 0}
load, depth = bootstrap._find_and_load, 0

def timed_kernel(run_to_end):
    def run(*arguments):
        started = time.process_time() - note["start-up"]
        run_to_end(*arguments)
        note["kernel"] += time.process_time() - note["start-up"] - started
    return run

def timed_load(name, *arguments):
    global depth
    started, depth = time.process_time(), depth + 1
    try:
        module = load(name, *arguments)
        if name == "parasim.engines.runtime.embedded":
            module.run_to_end = timed_kernel(module.run_to_end)
        return module
    finally:
        depth -= 1
        note["start-up"] += 0 if depth else time.process_time() - started

def write_note():
    stage = sys.argv[2] if sys.argv[1:2] == ["job"] else "Snakemake"
    with open(os.environ["STAGE_NOTES"], "a") as notes:
        print(json.dumps(note | {"stage": stage, "all": time.process_time()}), file=notes)

bootstrap._find_and_load = timed_load
os.register_at_fork(after_in_child=lambda: note.update(dict.fromkeys(note, 0)))
atexit.register(write_note)
"""


def main(folder: Path, arguments: list[str]) -> None:
    (folder / "probe").mkdir(parents=True)
    (folder / "probe/sitecustomize.py").write_text(PROBE)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder / "probe"), os.environ.get("PYTHONPATH")])),
        "PARASIM_CACHE_DIR": str(folder / "kernels"),
        "STAGE_NOTES": str(folder / "notes.jsonl"),
    }
    started = time.monotonic()
    with (folder / "run.log").open("w") as log:
        command = [sys.executable, "-m", "parasim", "run", *arguments]
        subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
    real_s, cpu_s = time.monotonic() - started, os.times().children_user + os.times().children_system
    notes = pd.DataFrame(map(json.loads, (folder / "notes.jsonl").read_text().splitlines()))
    stages = notes.groupby("stage", sort=False).sum()
    stages["other"] = stages["all"] - stages["start-up"] - stages["kernel"]
    stages.loc["total"] = stages.sum()
    stages = stages[["processes", "start-up", "kernel", "other", "all"]]
    print(stages.round(1).astype({"processes": int}).to_string())
    print(f"With shells and exits, {cpu_s:.1f} s of CPU time in {real_s:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) < 3 or Path(sys.argv[1]).exists():
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
