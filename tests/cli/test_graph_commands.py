import json

import pytest

import parasim
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.workloads import allreduce, collective, stencil


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "allreduce g.pb --ranks 5 --size 10kB --loops 3 --overlap",
            allreduce(5, 1e4, loops=3, overlap=True),
        ),
        (
            "collective reduce g.pb --ranks 3 --size 1KiB --reduction-s 2",
            collective("reduce", [[0, 1, 2]], 1024, 2),
        ),
        ("collective barrier g.pb --group 4,0-2 --group 3", collective("barrier", [[4, 0, 1, 2], [3]])),
        ("stencil g.pb --grid 2x3x4 --face-size 1e3", stencil((2, 3, 4), face_size=1000)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_generate(cli, arguments, expected):
    cli("generate", *arguments.split())
    assert parasim.load("g.pb") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("generate allreduce g.pb --ranks 0 --size 8", "--ranks: it must be a whole number"),
        ("generate allreduce g.json --ranks 2 --size 8", "must end in .pb or .textproto"),
        ("generate collective allgather g.pb --ranks 2", "Did you mean 'all-gather'"),
        ("generate collective barrier g.pb", "either ranks or groups"),
        ("generate collective barrier g.pb --group 3-1", "rising spans"),
        ("generate stencil g.pb --grid 4by4", "such as 4x4x2"),
        ("inspect absent.pb", "absent.pb: cannot read it"),
    ],
)
def test_bad_input_exits_2(cli, tmp_path, arguments, message):
    assert message in cli(*arguments.split(), status=2).stderr
    assert not list(tmp_path.iterdir())


def test_inspect_counts_loops_but_not_reductions(cli):
    write_graph(allreduce(6, 1e6, delay_s=2e-6, reduction_s=1.0, loops=3), "g.pb")
    summary = json.loads(cli("inspect", "g.pb", "--json").stdout)
    assert (summary["ranks"], summary["instructions"], summary["compute_s"]) == (6, 9, pytest.approx(6e-6))
    assert [(each["bytes"], each["executions"]) for each in summary["collectives"]] == [(1e6, 3)]
    assert cli("inspect", "g.pb").stdout.splitlines()[-1].split() == [
        "all-reduce",
        "1",
        "MB",
        "1",
        "×",
        "6",
        "3",
    ]


def test_inspect_weighs_branches(cli):
    build = Builder()
    branches = tuple(
        build.subroutine("branch", [build.instruction("work", "delay", seconds=seconds)], probability=share)
        for seconds, share in ((8.0, 0.25), (4.0, 0.75))
    )
    choice = build.instruction("choice", "conditional", subroutines=branches)
    write_graph(Graph("g", build.subroutine("main", [choice])), "g.pb")
    assert json.loads(cli("inspect", "g.pb", "--json").stdout)["compute_s"] == 5


def test_a_file_a_rank_converts_and_is_inspected(cli, test_data, tmp_path):
    folder = test_data / "reference/graphs/allreduce4"
    cli("convert", folder / "graph.%d.pb", "new/g.%02d.textproto")
    assert (tmp_path / "new/g.03.textproto").read_bytes() == (folder / "graph.3.textproto").read_bytes()
    summary = json.loads(cli("inspect", "new/g.%02d.textproto", "--json").stdout)
    assert (summary["ranks"], summary["rank"], len(summary["collectives"])) == (4, 0, 1)
    assert "needs %d too" in cli("convert", folder / "graph.%d.pb", "g.pb", status=2).stderr


def test_spans_of_ranks_cannot_add_up_beyond_the_limit(cli):
    outcome = cli("generate", "collective", "reduce", "g.pb", "--group", "0-60000," * 9999, status=2)
    assert "120,002 ranks" in outcome.stderr
