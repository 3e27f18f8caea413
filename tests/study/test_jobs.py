import json
from pathlib import Path

import pytest
from study_jobs import run_jobs

import parasim
import parasim.engines
from graphs import graph_of, loop, message
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.study.plan.planning import Planner
from parasim.study.results import seals, table
from parasim.study.results.store import PointStore
from parasim.study.run.closing import closing_lines
from parasim.system.supersim.labels import render_settings


@pytest.fixture
def simulated(monkeypatch):
    """The seed of each run of an engine. Seed 13 fails, and seed 99 is Ctrl-C."""
    seeds, run_program = [], parasim.engines.run_program

    def watched(program, system, engine, seed, **options):
        if seed in (13, 99):
            raise parasim.DeadlockError("rank 2 waits") if seed == 13 else KeyboardInterrupt
        seeds.append(seed)
        return run_program(program, system, engine, seed, **options)

    monkeypatch.setattr(parasim.engines, "run_program", watched)
    return seeds


def test_the_stages_give_what_the_python_interface_gives(series_of):
    overrides = {"/network/router/transfer_latency": 10}
    workload = {"kind": "allreduce", "loops": 2, "reduction_s": 1e-7}
    (series,) = series_of(
        workloads=workload,
        systems="torus-2x2c2b2",
        algorithms="torus-ile",
        sizes="64kB",
        seeds=7,
        overrides=overrides,
    )
    (row,) = json.loads(run_jobs(series).read_text())
    graph = parasim.workloads.allreduce(8, 64e3, loops=2, reduction_s=1e-7)
    finish = parasim.simulate(graph, "torus-2x2c2b2", "torus-ile", seed=7, overrides=overrides).finish_s
    measured = [row[f"finish_{name}_s"] for name in ("mean", "std", "min", "max")]
    assert measured == [finish.mean(), finish.std(), finish.min(), finish.max()]
    assert PointStore("elsewhere").row(series.points[0]) | {"sweeps": ""} == row


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_systems_with_equal_settings_but_not_equal_results_share_no_point(series_of):
    """A label gets the cores that a graph needs, unless an override or a file sets them, even to the default."""
    Path("net.json").write_text(render_settings("ring-4c1"))
    planned = series_of(
        workloads={"kind": "train", "model": "gpt2-small", "layers": 2, "batch": 32},
        systems=["ring-4c1", "net.json"],
        overrides=[{}, {"cores": 1}],
        engine="flow",
        sizes=1,
    )
    alone = [PointStore(series.key).row(series.points[0])["finish_max_s"] for series in planned]
    assert len(set(alone)) == 2
    assert [PointStore().row(series.points[0])["finish_max_s"] for series in planned] == alone


@pytest.mark.filterwarnings("ignore:.*`sizes` does not apply")
@pytest.mark.parametrize(
    ("engine", "chances", "runs"), [("analytic", [1], 1), ("analytic", [0.5, 0.5], 3), ("flit", [1], 3)]
)
def test_seeds_share_a_run_only_if_it_draws_nothing(series_of, simulated, engine, chances, runs):
    build = Builder()
    branches = tuple(
        build.subroutine("branch", [build.instruction("work", "delay", seconds=1e-6 * n)], probability=chance)
        for n, chance in enumerate(chances, start=1)
    )
    work = build.instruction("choice", "conditional" if len(branches) > 1 else "call", subroutines=branches)
    messages = [end for source in range(3) for end in message(build, source, 3, 5000)]
    graph = graph_of(build, [loop(build, [work], 50), *messages])
    write_graph(graph, "graph.pb")
    (series,) = series_of(workloads="graph.pb", algorithms="default", engine=engine, seeds=[1, 2, 3])
    rows = json.loads(run_jobs(series).read_text())
    assert len(simulated) == runs
    for seed, row in enumerate(rows, start=1):
        alone = parasim.simulate(graph, "ring-4c1", engine=engine, seed=seed)
        assert (row["seed"], row["finish_mean_s"]) == (seed, alone.finish_s.mean())


def test_an_interrupted_series_resumes_without_repeats(series_of, simulated):
    with pytest.raises(KeyboardInterrupt):
        run_jobs(*series_of(sizes="1kB", seeds=[1, 2, 99]))
    run_jobs(*series_of(sizes="1kB", seeds=[1, 2, 3]))
    assert simulated == [1, 2, 3]


def test_a_damaged_stored_point_is_simulated_again(series_of, simulated):
    (point,) = series_of(sizes="1kB")[0].points
    row = PointStore("store").row(point)
    next(Path("store").rglob("*.json")).write_text("")
    assert PointStore("store").row(point) == PointStore("store").row(point) == row
    assert len(simulated) == 2


def test_a_failed_point_is_named_and_costs_no_other(series_of, simulated):
    workloads = ["allreduce", {"kind": "all-gather", "group_size": 3}]
    rows = run_jobs(*series_of(workloads=workloads, sizes="1kB", seeds=[1, 13, 14]))
    table.aggregate([rows], "results.csv")
    assert list(table.read_results("results.csv")["seed"]) == [1, 14]
    said = "\n".join(closing_lines("s"))
    assert "4 of 6 points failed" in said and "1 kB, seed 13: rank 2 waits" in said
    assert Path("results/s/failures.txt").read_text().count("group_size 3 does not divide") == 3
    assert not seals.seal_of(rows), "the next run must try again"


def test_a_warning_of_an_early_stage_reaches_every_row(series_of):
    run_jobs(*series_of(workloads="barrier", seeds=[1, 2]))
    with pytest.warns(parasim.ParaSimWarning, match=r"bidir-ring covers none.* \(4 of the points\)"):
        closing_lines("s")


def test_a_file_edited_after_planning_is_not_stored_under_the_old_digest(settings_of):
    write_graph(parasim.workloads.allreduce(4, 100), "graph.pb")
    settings = settings_of("studies: {a: {workloads: graph.pb, systems: ring-4, algorithms: bidir-ring}}")
    (series,) = Planner().series(settings.study("a"))
    write_graph(parasim.workloads.allreduce(4, 200), "graph.pb")
    (row,) = json.loads(run_jobs(series).read_text())
    assert "graph.pb changed after the study was planned" in row["error"]
    assert PointStore().stored(series.points[0]) is None


def test_an_engine_sees_the_overrides_that_a_rendered_config_has_absorbed(series_of):
    (series,) = series_of(engine="analytic", sizes=1, overrides={"/network/router/transfer_latency": 9})
    (row,) = json.loads(run_jobs(series).read_text())
    assert "transfer_latency" in row["error"]
