"""`explain`, `compare`, `tune` and `run_study`, as a program calls them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmark_logs import nccl_log
from public import unpainted

import parasim
from parasim import InputError

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")]


def test_an_explanation_has_the_numbers_of_simulate_and_the_files_of_its_tables():
    arguments = parasim.workloads.allreduce(4, "1MB"), "dgx-h100 gpus_per_node=1"
    faults = [{"nic_of_rank": 2, "share": 0.1}]
    explanation, result = (
        parasim.explain(*arguments, faults=faults),
        parasim.simulate(*arguments, faults=faults),
    )
    assert "rank 2" in explanation.by_link()["link"][0]
    assert explanation.by_rank()["finish_s"].tolist() == pytest.approx(result.by_rank()["finish_s"].tolist())
    assert explanation.critical_path()["total_s"].sum() == pytest.approx(result.finish_s.max())
    with unpainted():
        explanation.write("out", timeline_ranks=np.array([1]))
    assert pd.read_csv("out/links.csv")["link"].tolist() == explanation.by_link()["link"].tolist()
    with pytest.raises(InputError, match="timeline_ranks: name some of the ranks 0 to 3"):
        explanation.write("out", timeline_ranks=[4])
    with pytest.raises(InputError, match="only a training step"):
        explanation.pipeline_figure()


@pytest.mark.parametrize(
    "fault",
    [
        {"rank": 2, "slowdown": 3},
        {"rank": 2, "slowdown": 3, "from_s": 5e-5, "until_s": 2e-4},
        {"jitter": 0.5},
    ],
)
def test_the_critical_path_has_the_longer_computation_of_a_slow_rank(fault):
    graph = parasim.workloads.allreduce(4, "1MB", delay_s=1e-4, loops=3)
    explanation = parasim.explain(graph, "dgx-h100", faults=[fault], seed=3)
    path = explanation.critical_path()
    assert path["total_s"].sum() == pytest.approx(explanation.result.finish_s.max())
    computed_s = path["total_s"][path["activity"] == "compute"].sum()
    assert computed_s > 3.3e-4
    if "rank" in fault:
        assert computed_s == pytest.approx(explanation.result.compute_s[2])


def test_a_comparison_takes_a_cluster_and_gives_its_errors():
    graph = parasim.workloads.collective("all-reduce", ranks=4, size=2**30)
    cluster = parasim.Cluster(node="dgx-a100", gpus_per_node=4)
    simulated_us = parasim.simulate(graph, cluster).finish_s.max() * 1e6
    Path("a.log").write_text(nccl_log({2**30: 2 * simulated_us}))
    comparison = parasim.compare(Path("a.log"), cluster)
    assert comparison.table["error"].tolist() == pytest.approx([-0.5], abs=1e-4)
    assert comparison.errors["median_error"].tolist() == pytest.approx([0.5], abs=1e-4)
    assert comparison.calibration is None
    assert comparison.figure()._repr_png_().startswith(b"\x89PNG")  # a notebook shows it without pyplot

    only_read = parasim.compare(["a.log"])
    assert only_read.table["measured_s"].tolist() == comparison.table["measured_s"].tolist()
    with pytest.raises(InputError, match="nothing was simulated"):
        only_read.figure()


@pytest.mark.parametrize(
    ("logs", "options", "message"),
    [
        ([], {}, "no logs"),
        (3, {}, "a log must be a path"),
        ("a.log", {"calibrate": True}, "must be a path"),
        ("a.log", {"calibrate": "a.log/fit.json"}, "cannot write it"),
        ("a.log", {"ranks": 0}, "ranks"),
        ("a.log", {"system": "ring-4", "overrides": ["cores=2"]}, "overrides must map"),
    ],
)
def test_compare_refuses(logs, options, message):
    Path("a.log").write_text(nccl_log({1024: 10}))
    with pytest.raises(InputError, match=message):
        parasim.compare(logs, **options)


def test_a_tuning_gives_the_rules_that_its_policy_then_follows():
    sizes, algorithms = np.array([100, 1e7]), ("bidir-ring", "recursive-doubling")
    tuning = parasim.tune({"systems": "ring-8", "sizes": sizes, "algorithms": algorithms, "engine": "flow"})
    assert tuning.rules["algorithm"].tolist() == ["recursive-doubling", "bidir-ring"]
    assert len(tuning.table) == 4
    assert not Path("results/tune").exists()
    with unpainted():
        tuning.write()
    result = parasim.simulate(parasim.workloads.allreduce(8, 1e7), "ring-8", "auto", engine="flow")
    assert result.algorithms == {"all-reduce": "bidir-ring"}


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ("exampel", {}, "Did you mean 'example'"),
        ({"size": "1MB"}, {}, "the study: size: unknown key 'size'. Did you mean 'sizes'"),
        ("example", {"sizes": "1 parsec"}, "the study: sizes"),
        ({"algorithms": [print]}, {}, "the study: algorithms: .* file.py:function"),
        ({"sizes": range(10**12)}, {}, "more than ParaSim's limit"),
        ({"sizes": float("nan")}, {}, "finite"),
        (["example"], {}, "a dict of its keys, or its name"),
        ("example", {"name": "other"}, "`name` is for"),
        ("example", {"cores": 0}, "cores"),
    ],
)
def test_a_study_is_checked_before_anything_runs(study, options, message):
    with pytest.raises(InputError, match=message):
        parasim.run_study(study, **options)
    assert not any(Path().iterdir())


@pytest.mark.slow
def test_a_dict_takes_nothing_from_the_config_and_a_failed_point_costs_no_other():
    Path("config").mkdir()
    Path("config/config.yaml").write_text(json.dumps({"seeds": [5, 6]}))
    Path("mine.py").write_text(
        "def picky(schedule):\n"
        "    assert schedule.size < 5000, 'too large'\n"
        "    schedule.send(schedule.positions, 1 - schedule.positions, reduce=True)\n"
    )
    study = {"systems": parasim.Cluster(gpus_per_node=2), "ranks": range(2, 3), "algorithms": "mine.py:picky"}
    with pytest.warns(parasim.ParaSimWarning, match=r"(?s)1 of 2 points failed.*too large"):
        table = parasim.run_study(study, sizes=["1kB", "1MB"], name="my study")
    assert table[["ranks", "bytes", "seed"]].to_numpy().tolist() == [[2, 1000, 1]]
    assert table.attrs["figures"] == ["results/my study/figure1.png"]
