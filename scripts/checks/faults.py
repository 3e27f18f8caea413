"""Put a sweep through Ctrl-C, a time limit, a killed point and a full disk.

    sudo python scripts/checks/faults.py FOLDER

Root is needed for the full disk, which is a tmpfs of 8 MB.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from sweeps import check, finish, start, stored_points

STUDY = ["example", "--cores", "1", "--config", "ranks=8", "algorithms=torus-ile"]
ENDLESS = "sizes=[10kB,1000GB]"


def simulating(run: subprocess.Popen) -> list[psutil.Process]:
    """The processes of its `simulate` job, once that has started a worker."""
    with suppress(psutil.Error):
        jobs = [
            each for each in psutil.Process(run.pid).children(recursive=True) if "simulate" in each.cmdline()
        ]
        if len(jobs) == 2:
            return sorted(jobs, key=lambda job: len(job.parents()))
    return []


def start_endless_point(folder: Path) -> tuple[subprocess.Popen, list[psutil.Process]]:
    """A run that has stored its small point, and the processes that simulate the other, the worker last."""
    finish(folder, *STUDY, "sizes=10kB")
    run = start(folder, *STUDY, ENDLESS)
    while not (jobs := simulating(run)):
        check(run.poll() is None, f"the run ended. See {folder}/run.log")
        time.sleep(0.2)
    while jobs[-1].cpu_times().user < 3:
        time.sleep(0.2)
    return run, jobs


def ctrl_c(folder: Path) -> str:
    run, jobs = start_endless_point(folder)
    started = time.monotonic()
    os.killpg(run.pid, signal.SIGINT)
    psutil.wait_procs(jobs)
    jobs_s = time.monotonic() - started
    check(run.wait() != 0, "an interrupted run reported success")
    check(jobs_s < 1, f"the simulation went on for {jobs_s:.2f} s")
    return (
        f"the simulation ended after {jobs_s:.2f} s, and Snakemake after {time.monotonic() - started:.2f} s"
    )


def only_failure(folder: Path, run: subprocess.Popen, cause: str) -> str:
    check(run.wait() != 0, "a run with a failed point reported success")
    (failure,) = (folder / "results/example/failures.txt").read_text().splitlines()
    check(cause in failure, failure)
    check((folder / "results/example/results.csv").read_text().count("\n") == 2, "the other point is lost")
    return failure


def time_limit(folder: Path) -> str:
    return only_failure(folder, start(folder, *STUDY, ENDLESS, "time_limit_s=2"), "time limit")


def killed_point(folder: Path) -> str:
    run, jobs = start_endless_point(folder)
    jobs[-1].kill()
    return only_failure(folder, run, "lack of memory")


def full_disk(folder: Path) -> str:
    study, disk = [*STUDY, "sizes=10MB", f"seeds={list(range(1, 21))}"], folder / "disk"
    expected = finish(folder / "roomy", *study)
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
    try:
        (disk / "run.log").symlink_to(folder / "run.log")
        run = start(disk, *study)
        while not stored_points(disk) and run.poll() is None:
            time.sleep(0.02)
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 << 20))
        check(run.wait() != 0, "a run on a full disk reported success")
        check("cannot write it: No space left" in (folder / "run.log").read_text(), "the cause is not named")
        finished = stored_points(disk)
        (disk / "filler").unlink()
        check(finish(disk, *study) == expected, "the tables differ")
        check(finished.items() <= stored_points(disk).items(), "a finished point was lost or repeated")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    return f"stopped with {len(finished)} of 20 points; with room again, the same table as undisturbed"


if __name__ == "__main__":
    check(len(sys.argv) == 2 and not Path(sys.argv[1]).exists(), __doc__)
    # A shell's background job would pass on "ignore".
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for fault in (ctrl_c, full_disk, killed_point, time_limit):
        print(f"{fault.__name__}: {fault(Path(sys.argv[1], fault.__name__).resolve())}", flush=True)
