from pathlib import Path

import pytest

import parasim
from graphs import loop
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.workloads import allreduce

SYSTEM = "singlerouter-4b2"
BYTES_PER_S = 1e9
ONE_GB_A_SECOND = {  # through two ports
    "/simulator/channel_cycle_time": 256_000,
    "/workload/applications/0/graph_terminal/bytes_per_flit": 128,
}


def run(graph, algorithm=None, **settings):
    return parasim.simulate(
        graph, SYSTEM, algorithm, engine="analytic", overrides=ONE_GB_A_SECOND, **settings
    )


def test_a_ring_takes_its_closed_form():
    result = run(allreduce(4, 4e6, delay_s=1e-3, reduction_s=8e-3, loops=3), "unidir-ring")
    step = 2 * 1e6 / BYTES_PER_S  # the send, and then the receive
    assert result.finish_s == pytest.approx([3 * (1e-3 + 6 * step + 3 * 2e-3)] * 4)
    assert result.compute_s == pytest.approx([3 * 7e-3] * 4)
    assert result.bytes_sent.tolist() == [3 * 6e6] * 4


def test_a_receive_waits_for_its_sender_who_may_run_far_ahead():
    build = Builder()
    pair = {"groups": ((0, 1),), "bytes_in": 1000, "bytes_out": 1000}
    sends = loop(build, [build.instruction("send", "send", **pair)], 5000)
    all_sent = build.instruction("all_sent", "send", [sends], groups=((0, 2),))
    relay = build.instruction("relay_in", "recv", groups=((0, 2),))
    go = build.instruction("relay_out", "send", [relay], groups=((2, 1),))
    wait = build.instruction("wait", "recv", groups=((2, 1),))
    receives = loop(build, [build.instruction("recv", "recv", **pair)], 5000)
    receives.operand_ids = (wait.id,)
    result = run(Graph("g", build.subroutine("main", [sends, all_sent, relay, go, wait, receives])))
    assert result.finish_s == pytest.approx([5e-3, 10e-3, 5e-3])


def test_an_instruction_waits_for_its_latest_operand_and_a_last_send_counts(cli):
    build = Builder()
    slow = build.instruction("slow", "delay", seconds=1.0)
    quick = build.instruction("quick", "recv", groups=((1,),), bytes_out=8)
    last = build.instruction("last", "send", [slow, quick], groups=((1,),), bytes_in=2**27)
    write_graph(Graph("g", build.subroutine("main", [slow, quick, last]), processor_id=3), "g.pb")
    assert cli("simulator", "--input_graph=g.pb", "--estimate_net_gbit=2").stdout.endswith(" time 1.5\n")


def test_a_conditional_runs_one_branch():
    build = Builder()
    branches = tuple(
        build.subroutine("branch", [build.instruction("work", "delay", seconds=seconds)], probability=0.5)
        for seconds in (1.0, 1001.0)
    )
    repeated = loop(build, [build.instruction("choice", "conditional", subroutines=branches)], 999)
    long_ones, all_runs = divmod(run(Graph("g", build.subroutine("main", [repeated]))).finish_s[0], 1000)
    assert all_runs == 999
    assert 450 < long_ones < 550


def test_a_cycle_is_refused(cli):
    build = Builder()
    first = build.instruction("first", "delay", seconds=1.0)
    second = build.instruction("second", "delay", [first])
    entry = build.subroutine("main", [first, second, build.instruction("root", "null", [second])])
    first.operand_ids = (second.id,)
    write_graph(Graph("g", entry, processor_id=0), "g.pb")
    assert "dependency cycle" in cli("simulator", "--input_graph=g.pb", status=2).stderr


def test_an_unmatched_receive_is_a_deadlock():
    build = Builder()
    graph = Graph("g", build.subroutine("main", [build.instruction("lonely", "recv", groups=((0, 1),))]))
    with pytest.raises(parasim.DeadlockError, match="rank 1 waits for rank 0 in 'lonely'"):
        run(graph)


@pytest.mark.parametrize(
    "pointer",
    [
        "cores",
        "message_overhead_s",
        "/network/router/transfer_latency",
        "/simulator/router_cycle_time",
        "/workload/applications/0/graph_terminal/max_packet_size",
    ],
)
def test_settings_without_a_meaning_here_are_refused(pointer):
    with pytest.raises(parasim.InputError, match=f"cannot honour .*{pointer}"):
        parasim.simulate(allreduce(4, 8), SYSTEM, engine="analytic", overrides={pointer: 2})


@pytest.mark.parametrize(
    ("folder", "flags"),
    [("allreduce4", ["--noskip_zeros"]), ("allreduce4_overlap", ["--noskip_zeros"]), ("stencil222", [])],
)
def test_simulator_prints_and_logs_what_the_original_does(cli, test_data, folder, flags):
    original = test_data / "reference/graphs" / folder
    printed = cli(
        "simulator", "--input_graph", original / "graph.0.pb", "--log_file", "log.csv", *flags
    ).stdout
    assert printed == (original / "simulator.0.stdout.txt").read_text()
    logs = (path.read_text().splitlines() for path in (Path("log.csv"), original / "simulator.0.csv"))
    differing = [ours.split(",")[1] for ours, theirs in zip(*logs, strict=True) if ours != theirs]
    # The original ends these two before their send-done has finished.
    assert differing == (["face_xp", "face_yp"] * 2 if folder == "stencil222" else [])
