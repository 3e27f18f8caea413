import json

import pytest
from study_jobs import run_jobs

import parasim
from parasim.search.plans.search import best_plan
from parasim.study.results.store import PointStore
from parasim.study.run import jobs
from parasim.study.run.orders import Order

OPTIONS = {
    "layers": 1,
    "sequence": 64,
    "samples": 8,
    "file_count": 4,
    "file_size": "1MB",
    "read_rate": "1GB/s",
}


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_a_study_gives_what_python_gives(series_of):
    entry = {"kind": "train", "model": "GPT-2", "sharding": ["strided", "contiguous"]} | OPTIONS
    lists = {"workloads": entry, "engine": "flow", "overrides": [{"placement": [2, 0, 1, 3]}]}
    rows = [PointStore().row(series.points[0]) for series in series_of(**lists)]
    assert [row["input_mean_s"] for row in rows] == pytest.approx([2e-3, 1e-3])
    assert rows[0]["workload"].startswith("gpt2-small layers=1")
    graph = parasim.workloads.train("gpt2", 4, **OPTIONS)
    result = parasim.simulate(graph, "ring-4c1", "bidir-ring", engine="flow", overrides=lists["overrides"][0])
    assert (rows[0]["finish_max_s"], rows[0]["warnings"]) == (result.finish_s.max(), "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("batch: 0", "line 2.*batch.*whole number"),
        ("epochs: 2", "also needs"),
        ("heads: 5", "must divide hidden"),
    ],
)
def test_options_are_checked_with_the_config(settings_of, options, cause):
    with pytest.raises(parasim.InputError, match=cause):
        settings_of(f"seeds: 1\nworkloads: {{kind: train, model: gpt2, {options}}}")


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_the_best_plan_is_searched_once_for_each_system(series_of):
    sizes = {"layers": 2, "hidden": 1024, "heads": 2, "context_parallel": 1}
    systems = [f"dgx-h100 gpus_per_node=1 nodes=2 nic={rate}Gb/s" for rate in (1, 8000)]
    entry = {"kind": "train", "model": "transformer", "plan": "best", "global_batch": 8} | sizes
    series = series_of(workloads=entry, systems=systems, algorithms="default", seeds=[1, 2])
    searches = []

    def search(*arguments):
        searches.append(arguments)
        return best_plan(*arguments)

    jobs.build_graphs(Order.of([point for each in series for point in each.points], []), search=search)
    rows = json.loads(run_jobs(*series).read_text())
    assert len(searches) == 2 and rows[0]["plan_used"] == rows[1]["plan_used"] != rows[2]["plan_used"]
    for row, system in zip(rows[::2], systems, strict=True):
        best = parasim.plan("transformer", system, global_batch=8, **sizes).iloc[0]
        assert (row["step_s"], row["fits"]) == (best["step_s"], "true")
        assert f"context_parallel=1 pipeline_parallel={best['pipeline_parallel']} " in row["plan_used"]
