import json
import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from parasim import InputError
from parasim.report.figures import plots
from parasim.report.figures.chart import chart_of
from parasim.report.figures.figure_sets import find_figure_set
from parasim.report.figures.output import draw_figures, house_style
from parasim.report.figures.scales import Quantity, round_log_ticks
from parasim.report.page.study_page import write_page
from parasim.report.points import points_of
from parasim.study.config.model import Settings
from parasim.study.config.plots import Plot
from parasim.study.plan.planning import Planner
from parasim.study.results.columns import MEASURES, TAKEN
from parasim.study.results.record import Record, settings_text
from parasim.study.results.table import aggregate, read_results

LISTS = {
    "sizes": ["1kB", "2kB"],
    "systems": [{"name": "$ring$", "system": "ring-c1"}],
    "ranks": [4, 8],
    "algorithms": ["bidir-ring", {"algorithm": "sra-knomial", "radix": [2, 3]}],
    "seeds": [1, 3],
}


def study_of(folder, *entries, **lists):
    (folder / "c.yaml").write_text(
        yaml.safe_dump({"studies": {"s": LISTS | lists | {"plots": list(entries)}}})
    )
    return Settings.read([folder / "c.yaml"]).study("s")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With results in which a run takes bytes × ranks × radix × seed, where the ring's radix counts as 5."""
    folder = tmp_path_factory.mktemp("study")
    rows = [point.columns for series in Planner().series(study_of(folder)) for point in series.points]
    for row in rows:
        time = row["bytes"] * row["ranks"] * row.get("radix", 5) * row["seed"]
        row |= {"finish_mean_s": time, "finish_max_s": 2 * time, "sweeps": "", "engine": "flit"}
        row["algorithms_used"] = f"all-reduce: {row['algorithm']}"
    (folder / "rows.json").write_text(json.dumps(rows))
    aggregate([folder / "rows.json"], folder / "results.csv")
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    runs = read_results(folder / "results.csv")
    return plots._rows_for(Plot(x="bytes"), runs, points_of(runs))


@pytest.fixture
def plotted(folder, output):
    def draw(**entry):
        study = study_of(folder, entry)
        Planner().series(study)
        output.plots = study.plots
        with house_style():
            plots.draw(read_results(folder / "results.csv"), output)
        return {(figure, series, x): y for figure, series, x, y in output.plotted}

    return draw


def test_a_line_runs_over_the_ranks_of_a_named_family_and_other_lists_become_panels(plotted, output):
    values = plotted(x="ranks", y="finish_max_s", series="system", where={"algorithm": "Bidir-Ring"})
    assert values == {
        (f"1 {size} kB", "$ring$", ranks): 2 * size * 1000 * ranks * 5 * 2
        for size in (1, 2)
        for ranks in (4, 8)
    }
    figure = output.figures["1"]
    assert figure.axes[0].get_ylabel() == "Last rank's finish time (s)"
    (name,) = figure.legends[0].get_texts()
    assert (name.get_text(), name.get_parse_math()) == ("$ring$", False)
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert {y for x, y in band if x == 4} == {40_000, 120_000}


def test_an_entry_without_the_option_on_the_axis_is_a_level_line(plotted):
    values = plotted(x="radix", series="algorithm", where={"sizes": "1 kB", "ranks": 4, "seed": 3})
    assert values == {
        ("1", "bidir-ring", 2): 60_000,
        ("1", "bidir-ring", 3): 60_000,
        ("1", "sra-knomial", 2): 24_000,
        ("1", "sra-knomial", 3): 36_000,
    }


