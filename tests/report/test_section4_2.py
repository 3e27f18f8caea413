import pandas as pd
import pytest

from parasim.io.resources import packaged
from parasim.report.figures.output import FigureFolder
from parasim.report.paper import section4_2, step_bars
from parasim.study.config import hlo_examples
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore

STEP = {"workload": "mine", "bytes": float("nan"), "sweeps": "", "finish_mean_s": 9.0, "compute_mean_s": 7.0}
TRACED = STEP | {"program_compute_s": 6.0, "trace": "mine.csv", "traced_ranks": 4}
TRACED |= {"traced_compute_s": 6.0, "traced_communication_s": 2.0, "roofline_compute_s": 1.0}


def plotted(output):
    assert len({each[:3] for each in output.plotted}) == len(output.plotted)
    return {each[:3]: each[3] for each in output.plotted}


def test_the_bars_of_a_traced_and_an_untraced_app(table_of, output):
    section4_2.draw(table_of([TRACED, STEP | {"workload": "module"}]), output)
    assert plotted(output) == pytest.approx(
        {
            ("9", "ParaGraph + compute roofline", "mine"): 100 * (1 + 3) / 8,
            ("9", "ParaGraph + compute trace", "mine"): 100 * (6 + 3) / 8,
            ("9", "Trace", "mine"): 100,
            ("10", "bidir-ring", "mine"): 100 * 3 / 2,
            ("11", "AllReduce fraction", "mine"): 100 * 2 / 8,
            ("11", "Simulated fraction, ring-4c1 bidir-ring", "module"): 100 * 2 / 9,
            ("12", "ring-4c1 bidir-ring", "mine"): 3,
            ("12", "ring-4c1 bidir-ring", "module"): 2,
        }
    )
    assert "want of a trace: module" in output.figures["9"].get_suptitle()
    assert not output.remarks


def test_without_any_trace_figures_9_and_10_say_so(table_of, output):
    section4_2.draw(table_of([STEP]), output)
    assert {figure for figure, _, _ in plotted(output)} == {"11", "12"}
    assert "needs a profile" in output.figures["10"].texts[0].get_text()


def test_the_step_of_an_app_without_a_profile_is_its_last_ranks(table_of, output):
    section4_2.draw(table_of([STEP | {"finish_max_s": 10.0}]), output)
    assert sorted(plotted(output).values()) == [10 - 7, 100 * 3 / 10]


def test_seeds_are_averaged_and_nothing_else_is(table_of, output):
    rows = [
        TRACED
        | {"processor": processor, "system": system, "ranks": ranks, "seed": seed, "finish_mean_s": 8 + seed}
        for processor in ("V100", "A100")
        for system, ranks in (("ring-4c1", 4), ("ring-8c1", 8))
        for seed in (1, 2)
    ]
    section4_2.draw(table_of(rows), output)
    assert [y for (figure, _, _), y in plotted(output).items() if figure == "12"] == [3.5] * 4
    assert [axes.get_title() for axes in output.figures["10"].axes] == ["V100", "A100"]
    assert "traced on 4" in output.figures["10"].axes[0].get_xticklabels()[0].get_text()


def test_the_paper_is_compared_by_profile_and_only_on_its_processor(table_of):
    dlrm = TRACED | {"trace": "hlo_after_optimizations_dlrm_32_tpuv3_stats.csv", "system": "torus-8x4c2b4"}
    rows = [  # the paper has the torus algorithm ahead
        dlrm | {"processor": processor, "algorithm": algorithm, "finish_mean_s": time}
        for processor in ("TPUv3", "A100")
        for algorithm, time in (("ring-2d-grid", 7), ("torus-ile", 8))
    ]
    summary = step_bars.summarise(step_bars.bars_of(table_of(rows))).set_index("figure")
    assert set(summary["setting"]) == {"TPUv3"}
    assert summary.loc["10", ["rankings", "rankings_as_in_paper"]].tolist() == [1, 0]
    assert summary.loc["11", "max_error"] == pytest.approx(30.72001 - 25)


def test_dlrm_and_nmt_of_the_config_match_the_paper(test_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("dlrm", "nmt"):
        example = hlo_examples.named_by(f"hlo-examples:hlo_after_optimizations_{name}_32_tpuv3_stats.csv")
        hlo_examples.fetch(example, "", str(test_data / "hlo-examples"))
    rows = [
        PointStore().row(series.points[0]) | {"sweeps": "; ".join(sweeps)}
        for series in Planner().series(Settings.read([packaged("config/config.yaml")]).study("section4_2"))
        for app, sweeps in [(series.setup.columns["workload"], series.runs[0][2])]
        if app == "dlrm" or (app == "nmt" and "figure9" in sweeps)
    ]
    output = FigureFolder(tmp_path, "")
    output.save = lambda number, figure: None
    section4_2.draw(pd.DataFrame(rows).astype({"bytes": float}), output)
    summary = pd.read_csv(tmp_path / "comparison_summary.csv", index_col="figure")
    assert summary["bars"].to_dict() == {9: 4, 10: 4, 11: 2, 12: 9}
    assert (summary["max_error"] < pd.Series({9: 5, 10: 18, 11: 0.02, 12: 12})).all()
    assert summary["rankings_as_in_paper"].tolist() == [0, 1, 0, 4]
