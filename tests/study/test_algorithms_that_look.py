"""A study with an algorithm that looks at the system."""

import json
from pathlib import Path

import pytest
from study_jobs import run_jobs

import parasim
from parasim.collectives.synthesis import forest, kept
from parasim.study.run import stages

CHAIN = """
import numpy as np

def chain(schedule):
    order, step = np.argsort(schedule.system.position), None
    for link in range(schedule.n - 1):
        step = schedule.send(order[link], order[link + 1], reduce=True, after=step)
    schedule.send(order[-1], order[:-1], after=step)
"""


@pytest.mark.parametrize(("placement", "translations"), [("linear", 1), ("random", 3)])
def test_seeds_share_a_translation_unless_they_draw_the_placement(
    series_of, monkeypatch, placement, translations
):
    Path("own.py").write_text(CHAIN)
    overrides = {"placement": placement}
    (series,) = series_of(
        systems="ring-6c1", algorithms="own.py:chain", sizes="8kB", seeds=[1, 2, 3], overrides=overrides
    )
    for row in json.loads(run_jobs(series).read_text()):
        graph = parasim.workloads.allreduce(6, 8000)
        result = parasim.simulate(graph, "ring-6c1", "own.py:chain", seed=row["seed"], overrides=overrides)
        assert row["finish_mean_s"] == result.finish_s.mean()

    calls, lower = [], stages.lower_for_system
    monkeypatch.setattr(stages, "lower_for_system", lambda *arguments: calls.append(1) or lower(*arguments))
    bench = stages.Bench(series.setup)
    for point in series.points:
        bench.simulate(point)
    assert len(calls) == translations


def test_jobs_share_what_one_has_synthesised_unless_the_file_is_damaged(series_of, monkeypatch):
    grown, grow = [], forest._grown
    monkeypatch.setattr(forest, "_grown", lambda *arguments: grown.append(1) or grow(*arguments))

    def job(size):
        monkeypatch.setattr(kept, "_in_memory", {})  # as in a new process
        (series,) = series_of(
            systems="mesh-3x2b4", algorithms="synthesised", sizes=size, seeds=[1, 2], engine="rate"
        )
        return [row["finish_max_s"] for row in json.loads(run_jobs(series).read_text())]

    job("8kB")
    times = job("9kB")
    assert len(grown) == 1
    for path in Path("results/.cache/synthesised").glob("*/*"):
        path.write_bytes(path.read_bytes()[:-4] + b"\1\0\0\0")
    job("10kB")
    assert len(grown) == 2
    alone = parasim.simulate(
        parasim.workloads.allreduce(6, "9kB"), "mesh-3x2b4", "synthesised", engine="rate"
    )
    assert times[0] == alone.finish_s.max()
