"""The graph run time, against times that can be worked out by hand."""

import warnings

import numpy as np
import pytest

import parasim
from graphs import graph_of, loop, message, messages_graph
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs

CYCLE_S = 1561e-12
ONE_PORT = "singlerouter-4c4b1"
RING = {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}


def arrival_s(flits, routers=1):
    return (3 + 74 * routers + flits - 1) * CYCLE_S + 1e-12


@pytest.mark.parametrize(("cores", "expected"), [(1, 7), (2, 5), (3, 4)])
def test_delays_take_cores_in_list_order(cores, expected):
    build = Builder()
    graph = graph_of(build, [build.instruction("work", "delay", seconds=each) for each in (1, 2, 4)])
    result = parasim.simulate(graph, ONE_PORT, overrides={"cores": cores})
    assert result.finish_s.tolist() == result.compute_s.tolist() == [expected]


def test_a_call_runs_its_subroutines_in_sequence_and_ignores_its_own_time():
    build = Builder()
    parts = tuple(build.subroutine("part", [build.instruction("work", "delay", seconds=2)]) for _ in range(3))
    graph = graph_of(build, [build.instruction("call", "call", seconds=100, subroutines=parts)])
    assert parasim.simulate(graph, ONE_PORT, overrides={"cores": 8}).finish_s[0] == 6


def test_nested_loops_multiply_and_run_as_often_as_the_lesser_count():
    build = Builder()
    inner = loop(build, [build.instruction("work", "delay", seconds=1)], 2500)
    outer = loop(build, [inner], 7)
    outer.subroutines[1].count = 3
    assert parasim.simulate(graph_of(build, [outer]), ONE_PORT).finish_s[0] == 7500


def test_a_conditional_runs_one_branch_by_its_probability_and_the_same_on_all_ranks():
    build = Builder()
    quick = build.subroutine("quick", [build.instruction("work", "delay", seconds=1)], probability=0.75)
    slow = [build.instruction("work", "delay", seconds=3), *message(build, 0, 1, 8)]
    branches = (quick, build.subroutine("slow", slow, probability=0.25))
    graph = graph_of(
        build, [loop(build, [build.instruction("if", "conditional", subroutines=branches)], 4000)]
    )
    result = parasim.simulate(graph, ONE_PORT)
    slow_ones = result.bytes_sent[0] / 8
    assert slow_ones == pytest.approx(1000, abs=4 * np.sqrt(4000 * 0.25 * 0.75))
    assert result.compute_s.tolist() == [4000 + 2 * slow_ones] * 2
    assert parasim.simulate(graph, ONE_PORT, seed=2).bytes_sent[0] != result.bytes_sent[0]


def test_nulls_that_finish_at_once_release_their_user_once():
    build = Builder()
    first = build.instruction("first", "null")
    work = build.instruction("work", "delay", [first], seconds=1)
    null = build.instruction("null", "null", [work], seconds=50)
    graph = graph_of(build, [first, work, null, build.instruction("user", "delay", [work, null], seconds=1)])
    assert parasim.simulate(graph, ONE_PORT).finish_s[0] == 2


def test_one_busy_core_holds_back_an_overlapped_all_reduce_and_a_second_lets_it_run():
    def finish_s(overlap, cores):
        graph = parasim.workloads.allreduce(4, "64KiB", overlap=overlap)
        return parasim.simulate(
            graph, "ring-4", "bidir-ring", overrides={"cores": cores, "send_order": "program"}
        ).finish_s.max()

    assert finish_s(True, 1) == finish_s(False, 1)
    assert finish_s(True, 2) == pytest.approx(finish_s(False, 1) - 1e-6, rel=0.01)


def test_a_sender_may_run_ahead_in_a_loop():
    build = Builder()
    graph = graph_of(build, [loop(build, message(build, 0, 1, 256), 20_000)])
    result = parasim.simulate(graph, ONE_PORT)
    assert result.finish_s.tolist() == [0, pytest.approx(arrival_s(40_000), abs=1e-13)]
    assert result.bytes_sent.tolist() == [256 * 20_000, 0]