@pytest.mark.parametrize(
    ("entry", "ratios"),
    [
        ({"x": "bytes", "series": "algorithm", "baseline": "bidir-ring"}, {1, 0.4, 0.6}),
        ({"x": "radix", "series": "algorithm", "baseline": "sra-knomial radix=2"}, {2.5, 1, 1.5}),
        ({"x": "ranks", "series": "algorithm", "baseline": {"ranks": 4}, "kind": "heat map"}, {1, 2}),
        ({"x": "seed", "series": "algorithm", "baseline": {"seed": 1}}, {1, 3}),
        ({"x": "finish_max_s", "series": "algorithm", "baseline": {"radix": 2}}, {2.5, 1, 1.5}),
    ],
)
def test_a_baseline_divides_each_point_by_its_like(plotted, entry, ratios):
    assert set(plotted(where={"bytes": 1000}, **entry).values()) == ratios


def test_each_kind_draws_the_values_that_it_records(plotted, output):
    for kind, drawn in {
        "bars": lambda axes: [bar.get_height() for bar in axes.patches],
        "scatter": lambda axes: [
            y for line in axes.lines if line.get_linestyle() == "None" for y in line.get_ydata()
        ],
        "heatmap": lambda axes: axes.collections[0].get_array().T.ravel()[[0, 3, 1, 4, 2, 5]].tolist(),
    }.items():
        output.plotted.clear()
        values = plotted(kind=kind, x="bytes", series="algorithm", where={"ranks": 4}, log="y")
        assert (
            drawn(output.figures["1"].axes[0]) == list(values.values()) == [4e4, 8e4, 16e3, 32e3, 24e3, 48e3]
        )
        assert output.figures["1"].axes[-1].get_yscale() == "log"


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(
    st.permutations(["bytes", "ranks", "algorithm", "system", "radix"]), st.integers(1, 3), st.integers(3, 5)
)
def test_whatever_a_plot_names_each_point_has_a_place_of_its_own(rows, columns, series_end, panels_end):
    plot = Plot(x=columns[0], series=columns[1:series_end], panels=columns[3:panels_end])
    chart = chart_of(plot, rows, {"radix": "algorithm"})
    lines = [marks for panel in chart.panels.values() for marks in panel.values()]
    assert all(len({mark.x for mark in marks}) == len(marks) for marks in lines)
    assert {mark.y for marks in lines for mark in marks} == {row["time_s"] for row in rows}
    assert sum(map(len, lines)) >= len(rows)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            {"x": "radx"},
            "plot 2: unknown column 'radx'. Did you mean 'radix'. Allowed: workload, .*radix, .*finish_max_s",
        ),
        ({"x": "bytes", "where": {"rank": 4}}, "Did you mean 'ranks'"),
        ({"x": "bytes", "where": {"ranks": [4, 5]}}, "where: unknown value of ranks: 5. Allowed: 4, 8"),
        ({"x": "bytes", "where": {"algorithm": "bidir-ring", "radix": 2}}, "no point has all the values"),
        ({"x": "bytes", "series": "algorithm", "baseline": "bidir"}, "Did you mean 'bidir-ring'"),
        (
            {"x": "bytes", "series": "algorithm", "baseline": "sra-knomial"},
            "several points, which differ in algorithm",
        ),
        ({"x": "bytes", "baseline": {"workload": "allreduce"}}, "no point differs"),
        ({"x": "bytes", "y": "algorithm"}, "y must be a number"),
        ({"x": "bytes", "y": "ranks", "kind": "heatmap"}, "Give ranks, its rows, as `series`"),
        ({"x": "system", "log": "x"}, "cannot be logarithmic"),
        ({"x": "system", "panels": "seed"}, r"24 panels .* ranks \(2 values\), .*seed \(2 values\)"),
        ({"x": "bytes", "series": "sizes"}, r"line \d+: .*bytes is given twice"),
        ({"x": "bytes", "kind": "pie"}, "Allowed: line, bar, scatter, heatmap"),
        ({"y": "finish_max_s"}, "x: this key is required"),
    ],
)
def test_a_bad_plot_is_refused_when_the_study_is_planned(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        Planner().series(study_of(tmp_path, {"x": "bytes"}, entry))


def test_plots_and_a_set_of_figures_exclude_each_other():
    with pytest.raises(InputError, match="`plots` and `figures: collectives`"):
        find_figure_set("collectives", plots=1)


def test_a_plot_changes_no_job_but_the_drawing(tmp_path):
    plain, with_plot = (
        study_of(tmp_path),
        study_of(tmp_path, {"x": "sizes", "log": [], "where": {"ranks": 4}}),
    )
    assert Planner().series(plain) == Planner().series(with_plot)
    (tmp_path / "again.yaml").write_text(settings_text(with_plot))
    assert Settings.read([tmp_path / "again.yaml"]).study("s").plots == with_plot.plots


def test_a_plot_of_a_result_that_no_point_has_costs_no_other_figure(folder):
    entries = [
        {"x": "bytes", "y": "bound_s"},
        {"x": "bytes", "series": ["algorithm", "ranks"], "where": {"radix": 2}},
    ]
    remarks = draw_figures(None, "A title", folder / "results.csv", entries)
    assert remarks == ["figure1 is empty: no point has bound_s"]
    assert all((folder / file).exists() for file in find_figure_set(None, 2).files)
    Record("s", "A title", "sweep", plots=entries).write(folder)
    assert "Finish time against message size, by algorithm and ranks." in write_page(folder).path.read_text()


def test_every_column_of_a_run_is_known_to_plots(results_of):
    table = results_of(engine="analytic")
    assert set(points_of(table).columns) | set(table.columns) <= TAKEN
    assert set(table.select_dtypes("number").columns) - set(MEASURES) == {"ranks", "bytes", "seed"}


@given(st.floats(1e-9, 1e3), st.floats(1.1, 1e9), st.integers(4, 7))
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
def test_a_logarithmic_axis_has_a_readable_number_of_round_ticks(low, ratio, most):
    ticks = round_log_ticks(low, low * ratio, most)
    assert 1 <= len(ticks) <= most
    assert all(low <= tick <= low * ratio and math.isclose(tick, float(f"{tick:.3g}")) for tick in ticks)


@pytest.mark.parametrize(
    ("column", "value", "label", "text"),
    [
        ("finish_max_s", 3e-5, "y (µs)", "30"),
        ("sent_mean_bytes", 4e6, "y (MB)", "4"),
        ("busbw_gb_per_s", 40, "y (GB/s)", "40"),
        ("bound_share", 0.07, "y (%)", "7"),
        ("tokens_per_s", 12000, "y", "12,000"),
    ],
)
def test_an_axis_has_the_unit_that_its_column_names(column, value, label, text):
    quantity = Quantity.of("y", column, [value])
    assert (quantity.label, quantity.text(value)) == (label, text)


def test_entries_that_share_a_name_and_an_option_stay_apart(results_of, output):
    entries = [{"loops": [1, 2]}, {"delay_s": 1}]
    table = results_of(
        workloads=[{"kind": "allreduce", "name": "w"} | each for each in entries], engine="analytic"
    )
    output.plots = [Plot(x="loops", series="workload")]
    plots.draw(table, output)
    assert len({each[:3] for each in output.plotted}) == 3


def test_a_system_without_an_option_stands_in_each_of_its_panels(table_of, output):
    entries = [{"system_name": "rail", "taper": taper, "options": "system: taper"} for taper in (1, 3)]
    entries.append({"system_name": "flat", "options": ""})
    runs = [
        entry | {"system": f"s{index}-{ranks}", "ranks": ranks, "finish_mean_s": ranks + index}
        for index, entry in enumerate(entries)
        for ranks in (10, 20)
    ]
    output.plots = [Plot(x="ranks", series="system", baseline="flat")]
    plots.draw(table_of(runs), output)
    assert [each for each in output.plotted if each[2] == 10] == [
        ("1 taper=1", "rail", 10, 10 / 12),
        ("1 taper=1", "flat", 10, 1),
        ("1 taper=3", "rail", 10, 11 / 12),
        ("1 taper=3", "flat", 10, 1),
    ]
