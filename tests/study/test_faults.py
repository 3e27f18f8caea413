import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from study_jobs import Scheduler, render_configs

import parasim.engines
from parasim.engines.cache_folder import cache_root
from parasim.engines.runtime import embedded
from parasim.errors import InputError
from parasim.study import layout
from parasim.study.results import outcomes
from parasim.study.results.store import PointStore
from parasim.study.run import jobs, kernels
from parasim.study.run.dag import Plan
from parasim.study.run.guard import Guard
from parasim.study.run.orders import Order
from parasim.study.run.workflow_run import Run

# `parasim`, but the point with seed 2 dies as a process does that takes too much memory.
DYING = """
import os, signal, parasim.cli, parasim.engines as engines
run_program = engines.run_program
def dying(program, system, engine, seed, **options):
    if seed == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return run_program(program, system, engine, seed, **options)
engines.run_program = dying
parasim.cli.main()
"""


@pytest.fixture
def series(series_of):
    (series,) = series_of(sizes="1kB", seeds=[1, 2, 3], algorithms="default")
    render_configs(series)
    return series


@pytest.fixture
def order(series):
    order = Order.of(series.points, [], "programs")
    order.write()
    return order


def stored_seeds(series):
    return [point.seed for point in series.points if PointStore().stored(point)]


def test_a_killed_point_fails_the_job_only_while_a_retry_is_left(series, order):
    def simulate(*options):
        command = [sys.executable, "-c", DYING, "job", "simulate", *options, order.name, "log"]
        return subprocess.run(command, capture_output=True, text=True)

    first = simulate("--retries-left", "1")
    assert (first.returncode, stored_seeds(series)) == (1, [1])
    assert "lack of memory" in first.stderr
    assert (simulate().returncode, stored_seeds(series)) == (0, [1, 3])
    errors = list(outcomes.read(Path("log")).values())
    assert errors[0] is errors[2] is None
    assert errors[1] == "killed, most likely for lack of memory"


def test_a_refused_allocation_fails_the_job_only_while_a_retry_is_left(order, monkeypatch):
    monkeypatch.setattr(parasim.engines, "run_program", lambda *_, **__: bytearray(2**62))
    with pytest.raises(MemoryError):
        jobs.simulate(order, Path("log"), Guard(will_retry=True))
    jobs.simulate(order, Path("log"))
    assert Path("log").read_text().count("out of memory") == 3


def test_a_full_disk_ends_the_job_at_the_first_point(order, monkeypatch):
    tried = []

    def full(path, content):
        tried.append(path)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    jobs.translate(order, Path(order.programs))
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match="No space left"):
        jobs.simulate(order, Path("log"))
    assert len(tried) == 1


def test_a_kernel_cache_that_cannot_be_written_gives_way_to_the_folders_own(folder, monkeypatch):
    monkeypatch.setenv("PARASIM_CACHE_DIR", "writable")
    kernels.ensure_cache()
    assert cache_root() == Path("writable")
    Path("file").touch()  # permissions would not stop root
    monkeypatch.setenv("PARASIM_CACHE_DIR", "file/cache")
    kernels.ensure_cache()
    assert cache_root() == folder.resolve() / layout.COMPILED


def test_a_second_run_is_refused_until_the_first_ends(folder, capsys):
    def new_run():
        return Run(Plan({}, Scheduler()), Scheduler())

    first = new_run()
    first.lock_folder()
    with pytest.raises(SystemExit):
        new_run().lock_folder()
    assert "another run is at work" in capsys.readouterr().err
    del first
    new_run().lock_folder()


def test_compiling_does_not_count_towards_the_time_limit(monkeypatch):
    steps = []  # the first takes 100 s, and the others one each

    def advance(_runtime):
        steps.append(1 if steps else 100)
        return False

    monkeypatch.setattr(embedded, "time", SimpleNamespace(monotonic=lambda: sum(steps)))
    runtime = SimpleNamespace(state=SimpleNamespace(executed=[0]))
    with pytest.raises(parasim.errors.ParaSimError, match="time limit"):
        embedded.run_to_end(advance, runtime, 1, parasim.engines.RunOptions(time_limit_s=5), deadline=5)
    assert steps == [100] + [1] * 6
