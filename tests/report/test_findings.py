import pytest

import parasim
from parasim.errors import collected_warnings
from parasim.report import speed_up, sweep
from parasim.report.findings import find

SIZES = (1e3, 2e3, 4e3, 8e3)


def curves(**times):
    return [
        {"algorithm": name, "bytes": size, "finish_mean_s": time, "warnings": ""}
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
    findings = find(table_of(curves(a=[10, 11], b=[11, 10]) + curves(a=[12, 13], b=[13, 12])))
    (finding,) = findings.contested
    assert [each.winner for each in finding.stretches] == [None]
    assert not finding.crossovers
    assert "no winner" in findings.headline


def test_rivals_that_failed_or_did_not_run_are_named(table_of):
    table = table_of(curves(a=[2, 2, 2], b=[3, 3, 3], c=[1]))
    (finding,) = find(table, [table.iloc[1].to_dict() | {"algorithm": "c"}]).contested
    assert [each.cautions for each in finding.stretches] == [(), ("c failed here.",), ("Not run here: c.",)]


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


def test_findings_and_figures_judge_a_broadcast_by_its_last_rank(table_of, sheet):
    table = table_of(curves(a=[1, 1], b=[2, 2])).assign(collective="broadcast", finish_max_s=[8, 8, 4, 4])
    assert find(table).contested[0].stretches[0].winner == "b"
    sweep.draw(table, sheet)
    assert sheet.figures["1"].axes[0].get_ylabel() == "Last rank's finish time (s)"
    speed_up.draw(table, sheet)
    assert [y for *_, y in sheet.plotted] == [8, 8, 4, 4, 2, 2]
