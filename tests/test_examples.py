"""The programs in examples/ run, and their answers are right."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from public import unpainted

import parasim

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs one in an empty folder, and gives its variables."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        with unpainted():
            return runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield run
    plt.close("all")


def test_the_readme_lists_each():
    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert [each.name for each in EXAMPLES.glob("*.py") if f"({each.name})" not in readme] == []


@pytest.mark.slow
def test_the_papers_figure_at_a_size_of_ones_own(example):
    table = example("paper_figure.py", "30kB")["table"]
    assert Path("results/my_figure/figure7.png") in map(Path, table.attrs["figures"])
    graph = parasim.workloads.allreduce(32, "30kB")
    assert len(table) == 3
    for row in table.itertuples():
        alone = parasim.simulate(graph, "torus-4x4c2b4", row.algorithm)
        assert row.finish_mean_s == pytest.approx(alone.finish_s.mean(), rel=1e-12)


def test_the_all_reduce_of_two_steps_wins_only_at_small_sizes(example):
    winners = example("own_allreduce.py", "8")["times_s"].idxmin(axis=1)
    assert winners.iloc[0] == "two_shot (ours)" != winners.iloc[-1]
    assert Path("own_allreduce.png").exists()


@pytest.mark.parametrize("arguments", [[], ["trace.%d.et"]])
def test_a_program_becomes_a_timeline(example, arguments):
    parasim.save(parasim.workloads.allreduce(4, "1MB"), "trace.%d.et")
    found = example("program_timeline.py", *arguments)
    drawn = [path.vertices[:, 0].max() for bars in found["axes"].collections for path in bars.get_paths()]
    assert max(drawn) == pytest.approx(found["explanation"].result.finish_s[0] * 1e6, abs=0.002)
    assert Path("timeline/rank0.png").exists()


def test_the_trace_of_one_rank_runs_on_several(example):
    parasim.save(parasim.workloads.allreduce(2, "1MB"), "trace.%d.et")
    assert len(example("program_timeline.py", "trace.0.et", "6")["explanation"].result.finish_s) == 6


@pytest.mark.slow
def test_the_logs_give_away_the_slow_nics_and_predict_the_larger_cluster(example, capsys):
    found = example("predict_cluster.py")
    assert found["fitted"].calibration["nic"] == 25e9
    graph = parasim.workloads.collective("all-reduce", ranks=128, size=4 * 2**30)
    true_s = parasim.simulate(graph, "dgx-h100 nic=200Gb/s").finish_s.max()
    assert found["predicted_s"][-1] == pytest.approx(true_s, rel=0.03)
    assert f"{found['predicted_s'][-1]:.3g}" in capsys.readouterr().out
    assert Path("predict_cluster.png").exists()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*hits nothing")
def test_each_fabric_has_its_cost_and_its_plans_speed(example):
    found = example("choose_fabric.py", "gpt2-small", "16")
    rows = found["table"].query("seed == 3 and faults != 'none'")
    assert len(rows) == 3
    for row in rows.itertuples():
        plan = dict(each.split("=") for each in row.plan_used.split() if "microbatches" not in each)
        graph = parasim.workloads.train("gpt2-small", ranks=16, processor="H100", **plan)
        fabric = parasim.Cluster(
            **found["cluster"], nodes=2, fabric=row.system_name, oversubscription=row.oversubscription
        )
        alone = parasim.simulate(graph, fabric, seed=3, faults=row.faults)
        assert row.tokens_per_s == pytest.approx(alone.tokens_per_s, rel=1e-9)
        assert row.cost == parasim.bill(fabric, found["prices"])["cost"]
    assert Path("results/choose_fabric/figure1.png").exists()
