import json
from dataclasses import asdict
from pathlib import Path

import pytest

import parasim
import parasim.engines
from parasim.errors import ParaSimError
from parasim.graph.io import write_graph
from parasim.network.labels import render_settings
from parasim.study import jobs, outcome, table
from parasim.study.planning import Planner
from parasim.study.store import PointStore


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


def run_jobs(series):
    files, setup, output = jobs.stage_files(series), series.setup, Path(f"{series.key}.json")
    jobs.build_graphs(json.dumps([asdict(setup.workload), series.sizes]), files.graphs)
    jobs.render_system(json.dumps(asdict(setup.system)), files.system)
    jobs.render_translation(json.dumps(asdict(setup.translation)), files.translation)
    jobs.translate(series.to_json(), files.programs)
    jobs.simulate(series.to_json(), output)
    return output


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
        workloads={"kind": "train", "model": "gpt2-small", "layers": 2},
        systems=["ring-4c1", "net.json"],
        overrides=[{}, {"cores": 1}],
        engine="flow",
        sizes=1,
    )
    alone = [PointStore(series.key).row(series.points[0])["finish_max_s"] for series in planned]
    assert len(set(alone)) == 2
    assert [PointStore().row(series.points[0])["finish_max_s"] for series in planned] == alone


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
    files = [run_jobs(series) for series in series_of(workloads=workloads, sizes="1kB", seeds=[1, 13, 14])]
    table.aggregate(files, "results.csv")
    assert list(table.read_results("results.csv")["seed"]) == [1, 14]
    with pytest.raises(ParaSimError, match="4 of 6 points failed") as failure:
        outcome.conclude(files, Path())
    assert "1 kB, seed 13: rank 2 waits" in str(failure.value)
    assert Path("failures.txt").read_text().count("group_size 3 does not divide") == 3
    assert not any(file.exists() for file in files), "the next run must try again"


def test_a_warning_of_an_early_stage_reaches_every_row(series_of):
    output = run_jobs(*series_of(workloads="barrier", seeds=[1, 2]))
    with pytest.warns(parasim.ParaSimWarning, match=r"bidir-ring covers none.* \(4 of the points\)"):
        outcome.conclude([output], Path())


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
