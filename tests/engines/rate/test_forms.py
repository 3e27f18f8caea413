"""A ring, a pipeline or an exchange as one activity, against its messages one by one and against closed forms."""

import random
import warnings
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import parasim
from graphs import graph_of, loop
from parasim import InputError, ParaSimWarning, limits
from parasim.collectives.forms import Shape
from parasim.collectives.parts import WHOLE
from parasim.engines import program_for, run_program
from parasim.engines.fabric.symmetry import Symmetry
from parasim.engines.rate import form_table, resources
from parasim.errors import DeadlockError
from parasim.graph.builder import Builder
from parasim.graph.rank_graphs import RankGraphs
from parasim.system.faults.applying import with_faults
from parasim.system.loading import load_system
from parasim.system.view import view_on_demand
from parasim.translation.config import translation_of_label
from parasim.translation.lower import make_plan
from parasim.translation.plan import FEW_MESSAGES
from parasim.workloads import allreduce, collective

SECOND = 128 / 1561e-12  # the bytes that a link carries in one
SYSTEMS = [
    *("singlerouter-6b2", "ring-7", "mesh-3x3c2b2", "torus-4x3c2b4", "fattree-4c4t2", "fattree-2x3c2b2"),
    *("hyperx-3x3c2b2", "dragonfly-5x2c2", "petersen"),
    *(
        "dgx-h100 nodes=3",
        "dgx-h100 nodes=6 gpus_per_node=4 switch_ports=6",
        "mi300x nodes=2 fabric=rail-only",
    ),
    "gb200-nvl72 nodes=6 gpus_per_domain=8 fabric=rail-only",
    "dgx-a100 nodes=3 fabric=dragonfly switch_ports=8 nics_per_node=4",
]


def system_of(label, **overrides):
    source = nx.petersen_graph() if label == "petersen" else label
    return load_system(source, {"send_order": "program"} | overrides)


def plan_of(graph, system, label):
    translation = translation_of_label({"algorithm": label}, None)
    translation = translation.with_defaults(system.grid, system.name, bool(system.cluster))
    return make_plan(graph, translation.seeing(view_on_demand(system, 1)))


def both(graph, system, label, engine="rate"):
    """The results with forms, and of `engine` with messages."""
    plan = plan_of(graph, system, label)
    compact = plan.compact()
    assert len(compact.activities.shape)
    return run_program(compact, system, "rate"), run_program(plan.expand(), system, engine)


def assert_alike(forms, messages, rel, overhead_s=0):
    """A member that sends nothing pays one overhead all the same."""
    assert forms.finish_s.max() == pytest.approx(messages.finish_s.max(), rel=rel)
    np.testing.assert_allclose(forms.link_bytes, messages.link_bytes, rtol=1e-9)
    np.testing.assert_allclose(forms.bytes_sent, messages.bytes_sent, rtol=1e-9)
    np.testing.assert_allclose(forms.compute_s, messages.compute_s, rtol=1e-4, atol=overhead_s * 1.001)


def whole(opcode, system, size, **options):
    return collective(opcode, [range(system.ranks)], size, **options)


@pytest.mark.parametrize("routing", ["spray", "ecmp"])
@pytest.mark.parametrize("label", SYSTEMS)
def test_a_ring_and_a_chain_end_when_their_messages_do(label, routing):
    system = system_of(label, routing=routing)
    for size in (1e3, 1e6, 1e9):
        assert_alike(*both(whole("all-gather", system, size), system, "unidir-ring"), rel=0.05)
    assert_alike(*both(whole("broadcast", system, 1e8), system, "chain chunks=200"), rel=0.03)


@pytest.mark.parametrize("label", SYSTEMS)
def test_an_exchange_loads_each_link_as_its_pairs_do(label):
    """With empty messages, its time is its longest path's."""
    system = system_of(label, placement="random")
    ranks = random.Random(1).sample(range(system.ranks), system.ranks)
    for groups in ([range(system.ranks)], [ranks[:3], ranks[3:]]):
        forms, messages = both(collective("all-to-all", groups, 1e6), system, "direct")
        np.testing.assert_allclose(forms.link_bytes, messages.link_bytes, rtol=1e-9)
        assert_alike(*both(collective("all-to-all", groups, 0), system, "direct"), rel=1e-4)


