"""GPU clusters as a study's systems."""

from pathlib import Path

import pandas as pd
import pytest

import parasim
from parasim.analysis.explain.study_point import point_in_row, selected_point
from parasim.errors import InputError, collected_warnings
from parasim.graph.io import write_graph
from parasim.report.points import points_of
from parasim.study.plan.planning import Planner
from parasim.study.plan.rendering import system_of
from parasim.study.plots.rows import having
from parasim.study.results.store import PointStore


@pytest.fixture
def setups(series_of):
    return lambda **lists: [series.setup for series in series_of(**{"algorithms": "default"} | lists)]


def cells(setups, *columns):
    return [tuple(setup.columns.get(column) for column in columns) for setup in setups]


def test_each_swept_option_has_its_column_and_reaches_the_system(setups):
    rail = {"name": "rail", "node": "dgx-h100", "oversubscription": [1, "3:1"], "routing": ["ecmp", "spray"]}
    planned = setups(systems=[rail, "dgx-a100 fabric=rail-only routing=ECMP", "ring-c1"], ranks=16)
    assert cells(planned, "system_name", "oversubscription", "routing", "engine_asked") == [
        ("rail", 1, "ecmp", "rate"),
        ("rail", 1, "spray", "rate"),
        ("rail", 3, "ecmp", "rate"),
        ("rail", 3, "spray", "rate"),
        ("dgx-a100 fabric=rail-only routing=ecmp", 1, "ecmp", "rate"),
        ("ring-c1", None, None, "flit"),
    ]
    assert planned[2].columns["system"] == "dgx-h100 nodes=2 oversubscription=3 routing=ecmp"
    assert system_of(planned[2].system).cluster == parasim.Cluster(
        nodes=2, oversubscription=3, routing="ecmp"
    )


def test_an_entry_without_a_name_is_called_by_what_it_does_not_sweep(setups):
    entry = {"node": "mi300x", "nodes": 2, "placement": ["linear", "random-nodes"], "nic": [None, "200 Gb/s"]}
    assert cells(setups(systems=entry), "system_name", "placement", "nic") == [
        ("mi300x nodes=2", placement, nic) for placement in ("linear", "random-nodes") for nic in (400, 200)
    ]


@pytest.mark.parametrize("system", ["dgx-h100 nic=200 Gb/s", {"nic": "200 Gb/s"}, "my cluster.yaml"])
def test_a_family_gives_what_python_gives_on_ranks_that_do_not_fill_a_node(series_of, system):
    Path("my cluster.yaml").write_text("node: dgx-h100\nnic: 200 Gb/s\n")
    lists = {"workloads": "all-gather", "sizes": "6MB", "overrides": {"gpus_per_node": 4}}
    (series,) = series_of(systems=system, ranks=6, **lists)
    row = PointStore().row(series.points[0])
    graph = parasim.workloads.collective("all-gather", ranks=6, size="6MB")
    expected = parasim.simulate(graph, parasim.Cluster(nic="200 Gb/s", gpus_per_node=4), "bidir-ring")
    assert (row["ranks"], row["engine"], row["finish_max_s"]) == (6, "rate", expected.finish_s.max())
    assert "nodes=2" in row["system"] and 0 < row["bound_share"] <= 1


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_without_ranks_the_workload_or_an_override_sizes_a_cluster(setups):
    write_graph(parasim.workloads.allreduce(ranks=20, size=8), "sum.pb")
    planned = setups(systems="dgx-h100", workloads=["sum.pb", {"kind": "all-reduce", "groups": [[0, 8]]}])
    assert cells(planned, "system", "ranks") == [("dgx-h100 nodes=3", 20), ("dgx-h100 nodes=2", 9)]
    Path("flows.csv").write_text("source,target,size\n0,30,1kB\n")
    assert cells(
        setups(systems="dgx-h100", workloads={"kind": "transfers", "traffic": "flows.csv"}), "ranks"
    ) == [(31,)]
    assert cells(setups(systems="dgx-h100", overrides=[{"nodes": 1}, {"nodes": 3}]), "ranks") == [(8,), (24,)]


