"""Faults against closed forms, against the same system or graph written by hand, and against the bound."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import parasim
from graphs import graph_of, loop
from parasim import InputError, ParaSimWarning
from parasim.graph.builder import Builder
from parasim.system.bound import bandwidth_bound
from parasim.system.faults.applying import with_faults
from parasim.system.faults.options import read_faults
from parasim.system.loading import load_system
from parasim.translation.plan import FEW_MESSAGES
from parasim.workloads import allreduce, collective, transfers

SECOND = 128 / 1561e-12  # the bytes that a link carries in one
ACROSS = transfers([(0, 2, SECOND), (1, 3, SECOND)])
UPLINK = {"link": ["leaf0", "spine0"]}
# Two leaves of two ranks, under two spines.
TREE = nx.Graph([(f"gpu{rank}", f"leaf{rank // 2}") for rank in range(4)])
TREE.add_edges_from((f"leaf{leaf}", f"spine{spine}") for leaf in range(2) for spine in range(2))
SYSTEMS = [
    *("ring-7", "mesh-3x3c2b2", "torus-4x3c1b1", "fattree-2x3c2b2", "hyperx-3x3c2b2", "dragonfly-5x2c2"),
    "dgx-h100 nodes=6 gpus_per_node=2 switch_ports=6",
    "mi300x nodes=4 gpus_per_node=4 switch_ports=4 fabric=rail-only",
    "dgx-a100 nodes=3 fabric=dragonfly switch_ports=8 nics_per_node=4",
]


def run(graph, system, *faults, algorithm=None, engine="rate", seed=1, **overrides):
    overrides = {"send_order": "program"} | overrides
    return parasim.simulate(
        graph, system, algorithm, engine=engine, seed=seed, overrides=overrides, faults=faults
    )


def last(*arguments, **options):
    return run(*arguments, **options).finish_s.max()


def computing(ranks, seconds, times=1):
    build = Builder()
    work = build.instruction("work", "delay", seconds=seconds)
    barrier = build.instruction("start", "barrier", groups=tuple((rank,) for rank in range(ranks)))
    return graph_of(build, [barrier, loop(build, [work], times)])


@pytest.mark.parametrize(
    ("engine", "seconds", "rel"), [("rate", 1, 1e-5), ("flow", 1, 1e-3), ("flit", 2e-4, 0.02)]
)
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (UPLINK | {"share": 0.25}, 4),  # half of two messages
        (UPLINK | {"share": 0}, 2),
        ({"switch": "spine1", "share": 0.2}, 5),
        ({"switch": "spine1", "share": 0}, 2),
        ({"nic_of_rank": 1, "share": 0.4}, 2.5),
        ({"random_links": 0.25, "share": 0}, 2),
        ({"random_switches": 0.5, "share": 0.25}, 4),
        ({"random_nics": 0.25, "share": 0.5}, 2),
    ],
)
def test_a_lasting_fault_of_links(fault, expected, engine, seconds, rel):
    graph = transfers([(0, 2, SECOND * seconds), (1, 3, SECOND * seconds)])
    assert last(graph, TREE, fault, engine=engine) == pytest.approx(expected * seconds, rel=rel)


def test_adaptive_routing_takes_what_a_slow_link_leaves():
    assert last(ACROSS, TREE, UPLINK | {"share": 0.25}, routing="adaptive") == pytest.approx(
        2 / 1.25, rel=1e-5
    )


def test_hashed_flows_share_the_link_that_is_left():
    assert last(ACROSS, TREE, UPLINK | {"share": 0}, routing="ecmp") == pytest.approx(2, rel=1e-5)


def test_faults_of_one_link_multiply():
    faults = UPLINK | {"share": 0.5}, {"switch": "spine0", "share": 0.5}
    assert last(ACROSS, TREE, *faults) == pytest.approx(4, rel=1e-5)


@pytest.mark.slow  # a change of links has a kernel of its own
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"nic_of_rank": 0, "share": 0.5, "from_s": 0.2, "until_s": 0.6}, 1.2),
        ({"nic_of_rank": 0, "share": 0.5, "from_s": 0.2}, 1.8),
        ({"nic_of_rank": 0, "share": 0, "until_s": 3}, 4),  # it waits
        ({"nic_of_rank": 0, "share": 0, "from_s": 1.5}, 1),  # too late to matter
        (UPLINK | {"share": 0, "from_s": 0.5}, 1.5),  # what is left goes round
        ({"switch": "spine0", "share": 0, "until_s": 1}, 1.5),  # and comes back
    ],
)
def test_a_fault_of_links_for_a_while(fault, expected):
    assert last(ACROSS, TREE, fault) == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("is_compact", [False, True])
@pytest.mark.parametrize(("opcode", "algorithm"), [("all-gather", "unidir-ring"), ("all-to-all", "direct")])
def test_a_collective_pauses_while_its_switch_is_dead(opcode, algorithm, is_compact, monkeypatch):
    for shape in FEW_MESSAGES if is_compact else ():
        monkeypatch.setitem(FEW_MESSAGES, shape, 1)
    graph = collective(opcode, [range(4)], 4 * SECOND)
    fault = {"random_nics": 1, "share": 0, "from_s": 0.5, "until_s": 2.5}
    assert last(graph, "singlerouter-4", fault, algorithm=algorithm) == pytest.approx(3 + 2, rel=1e-5)


@pytest.mark.parametrize("engine", ["rate", "flow", "flit"])
def test_a_dead_link_of_a_ring_sends_traffic_the_long_way(engine):
    fault = {"link": ["router 0", "router 1"], "share": 0}
    expected = last(transfers([(0, 5, 1000)]), "mesh-6x1", engine=engine)
    assert last(transfers([(0, 1, 1000)]), "ring-6", fault, engine=engine) == pytest.approx(
        expected, rel=1e-9
    )


def test_a_gpu_with_a_dead_nic_sends_by_those_of_its_node():
    graph, cluster = transfers([(0, 2, 50e9), (1, 3, 50e9)]), "dgx-h100 nodes=2 gpus_per_node=2"
    assert last(graph, cluster, {"nic_of_rank": 0, "share": 0}) == pytest.approx(
        2 * last(graph, cluster), rel=1e-4
    )


def test_a_fault_finds_a_rank_where_it_is_placed():
    graph, fault = transfers([(0, 1, SECOND)]), {"nic_of_rank": 1, "share": 0.5}
    assert last(graph, "singlerouter-8", fault, placement=[6, 3]) == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize("engine", ["rate", "flow", "flit"])
def test_a_slow_rank(engine):
    result = run(computing(3, 1e-3, times=2), "ring-3", {"rank": 1, "slowdown": 1.3}, engine=engine)
    assert result.finish_s == pytest.approx([2e-3, 2.6e-3, 2e-3], rel=1e-5)
    assert result.compute_s == pytest.approx(result.finish_s, rel=1e-5)


def test_a_rank_that_is_slow_for_a_while():
    fault = {"rank": 0, "slowdown": 4, "from_s": 0.5, "until_s": 2.5}
    assert run(computing(2, 1, times=2), "ring-3", fault).finish_s == pytest.approx([3.5, 2])


def test_the_seed_draws_slow_ranks():
    fault = {"random_ranks": 0.25, "slowdown": 2}
    first, again, other = (run(computing(16, 1), "ring-16", fault, seed=seed).finish_s for seed in (1, 1, 2))
    assert sorted(first) == sorted(other) == [1] * 12 + [2] * 4
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_slow_rank_starts_its_transfers_on_time():
    graph = transfers([(0, 1, SECOND, 1)])
    assert last(graph, "ring-3", {"rank": 0, "slowdown": 3}) == pytest.approx(2, rel=1e-5)


def test_with_jitter_each_step_waits_for_the_unluckiest_rank():
    """The largest of n exponential numbers has the mean 1 + 1/2 + ... + 1/n."""
    result = run(allreduce(8, 8, delay_s=1, loops=400), "singlerouter-8", {"jitter": 0.1}, algorithm="direct")
    assert result.compute_s.mean() / 400 - 1 == pytest.approx(0.1, rel=0.05)
    assert result.finish_s.max() / 400 - 1 == pytest.approx(0.1 * sum(1 / n for n in range(1, 9)), rel=0.06)


def test_all_engines_and_algorithms_meet_the_same_jitter():
    graph, fault = allreduce(4, 8, delay_s=1e-4, loops=3), {"jitter": 0.5}
    one = run(graph, "ring-4", fault, algorithm="direct").compute_s
    assert run(graph, "ring-4", fault, algorithm="bidir-ring", engine="flow").compute_s == pytest.approx(one)
    assert len(set(one)) == 4


@pytest.mark.parametrize("engine", ["rate", "flow", "flit"])
def test_ranks_that_are_cut_off_are_named_with_the_fault(engine):
    faults = {"rank": 0, "slowdown": 2}, UPLINK | {"share": 0}, {"link": ["leaf1", "spine1"], "share": 0}
    with pytest.raises(
        InputError, match=r"ranks 2-3 are cut off by the faults link=leaf0,spine0 share=0; link="
    ):
        run(ACROSS, TREE, *faults, engine=engine)


@pytest.mark.slow
def test_a_rank_that_is_cut_off_on_the_way_is_named_too():
    with pytest.raises(InputError, match=r"rank 3 is cut off by the fault nic_of_rank=3 share=0 from_s=0.5"):
        run(ACROSS, TREE, {"nic_of_rank": 3, "share": 0, "from_s": 0.5})


def test_ranks_that_are_cut_off_may_talk_among_themselves():
    graph = transfers([(0, 1, SECOND), (2, 3, SECOND)])
    assert last(graph, TREE, {"random_links": 1, "share": 0}) == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"switch": "spin1", "share": 0}, "unknown switch 'spin1'. The nearest names: 'spine1'"),
        ({"link": ["leaf0", "leaf1"], "share": 0}, "no link joins 'leaf0' and 'leaf1'.*'spine"),
        ({"link": "leaf0", "share": 0}, "the names of two ends"),
        ({"rank": 4, "slowdown": 2}, "no rank 4"),
        ({"nic_of_rank": 4, "share": 0}, "no rank 4"),
        ({"rank": 1, "slowdown": 0.3}, "a factor of 1 or more"),
        ({"rank": 1, "share": 0}, "share does not go with rank"),
        ({"switch": "spine0"}, "needs a share"),
        ({"random_links": 2, "share": 0}, "random_links"),
        ({"swich": "spine0", "share": 0}, "switch"),
        ({"jitter": 0.1, "from_s": 2, "until_s": 1}, "later than from_s"),
        ("spine0", "expected a fault"),
    ],
)
def test_a_mistake_is_named(fault, message):
    with pytest.raises(InputError, match=message):
        run(ACROSS, TREE, fault)


def test_a_share_that_hits_nothing_is_warned_of():
    with pytest.warns(ParaSimWarning, match="0.02 of 4 links between switches rounds to 0"):
        run(ACROSS, TREE, {"random_links": 0.02, "share": 0})


def test_detours_are_refused_where_they_could_deadlock():
    with pytest.raises(InputError, match="could deadlock"):
        run(
            allreduce(6, 1000),
            "ring-6",
            {"random_links": 0.2, "share": 0},
            engine="flit",
            **{"/network/router/output_queue_depth": 16},
        )


def test_the_command_line_takes_faults(cli):
    parasim.save(computing(2, 1), "work.pb")
    faults = "--fault", "rank=1 slowdown=2", "--fault", "rank=1 slowdown=1.5 until_s=10s"
    assert (
        "3 s (rank 1)" in cli("simulate", "work.pb", "--system", "ring-3", "--engine", "rate", *faults).output
    )


def test_a_faults_label_reads_back_with_commas_in_its_names():
    (fault,) = read_faults({"link": ["router (0, 0)", "router (0, 1)"], "share": "25%"})
    assert fault.share == 0.25
    assert read_faults(fault.label()) == (fault,)


def drawn_faults(draw):
    fault = st.fixed_dictionaries(
        {
            draw(
                st.sampled_from(["random_links", "random_links", "random_nics", "random_switches"])
            ): st.sampled_from([0.1, 0.25]),
            "share": st.sampled_from([0, 0, 0.3]),
        }
    )
    return draw(st.lists(fault, min_size=1, max_size=2))


@pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")
@settings(max_examples=40)
@given(st.data())
def test_no_collective_beats_the_bound_of_its_faulty_system_or_uses_a_dead_link(data):
    def one_of(*values):
        return data.draw(st.sampled_from(values))

    label, faults, seed = one_of(*SYSTEMS), drawn_faults(data.draw), one_of(1, 2, 3)
    opcode, engine = (
        one_of("all-reduce", "all-gather", "all-to-all", "broadcast"),
        one_of("rate", "flow", "flit"),
    )
    size, routing = (1e5, "spray") if engine != "rate" else (1e9, one_of("spray", "ecmp", "adaptive"))
    system = with_faults(load_system(label), faults, seed)
    graph = collective(opcode, [range(system.ranks)], size)
    algorithm = one_of(None, "direct") if engine == "rate" and opcode != "broadcast" else None
    if algorithm is None and system.cluster:  # whose default may reduce in switches
        algorithm = {"all-to-all": "direct", "broadcast": "chain"}.get(opcode, "bidir-ring")
    try:
        result = run(graph, label, *faults, algorithm=algorithm, engine=engine, seed=seed, routing=routing)
    except InputError as error:
        assume("cut off" not in str(error))
        raise
    bound = bandwidth_bound(system, opcode, [np.arange(system.ranks)], size)
    assert result.finish_s.max() >= bound.seconds * (1 - 1e-9)
    assert (result.link_bytes <= system.topology.links.bytes_per_s * result.finish_s.max() * (1 + 1e-6)).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")
@pytest.mark.parametrize("routing", ["spray", "ecmp"])
@pytest.mark.parametrize(
    ("opcode", "algorithm"), [("all-reduce", "nccl"), ("all-to-all", "nccl"), ("all-reduce", "bidir-ring")]
)
def test_a_fault_that_is_cut_into_spans_equals_one_that_lasts(opcode, algorithm, routing):
    graph, cluster = collective(opcode, [range(12)], 1e8), "dgx-h100 nodes=6 gpus_per_node=2 switch_ports=6"
    faults, options = (
        [UPLINK | {"share": 0}, {"nic_of_rank": 3, "share": 0.3}],
        {"algorithm": algorithm, "routing": routing},
    )
    lasting = run(graph, cluster, *faults, **options)
    times = lasting.finish_s.max() * np.array([0, 0.3, 0.71, 2])
    spans = [fault | {"from_s": start, "until_s": end} for start, end in pairwise(times) for fault in faults]
    cut = run(graph, cluster, *spans, **options)
    assert cut.finish_s == pytest.approx(lasting.finish_s, rel=1e-3)
    assert cut.link_bytes == pytest.approx(lasting.link_bytes, abs=1)


def test_a_slow_rank_reduces_at_its_usual_speed():
    """A ring as one activity has one time for all members' reductions, and its messages must agree with it."""
    graph = allreduce(2, 2**30, delay_s=1, reduction_gib_per_s=1)
    result = run(graph, "ring-2", {"rank": 1, "slowdown": 3}, algorithm="unidir-ring")
    assert result.compute_s == pytest.approx([1.5, 3.5])


def test_finite_queues_take_dead_links_that_need_no_detour():
    graph, depth = (
        transfers([(0, 2, 2e-4 * SECOND), (1, 3, 2e-4 * SECOND)]),
        {"/network/router/output_queue_depth": 64},
    )
    assert last(graph, TREE, UPLINK | {"share": 0}, engine="flit", **depth) == pytest.approx(4e-4, rel=0.02)
