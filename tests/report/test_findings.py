import pandas as pd
import pytest

import parasim
from parasim.errors import collected_warnings
from parasim.report.figures import collectives, plots, speed_up
from parasim.report.page.details import peaks, stretches
from parasim.report.page.findings import find as find_among
from parasim.report.points import points_of

SIZES = (1e3, 2e3, 4e3, 8e3)


def find(table, failures=()):
    return find_among(points_of(table), failures)


def told(findings):
    return list(stretches(findings.rankings[0].settings))


def curves(seed=1, **times):
    return [
        {"algorithm": name, "bytes": size, "finish_mean_s": time, "warnings": "", "seed": seed}
        for name, each in times.items()
        for size, time in zip(SIZES, each, strict=False)
    ]


def test_sizes_with_one_winner_are_told_together_and_the_crossover_is_where_the_lines_meet(table_of):
    # 1 + size / 1 kB and 3.25 + size / 4 kB meet at 3 kB.
    findings = find(table_of(curves(a=[2, 3, 5, 9], b=[3.5, 3.75, 4.25, 5.25])[::-1]))
    small, large = told(findings)
    assert (small.sizes, small.winner, small.time, small.crossover) == ("1 kB to 2 kB", "a", "2 s to 3 s", "")
    assert small.outcome == "a takes between 20% and 42.9% less time than b (one seed)"
    assert (large.sizes, large.winner, large.crossover) == ("4 kB to 8 kB", "b", "It overtakes a near 3 kB.")
    assert findings.headline == "a and b are each the fastest algorithm in 2 of 4 comparisons."
    assert [[each.name, *each.cells] for each in findings.rankings[0].standings] == [
        ["a", "2 of 4", "1 kB, 2 kB", "between 20% and 42.9%", "1.71×"],
        ["b", "2 of 4", "4 kB, 8 kB", "between 15% and 41.7%", "1.75×"],
    ]


def test_a_lead_within_the_spread_names_no_winner_and_no_crossover(table_of):
    findings = find(table_of(curves(a=[10, 11], b=[11, 10]) + curves(2, a=[12, 13], b=[13, 12])))
    assert [(each.winner, each.crossover) for each in told(findings)] == [(None, "")]
    assert [each.cells[0] for each in findings.rankings[0].standings] == ["0 of 2, 2 tied"] * 2
    assert findings.headline.startswith("No algorithm wins, as they differ by no more than the spread")


@pytest.mark.parametrize(
    ("times", "headline"),
    [
        ({"a": [1], "b": [1.0000002]}, "No algorithm wins, as they differ by no more than 0.1%."),
        ({"a": [1], "b": [1], "c": [3]}, "a and b tie for the fastest algorithm, while c takes 3× as long."),
        (
            {"a": [1, 1, 2], "b": [1, 1, 2], "c": [4, 2, 1.5]},
            "a and b tie for the fastest algorithm in 2 of 3 comparisons, while c takes up to 4× as long.",
        ),
        ({"a": [1, 1], "b": [1, 2]}, "a is the fastest algorithm in 1 of 2 comparisons (tied in 1 more)."),
    ],
)
def test_the_headline_tells_who_ties_and_who_falls_behind(table_of, times, headline):
    assert find(table_of(curves(**times))).headline == headline


def test_rivals_that_failed_or_did_not_run_are_named(table_of):
    table = table_of(curves(a=[2, 2, 2], b=[3, 3, 3], c=[1]))
    rows = told(find(table, [table.iloc[1].to_dict() | {"algorithm": "c"}]))
    assert [each.cautions for each in rows] == [(), ("c failed here.",), ("Not run here: c.",)]
    assert [each.winner for each in rows] == ["c", None, None]


def test_a_win_counts_only_where_the_rivals_of_the_whole_study_ran(table_of):
    full, partial = curves(a=[2], b=[3], c=[1]), curves(a=[2, 2, 2], b=[3, 3, 3])
    elsewhere = [row | {"workload": "all-to-all"} for row in curves(d=[1], e=[2])]
    rows = [{"system": "one", "workload": "w"} | row for row in full + elsewhere]
    findings = find(table_of(rows + [row | {"system": "two", "workload": "w"} for row in partial]))
    assert findings.lines[0] == "c and d are each the fastest algorithm in 1 of 2 comparisons where all ran."
    stretch = told(findings)[-1]
    assert (stretch.winner, stretch.cautions) == (None, ("Not run here: c.",))


def test_a_rival_that_failed_everywhere_leaves_no_winner(table_of):
    table = table_of(curves(a=[2], b=[3]))
    assert "No algorithm wins" in find(table, [table.iloc[0].to_dict() | {"algorithm": "c"}]).headline


@pytest.mark.parametrize(
    "idle", ["null", "hierarchical across=null ranks_per_node=2", "idle.json", "own.py:idle"]
)
def test_an_algorithm_that_skips_the_work_wins_at_no_size(results_of, tmp_path, idle):
    (tmp_path / "own.py").write_text("def idle(schedule):\n    pass\n")
    (tmp_path / "idle.json").write_text(
        '{"collective": {"all-reduce": {"algorithm": "hierarchical", "across": "null", "ranks_per_node": 2}}}'
    )
    table = results_of(algorithms=["bidir-ring", "unidir-ring", idle], sizes=["10kB", "100kB"])
    assert table["warnings"].str.contains("not a correct").tolist() == [False] * 4 + [True] * 2
    findings = find(table)
    assert findings.headline == "bidir-ring is the fastest algorithm in both comparisons."


