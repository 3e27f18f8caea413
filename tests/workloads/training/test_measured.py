"""Simulated training steps against published ones."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from parasim.analysis.compare import training_runs
from parasim.analysis.compare.training_runs import DENSE, FP8_OR_EXPERTS, MEMORY
from parasim.io.resources import MEASURED_STEPS
from parasim.workloads.training.generations import GENERATIONS, StepFit

SCRIPT = Path(__file__).parents[3] / "scripts/fit_steps.py"


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(SCRIPT))


@pytest.fixture
def rows(script):
    return script["usable_rows"](MEASURED_STEPS)


def errors_of_all(summary):
    return summary[summary["family"] == "all"].set_index("what")


def test_peak_memory(rows):
    errors = [
        abs(training_runs.setup_of(row).training.step().memory.total / 1e9 / measured - 1)
        for row in rows
        if (measured := row.number("peak_memory_gb", 0))
    ]
    assert len(errors) == 18
    assert np.median(errors) < 0.08 and np.quantile(errors, 0.9) < 0.2


def runs_made_by(script, true):
    random, runs = np.random.default_rng(1), []
    for name, is_fp8 in product(GENERATIONS, (False, True)):
        for index, slopes in enumerate(random.dirichlet([0.2] * 5, 30) * [1, is_fp8, 1, 1, 1]):
            seconds = slopes @ script["terms"](true)
            runs.append(script["Run"](f"family {index}", DENSE, name, is_fp8, seconds, np.nan, 0, slopes))
    return runs


def test_the_fit_finds_the_constants_that_made_the_times(script):
    true = StepFit(0.85, 0.9, 0.55, 3.3, 4.5)
    for fit in script["fitted"](runs_made_by(script, true)).values():
        assert fit == pytest.approx(true, rel=0.02)


def test_runs_in_fp8_move_only_their_own_constant(script):
    runs = runs_made_by(script, StepFit())
    slower = [run._replace(measured_s=run.measured_s * (1 + run.is_fp8 / 5)) for run in runs]
    before, after = (script["fitted"](each)["H100"] for each in (runs, slower))
    assert after.sustained_fp8 < 0.9 * before.sustained_fp8
    assert after._replace(sustained_fp8=0) == before._replace(sustained_fp8=0)


def test_a_family_does_not_help_to_predict_itself(script):
    runs = [
        script["Run"](name, DENSE, "H100", False, seconds, np.nan, 0, [1, 0, 0, 0, 0])
        for name, seconds in (("a", 1.2), ("b", 1.3))
    ]
    before = script["held_out_errors"](runs)
    after = script["held_out_errors"]([runs[0]._replace(measured_s=2.4), runs[1]])
    assert 1 + after[0] == pytest.approx((1 + before[0]) / 2) and after[1] != pytest.approx(before[1])


@pytest.mark.slow
def test_step_times_of_a_sample(script, rows):
    """Every seventh run, but for the deep pipelines, which take long."""
    sample = [row for row in rows[::7] if row.number("pp") * row.number("vpp") <= 48]
    runs = [script["simulated"](row) for row in sample]
    shipped = script["errors"](runs, {name: each.steps for name, each in GENERATIONS.items()})
    errors = errors_of_all(script["summary"](runs, shipped))
    assert errors["runs"][DENSE] >= 20 and errors["runs"][FP8_OR_EXPERTS] >= 8
    assert errors["median_error"][DENSE] < 0.07 and errors["p90_error"][DENSE] < 0.18
    assert errors["median_error"][FP8_OR_EXPERTS] < 0.13 and errors["median_error"][MEMORY] < 0.08
