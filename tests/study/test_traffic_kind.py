"""Latency against load, from the config to the figure and the findings."""

import pytest
from study_jobs import run_jobs

import parasim
from parasim.report.figures import plots
from parasim.report.figures.chart import chart_of
from parasim.report.figures.default_plot import default_plot
from parasim.report.figures.drawing import figure_of
from parasim.report.page.findings import find
from parasim.report.points import options_of, points_of
from parasim.study.config.plots import Plot
from parasim.study.plan.estimates import Estimator
from parasim.study.results.table import aggregate, read_results
from parasim.study.run.stages import Bench

pytestmark = pytest.mark.filterwarnings("ignore:`sizes` does not apply")
TORNADO = {"kind": "traffic", "pattern": "tornado", "load": [0.2, 0.3, 0.4, 0.6]}


@pytest.fixture
def table_of(series_of):
    def run(**lists):
        aggregate([run_jobs(*series_of(**lists))], "results.csv")
        return read_results("results.csv")

    return run


def test_each_curve_ends_where_its_system_saturates(table_of):
    """Under tornado, a link of a ring of n carries the traffic of (n - 1) // 2 ranks."""
    table = table_of(workloads=TORNADO, systems=["ring-4", "ring-6", "ring-8", "ring-16"])
    points = points_of(table)
    rows = plots._rows_for(Plot(x="load", y="latency_s"), table, points)
    chart = chart_of(default_plot(rows, options_of(points)), rows, options_of(points))
    assert (chart.plot.x, chart.plot.y, chart.plot.series) == ("load", "latency_s", ["system_label"])
    assert [[mark.x for mark in curve] for curve in chart.panels[()].values()] == [
        [0.2, 0.3, 0.4, 0.6],
        [0.2, 0.3, 0.4],
        [0.2, 0.3],
    ]
    figure = figure_of(chart, "")
    assert [line.get_xdata()[1] for line in figure.axes[0].lines if line.get_marker() == "x"] == [
        0.6,
        0.4,
        0.2,
    ]
    assert len(figure.legends[0].get_texts()) == 4
    assert find(points).lines == [
        "Under traffic pattern=tornado: ring-4c1b1 carries a load of 0.6; ring-6c1b1 saturates between 0.4 and 0.6; "
        "ring-8c1b1 saturates between 0.3 and 0.4; ring-16c1b1 is saturated at a load of 0.2."
    ]


def test_a_graph_under_backgrounds_is_ranked_by_its_time_and_traffic_is_not(table_of):
    overrides = [{"send_order": "program", "background": each} for each in ("none", "uniform load=0.3")]
    table = table_of(workloads=["allreduce", TORNADO | {"load": 0.1}], sizes="100kB", overrides=overrides)
    of_graph = table[table["saturated"].isna()]
    graph = parasim.workloads.allreduce(4, "100kB")
    assert list(of_graph["finish_max_s"]) == pytest.approx(
        [parasim.simulate(graph, "ring-4", "bidir-ring", overrides=each).finish_s.max() for each in overrides]
    )
    assert list(table["delivered_rate"].dropna()) == pytest.approx([0.1, 0.1], rel=0.01)
    of_times, of_traffic = find(points_of(table)).lines
    assert "background=none is the fastest" in of_times
    assert "0 of 2 points" in of_traffic


def test_the_estimate_grows_with_the_load(series_of):
    costs = [
        Estimator().costs(each.points, Bench(each.setup))[each.points[0].run_key].simulation.seconds
        for each in series_of(workloads=TORNADO)
    ]
    assert costs[3] == pytest.approx(3 * costs[0], rel=0.01)