@pytest.mark.parametrize("label", ["ring-16", "hyperx-4x4c2b2", "dragonfly-5x4c2", "fattree-4c8t4"])
def test_an_exchange_waits_for_the_links_that_it_uses_last(label):
    """On the first three, its busiest link alone would make it 20 to 40% too short."""
    system = system_of(label)
    assert_alike(*both(whole("all-to-all", system, 1e8), system, "direct"), rel=0.03)


def test_a_large_sprayed_exchange_samples_its_distances():
    system = system_of("dragonfly-9x4c3")
    assert_alike(*both(whole("all-to-all", system, 1e8), system, "direct"), rel=0.05)


@pytest.mark.parametrize("options", [{"routing": "ecmp"}, {"routing": "ecmp", "queue_pairs": 3}])
def test_a_hashed_exchange_takes_the_paths_of_its_messages(options):
    system = system_of("fattree-4c4t2", **options)
    assert_alike(*both(whole("all-to-all", system, 1e8), system, "direct"), rel=0.1)


@pytest.mark.parametrize(("opcode", "algorithm"), [("all-gather", "unidir-ring"), ("all-to-all", "direct")])
def test_an_adaptive_form_uses_all_of_unequal_paths(opcode, algorithm):
    graph = nx.Graph([(f"gpu{rank}", f"leaf{rank % 2}", {"speed": 4}) for rank in range(4)])
    graph.add_edges_from(
        (f"leaf{leaf}", f"spine{spine}", {"speed": 0.25 + 0.75 * spine})
        for leaf in (0, 1)
        for spine in (0, 1)
    )
    work = collective(opcode, [range(4)], 1e9)
    sprayed, _ = both(work, system_of(graph), algorithm)
    forms, messages = both(work, system_of(graph, routing="adaptive"), algorithm)
    assert forms.finish_s.max() == pytest.approx(messages.finish_s.max(), rel=0.03)
    assert forms.finish_s.max() == pytest.approx(sprayed.finish_s.max() * 0.5 / 1.25, rel=0.01)


@pytest.mark.parametrize("label", ["fattree-4c4t4", "torus-4x4", "dgx-h100 nodes=2 nics_per_node=2"])
@pytest.mark.parametrize("placement", ["linear", "random"])
@pytest.mark.parametrize("engine", ["rate", "flow"])
def test_groups_share_the_links(label, placement, engine):
    groups, system = [range(first, 16, 4) for first in range(4)], system_of(label, placement=placement)
    forms, messages = both(collective("all-reduce", groups, 1e9), system, "unidir-ring", engine)
    assert forms.finish_s.max() == pytest.approx(
        messages.finish_s.max(), rel=0.08 if engine == "flow" else 0.05
    )


@pytest.mark.parametrize("label", SYSTEMS)
def test_a_large_ring_takes_as_long_as_in_flow(label):
    system = system_of(label)
    forms, flow = both(whole("all-reduce", system, 1e9), system, "unidir-ring", "flow")
    assert forms.finish_s.max() == pytest.approx(flow.finish_s.max(), rel=0.03)


@pytest.mark.parametrize("size", [1e3, 3e5, 1e6, 1e8])
def test_two_rings_on_one_port_hide_each_others_latency(size):
    system = system_of("singlerouter-16")
    assert_alike(*both(whole("all-reduce", system, size), system, "bidir-ring"), rel=0.02)