def test_a_message_over_4_gib_takes_its_time():
    size, wide_flits = 2**32 + 2**20, {"/workload/applications/0/graph_terminal/bytes_per_flit": 2**15}
    result = parasim.simulate(messages_graph([(0, 1, size, 0)]), ONE_PORT, overrides=wide_flits)
    assert result.finish_s[1] == pytest.approx(arrival_s(size // 2**15), abs=1e-13)


def test_idle_time_is_skipped_and_the_clock_keeps_its_edges():
    start = 1561 * 2**38 * 1e-12  # seven minutes
    result = parasim.simulate(
        messages_graph([(0, 1, 1, 0), (0, 1, 1, start - 1e-10)]), ONE_PORT, overrides={"cores": 2}
    )
    assert result.finish_s[1] == pytest.approx(start + arrival_s(1), abs=5e-13, rel=0)


def test_a_send_holds_a_core_for_the_overhead():
    overhead = 1000 * CYCLE_S - 1e-11
    build = Builder()
    graph = graph_of(build, [*message(build, 0, 1, 1), *message(build, 0, 2, 1)])
    result = parasim.simulate(graph, ONE_PORT, overrides={"message_overhead_s": overhead})
    expected = [2 * overhead, 1000 * CYCLE_S + arrival_s(1), 2000 * CYCLE_S + arrival_s(1)]
    np.testing.assert_allclose(result.finish_s, expected, atol=3e-12)


def test_an_unmatched_receive_is_a_deadlock_that_names_who_waits():
    build = Builder()
    send, receive = message(build, 0, 1, 8)
    lonely = build.instruction("lonely", "recv", [receive], bytes_out=8, groups=((0, 1),))
    with pytest.raises(parasim.DeadlockError, match=r"rank 1 waits for rank 0 in 'lonely'.*no send matches"):
        parasim.simulate(graph_of(build, [send, receive, lonely]), ONE_PORT)


def test_ranks_that_each_receive_first_deadlock():
    build = Builder()
    receive = build.instruction("hear", "recv", groups=((0, 1), (1, 0)))
    send = build.instruction("say", "send", [receive], groups=((0, 1), (1, 0)))
    with pytest.raises(parasim.DeadlockError, match=r"(?s)2 of 2 ranks.*rank 0 waits for rank 1 in 'hear'"):
        parasim.simulate(graph_of(build, [receive, send]), ONE_PORT)


def test_a_receive_of_another_size_is_refused_and_a_message_never_received_warns():
    build = Builder()
    send, receive = message(build, 0, 1, 1000)
    other_way = message(build, 1, 0, 8)
    with pytest.warns(parasim.ParaSimWarning, match="never received"):
        parasim.simulate(graph_of(build, [send, *other_way]), ONE_PORT)
    receive.bytes_out = 8
    with pytest.raises(parasim.InputError, match=r"sends 1000 bytes.*expects 8"):
        parasim.simulate(graph_of(build, [send, receive]), ONE_PORT)


@pytest.mark.parametrize(("cores", "share"), [(1, 1), (4, 3 / 4)])
def test_a_reduction_of_several_timed_parts_keeps_their_dependencies(cores, share):
    graph = parasim.workloads.allreduce(2, 8, delay_s=0, reduction_s=2.0)
    for each in graph.entry.walk():
        if each.name in ("op1", "op2"):
            each.seconds = 1.0
    result = parasim.simulate(graph, ONE_PORT, "unidir-ring", overrides={"cores": cores})
    np.testing.assert_allclose(result.finish_s, 4 / 2 * share, rtol=1e-6)


def test_translated_rank_graphs_take_the_time_of_their_composite():
    graph = parasim.workloads.allreduce(8, "200kB", reduction_s=2e-6, loops=3)
    direct = parasim.simulate(graph, "ring-8c1b2", translation=RING)
    per_rank = parasim.simulate(RankGraphs.of(parasim.translate(graph, RING).values()), "ring-8c1b2")
    np.testing.assert_array_equal(per_rank.bytes_sent, direct.bytes_sent)
    np.testing.assert_allclose(per_rank.compute_s, direct.compute_s)
    assert per_rank.finish_s.mean() == pytest.approx(direct.finish_s.mean(), rel=0.03)


def test_the_seed_alone_decides_the_numbers():
    graph = parasim.workloads.allreduce(8, "100kB")
    first, again, other = (parasim.simulate(graph, "torus-2x2c2b2", seed=seed).finish_s for seed in (5, 5, 6))
    assert first.tolist() == again.tolist() != other.tolist()


def test_program_order_spares_one_port_rings_the_cost_of_scrambled_sends():
    graph = parasim.workloads.allreduce(32, "10MB")
    scrambled, ordered = (
        parasim.simulate(
            graph, "torus-4x4c2b1", "ring-2d-grid", overrides={"send_order": order}
        ).finish_s.mean()
        for order in ("supersim", "program")
    )
    assert ordered < 0.95 * scrambled


@pytest.mark.parametrize("reduction_s", [0, 3e-6])
@pytest.mark.parametrize("exchange", ["all-reduce", "sendrecv", "send"])
def test_beside_a_busy_core_a_composite_keeps_the_turns_of_its_translated_instructions(exchange, reduction_s):
    graph = parasim.workloads.allreduce(4, "1MB", reduction_s=reduction_s, overlap=True)
    body, build = graph.entry.instructions[0].subroutines[0], Builder(first_id=100)
    communication, work = body.instructions[1:2], []
    if exchange == "sendrecv":
        groups = ((1, 0, 1), (0, 1, 0))
        communication = [build.instruction("swap", exchange, bytes_in=1e6, bytes_out=1e6, groups=groups)]
    elif exchange == "send":
        communication = message(build, 0, 1, 1e6)
    reply = message(build, 1, 0, 3e6, after=communication)
    for _ in range(8):
        work.append(build.instruction("work", "delay", work[-1:], seconds=5e-6))
    graph = graph_of(build, [*communication, *reply, *work])
    settings = {"system": "singlerouter-4", "overrides": {"send_order": "program"}}
    ring = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
    direct = parasim.simulate(graph, translation=ring, **settings)
    spelt_out = parasim.simulate(parasim.translate(graph, ring), **settings)
    np.testing.assert_allclose(direct.finish_s, spelt_out.finish_s, rtol=1e-6)


def two_ranks(first, second):
    return RankGraphs.of(Graph("test", entry, rank) for rank, entry in enumerate((first, second)))


def test_a_deadlock_names_loops_that_count_differently():
    build = Builder()
    send = build.instruction("say", "send", groups=((1,),))
    receive = build.instruction("hear", "recv", groups=((0,),))
    entries = (
        build.subroutine("main", [loop(build, [end], count)]) for end, count in ((send, 2), (receive, 3))
    )
    with pytest.raises(
        parasim.DeadlockError, match=r"sent 2 time.* on rank 0, but received 3 time.* on rank 1"
    ):
        parasim.simulate(two_ranks(*entries), ONE_PORT)


def test_a_deadlock_names_conditionals_whose_ids_differ():
    build = Builder()

    def half_the_time(opcode, peer):
        ends = build.instruction(opcode, opcode, groups=((peer,),)), build.instruction("idle", "null")
        branches = tuple(build.subroutine("branch", [end], probability=0.5) for end in ends)
        coin = build.instruction("coin", "conditional", subroutines=branches)
        return build.subroutine("main", [loop(build, [coin], 20)])

    graphs = two_ranks(half_the_time("send", 1), half_the_time("recv", 0))
    with pytest.raises(parasim.DeadlockError, match="same id on each"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # with some seeds the sender is the one with too many
        for seed in range(10):
            parasim.simulate(graphs, ONE_PORT, seed=seed)


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_a_network_too_slow_for_the_clock_is_refused(engine):
    slow = {"/simulator/channel_cycle_time": 10**12, "/network/router/transfer_latency": 10**6}
    with pytest.raises(parasim.InputError, match="more than the clock can count"):
        parasim.simulate(parasim.workloads.allreduce(4, 1e4), "ring-4", engine=engine, overrides=slow)


@pytest.mark.parametrize(("rank", "error"), [(0, parasim.InputError), (1, parasim.DeadlockError)])
def test_the_graph_of_one_rank_alone_asks_for_the_others(rank, error):
    build = Builder()
    graphs = parasim.translate(graph_of(build, message(build, 0, 1, 8)), {})
    with pytest.raises(error, match=r"has no part in the graph.*graph.%d.pb"):
        parasim.simulate(graphs[rank], ONE_PORT)
