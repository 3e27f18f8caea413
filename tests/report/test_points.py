from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parasim.errors import InputError
from parasim.report.figures.figure_sets import FIGURE_SETS, find_figure_set
from parasim.report.points import along, points_of, telling_apart
from parasim.report.selection import name_of

CHANGES = [
    {"workload": "other"},
    {"system": "ring-8c1"},  # with the ranks and the family of the first
    {"bytes": 1000.25},
    {"processor": "A100"},
    {"overrides": "placement=random"},
    {"faults": "jitter=0.1"},
    {"engine_asked": "flow"},
    {"algorithm": "other"},
]
USUAL = {"workload": "w", "system": "ring-4c1", "system_family": "ring-c1", "bytes": 1e3, "processor": ""}
USUAL |= {"overrides": "", "faults": "", "engine_asked": "flit", "algorithm": "a"}


def runs_of(points):
    """Two seeds a point, whose mean is a power of 4, so that no mean of several points is one."""
    return [
        USUAL | point | {"seed": seed, "finish_mean_s": 4.0**place * share}
        for place, point in enumerate(points)
        for seed, share in ((1, 0.5), (2, 1.5))
    ]


def test_a_point_has_the_mean_and_range_of_its_seeds_and_the_rate_of_its_mean_time(table_of):
    table = table_of([{"seed": seed, "finish_mean_s": time} for seed, time in enumerate((1, 2, 6))])
    table = table.assign(busbw_gb_per_s=6 / table["finish_mean_s"], fixed=0.1, sweeps=["a; b", "a", "c"])
    (point,) = points_of(table).itertuples()
    assert (point.time_s, point.least_s, point.most_s, point.seeds) == (3, 1, 6, 3)
    assert (point.busbw_gb_per_s, point.fixed, point.sweeps) == (pytest.approx(2), 0.1, "a; b; c")


def test_rows_that_only_an_unknown_column_tells_apart_are_not_averaged(table_of):
    with pytest.raises(InputError, match=r"two rows for allreduce, ring-4c1, .*, seed 1"):
        points_of(table_of([{"finish_mean_s": 1, "rack": "a"}, {"finish_mean_s": 2, "rack": "b"}]))


def test_a_series_refuses_two_points_at_one_place(table_of):
    with pytest.raises(ValueError, match="differ in processor"):
        along(points_of(table_of(runs_of([{}, {"processor": "A100"}]))), "bytes")


@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(st.lists(st.frozensets(st.sampled_from(range(len(CHANGES)))), min_size=1, max_size=6, unique=True))
def test_any_points_stay_apart_and_get_names_of_their_own(table_of, changes):
    changed = [{key: value for index in each for key, value in CHANGES[index].items()} for each in changes]
    points = points_of(table_of(runs_of(changed)))
    assert points["time_s"].tolist() == [4**place for place in range(len(changes))]
    columns = telling_apart(points, [])
    assert len({name_of(point, columns) for _, point in points.iterrows()}) == len(changes)


@pytest.mark.parametrize("name", [figure_set.name for figure_set in FIGURE_SETS])
def test_no_set_of_figures_averages_anything_but_seeds(table_of, output, name):
    points = [{}, *CHANGES]
    table = table_of(runs_of(points))
    times = {4.0**place for place in range(len(points))}
    table = table.assign(sweeps="figure5; figure14", finish_std_s=0, compute_mean_s=0)
    if name == "collectives":
        table = table.assign(collective="all-reduce", collective_ranks=4, collective_bytes=table["bytes"])
        rates = dict.fromkeys(["algbw_gb_per_s", "busbw_gb_per_s"], 1e-9 / table["finish_mean_s"])
        table = table.assign(collective_s=table["finish_mean_s"], **rates)
    expected = {"collectives": {1 / time for time in times}, "speed_up": {1 / max(times)}}.get(name, times)
    import_module(find_figure_set(name).module).draw(table, output)
    plotted = [each for each in output.plotted if each[0] != "11"]  # which shows shares
    assert sorted(y for *_, y in plotted) == pytest.approx(sorted(expected))
    assert len({each[:3] for each in plotted}) == len(plotted)
