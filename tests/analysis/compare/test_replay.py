import json
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
from benchmark_logs import TIMES, nccl_log

import parasim
from parasim.analysis.compare import replay
from parasim.system.loading import load_system


def rows_of(printed):
    return json.loads(printed.stdout)["runs"][0]["rows"]


@pytest.mark.parametrize(
    ("title", "opcode", "algorithm"),
    [("Broadcast", "broadcast", "direct"), ("Reduce", "reduce", "binomial-tree")],
)
def test_osus_mean_meets_the_mean_of_the_ranks_that_ran(cli, title, opcode, algorithm):
    graph = parasim.workloads.collective(opcode, [range(8)], 2**24)
    result = parasim.simulate(graph, "ring-12", algorithm, engine="flow", overrides={"send_order": "program"})
    times_us = 1e6 * result.finish_s[:8]
    assert times_us.max() > 1.3 * times_us.mean()
    Path("log").write_text(
        f"# OSU MPI {title} Latency Test v7.4\n# Size  Avg Latency(us)\n{2**24}  {times_us.mean():.2f}\n"
    )
    printed = cli("compare", "log", "--ranks", 8, "--system", "ring-12", "--algorithm", algorithm, "--json")
    assert rows_of(printed)[0]["error"] == pytest.approx(0, abs=1e-3)


def test_one_program_is_held_at_a_time(cli, monkeypatch):
    lowered, lower = [], replay.program_for

    def lower_alone(*arguments):
        assert not any(each() for each in lowered)
        program = lower(*arguments)
        lowered.append(weakref.ref(program))
        return program

    monkeypatch.setattr(replay, "program_for", lower_alone)
    Path("log").write_text(nccl_log(TIMES))
    cli("compare", "log", "--system", "ring-4")
    assert len(lowered) == 2 * len(TIMES)


def test_an_algorithm_that_looks_is_translated_for_each_system(cli):
    Path("own.py").write_text(
        "def star(schedule):\n"
        "    open('seen', 'a').write(f'{schedule.system.links.latency_s.max()}\\n')\n"
        "    others = schedule.positions[1:]\n"
        "    schedule.send(0, others, after=schedule.send(others, 0, reduce=True))\n"
    )
    run = SimpleNamespace(opcode="all-reduce", source="log", time_of=max)
    case = replay.Case(run, 1000, 1.0, ((0, 1, 2, 3),), ["own.py:star"], False)
    near, far = (load_system("ring-4", {"/network/internal_channel/latency": cycles}) for cycles in (5, 9))
    case.simulate([near, near, far], "flit")
    first, second = map(float, Path("seen").read_text().split())
    assert second / first == pytest.approx(9 / 5)


def test_a_wrong_algorithm_is_not_the_fastest(cli):
    Path("log").write_text(nccl_log(TIMES))
    printed = cli("compare", "log", "--system", "ring-4", "--algorithm=null", "--algorithm=bruck", "--json")
    assert {row["algorithm"] for row in rows_of(printed)} == {"bruck"}
    assert "null cannot count as the fastest" in printed.stderr


@pytest.mark.parametrize(
    ("hosts", "router", "warning"),
    [
        ("abcd", "inside", "ran on 4 hosts, but take 2 nodes"),
        ("abcd", "nvswitch", "ran on 4 hosts, but take 2 nodes"),
        ("aaaa", "inside", "ran on 1 host, but take 2 nodes"),
        ("aabb", None, "has no nodes to match them"),
        ("abab", "inside", None),
        ("aabb", "nvswitch", None),
        ("ab", "inside", None),
        ("abcd", None, None),
        ("aaaa", None, None),
    ],
)
def test_hosts_that_do_not_match_the_systems_nodes_are_said(cli, hosts, router, warning):
    links = [f"rank{rank},{router}{rank // 2},200 GB/s" for rank in range(4)]
    links += [f"{router}{node},switch,50 GB/s" for node in range(2)]
    Path("nodes.csv").write_text("\n".join(["source,target,speed", *links]))
    Path("log").write_text(nccl_log({2**20: 30.25}, hosts))
    said = cli("compare", "log", "--system", "nodes.csv" if router else "singlerouter-4").stderr
    assert warning in said if warning else not said


def test_a_released_calibration_is_a_system_of_nodes(cli, test_data):
    log = test_data / "samples/nccl/h100_10x1_five_tests.log"
    printed = cli("compare", log, "--collective=sendrecv", "--system", test_data / "released/cluster.json")
    assert "ran on 10 hosts, but take 2 nodes" in printed.stderr
