"""Which jobs a study gets, and what they print."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest
from study_jobs import Scheduler, run_jobs, run_planned_jobs

import parasim
from parasim.study import layout
from parasim.study.plan.batches import batches
from parasim.study.plan.estimates import guessed_s
from parasim.study.results import outcomes
from parasim.study.results.store import PointStore
from parasim.study.run import kernels, snakemake_glue, stages
from parasim.study.run.dag import Plan
from parasim.study.run.orders import Order
from parasim.study.run.progress import Progress
from parasim.study.run.workflow_run import Run


def points_of(planned):
    return [point for series in planned for point in series.points]


@pytest.fixture
def plan_of(settings_of):
    """Gives out the jobs of all these studies."""

    def plan(**studies):
        shared = {"systems": "ring-4c1", "sizes": "1kB", "engine": "analytic", "algorithms": "bidir-ring"}
        scheduler = Scheduler()
        made = Plan(settings_of(json.dumps(shared | {"studies": studies})).studies(), scheduler)
        for study in studies:
            made.table_order(study)
        return made, scheduler

    return plan


@pytest.mark.parametrize("cores", [1, 8, None])
def test_jobs_are_few_and_even_and_share_no_program(series_of, cores):
    sizes = [f"{size}MB" for size in range(10, 70)]
    points = points_of(series_of(systems=["ring-32c1", "ring-32c1b2"], sizes=sizes, seeds=[1, 2, 3, 4, 5]))
    found = batches(points, cores)
    parts = [part for batch in found for part in batch.parts]
    assert Counter(point.key for part in parts for point in part) == Counter(point.key for point in points)
    assert sum(len({point.size for point in batch.points}) for batch in found) == len(sizes)
    seconds = [sum(map(guessed_s, part)) for part in parts]
    assert max(seconds) < 1.3 * min(seconds)
    assert len(parts) == 2 * cores if cores else 60 < min(seconds) < 300


def test_the_seeds_of_one_program_spread_over_the_cores(series_of):
    (batch,) = batches(points_of(series_of(sizes="10GB", seeds=list(range(40)))), cores=4)
    assert len(batch.parts) >= 4


def test_a_batch_keeps_a_bounded_number_of_programs_on_disk(series_of):
    found = batches(points_of(series_of(sizes=list(range(1, 1001)))), cores=1)
    assert max(len(batch.points) for batch in found) == 200


def test_points_that_share_a_program_translate_it_once_and_get_their_own_results(series_of, monkeypatch):
    planned = series_of(systems=["ring-4c1", "ring-4c1b2"], sizes=["1MB", "2MB"], algorithms="default")
    alone = [PointStore("alone").row(point) | {"sweeps": ""} for point in points_of(planned)]
    lowered, lower = [], stages.lower_for_system
    monkeypatch.setattr(stages, "lower_for_system", lambda *given: lowered.append(1) or lower(*given))
    assert json.loads(run_jobs(*planned).read_text()) == alone
    assert len(lowered) == 2
    assert len({row["finish_max_s"] for row in alone}) == 4


def test_only_what_is_neither_stored_nor_given_out_gets_a_job(plan_of):
    run_planned_jobs(*plan_of(a={}))
    plan, scheduler = plan_of(a={"sizes": ["1kB", "2kB"]}, b={"sizes": ["2kB", "3kB"]}, c={})
    for pattern in (layout.GRAPHS_BUILT, layout.PROGRAMS, layout.OUTCOMES):
        sizes = [point.size for order in scheduler.orders(plan, pattern).values() for point in order.points]
        assert sizes == [2000, 3000]
    assert [len(plan.table_order(study).inputs) for study in "abc"] == [1, 2, 0]


def test_a_kernel_gets_a_job_until_the_cache_has_it(plan_of, monkeypatch):
    monkeypatch.setenv("PARASIM_CACHE_DIR", "cache")
    monkeypatch.setattr(parasim.engines, "compile_kernels", lambda engine, system: None)
    plan, scheduler = plan_of(a={"engine": ["flow", "auto"]}, b={"engine": "flow", "sizes": 5})
    (order,) = scheduler.orders(plan, layout.KERNELS_COMPILED).values()
    assert order.series[0].setup.engine == "flow"
    kernels.compile_for(order.series[0].setup)
    plan, scheduler = plan_of(a={"engine": "flow"})
    assert not scheduler.orders(plan, layout.KERNELS_COMPILED)


def test_a_point_that_no_job_has_answered_for_is_a_failure(series_of):
    rows = outcomes.write_rows(series_of(), [], "s", "")
    assert all("during the run" in row["error"] for row in json.loads(rows.read_text()))


def test_an_order_survives_its_file_and_damage_to_that_shows(series_of):
    order = Order.of(points_of(series_of(seeds=[1, 2])), ["an input"])
    order.write()
    assert [point.key for point in Order.read(order.name).points] == [point.key for point in order.points]
    path = Path(layout.ORDER.format(name=order.name))
    path.write_text(path.read_text().replace("2000", "3000"))
    with pytest.raises(parasim.errors.ParaSimError, match="damaged"):
        Order.read(order.name)


def test_ctrl_c_is_not_told_as_a_failure(capsys):
    scheduler = snakemake_glue.Scheduler(workflow=None)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        scheduler.watch_for_ctrl_c()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(SystemExit, match="130"):
        Run(Plan({}, scheduler), scheduler).explain_failure([])
    assert capsys.readouterr().err.startswith("Stopped by Ctrl-C")


def test_the_time_left_goes_by_work_and_leaves_out_compiling(series_of):
    order = Order.of(points_of(series_of(sizes=["100GB", "200GB", "600GB"])), [])
    order.write()
    progress, log = Progress([order]), Path(layout.OUTCOMES.format(name=order.name))
    seen = [progress.look(90)]
    for point, now in zip(order.points, (100, 120, 180), strict=True):
        outcomes.add(log, point, None)
        seen.append(progress.look(now + 0.1 * (now == 120)))
    assert seen[:3] == [(0, "preparing"), (1, "simulating"), (2, "about 01:00 left")]
    log.unlink()
    assert progress.look(200)[0] == 3
