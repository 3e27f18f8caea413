import itertools

import pytest

import parasim
from parasim.graph.io import write_graph
from parasim.report.figures import plots
from parasim.report.figures.figure_sets import FIGURE_SETS
from parasim.report.figures.output import draw_figures
from parasim.study.results.table import aggregate

FAMILY = [{"system_family": "ring-c1", "system": f"ring-{ranks}c1", "ranks": ranks} for ranks in (4, 8)]
SIZES = [{"bytes": size} for size in (0.0, 1e3, 1e6)]
ALGORITHMS = [{"algorithm": "a"}, {"algorithm": "_b"}]
SYSTEMS = [{"system": "ring-4c1", "ranks": 4}, {"system": "mesh-8c1", "ranks": 8}]
OTHERS = [{"processor": "A100"}, {"processor": "V100"}], [{"overrides": ""}, {"overrides": "/a=1"}]
WITH_A_FILE = [
    *({"workload": "allreduce"} | size for size in SIZES),
    {"workload": "a.pb", "bytes": float("nan")},
]


@pytest.mark.parametrize(
    ("lists", "x_label"),
    [
        ([], "Algorithm"),
        ([SIZES], "Message size"),
        ([FAMILY, ALGORITHMS], "Ranks"),
        ([SYSTEMS, ALGORITHMS], "System"),
        ([SIZES, FAMILY, *OTHERS], "Message size"),
        ([WITH_A_FILE, ALGORITHMS], "Message size"),
    ],
)
def test_whichever_lists_vary_each_point_is_drawn_on_its_own(table_of, output, lists, x_label):
    points = [dict(item for part in parts for item in part.items()) for parts in itertools.product(*lists)]
    times = [10.0 * (index + 1) for index in range(len(points))]
    rows = [
        point | {"seed": seed, "finish_mean_s": time + offset}
        for point, time in zip(points, times, strict=True)
        for seed, offset in ((1, -1), (2, 1))
    ]
    plots.draw(table_of(rows), output)
    assert sorted(y for *_, y in output.plotted) == times
    assert len({place[:3] for place in output.plotted}) == len(points)
    panels = output.figures["1"].axes
    assert panels[-1].get_xlabel() == x_label
    drawn = [y for axes in panels for line in axes.lines for y in line.get_ydata()]
    assert sorted(drawn + [bar.get_height() for axes in panels for bar in axes.patches]) == times


def test_two_further_lists_make_rows_and_columns_with_one_scale(table_of, output):
    lists = itertools.product(SIZES, ALGORITHMS, SYSTEMS, OTHERS[0])
    rows = [a | b | c | d | {"finish_mean_s": 30.0 + index} for index, (a, b, c, d) in enumerate(lists)]
    plots.draw(table_of([row for row in rows if (row["ranks"], row["processor"]) != (4, "V100")]), output)
    grid = output.figures["1"].axes
    assert [axes.get_title() for axes in grid] == ["A100", "V100", "", ""]
    assert [text.get_text() for axes in grid for text in axes.texts] == ["ring-4c1", "mesh-8c1"]
    assert [axes.axison for axes in grid] == [True, False, True, True]
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in grid if axes.axison}) == 1


def test_panels_that_could_not_be_read_are_left_to_the_table(table_of, output):
    names = [
        {key: f"{key}{index}" for key in keys} for keys in (["workload"], ["system"]) for index in range(5)
    ]
    lists = itertools.product(SIZES[1:], ALGORITHMS, names[:5], names[5:])
    plots.draw(table_of([a | b | c | d | {"finish_mean_s": 1.0} for a, b, c, d in lists]), output)
    assert sum(axes.axison for axes in output.figures["1"].axes) == 5
    assert len(output.plotted) == 100
    assert "only workload0 is shown: 5 of 25 panels" in output.remarks[0]


def test_a_workload_of_fixed_ranks_keeps_a_value_for_each_system_of_a_family(results_of, output):
    write_graph(parasim.workloads.allreduce(4, "1MB"), "four.pb")
    table = results_of(workloads=["allreduce", "four.pb"], sizes="1MB", systems="ring-c1", ranks=[4, 8])
    plots.draw(table, output)
    assert table["finish_mean_s"].nunique() > 2
    assert sorted(y for *_, y in output.plotted) == sorted(table["finish_mean_s"])


@pytest.mark.parametrize("figure_set", FIGURE_SETS[:2], ids=lambda figure_set: figure_set.name)
def test_a_study_with_no_finished_point_still_gets_its_files(tmp_path, figure_set):
    aggregate([], tmp_path / "results.csv")
    draw_figures(figure_set.name, "$", tmp_path / "results.csv")
    assert {path.name for path in tmp_path.iterdir()} == {"results.csv", *figure_set.files}