def test_a_workload_gets_the_clusters_processor_unless_the_study_gives_one(setups):
    lists = {"workloads": [{"kind": "train", "model": "resnet50"}, "allreduce"], "ranks": 8}
    own = setups(systems={"node": ["dgx-h100", "dgx-b200"]}, **lists)
    assert [(each.workload.processor or {}).get("name") for each in own] == ["H100", "B200", None, None]
    given = setups(systems="dgx-h100", processors="V100", **lists)[0]
    assert given.workload.processor["name"] == "V100"
    assert given.system == own[0].system  # its links keep their rates


def test_an_engine_at_the_top_of_a_config_holds_on_a_cluster(settings_of):
    study = settings_of("engine: flit\nstudies: {s: {systems: dgx-h100 nodes=2, sizes: 1kB}}").study("s")
    assert [series.setup.engine for series in Planner().series(study)] == ["flit"]


def test_explain_tells_apart_the_points_on_one_cluster(settings_of):
    lists = "systems: {name: rail-only, routing: [spray, ecmp]}, ranks: [4, 6], sizes: 1kB"
    study = settings_of(f"studies: {{s: {{{lists}}}}}").study("s")
    points = [series.points[0] for series in Planner().series(study)]
    Path("results/s").mkdir(parents=True)
    pd.DataFrame(point.columns | {"finish_max_s": 1} for point in points).to_csv("results/s/results.csv")
    with collected_warnings([]):  # the table has no seal
        assert [point_in_row(study, row) for row in (1, 2, 3, 4)] == points
    assert selected_point(study, ["system=rail-only", "routing=ecmp", "ranks=6"]) == points[3]


def test_a_pattern_of_transfers_is_judged_by_its_last_rank(series_of):
    (series,) = series_of(systems="dgx-h100", ranks=4, workloads={"kind": "transfers", "traffic": "incast"})
    points = points_of(pd.DataFrame(PointStore().row(point) for point in series.points))
    assert list(points["time_s"]) == list(points["finish_max_s"]) != list(points["finish_mean_s"])


MANY = str(list(range(1, 1001)))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ("systems: {node: dgx-h100, routing: [ecmp, spary]}", r"config0.yaml.*routing.*Did you mean 'spray'"),
        ("systems: {node: dgx-h100, fabrik: rail}", r"config0.yaml.*Did you mean 'fabric'"),
        ("systems: dgx-h10", r"config0.yaml.*Did you mean 'dgx-h100'"),
        ("systems: {node: dgx-h100, routing: []}", "routing: the list is empty"),
        ("systems: {system: dgx-h100, routing: ecmp}", "`node` in place of `system`"),
        ("systems: {nodes: 1, placement: [1, 0]}", "list of positions under `overrides`"),
        ("systems: {nodes: 1, processor: '9,9'}", "of your own under `processors`"),
        ("systems: dgx-h100", "neither dgx-h100 nor the workload allreduce has a size"),
        ("systems: missing.yaml", "missing.yaml"),
        ("systems: {switch_ports: 4}, ranks: [8, 4096]", "would fit"),
        ("systems: dgx-h100, ranks: 16, overrides: {nodes: 1}", "16 ranks, but .* only 8"),
        ("systems: {routing: [ecmp, spray]}, ranks: 8, overrides: {routing: ecmp}", "sweeps routing"),
        (f"systems: {{nodes: {MANY}, cores: {MANY}, message_overhead_s: {MANY}}}", "1,000,000,000 .*points"),
        (f"systems: {{message_overhead_s: {MANY}, cores: {MANY}}}, ranks: [8, 16]", "2,000,000 .*points"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_cluster_is_refused_before_any_job(settings_of, lists, message):
    with pytest.raises(InputError, match=message):
        Planner().series(settings_of(f"studies: {{s: {{sizes: 1kB, {lists}}}}}").study("s"))


def test_a_rate_is_a_number_however_it_was_typed(setups):
    overrides = [{"nic": "25 GB/s"}, {"nic": 50e9}, {"nic": "800G"}]
    found = cells(setups(systems="dgx-h100 nodes=2", overrides=overrides), "nic")
    assert found == [(200,), (400,), (800,)]
    rows = [{"nic": nic} for (nic,) in found]
    for spelling in (400, "400 Gb/s", "400Gbps", "50GB/s"):
        assert having(rows, "nic", spelling) == [{"nic": 400}]
