import json

import pytest
import yaml

from parasim import InputError
from parasim.report.points import options_of, points_of
from parasim.report.selection import name_of
from parasim.study.plan.planning import Planner
from parasim.study.results.record import settings_text
from parasim.study.results.table import aggregate, read_results

LATENCY = "/network/router/transfer_latency"


@pytest.fixture
def points_for(series_of, folder):
    """Through results.csv, with no simulation."""

    def points(**lists):
        rows = [point.columns for series in series_of(sizes="1kB", **lists) for point in series.points]
        (folder / "rows.json").write_text(json.dumps([row | {"finish_mean_s": 1} for row in rows]))
        aggregate([folder / "rows.json"], folder / "results.csv")
        return points_of(read_results(folder / "results.csv"))

    return points


def test_a_swept_option_of_a_workload_has_a_column_that_other_entries_fill_too(points_for):
    looped = {"kind": "allreduce", "name": "looped", "loops": [2, 4], "delay_s": ["2us"]}
    points = points_for(workloads=[looped, {"kind": "allreduce", "loops": 3, "overlap": True}, "all-gather"])
    assert options_of(points) == {"loops": "workload", "delay_s": "workload"}
    assert points["loops"].fillna(0).tolist() == [2, 4, 3, 0]
    assert points["delay_s"].fillna(0).tolist() == [2e-6, 2e-6, 1e-6, 0]
    assert points["workload_name"].tolist() == ["looped", "looped", "allreduce overlap=True", "all-gather"]
    assert points["workload"][0] == "looped loops=2 delay_s=2us"


def test_options_of_algorithms_and_overrides_have_columns(points_for):
    points = points_for(
        algorithms={"algorithm": "sra-knomial", "radix": [2, 4], "fragment_bytes": "1KiB"},
        overrides=[{LATENCY: 10}, {"placement": "random"}],
    )
    assert points["radix"].tolist() == [2, 4, 2, 4]
    assert set(points["fragment_bytes"]) == {1024}
    assert points["transfer_latency"].fillna(0).tolist() == [10, 10, 0, 0]
    assert points["placement"].tolist() == ["", "", "random", "random"]


def test_a_taken_name_gets_its_list_in_front(points_for, folder):
    (folder / "a.hlo").write_text("HloModule a")
    with pytest.warns(match="`sizes` does not apply"):
        points = points_for(
            workloads={"path": "a.hlo", "ranks": [2, 4]},
            overrides={"/network/internal_channel/latency": 2, "/network/external_channel/latency": 3},
        )
    assert list(options_of(points)) == [
        "workload_ranks",
        "overrides_network_internal_channel_latency",
        "overrides_network_external_channel_latency",
    ]
    assert (points["workload_ranks"].tolist(), points["ranks"].tolist()) == ([2, 4], [4, 4])


def test_a_named_system_keeps_its_label_in_the_table_and_goes_by_its_name_in_reports(points_for):
    systems = [{"name": "=ring", "system": "Ring-c1"}, {"name": 7, "system": "mesh-4c1"}, "torus-2x2c1"]
    points = points_for(systems=systems, ranks=[4, 8])
    assert points["system"].tolist() == ["ring-4c1b1", "ring-8c1b1", "mesh-4c1b1", "torus-2x2c1b1"]
    assert points["system_family"][0] == "ring-c1"
    assert points["system_name"].tolist() == ["=ring", "=ring", "7", "torus-2x2c1b1"]
    names = [name_of(point, ["system"]) for _, point in points.iterrows()]
    assert names == ["=ring (4 ranks)", "=ring (8 ranks)", "7", "torus-2x2c1b1"]


def test_naming_a_system_makes_no_new_point(series_of):
    (plain,), (named,) = series_of(), series_of(systems={"name": "mine", "system": ["ring-4c1"]})
    assert [point.key for point in plain.points] == [point.key for point in named.points]


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ({"name": "a"}, "system: this key is required"),
        ({"name": "a", "sytem": "ring-4"}, "Did you mean 'system'"),
        ({"system": []}, "the list is empty"),
        ([["ring-4"]], "expected a label"),
        ([{"name": name, "system": "ring-4"} for name in "ab"], "'a' and 'b' are both ring-4"),
    ],
)
def test_a_bad_entry_of_systems_is_refused(series_of, systems, message):
    with pytest.raises(InputError, match=message):
        series_of(systems=systems)


def test_the_recorded_settings_give_the_same_columns(settings_of):
    lists = {"sizes": 8, "workloads": {"kind": "allreduce", "name": "w", "loops": [1, 2]}}
    lists["systems"] = {"name": "mine", "system": "ring-4"}
    study = settings_of(yaml.safe_dump({"studies": {"s": lists}})).study("s")
    again = settings_of(settings_text(study)).study("s")
    assert Planner().series(again) == Planner().series(study)