@pytest.mark.parametrize("algorithm", ["unidir-ring", "bidir-ring", "direct", "chain chunks=100"])
@pytest.mark.parametrize(("reduction_s", "overhead_s"), [(1e-4, 0), (1e-2, 0), (0, 1e-6), (0, 1e-3)])
def test_reductions_and_overheads_take_their_time_on_the_core_and_on_the_chain(
    algorithm, reduction_s, overhead_s
):
    system = system_of("singlerouter-32", message_overhead_s=overhead_s)
    graph = whole("reduce" if "chain" in algorithm else "all-reduce", system, 1e7, reduction_s=reduction_s)
    assert_alike(*both(graph, system, algorithm), rel=0.04, overhead_s=overhead_s)


@pytest.mark.filterwarnings("ignore:rotate is not a correct")
@pytest.mark.parametrize("turns", [2, 5, 6, 7, 20])
@pytest.mark.parametrize("size", [0, 1e4, 1e7])
def test_a_ring_of_any_number_of_turns_on_unequal_hops(turns, size):
    def rotate(schedule):
        schedule.ring(schedule.positions, WHOLE, turns)

    system = system_of("dgx-h100 nodes=2 gpus_per_node=3")
    assert_alike(*both(whole("all-reduce", system, size), system, rotate), rel=0.02)


def test_each_member_of_a_chain_ends_with_its_own_last_chunk():
    system = system_of("ring-8")
    forms, messages = both(whole("broadcast", system, 1e7), system, "chain chunks=10")
    np.testing.assert_allclose(forms.finish_s[1:], messages.finish_s[1:], rtol=1e-4)


def test_a_loop_runs_its_forms_again():
    system = system_of("torus-4x2c2")
    once, thrice = (both(allreduce(16, 1e6, delay_s=0, loops=loops), system, "direct")[0] for loops in (1, 3))
    np.testing.assert_allclose(thrice.finish_s, 3 * once.finish_s, rtol=1e-6)
    np.testing.assert_allclose(thrice.link_bytes, 3 * once.link_bytes)


@pytest.mark.parametrize(
    ("opcode", "algorithm"), [("all-reduce", "nccl algo=ring channels=1"), ("all-to-all", "nccl")]
)
@pytest.mark.parametrize("size", [1e4, 1e8])
def test_nccls_forms_have_their_protocol(opcode, algorithm, size):
    system = system_of("dgx-h100 nodes=4")
    assert_alike(*both(whole(opcode, system, size), system, algorithm), rel=0.02)


def test_each_channel_of_a_library_has_its_own_hash():
    system = system_of("fattree-2c16", routing="ecmp")
    program = plan_of(collective("all-gather", [[0, 1, 16]], 1e6), system, "unidir-ring").compact()

    def uplinks_in_use(channels):
        table = program.activities._replace(channels=np.array([channels]), is_library=np.array([True]))
        loads = run_program(replace(program, activities=table), system, "rate").link_bytes
        return loads[system.topology.between_switches]

    one, many = uplinks_in_use(1), uplinks_in_use(8)
    assert np.count_nonzero(one) == 4 < 16 < np.count_nonzero(many)
    assert many.sum() == pytest.approx(one.sum())


def with_a_late_rank(opcode, ranks, late, count=1):
    def graph(rank):
        build = Builder()
        wait = build.instruction("wait", "delay", seconds=2.0 * (rank == late))
        work = build.instruction("work", opcode, [wait], groups=(tuple(range(ranks)),), bytes_out=SECOND)
        return replace(graph_of(build, [loop(build, [wait, work], count)]), processor_id=rank)

    return RankGraphs(range(ranks), graph)


@pytest.mark.parametrize(("late", "count"), [(3, 1), (None, 5)])
def test_a_small_pipeline_is_written_out_and_a_large_one_says_that_it_waits(late, count, monkeypatch):
    """For a late member, or, in a loop, for the end of the chain while the root could run ahead."""
    system = system_of("ring-4")
    plan = plan_of(with_a_late_rank("broadcast", 4, late, count), system, "chain chunks=4")
    expected = run_program(plan.expand(), system, "rate").finish_s
    assert run_program(plan, system, "rate").finish_s.tolist() == expected.tolist()
    monkeypatch.setitem(FEW_MESSAGES, Shape.PIPELINE, 12 * count - 1)
    with pytest.warns(ParaSimWarning, match=r"members of 'work'.*far apart.* up to \d+% shorter"):
        assert run_program(plan, system, "rate").finish_s.max() > 1.05 * expected.max()