@pytest.mark.parametrize(
    ("name", "warnings"),
    [
        ("null", ["", ""]),
        ("hierarchical across=null", ["", ""]),
        ("own.py:f", ["own.py:f is not a correct all-reduce on 4 ranks", ""]),
    ],
)
def test_a_stored_table_need_not_warn_at_each_wrong_run(table_of, name, warnings):
    table = table_of(curves(**{name: [1, 1]}, nullable=[2, 2], b=[3, 3]))
    table = table.assign(algorithms_used="all-reduce: " + table["algorithm"], warnings=[*warnings, *[""] * 4])
    assert find(table).headline.startswith("nullable is the fastest")


def test_an_unchecked_algorithm_is_marked_and_loses_by_a_fault_on_another_system(table_of):
    large = table_of(curves(own=[1], b=[2])).assign(warnings=["own is not checked as all-reduce", ""])
    (stretch,) = told(find(large))
    assert (stretch.winner, stretch.cautions) == ("own", ("Too large to check for correctness: own.",))
    assert find(large).headline.endswith("(not checked for correctness).")
    small = large.assign(system="ring-2c1", warnings=["own is not a correct all-reduce", ""])
    assert find(pd.concat([large, small])).lines[0].startswith("No algorithm wins")


@pytest.mark.parametrize("entries", [["chain"], ["default"], ["chain", "bidir-ring", "default"]])
def test_the_winner_has_the_name_of_what_ran(results_of, entries):
    findings = find(results_of(algorithms=["unidir-ring", *entries]))
    assert findings.headline.startswith("bidir-ring is the fastest")
    assert f"For {entries[0]}, bidir-ring ran." in told(findings)[0].cautions
    assert peaks(findings.points)[1][3] == "bidir-ring"


def test_a_series_has_the_name_of_what_ran(results_of, output):
    table = results_of(algorithms=["default", "chain"], sizes=["1kB", "100kB"])
    for figure_set in (plots, speed_up, collectives):
        output.plotted.clear()
        figure_set.draw(table, output)
        names = {series for _, series, _, _ in output.plotted} - {"default algorithms"}
        assert names
        assert all(name.endswith(" (in place of chain)") for name in names)


@pytest.mark.parametrize(
    ("entry", "rival"), [("nccl", "nccl"), ("default", "nccl"), ("nccl nvls=false",) * 2]
)
def test_nccl_is_one_rival_and_one_series_whatever_it_picks(results_of, output, entry, rival):
    table = results_of(
        systems="dgx-h100 nodes=2", engine="rate", algorithms=[entry, "direct"], sizes=[1e3, 1e9]
    )
    assert table["algorithms_used"].nunique() == 3
    assert {each.name: len(each.slowdowns) for each in find(table).rankings[0].standings} == {
        rival: 2,
        "direct": 2,
    }
    assert find(table).headline.endswith("(only nccl pays for a library's protocol).")
    plots.draw(table, output)
    assert [series.removesuffix(" algorithms") for _, series, _, _ in output.plotted] == [entry] * 2 + [
        "direct"
    ] * 2


def test_findings_and_figures_judge_a_training_step_by_its_last_rank(table_of, output):
    table = table_of(curves(a=[0.391], b=[0.4])).assign(bytes=float("nan"), finish_max_s=[0.437, 0.41])
    (stretch,) = told(find(table))
    assert (stretch.winner, stretch.time) == ("b", "410 ms")
    plots.draw(table, output)
    assert [y for *_, y in output.plotted] == [0.437, 0.41]
    assert output.figures["1"].axes[0].get_ylabel() == "Last rank's finish time (ms)"


@pytest.mark.parametrize("algorithm", ["mesh-sle-published", "dissemination", "own.py:wrong"])
def test_a_schedule_that_warns_of_a_wrong_result_never_wins(table_of, algorithm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(
        "from parasim.collectives import block, implements\n"
        "@implements('all-reduce')\n"
        "def wrong(schedule):\n"
        "    schedule.send(schedule.positions, (schedule.positions + 1) % schedule.n, block(0, of=1))\n"
    )
    with collected_warnings([]) as warnings:
        parasim.simulate(parasim.workloads.allreduce(9, 900), "torus-3x3c1", algorithm, engine="analytic")
    wrong = [row | {"warnings": "\n".join(warnings)} for row in curves(fast=[1])]
    findings = find(table_of(wrong + curves(a=[2], b=[3])))
    (stretch,) = told(findings)
    assert (stretch.winner, stretch.cautions) == ("a", ("fast is faster, but gives a wrong result.",))
    assert "fast " not in findings.headline
    (alone,) = told(find(table_of(wrong)))
    assert alone.cautions == ("fast gives a wrong result.",)


def test_the_highest_bandwidth_is_that_of_a_valid_schedule(table_of):
    table = table_of(curves(a=[1, 1], wrong=[1])).assign(
        busbw_gb_per_s=[30, 20, 90], bound_share=[0.6, 0.4, 1.8], algorithms_used="", collective_bytes=1e3
    )
    table.loc[1, "collective_bytes"] = 2e3
    table.loc[2, "warnings"] = "wrong is not a correct all-reduce"
    assert peaks(find(table).points)[1:] == [["ring-4c1", "30 GB/s", "60%", "a", "1 kB"]]


def test_findings_and_figures_judge_a_broadcast_by_its_last_rank(table_of, output):
    table = table_of(curves(a=[1, 1], b=[2, 2])).assign(collective="broadcast", finish_max_s=[8, 8, 4, 4])
    assert told(find(table))[0].winner == "b"
    plots.draw(table, output)
    assert output.figures["1"].axes[0].get_ylabel() == "Last rank's finish time (s)"
    speed_up.draw(table, output)
    assert [y for *_, y in output.plotted] == [8, 8, 4, 4, 2, 2]
