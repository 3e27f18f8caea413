"""Systems, workload options and other rivals win by the rules of algorithms."""

import pytest

from parasim.report.figures import plots
from parasim.report.page.details import stretches
from parasim.report.page.findings import find
from parasim.report.points import points_of
from parasim.study.config.plots import Plot

KINDS = [
    ("system", ["nets/a.json", "nets/b.csv", "c"], "a is the fastest system"),
    ("workload", ["w shards=2", "w shards=4", "w"], "shards=2 is the fastest workload option"),
    ("processor", ["a", "b", "c"], "a is the fastest processor"),
    ("overrides", ["", "x=1", "x=2"], "no overrides is the fastest override"),
]


@pytest.fixture
def lines(table_of):
    def of(failures=(), **columns):
        table = table_of(columns)
        return find(points_of(table), [table.iloc[0].to_dict() | run for run in failures]).lines

    return of


@pytest.mark.parametrize(("column", "rivals", "claim"), KINDS)
def test_each_kind_of_rival_wins_by_the_same_rules(lines, column, rivals, claim):
    three = {column: rivals, "finish_mean_s": [1, 2, 3]}
    assert lines(**three)[0].startswith(f"{claim}, with 50% less time than ")

    by_last_rank = three | {"finish_mean_s": [3, 2, 1], "finish_max_s": [4, 5, 6], "bytes": float("nan")}
    assert lines(**by_last_rank)[0].startswith(f"{claim}, with 20% less")

    noisy = {column: rivals * 2, "seed": [1, 1, 1, 2, 2, 2], "finish_mean_s": [1, 2, 3, 2, 2, 3]}
    assert " tie for the fastest " in lines(**noisy)[0]

    partial = {column: [*rivals, *rivals[:2]], "bytes": [1, 1, 1, 2, 2], "finish_mean_s": [1, 2, 3, 9, 1]}
    assert lines(**partial) == [f"{claim} in the one comparison where all ran."]

    failed = {column: rivals[2]} | ({"system_family": "c"} if column == "system" else {})
    (line,) = lines([failed], **{column: rivals[:2]}, finish_mean_s=[1, 2])
    assert line.endswith("wins, as no setting has a result of them all.")


def test_a_system_does_not_win_by_a_wrong_algorithm(table_of):
    table = table_of(
        {"system": list("abc"), "finish_mean_s": [1, 2, 3], "warnings": ["is not a correct", "", ""]}
    )
    (ranking,) = find(points_of(table)).rankings
    assert not ranking.tells_apart
    assert next(stretches(ranking.settings)).cautions == ("a gives a wrong result.",)


def test_a_family_is_one_rival_and_meets_others_at_equal_rank_counts(results_of):
    table = results_of(
        systems=["torus-c1", "singlerouter", "ring-6"], ranks=[4, 16], algorithms=["direct", "chain"]
    )
    algorithms, systems = sorted(find(points_of(table)).rankings, key=lambda each: each.noun)
    assert "chain" not in {each.name for each in algorithms.standings}
    assert {each.name: len(each.slowdowns) for each in systems.standings} == {
        "torus-c1": 4,
        "singlerouter": 4,
    }
    assert list(stretches(systems.settings))[-1].cautions == ("For chain, bidir-ring ran.",)


def test_a_system_of_another_rank_count_is_not_said_to_lose(lines):
    (line,) = lines(system=list("abc"), ranks=[8, 8, 4], finish_mean_s=[2, 4, 1])
    assert line == "a is the fastest system, with 50% less time than b (among systems with as many ranks)."


def test_a_cluster_is_one_rival_at_all_its_node_counts(results_of):
    cluster = {"node": "dgx-h100", "gpus_per_node": 2, "nodes": [2, 4], "nic": ["10Gb/s", "400Gb/s"]}
    table = results_of(systems=cluster, algorithms="direct", engine="rate")
    assert find(points_of(table)).lines == [
        "dgx-h100 gpus_per_node=2 (nic=400 Gb/s) is the fastest system in both comparisons."
    ]


def test_a_cluster_with_the_default_of_a_swept_option_is_named_with_it(results_of):
    cluster = {"node": "dgx-h100", "gpus_per_node": 2, "oversubscription": [1, 3]}
    table = results_of(systems=cluster, ranks=4, algorithms="direct", engine="rate")
    (ranking,) = find(points_of(table)).rankings
    assert {each.name for each in ranking.standings} == {
        f"dgx-h100 gpus_per_node=2 (oversubscription={ratio})" for ratio in (1, 3)
    }


def test_a_system_wins_under_its_name(results_of):
    systems = [
        {"name": "small.net", "system": "ring-4"},
        {"name": "wide", "system": ["ring-4b2", "ring-4b4"]},
    ]
    (ranking,) = find(points_of(results_of(systems=systems))).rankings
    assert {each.name for each in ranking.standings} == {
        "small.net",
        "wide (ring-4c1b2)",
        "wide (ring-4c1b4)",
    }


def test_figures_and_findings_call_a_file_by_one_name(table_of, output):
    table = table_of({"system": ["nets/a.json", "x/b.csv", "y/b.csv"], "finish_mean_s": [1, 2, 3]})
    output.plots = [
        Plot(x="system"),
        Plot(x="system", baseline="nets/a.json", where={"system": ["a", "y/b.csv"]}),
    ]
    plots.draw(table, output)
    (axes,) = output.figures["1"].axes
    assert {"a", "x/b.csv", "y/b.csv"} <= {
        text.get_text() for text in axes.get_xticklabels() + axes.get_yticklabels()
    }
    assert [row[2:] for row in output.plotted[3:]] == [("nets/a.json", 1), ("y/b.csv", 3)]
    assert [each.name for each in find(points_of(table)).rankings[0].standings] == ["a", "x/b.csv", "y/b.csv"]


def test_files_of_one_name_keep_their_folders(lines):
    assert lines(system=["x/net.json", "y/net.json"], finish_mean_s=[2, 1])[0].startswith("y/net.json is")


@pytest.mark.parametrize(
    "columns",
    [
        {"workload": ["all-reduce", "all-gather"]},
        {"workload": ["step model=gpt2-small", "step model=llama-7b"]},
        {"workload": ["allreduce", "allreduce loops=2"]},
        {"system": ["ring-4", "ring-8"], "ranks": [4, 8]},
        {"bytes": [1, 2]},
        {"engine_asked": ["flit", "flow"]},
    ],
)
def test_different_work_and_settings_are_no_rivals(lines, columns):
    assert lines(**columns, finish_mean_s=[1, 2]) == ["The 2 points take between 1 s and 2 s."]


def test_swept_options_are_rivals_within_one_work(results_of):
    table = results_of(workloads={"kind": "allreduce", "reduction_s": [0, 1e-5], "loops": [2, 3]})
    assert find(points_of(table)).lines == [
        "reduction_s=0 s is the fastest workload option in both comparisons."
    ]


def test_steps_that_may_hold_different_samples_are_marked(lines):
    (line,) = lines(workload=["gpt2 tensor_parallel=2", "gpt2 tensor_parallel=4"], finish_mean_s=[2, 1])
    assert line.endswith("(by the time of a step, whatever its samples).")


def test_one_point_is_told_by_its_time(lines):
    assert lines(finish_mean_s=[2e-6]) == ["allreduce takes 2 µs (ring-4c1, 4 ranks, 1 kB, bidir-ring)."]