@pytest.mark.parametrize(("opcode", "algorithm"), [("all-reduce", "unidir-ring"), ("all-to-all", "direct")])
def test_waiting_costs_nothing_where_the_late_member_needs_all_the_time_itself(opcode, algorithm):
    with warnings.catch_warnings(action="error"):
        assert_alike(*both(with_a_late_rank(opcode, 4, 2), system_of("singlerouter-4"), algorithm), rel=1e-4)


def test_a_librarys_forms_are_never_written_out():
    system = system_of("dgx-h100 nodes=1")
    assert len(program_for(plan_of(allreduce(8, 1e6), system, "nccl algo=ring"), "rate").activities.shape)


def test_a_member_that_never_comes_is_a_deadlock_that_names_the_form():
    graphs = [with_a_late_rank("all-gather", 3, None, count) for count in (1, 2)]
    system = system_of("ring-3")
    plan = plan_of(RankGraphs.of([graphs[0][0], graphs[1][1], graphs[1][2]]), system, "unidir-ring")
    with pytest.raises(DeadlockError, match="rank 1 waits for the ring of 3 ranks in 'work'"):
        run_program(plan.compact(), system, "rate")


def test_only_an_exchange_that_is_routed_pair_by_pair_has_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROUTED_FLOWS", 100)
    graph = collective("all-to-all", [range(8)], 1e6)
    both(graph, system_of("fattree-2c4", routing="ecmp"), "direct")
    with pytest.warns(parasim.ParaSimWarning, match="queue_pairs has no effect"):
        both(graph, system_of("fattree-2c4", queue_pairs=2), "direct")
    with pytest.raises(InputError, match=r"'all-to-all'.*112 flows in one exchange with routing=ecmp"):
        both(graph, system_of("fattree-2c4", routing="ecmp", queue_pairs=2), "direct")


def test_weights_that_outgrow_their_pool_start_the_run_again(monkeypatch):
    system = system_of("torus-4x4", placement="random")
    graph = whole("all-gather", system, 1e6)
    expected = both(graph, system, "unidir-ring")[0].finish_s
    monkeypatch.setattr(form_table, "_KEPT_PER_PAIR", 1)
    assert both(graph, system, "unidir-ring")[0].finish_s.tolist() == expected.tolist()


def test_auto_runs_an_exchange_too_large_to_write_out():
    graph = collective("all-to-all", [range(8192)], 8192e6)
    result = parasim.simulate(graph, "singlerouter-8192", "direct", engine="auto")
    assert result.engine == "rate"
    assert result.finish_s == pytest.approx(8191e6 / SECOND, rel=1e-4)


@pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")
@pytest.mark.parametrize("label", SYSTEMS)
def test_a_fault_splits_a_group_of_links_and_reaches_into_compact_forms(label, monkeypatch):
    faults = "random_links=0.08 share=0; random_links=0.2 share=0.5; random_nics=0.1 share=0.3"
    system = with_faults(system_of(label), faults, seed=1)
    assert_alike(*both(whole("all-gather", system, 1e9), system, "unidir-ring"), rel=0.1)
    exchange, messages = both(whole("all-to-all", system, 1e8), system, "direct")
    np.testing.assert_allclose(exchange.link_bytes, messages.link_bytes, rtol=1e-9)

    def none(fabric):
        queues = len(fabric.queue_station)
        return Symmetry(*map(np.arange, (queues // fabric.vcs, queues, len(fabric.routes.rows))))

    monkeypatch.setattr(resources, "find_symmetry", none)
    system = with_faults(system_of(label), faults, seed=1)  # a new one, whose resources are not kept
    assert_alike(both(whole("all-to-all", system, 1e8), system, "direct")[1], messages, rel=1e-6)
