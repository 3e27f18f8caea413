from dataclasses import replace

import numpy as np
import pytest
from routes import fabric_of

import parasim
from graphs import graph_of, loop, message
from parasim.analysis.explain.explanation import explain_program
from parasim.engines.fabric.switch_tree import switch_tree
from parasim.engines.flow.port_groups import find_port_groups
from parasim.errors import InputError
from parasim.graph.builder import Builder
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.results.bandwidth_columns import bandwidth_columns
from parasim.system.bound import bandwidth_bound
from parasim.system.loading import load_system
from parasim.translation.config import translation_of_label
from parasim.translation.lower import lower
from parasim.workloads import collective

CYCLE_S, FLIT = 1561e-12, 128
SIZE = 4096 * FLIT
ROUTING = "/network/protocol_classes/0/routing"
both_engines = pytest.mark.parametrize("engine", ["flit", "flow"])


def run(graph, system, engine, label="in-network", **overrides):
    return parasim.simulate(graph, system, label, engine=engine, overrides=overrides)


def all_reduce(groups, size=SIZE):
    return collective("all-reduce", groups, size)


def cycles(result):
    return result.finish_s.max() / CYCLE_S


def reduction(build, group, after=()):
    return build.instruction("sum", "all-reduce", after, bytes_in=SIZE, bytes_out=SIZE, groups=(group,))


@both_engines
@pytest.mark.parametrize(
    ("system", "ports"),
    [
        ("singlerouter-8", 1),
        ("fattree-4c8", 1),
        ("fattree-4c8t4", 1),
        ("fattree-2c4t2b4", 4),
        ("fattree-2x2c2", 1),
    ],
)
def test_a_large_vector_takes_the_time_to_send_it_once(engine, system, ports):
    flits = 2**15 * ports if engine == "flit" else 2**23
    result = run(all_reduce([range(load_system(system).ranks)], flits * FLIT), system, engine)
    assert 1 < cycles(result) / (flits / ports) < 1.05
    assert (result.bytes_sent == flits * FLIT).all()
    assert result.algorithms == {"all-reduce": "in-network"}


@both_engines
@pytest.mark.parametrize(("group", "routers"), [((0, 1), 1), ((0, 1, 2), 3), ((0, 7), 5)])
def test_one_flit_takes_as_long_as_a_message_through_the_lowest_common_switch(engine, group, routers):
    result = run(all_reduce([group], 1), "fattree-2x2c2", engine)
    assert cycles(result) == pytest.approx(3 + 74 * routers, abs=0.01)


@both_engines
def test_without_pipelining_each_link_takes_the_whole_vector_in_turn(engine):
    result = run(all_reduce([range(8)]), "fattree-2c4t2", engine, "in-network segments=1")
    assert cycles(result) == pytest.approx(4096 * (1 + 1 / 2 + 1 / 2 + 1) + 3 * 74, abs=4)


