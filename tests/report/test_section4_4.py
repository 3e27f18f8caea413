import pandas as pd
import pytest

from parasim.io.resources import packaged
from parasim.report.paper import section4_4
from parasim.study import layout
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore


def test_only_the_direct_exchange_feels_the_taper_under_linear_placement(
    tmp_path, monkeypatch, table_of, output
):
    monkeypatch.chdir(tmp_path)
    small = {
        "seeds": 1,
        "workloads": "all-reduce",
        "sizes": "100MB",
        "systems": ["fattree-4c8", "fattree-4c8t4"],
    }
    study = Settings.read([packaged(layout.CONFIG)], small).study("section4_4")
    points = [each.points[0] for each in Planner().series(study)]
    rows = [PointStore().row(point) for point in points if "linear" in point.columns["overrides"]]
    section4_4.draw(table_of(rows).assign(sweeps="figure13; figure14"), output)

    cases = pd.read_csv(tmp_path / "table.csv").query("figure == 13")
    vectors = (
        cases.groupby("algorithm")["time_s"].agg(list).map(lambda times: [t * 25e9 / 1e8 for t in times])
    )
    assert vectors["in-network"] == pytest.approx([1, 1], rel=0.03)
    assert vectors["unidir-ring"] == pytest.approx([2 * 31 / 32] * 2, rel=0.03)
    # In each of two phases, 8 ranks send 24/32 of a vector over 2 links.
    untapered, tapered = vectors["direct"]
    assert tapered == pytest.approx(2 * 8 * 24 / 32 / 2, rel=0.05)
    assert 2 * 31 / 32 < untapered < tapered / 2
    for number in ("13", "14"):
        assert "not a reproduction" in output.figures[number].get_suptitle()
        plotted = [y for figure, *_, y in output.plotted if figure == number]
        assert sorted(plotted) == pytest.approx(sorted(cases["time_s"]))
