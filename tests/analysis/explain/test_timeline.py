import json
from collections import defaultdict

import pytest
from explain_cases import ENGINES, explained, random_run

from parasim.analysis.explain import timeline
from parasim.errors import ParaSimWarning
from parasim.workloads import allreduce


@pytest.fixture
def written(tmp_path):
    def write(run, ranks=None):
        shown = timeline.write_timeline(run.executions, run.path, tmp_path / "t.json", ranks)
        events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
        names = {each["pid"]: each["args"]["name"] for each in events if each["name"] == "process_name"}
        slices = [each | {"process": names[each["pid"]]} for each in events if each["ph"] == "X"]
        return shown, slices

    return write


def check_arrows(slices):
    tails, heads = ({e["bind_id"]: e for e in slices if e.get(end)} for end in ("flow_out", "flow_in"))
    assert tails.keys() == heads.keys()
    for key, tail in tails.items():
        head = heads[key]
        assert (tail["name"], head["name"]) == (f"to {head['process']}", f"from {tail['process']}")
        assert tail["ts"] < head["ts"] == pytest.approx(tail["ts"] + tail["dur"], abs=0.0011)
    return len(tails)


@pytest.mark.parametrize("engine", ENGINES)
def test_slices_nest_and_every_message_has_an_arrow(written, engine):
    nested = 0
    for seed in range(2):
        run = random_run(seed, engine)
        _, slices = written(run)
        assert check_arrows(slices) == len(run.result.trace.arrival_node)
        open_ends = defaultdict(list)
        for each in sorted(slices, key=lambda each: (each["ts"], -each["dur"])):
            start, ends = round(each["ts"] * 1000), open_ends[each["tid"]]
            end = start + round(each["dur"] * 1000)
            ends[:] = [other for other in ends if other > start]
            assert all(end <= other for other in ends)
            nested += bool(ends)
            ends.append(end)
        sent = sum(each["args"]["bytes"] for each in slices if each["cat"] == "sends")
        assert sent == pytest.approx(run.result.bytes_sent.sum())
        path_us = sum(each["dur"] for each in slices if each["process"] == "critical path")
        assert path_us == pytest.approx(run.result.finish_s.max() * 1e6, abs=0.001)
    assert nested


def test_collectives_last_as_long_as_the_result_says(written):
    run = explained(allreduce(4, 40_000, delay_s=1e-6, loops=3))
    durations = [each["dur"] for each in written(run)[1] if each["cat"] == "collectives"]
    assert len(durations) == 12
    assert sum(durations) / 12 == pytest.approx(run.result.collectives[0].mean_s * 1e6, abs=0.001)


def test_chosen_ranks_keep_only_the_arrows_between_them(written):
    _, slices = written(explained(allreduce(4, 4000), algorithm="unidir-ring"), [2, 1])
    assert {each["process"] for each in slices} == {"critical path", "rank 1", "rank 2"}
    assert check_arrows(slices) == 6


def test_a_huge_run_loses_ranks_first_and_then_its_end(written, monkeypatch):
    run = explained(allreduce(4, 4000, delay_s=1e-6, loops=10))
    whole = len(written(run)[1])
    monkeypatch.setattr(timeline, "MAX_SLICES", whole)
    assert written(run)[0] == {"ranks": [0, 1, 2, 3], "until_s": None}
    monkeypatch.setattr(timeline, "MAX_SLICES", whole - 1)
    with pytest.warns(ParaSimWarning, match="3 of the 4 ranks"):
        shown, slices = written(run)
    assert shown["until_s"] is None
    assert check_arrows(slices)
    monkeypatch.setattr(timeline, "MAX_SLICES", whole // 2)
    with pytest.warns(ParaSimWarning, match="ends at"):
        shown, slices = written(run, [0, 1, 2, 3])
    assert 0.4 * whole < len(slices) <= whole // 2
    assert shown["until_s"] == pytest.approx(run.result.finish_s.max() / 2, rel=0.2)
    assert check_arrows(slices)
