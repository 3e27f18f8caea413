import itertools

import pytest

import parasim
from parasim.graph.io import write_graph
from parasim.report.figures import sweep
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
        ([], ""),
        ([SIZES], "Message size"),
        ([FAMILY, ALGORITHMS], "Ranks"),
        ([SYSTEMS, ALGORITHMS], ""),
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
    sweep.draw(table_of(rows), output)
    assert sorted(y for *_, y in output.plotted) == times
    assert len({place[:3] for place in output.plotted}) == len(points)
    panels = output.figures["1"].axes
    assert panels[0].get_xlabel() == x_label
    drawn = [y for axes in panels for line in axes.lines for y in line.get_ydata()]
    assert sorted(drawn + [bar.get_height() for axes in panels for bar in axes.patches]) == times


def test_a_workload_of_fixed_ranks_keeps_a_value_for_each_system_of_a_family(results_of, output):
    write_graph(parasim.workloads.allreduce(4, "1MB"), "four.pb")
    table = results_of(workloads=["allreduce", "four.pb"], sizes="1MB", systems="ring-c1", ranks=[4, 8])
    sweep.draw(table, output)
    assert table["finish_mean_s"].nunique() > 2
    assert sorted(y for *_, y in output.plotted) == sorted(table["finish_mean_s"])


@pytest.mark.parametrize("figure_set", FIGURE_SETS[:2], ids=lambda figure_set: figure_set.name)
def test_a_study_with_no_finished_point_still_gets_its_files(tmp_path, figure_set):
    aggregate([], tmp_path / "results.csv")
    draw_figures(figure_set.name, "$", tmp_path / "results.csv")
    assert {path.name for path in tmp_path.iterdir()} == {"results.csv", *figure_set.files}
