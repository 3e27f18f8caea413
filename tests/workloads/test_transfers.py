import json
from pathlib import Path

import numpy as np
import pytest

import parasim
from parasim import InputError
from parasim.graph.validate import validate
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.run.stages import graph_of
from parasim.workloads import transfers

LISTED = [(0, 2, 1e6, 0.0), (1, 2, 4096.0, 5e-6), (1, 0, 2500.0, 1.5e-3)]


def messages(graphs):
    """Read back from the sends, and the delays before them."""
    found = []
    for rank, graph in graphs.items():
        validate(graph)
        start_s = 0.0
        for each in graph.entry.instructions:
            start_s += each.seconds
            if each.opcode == "send":
                found.append((rank, each.groups[0][0], each.bytes_in, round(start_s, 12)))
    return found


def test_a_list_in_any_order_and_spelling():
    typed = [(1, 0, "2.5 kB", "1.5ms"), np.array([0, 2, 1e6]), ["1", 2.0, "4KiB", 5e-6]]
    assert messages(transfers(iter(typed))) == LISTED
    assert (transfers(typed).ranks, transfers(typed, ranks=7).ranks) == (3, 7)


@pytest.mark.parametrize("engine", ["flit", "flow", "rate"])
def test_a_rank_ends_at_its_last_arrival_or_start(engine):
    graphs = transfers([(0, 1, 82_000, 2e-3), (0, 2, 820_000, 1e-3), (0, 1, 8, 0)], ranks=4)
    result = parasim.simulate(graphs, "singlerouter-4", engine=engine)
    assert result.finish_s == pytest.approx([2e-3, 2.001e-3, 1.01e-3, 0], abs=2e-7)
    assert result.bytes_sent.tolist() == [902_008, 0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "source,target,size,start_s\n0,2,1MB,\n1,2,4096,5us\n1,0,2500,0.0015\n",
        "Flows\n\nSrc;Dst;Note;Bytes;Start (s)\n0;2;a;1.000.000;0\n1;2;;4096;5e-6\n1;0;b;2500;0,0015\n",
    ],
)
def test_a_file_gives_what_the_list_does(text, tmp_path):
    (tmp_path / "flows.csv").write_text(text)
    assert messages(transfers(tmp_path / "flows.csv")) == LISTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,size,start_us\n0,1,8,5\n", "line 1: the column 'start_us' is unknown"),
        ("source,target,size\n0,1,8\n0,1,big\n", "line 3, column 'size': 'big' is not a size"),
        ("source,target,size\n0,1,\n", "line 2, column 'size'"),
        ("source,target,size\n0,1.5,8\n", "line 2: the target must be a whole number"),
        ("source,target,size\n1,1,8\n", "line 2: rank 1 cannot send to itself"),
    ],
)
def test_a_fault_in_a_file_has_its_place(text, message, tmp_path):
    (tmp_path / "flows.csv").write_text(text)
    with pytest.raises(InputError, match=f"flows.csv, {message}"):
        transfers(tmp_path / "flows.csv")


@pytest.mark.parametrize(
    ("traffic", "options", "message"),
    [
        ([], {}, "no transfers"),
        ([(0, 1)], {}, "transfer 0: it must be"),
        ([(0, 1, 8), (0, -1, 8)], {}, "transfer 1: the target"),
        ([(0, 1, 8, -1)], {}, "the start"),
        ([(0, 10**9, 8)], {}, "ranks are more than"),
        ([(0, 4, 8)], {"ranks": 4}, "names rank 4"),
        ([(0, 1, 8)], {"size": 8}, "size does not apply to a list"),
        ("incest", {}, "Did you mean 'incast'"),
        ("shift", {"ranks": 4}, "needs ranks and a size"),
        ("shift", {"ranks": 4, "size": 8, "distance": 8}, "each send to itself"),
        ("shift", {"ranks": 4, "size": 8, "senders": 2}, "senders does not apply to shift"),
        ("incast", {"ranks": 4, "size": 8, "senders": 4}, "needs 5 ranks"),
        ("permutation", {"ranks": 1, "size": 8}, "2 ranks or more"),
    ],
)
def test_bad_options_are_refused(traffic, options, message):
    with pytest.raises(InputError, match=message):
        transfers(traffic, **options)


def test_the_patterns():
    def pairs(pattern, ranks, **options):
        return [each[:2] for each in messages(transfers(pattern, ranks, size=8, **options))]

    assert pairs("shift", 3, distance=2) == [(0, 2), (1, 0), (2, 1)]
    assert pairs("incast", 5, senders=2) == [(3, 0), (4, 0)]
    assert pairs("incast", 3) == [(1, 0), (2, 0)]
    drawn = {tuple(target for _, target in pairs("permutation", 3, seed=seed)) for seed in range(12)}
    assert drawn == {(1, 2, 0), (2, 0, 1)}


def test_a_study_gives_its_sizes_only_to_patterns_and_notices_an_edited_file(cli):
    def planned():
        return Planner().series(Settings.read(["study.yaml"]).study("one"))

    workloads = {"kind": "transfers", "traffic": ["shift", "flows.csv"]}
    study = {"systems": "ring-4", "sizes": [8, 16], "algorithms": "default", "workloads": workloads}
    Path("study.yaml").write_text(json.dumps({"studies": {"one": study}}))
    Path("flows.csv").write_text("source,target,size\n0,1,8\n")
    pattern, listed = sorted(planned(), key=lambda series: -len(series.points))
    assert [point.size for point in pattern.points + listed.points] == [8, 16, None]
    assert messages(graph_of(listed.setup.workload, None, None)) == [(0, 1, 8, 0)]
    Path("flows.csv").write_text("source,target,size\n0,1,9\n")
    assert listed.setup.workload not in [series.setup.workload for series in planned()]
