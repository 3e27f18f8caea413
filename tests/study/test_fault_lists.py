"""A study's `faults`."""

import pytest

import parasim
from parasim import InputError
from parasim.study.config.model import Settings
from parasim.study.results.store import PointStore
from parasim.study.run.stages import Bench, StageFiles

DEAD = {"random_links": 0.1, "share": 0}


def test_each_entry_is_a_run_and_a_list_of_values_is_swept(series_of):
    together = [{"rank": 1, "slowdown": 2}, {"link": ["router 0", "router 1"], "share": 0}]
    series = series_of(faults=[[], {"random_links": [0.25, 0.5], "share": 0}, together])
    assert [(each.setup.columns["faults"], each.setup.columns.get("random_links")) for each in series] == [
        ("none", 0),
        ("random_links=0.25 share=0", 0.25),
        ("random_links=0.5 share=0", 0.5),
        ("rank=1 slowdown=2; link=router 0,router 1 share=0", None),
    ]
    assert len({each.setup.key for each in series}) == 4
    assert series[0].setup.key == series_of()[0].setup.key


def test_a_list_of_links_is_swept(series_of):
    series = series_of(faults={"link": [["router0", "router1"], ["router1", "router2"]], "share": 0.5})
    assert [each.setup.faults[0]["link"] for each in series] == [
        ["router0", "router1"],
        ["router1", "router2"],
    ]


def test_a_comma_in_a_number_in_braces_is_named(tmp_path):
    (tmp_path / "config.yaml").write_text("prices: {switch: 9,000}\nfaults: {rank: 3, slowdown: 1,3}")
    with pytest.raises(InputError, match=r"(?s)line 1: a comma .* 9,000 is read as 9\..*line 2: .* 1,3 is"):
        Settings.read([tmp_path / "config.yaml"])


def test_an_unknown_switch_is_refused_before_anything_runs(series_of):
    with pytest.raises(InputError, match=r"unknown switch 'ruoter 1'. The nearest names: 'router \(1\)'"):
        series_of(faults={"switch": "ruoter 1", "share": 0})


def test_points_that_share_files_give_what_python_gives(series_of, folder):
    lists = {"systems": "torus-4x4c1", "sizes": "1MB", "engine": "rate", "seeds": [1, 2]}
    graph, times = parasim.workloads.allreduce(16, 1e6), []
    for series in series_of(faults=[[], DEAD | {"share": [0, 0.1]}], **lists):
        bench = Bench(series.setup, StageFiles(programs=folder / "programs"))
        for point in series.points:
            row = PointStore().row(point, bench)
            expected = parasim.simulate(
                graph, row["system"], "bidir-ring", engine="rate", seed=point.seed, faults=row["faults"]
            )
            assert row["finish_max_s"] == expected.finish_s.max()
            times.append(row["finish_max_s"])
    assert len(set(times)) >= 4
