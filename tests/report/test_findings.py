import pandas as pd
import pytest

import parasim
from parasim.errors import collected_warnings
from parasim.report.figures import collectives, speed_up, sweep
from parasim.report.page.findings import find as find_among
from parasim.report.points import points_of

SIZES = (1e3, 2e3, 4e3, 8e3)


def find(table, failures=()):
    return find_among(points_of(table), failures)


def curves(seed=1, **times):
    return [
        {"algorithm": name, "bytes": size, "finish_mean_s": time, "warnings": "", "seed": seed}
        for name, each in times.items()
        for size, time in zip(SIZES, each, strict=False)
    ]


def test_sizes_with_one_winner_are_told_together_and_the_crossover_is_where_the_lines_meet(table_of):
    # 1 + size / 1 kB and 3.25 + size / 4 kB meet at 3 kB.
    findings = find(table_of(curves(a=[2, 3, 5, 9], b=[3.5, 3.75, 4.25, 5.25])[::-1]))
    (finding,) = findings.contested
    assert [(each.sizes, each.winner) for each in finding.stretches] == [
        ("1 kB to 2 kB", "a"),
        ("4 kB to 8 kB", "b"),
    ]
    assert finding.stretches[0].sentence == "a takes 20% to 42.9% less time than b (one seed)"
    assert finding.crossovers == ["b overtakes a near 3 kB, between the runs at 2 kB and 4 kB."]


def test_a_lead_within_the_spread_names_no_winner_and_no_crossover(table_of):
    findings = find(table_of(curves(a=[10, 11], b=[11, 10]) + curves(2, a=[12, 13], b=[13, 12])))
    (finding,) = findings.contested
    assert [each.winner for each in finding.stretches] == [None]
    assert not finding.crossovers
    assert "no winner" in findings.headline


def test_rivals_that_failed_or_did_not_run_are_named(table_of):
    table = table_of(curves(a=[2, 2, 2], b=[3, 3, 3], c=[1]))
    (finding,) = find(table, [table.iloc[1].to_dict() | {"algorithm": "c"}]).contested
    assert [each.cautions for each in finding.stretches] == [(), ("c failed here.",), ("Not run here: c.",)]
    assert [each.winner for each in finding.stretches] == ["c", None, None]


def test_a_win_counts_only_where_the_rivals_of_the_whole_study_ran(table_of):
    full, partial = curves(a=[2], b=[3], c=[1]), curves(a=[2, 2, 2], b=[3, 3, 3])
    elsewhere = [row | {"workload": "all-to-all"} for row in curves(d=[1], e=[2])]
    rows = [{"system": "one", "workload": "w"} | row for row in full + elsewhere]
    findings = find(table_of(rows + [row | {"system": "two", "workload": "w"} for row in partial]))
    assert findings.headline == (
        "Of 2 points where all valid algorithms ran, c is the fastest at 1, d at 1. "
        "No winner is named at 3 points where some are missing."
    )
    (stretch,) = findings.contested[-1].stretches
    assert (stretch.winner, stretch.cautions) == (None, ("Not run here: c.",))


def test_a_rival_that_failed_everywhere_leaves_no_winner(table_of):
    table = table_of(curves(a=[2], b=[3]))
    assert "no winner to name" in find(table, [table.iloc[0].to_dict() | {"algorithm": "c"}]).headline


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
    assert findings.headline == "bidir-ring wins wherever all valid algorithms ran: at 2 points."
    assert findings.invalid == [idle]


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
    assert find(table).headline.startswith("nullable wins")


def test_an_unchecked_algorithm_is_marked_and_loses_by_a_fault_on_another_system(table_of):
    large = table_of(curves(own=[1], b=[2])).assign(warnings=["own is not checked as all-reduce", ""])
    (stretch,) = find(large).contested[0].stretches
    assert (stretch.winner, stretch.cautions) == ("own", ("own was too large to check for correctness.",))
    small = large.assign(system="ring-2c1", warnings=["own is not a correct all-reduce", ""])
    assert "no winner" in find(pd.concat([large, small])).headline


@pytest.mark.parametrize("entries", [["chain"], ["default"], ["chain", "bidir-ring", "default"]])
def test_the_winner_has_the_name_of_what_ran(results_of, entries):
    findings = find(results_of(algorithms=["unidir-ring", *entries]))
    assert findings.headline.startswith("bidir-ring wins")
    assert f"For {entries[0]}, bidir-ring ran." in findings.contested[0].stretches[0].cautions
    assert "by bidir-ring at" in findings.contested[0].peak


def test_a_series_has_the_name_of_what_ran(results_of, output):
    table = results_of(algorithms=["default", "chain"], sizes=["1kB", "100kB"])
    for figure_set in (sweep, speed_up, collectives):
        output.plotted.clear()
        figure_set.draw(table, output)
        names = {series for _, series, _, _ in output.plotted} - {"default algorithms"}
        assert names
        assert all(name.endswith(" (in place of chain)") for name in names)


def test_findings_and_figures_judge_a_training_step_by_its_last_rank(table_of, output):
    table = table_of(curves(a=[0.391], b=[0.4])).assign(bytes=float("nan"), finish_max_s=[0.437, 0.41])
    (stretch,) = find(table).contested[0].stretches
    assert (stretch.winner, stretch.time) == ("b", "410 ms")
    sweep.draw(table, output)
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
    (stretch,) = findings.contested[0].stretches
    assert (stretch.winner, stretch.cautions) == ("a", ("fast is faster, but gives a wrong result.",))
    assert "fast " not in findings.headline
    (alone,) = find(table_of(wrong)).others[0].stretches
    assert alone.cautions == ("fast gives a wrong result.",)


def test_the_highest_bandwidth_is_that_of_a_valid_schedule(table_of):
    table = table_of(curves(a=[1, 1], wrong=[1])).assign(
        busbw_gb_per_s=[30, 20, 90], bound_share=[0.6, 0.4, 1.8], algorithms_used="", collective_bytes=1e3
    )
    table.loc[1, "collective_bytes"] = 2e3
    table.loc[2, "warnings"] = "wrong is not a correct all-reduce"
    assert find(table).contested[0].peak == "30 GB/s, 60% of the system's bound, by a at 1 kB."


def test_findings_and_figures_judge_a_broadcast_by_its_last_rank(table_of, output):
    table = table_of(curves(a=[1, 1], b=[2, 2])).assign(collective="broadcast", finish_max_s=[8, 8, 4, 4])
    assert find(table).contested[0].stretches[0].winner == "b"
    sweep.draw(table, output)
    assert output.figures["1"].axes[0].get_ylabel() == "Last rank's finish time (s)"
    speed_up.draw(table, output)
    assert [y for *_, y in output.plotted] == [8, 8, 4, 4, 2, 2]