@both_engines
@pytest.mark.parametrize("placement", ["linear", "random"])
def test_each_branch_of_a_groups_tree_carries_the_vector_once_each_way(engine, placement):
    groups = [(0, 1, 2), (3, 9, 14), (15, 4), (5,)]
    result = run(all_reduce(groups), "fattree-4c4t2", engine, placement=placement)
    topology, expected = load_system("fattree-4c4t2").topology, np.zeros(4)
    for group in groups:
        edges = np.unique(result.position[list(group)] // 4)
        expected[edges] += SIZE * (len(edges) > 1)
    links = topology.between_switches
    edge = np.minimum(topology.links.source, topology.links.target)[links]
    assert result.link_bytes[links] == pytest.approx(expected[edge] / 2)
    members = np.isin(np.arange(16), result.position[[rank for group in groups[:3] for rank in group]])
    assert result.link_bytes[: links.start] == pytest.approx(np.tile(members * SIZE, 2))


@both_engines
def test_groups_share_a_tapered_trees_links(engine):
    result = run(all_reduce([(rank, rank + 4) for rank in range(4)], 4 * SIZE), "fattree-2c4t4", engine)
    assert cycles(result) == pytest.approx(4 * 4 * 4096, rel=0.02)


@both_engines
def test_it_shares_a_link_with_a_message(engine):
    build = Builder()
    graph = graph_of(build, [reduction(build, (0, 2)), *message(build, 1, 3, SIZE)])
    assert cycles(run(graph, "fattree-2c2t2", engine)) == pytest.approx(2 * 4096 + 3 * 74, rel=0.02)


def late_by_rank(rank):
    build = Builder()
    wait = build.instruction("wait", "delay", seconds=1e-5 * rank)
    steps = loop(build, [wait, reduction(build, (0, 1, 2), [wait])], 3)
    return replace(graph_of(build, [steps]), processor_id=rank)


@both_engines
def test_the_critical_path_goes_through_the_late_member(engine):
    program = lower(RankGraphs(range(3), late_by_rank), translation_of_label("in-network", None))
    found = explain_program(program, load_system("fattree-2c2"), engine)
    assert [(step.activity, step.rank) for step in found.path] == [("compute", 2), ("message", 2)] * 3
    assert sum(step.duration_s for step in found.path) == pytest.approx(found.result.finish_s.max())
    assert found.split["waiting_s"] == pytest.approx([6e-5, 3e-5, 0], abs=1e-8)


@both_engines
def test_all_wait_for_a_late_member_in_each_turn_of_a_loop(engine):
    once = run(all_reduce([range(3)]), "fattree-2c2", engine).finish_s.max()
    result = run(RankGraphs(range(3), late_by_rank), "fattree-2c2", engine)
    assert result.finish_s == pytest.approx(np.full(3, 3 * (2e-5 + once)), rel=0.002)
    assert result.compute_s == pytest.approx([0, 3e-5, 6e-5])


@both_engines
def test_a_rank_pays_the_message_overhead_once(engine):
    plain, slowed = (
        run(all_reduce([range(4)]), "fattree-2c2", engine, message_overhead_s=each, send_order="program")
        for each in (0, 1e-6)
    )
    assert slowed.finish_s - plain.finish_s == pytest.approx(np.full(4, 1e-6), abs=2 * CYCLE_S)


@pytest.mark.parametrize(
    "overrides",
    [
        {"/workload/applications/0/graph_terminal/max_packet_size": 8},
        {f"{ROUTING}/reduction/algorithm": "least_congested_minimal"},
        {"/network/protocol_classes/0/injection/adaptive": True},
        {f"{ROUTING}/latency": 2},
    ],
)
def test_other_routers_keep_the_rate(overrides):
    result = run(all_reduce([range(4)], 8 * SIZE), "fattree-2c2", "flit", **overrides)
    assert 1 < cycles(result) / (8 * 4096) < 1.05


def test_too_few_credits_slow_it_as_they_do_a_message():
    few = {"/network/router/input_queue_depth": 1, "/network/interface/init_credits": 1}
    build = Builder()
    alone = run(graph_of(build, message(build, 0, 1, SIZE)), "singlerouter-2", "flit", None, **few)
    assert cycles(alone) > 1.5 * 4096
    assert cycles(run(all_reduce([range(2)]), "singlerouter-2", "flit", **few)) == pytest.approx(
        cycles(alone), rel=0.02
    )


@pytest.mark.parametrize("label", ["singlerouter-3b2", "fattree-1c4", "fattree-3c4t2b2", "fattree-2x3x2c2"])
def test_each_outlet_is_one_merged_queue_of_the_flow_engine(label):
    system = load_system(label)
    outlets, queue_of = switch_tree(system).outlets, find_port_groups(fabric_of(system), False).queue_of
    for queues in np.split(outlets.queues, outlets.start[1:-1]):
        assert set(np.flatnonzero(queue_of == queue_of[queues[0]])) == set(queues)


def test_the_log_shows_the_ranks_own_steps(tmp_path):
    parasim.simulate(all_reduce([range(2)]), "singlerouter-2", "in-network", log=tmp_path / "log.csv")
    log = (tmp_path / "log.csv").read_text()
    assert log.count("_send_to_switch") == log.count("_recv_from_switch") == 2


def test_the_bound_allows_for_switches_that_reduce():
    graph, system = all_reduce([range(32)], 1e9), load_system("fattree-4c8t4")
    columns = bandwidth_columns(graph, system, run(graph, "fattree-4c8t4", "flow"))
    assert columns["bound_s"] == pytest.approx(1e9 / FLIT * CYCLE_S)
    assert 0.95 < columns["bound_share"] < 1
    assert bandwidth_bound(system, "all-reduce", [np.arange(32)], 1e9).seconds > columns["collective_s"]


@pytest.mark.parametrize(
    ("system", "engine", "overrides", "cause"),
    [
        ("torus-2x2", "flit", {}, "in-network reduction needs a fat tree or a single router, not .* torus"),
        ("hyperx-2x2", "flow", {}, "in-network reduction needs a fat tree"),
        ("fattree-2c2", "analytic", {}, "analytic engine .* in-network"),
        ("fattree-2c2", "supersim", {}, "supersim engine .* in-network"),
        ("fattree-2c2", "flit", {"/network/router/output_queue_depth": 100}, "output_queue_depth"),
    ],
)
def test_what_cannot_do_it_refuses(system, engine, overrides, cause):
    with pytest.raises(InputError, match=cause):
        run(all_reduce([range(4)]), system, engine, **overrides)


def test_what_needs_a_schedule_refuses():
    graph = all_reduce([range(4)])
    for attempt in (
        lambda: parasim.translate(graph, {"collective": {"all-reduce": {"algorithm": "in-network"}}}),
        lambda: parasim.collectives.check("in-network"),
        lambda: run(graph, "fattree-2c2", "flow", "hierarchical ranks_per_node=2 across=in-network"),
    ):
        with pytest.raises(InputError, match="in-network: switches do the work"):
            attempt()
    for segments in (0, 5000, "true"):
        with pytest.raises(InputError, match="segments"):
            run(graph, "fattree-2c2", "flow", f"in-network segments={segments}")
