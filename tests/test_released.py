"""A user's folder, as release 00fc281 stored it, opens, reports and reruns to the same numbers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from public import command, unpainted

import parasim

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")


@pytest.fixture
def stored(test_data, tmp_path, monkeypatch):
    """The folder as it was. The test works in a copy."""
    shutil.copytree(test_data / "released", tmp_path, dirs_exist_ok=True)
    for path in [tmp_path, *tmp_path.rglob("*")]:
        path.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    return test_data / "released"


def assert_keeps(stored, name, except_for=()):
    """The table has the stored one's columns, with the same values."""
    old = pd.read_csv(stored / name).drop(columns=list(except_for))
    pd.testing.assert_frame_equal(pd.read_csv(name)[old.columns], old, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("system", "finish_s"),
    [
        ("cluster.json", 0.00225615026),
        ("supersim_configs/leaf_spine.csv", 0.003154970833),
        ("supersim_configs/tapered_fat_tree.json", 0.002607537499),
        ("supersim_configs/two_servers.graphml", 0.002607537499),
    ],
)
def test_its_graph_takes_the_same_time_on_its_systems(stored, system, finish_s):
    assert parasim.simulate(parasim.load("step.pb"), system, engine="flow").finish_s.max() == finish_s


def test_its_traces_hold_the_same_work(stored):
    result = parasim.simulate(parasim.load("traces/step.%d.et"), "ring-4", engine="flow")
    assert result.bytes_sent.tolist() == [70_093_824] * 4
    assert result.finish_s.tolist() == [0.002587703433, 0.002596416935, 0.002587327232, 0.002587374062]


@pytest.mark.parametrize(
    ("name", "ranks", "finish_s"),
    [("rings.json", 8, 4.158505e-06), ("torus_ile_4x4c2.json", 32, 5.110715e-06)],
)
def test_its_translation_configs_give_the_same_times(stored, name, ranks, finish_s):
    graph = parasim.workloads.allreduce(ranks, "10kB")
    result = parasim.simulate(graph, "torus-c2b4", translation=f"translation_configs/{name}")
    assert result.finish_s.max() == finish_s


def test_its_results_get_their_pages_and_stay_as_they_are(stored):
    command("report")
    page, record = (
        Path("results/kept", name).read_text(encoding="utf-8") for name in ("report.html", "run.json")
    )
    assert all(text in page for text in ("my_ring.py:ring", "leaf_spine.csv", json.loads(record)["date"]))
    assert "kept/report.html" in Path("results/index.html").read_text(encoding="utf-8")
    for file in stored.glob("results/*/*"):
        assert file.relative_to(stored).read_bytes() == file.read_bytes()


def test_each_point_of_its_config_gives_the_stored_row(stored):
    rows = pd.read_csv("results/kept/results.csv")
    assert len(rows) == 8
    for number, row in enumerate(rows.to_dict("records"), start=1):
        with unpainted():
            again = json.loads(command("explain", "--study", "kept", "--row", number, "--json"))
        for column in ("finish_mean_s", "finish_min_s", "finish_max_s"):
            assert again[column] == row[column]


def test_its_policy_is_exported_and_learnt_again(stored):
    rules = command("export-policy", "policy.json", "ucc")
    assert "allreduce:0-46989:" in rules and "@knomial" in rules
    with unpainted():
        command("tune", "--table", "results/tune/results.csv", "--output", "from table")
        command("tune")
    assert_keeps(stored, "results/tune/results.csv", except_for=["made_on"])
    assert command("export-policy", "results/tune/policy.json", "ucc") == rules
    assert "recursive-doubling" in Path("from table/policy.json").read_text(encoding="utf-8")


@pytest.mark.slow
def test_its_study_reruns_to_the_same_tables(stored):
    shutil.rmtree("results/kept")
    done = subprocess.run([sys.executable, "-m", "parasim", "run", "kept"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name in ("results.csv", "summary.csv", "figures.csv"):
        assert_keeps(stored, f"results/kept/{name}")
    assert all(file.relative_to(stored).exists() for file in stored.glob("results/kept/*"))
