import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from study_jobs import render_configs

from parasim.cli.group import group
from parasim.io.resources import packaged
from parasim.study.plan import requests
from parasim.study.plan.estimates import Cost, Estimator, Work, in_turn, simulation_cost
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore
from parasim.study.run import jobs
from parasim.study.run.orders import Order
from parasim.study.run.stages import Bench
from parasim.system.loading import load_system


def estimate(*arguments):
    return CliRunner().invoke(group, ["estimate", *arguments, "--configfile", "config0.yaml"])


def test_the_work_of_a_looped_ring_is_its_closed_form(series_of):
    (series,) = series_of(workloads={"kind": "allreduce", "loops": 5})
    assert Work.of(Bench(series.setup).program(8000)).sent_bytes == 5 * 2 * (4 - 1) * 8000


@pytest.mark.parametrize("engine", ["flow", "rate"])
def test_the_guess_at_a_ring_is_near_the_program_that_the_engine_gets(series_of, engine):
    (series,) = series_of(systems="ring-128", algorithms="bidir-ring", engine=engine)
    assert 0.9 < Work.guess(series.setup).nodes / len(Bench(series.setup).program(8000)) < 10


def test_sizes_between_the_ends_cost_what_their_own_programs_would(series_of):
    (series,) = series_of(sizes=["1MB", "300MB", "1GB"], seeds=[1, 2])
    bench = Bench(series.setup)
    each = [
        simulation_cost(Work.of(bench.program(point.size)), bench.system, "flit") for point in series.points
    ]
    costs = Estimator().costs(series.points, bench).values()
    assert in_turn(cost.simulation for cost in costs) == pytest.approx(in_turn(each))


def test_a_system_that_needs_the_general_kernel_is_dearer():
    work = Work(nodes=1, executions=1, sent_bytes=1e10)
    finite = load_system("torus-4x4c2b4", {"/network/router/output_queue_depth": 100})
    usual = load_system("torus-4x4c2b4")
    assert simulation_cost(work, finite, "flit").seconds > 2 * simulation_cost(work, usual, "flit").seconds


def test_a_job_asks_for_what_the_command_foresaw(settings_of):
    settings = settings_of("studies: {a: {systems: ring-4c1, sizes: [1kB, 200MB]}}")
    (series,) = Planner().series(settings.study("a"))
    found = json.loads(estimate("a", "--json").stdout)
    assert not Path("results").exists()
    order = Order.of(series.points, [], "programs")
    render_configs(series)
    jobs.translate(order, Path(order.programs), estimate=True)
    assert requests.simulate_cost(order).seconds == found["longest_job_s"] > 1.2

    PointStore().row(series.points[0])
    later = json.loads(estimate("a", "--json").stdout)
    assert (found["points"], found["stored"], later["points"], later["stored"]) == (2, 0, 2, 1)
    assert later["cpu_s"] < found["cpu_s"]


def test_it_takes_values_of_the_config_as_a_run_does(settings_of):
    settings_of("studies: {a: {systems: ring-4c1, sizes: 1kB}}")
    done = estimate("a", "--config", "sizes=[1kB,2kB]", "seeds=[1,2,3]", "--json")
    assert json.loads(done.stdout)["points"] == 6
    assert "Did you mean 'seeds'" in estimate("a", "--config", "seed=2").stderr
    assert "name=value" in estimate("a", "--config", "seeds").stderr
    assert "goes after --config" in estimate("a", "seeds=2").stderr


def test_a_series_that_cannot_be_translated_is_named(settings_of):
    settings_of("studies: {a: {systems: ring-4, sizes: 1, workloads: {kind: all-gather, group_size: 3}}}")
    done = estimate("a")
    assert "group_size 3 does not divide" in done.stderr
    assert "not estimated   1" in done.stdout


def test_each_retry_of_the_profile_asks_for_more():
    assert yaml.safe_load(packaged("profiles/slurm/config.yaml").read_text())["retries"] == requests.RETRIES
    cost = Cost(seconds=3000, megabytes=8000)
    assert cost.megabytes < requests.memory_mb(cost, 1) < requests.memory_mb(cost, 2)
    assert cost.seconds / 60 < requests.minutes(cost, 1) < requests.minutes(cost, 2)
