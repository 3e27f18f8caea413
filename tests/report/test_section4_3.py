import pytest

from parasim.io.resources import packaged
from parasim.report.paper import section4_3
from parasim.study import layout
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore

FLIT = "/workload/applications/0/graph_terminal/bytes_per_flit"


def test_the_study_shows_the_published_gap_and_the_matched_pair(tmp_path, monkeypatch, table_of, output):
    monkeypatch.chdir(tmp_path)
    study = Settings.read([packaged(layout.CONFIG)], {"seeds": 1}).study("section4_3")
    rows = [
        PointStore().row(each.points[0]) | {"sweeps": each.runs[0][2][0]} for each in Planner().series(study)
    ]
    section4_3.draw(table_of(rows), output)
    cases = section4_3.tabulate(table_of(rows))
    assert cases[["model", "iterations", "bytes_per_flit", "allreduce"]].to_numpy().tolist() == [
        ["paragraph", 2, 128, "bidir-ring"],
        ["paragraph", 2, 8, "bidir-ring"],
        ["paragraph", 2, 8, "dissemination"],
        ["paragraph", 4, 8, "dissemination"],
        ["native", 4, 8, "dissemination"],
    ]
    assert (cases.error_percent.abs() < 2).all()
    assert cases.times_native[[0, 3]].tolist() == pytest.approx([2.78, 1.015], rel=0.02)
    assert [y for *_, y in output.plotted] == cases.total_s.tolist()


def test_a_case_is_set_against_the_native_one_of_its_own_system(table_of):
    cases = [("stencil model=native", "a", 2.0), ("stencil", "a", 6.0), ("stencil", "b", 8.0)]
    rows = [dict(zip(("workload", "system", "finish_max_s"), case, strict=True)) for case in cases]
    assert section4_3.tabulate(table_of(rows))["times_native"].fillna(0).tolist() == [1, 3, 0]


@pytest.mark.parametrize(
    "change",
    [
        {"system": "torus-8x8c1b2"},
        {"overrides": f"{FLIT}=8 cores=2"},
        {"processor": "A100"},
        {"workload": "stencil iterations=2 compute_s=0.001 reduction_s=1e-08"},
        {"workload": "stencil grid=[8, 8] iterations=2 reduction_s=1e-08"},
        {"workload": "stencil iterations=many"},
        {"workload": "my $own"},
    ],
)
def test_supersim_is_quoted_only_for_what_it_ran(table_of, output, change):
    usual = {"workload": "stencil iterations=2 reduction_s=1e-08", "system": "torus-4x4c4b2", "sweeps": "a"}
    usual |= {"overrides": "", "processor": "", "finish_max_s": 4e-5}
    table = table_of([usual, usual | change])
    assert section4_3.tabulate(table).supersim_total_s.notna().tolist() == [True, False]
    section4_3.draw(table, output)
    assert len(output.figures["1"].axes[0].patches) == 2
