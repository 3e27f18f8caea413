"""Synthetic traffic as a workload and as a background, against closed forms."""

import json
import tracemalloc

import numpy as np
import pytest

import parasim
from parasim import limits
from parasim.workloads import allreduce, together, traffic, transfers
from parasim.workloads.blast import patterns

PACKETS = {"/workload/applications/0/graph_terminal/max_packet_size": 4}


def measured(pattern, load, system, overrides=None, **options):
    return parasim.simulate(traffic(pattern, load, **options), system, overrides=overrides).traffic


@pytest.mark.parametrize(
    ("pattern", "system", "routers"),
    [
        ("tornado", "torus-8x2c1b1", 4),
        ("tornado", "ring-64", 32),  # its latency is longer than the least warm-up
        ("uniform", "ring-5", 2.5),
        ("bit_complement", "mesh-4c1b1", 3),
        ("random_exchange", "fattree-2c4", 3),
        ("group_attack", "fattree-4c2", 3),
    ],
)
def test_at_a_low_load_the_latency_is_that_of_the_idle_network(pattern, system, routers):
    ours = measured(pattern, 0.03, system)
    assert ours.latency_cycles == pytest.approx(4 + 74 * routers, rel=0.02)
    assert (ours.injected_rate, ours.delivered_rate) == pytest.approx((0.03, 0.03), rel=0.02)
    assert not ours.saturated


@pytest.mark.parametrize(
    ("pattern", "system", "capacity"),
    [
        ("tornado", "ring-8", 1 / 3),  # each link carries three ranks' traffic
        ("tornado", "ring-8b2", 1 / 6),  # a load of 1 is two flits a cycle
        ("uniform", "mesh-8c1b1", 7 / 16),  # four ranks send 4/7 of theirs over the middle link
        ("group_attack", "dragonfly-3x2c2", 1 / 4),  # a group has one link to the next
    ],
)
def test_it_saturates_where_the_busiest_link_is_full(pattern, system, capacity):
    below, above = (measured(pattern, share * capacity, system) for share in (0.95, 1.05))
    assert (below.saturated, above.saturated, above.latency_s) == (False, True, None)
    assert below.delivered_rate == pytest.approx(0.95 * capacity, rel=0.01)


def test_an_overloaded_run_stops_early():
    steady, overloaded = (parasim.simulate(traffic("tornado", load), "ring-8") for load in (0.3, 0.6))
    assert overloaded.finish_s.max() < 0.55 * steady.finish_s.max()


def test_a_message_of_several_packets_counts_each_from_its_creation():
    ours = measured(
        "bit_complement",
        0.1,
        "singlerouter-2",
        {**PACKETS, "/network/protocol_classes/0/num_vcs": 1},
        message_flits=12,
    )
    assert ours.latency_cycles == np.mean([84, 88, 92])


def test_memory_does_not_grow_with_the_run():
    def peak(cycles):
        tracemalloc.start()
        measured("uniform", 0.5, "singlerouter-8", measured_cycles=cycles)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)  # loads the kernel
    assert peak(200_000)[0] < 1.1 * peak(50_000)[0]


def test_an_overload_that_never_ends_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BLAST_MESSAGES", 200_000)
    with pytest.raises(parasim.InputError, match="more than 200,000 messages of the traffic tornado"):
        parasim.simulate(allreduce(8, 8, delay_s=1), "ring-8", overrides={"background": "tornado load=1"})


def test_a_faint_background_leaves_a_graph_its_own_times():
    graph = allreduce(4, 10_000, loops=2)
    alone, loaded = (
        parasim.simulate(graph, "ring-4", overrides={"send_order": "program", "background": background})
        for background in ("none", {"pattern": "uniform", "load": 1e-4})
    )
    assert loaded.finish_s == pytest.approx(alone.finish_s, rel=0.01)
    assert loaded.collectives[0].mean_s == pytest.approx(alone.collectives[0].mean_s, rel=0.01)
    assert (loaded.compute_s == alone.compute_s).all()
    assert (loaded.bytes_sent == alone.bytes_sent).all()


def test_the_critical_path_under_a_background_leaves_out_the_warm_up():
    explained = parasim.explain(allreduce(4, 10_000), "ring-4", overrides={"background": "uniform load=0.2"})
    assert explained.critical_path()["total_s"].sum() == pytest.approx(explained.result.finish_s.max())


def test_backgrounds_add_up_and_take_their_share_of_a_link():
    """Rank 0's message queues behind all that reaches rank 1's link meanwhile: 2/3 of rank 2's and 3's traffic."""
    graph, one_vc = transfers([(0, 1, "4MB")]), {"/network/protocol_classes/0/num_vcs": 1}
    alone = parasim.simulate(graph, "singlerouter-4", overrides=one_vc)
    with pytest.warns(parasim.ParaSimWarning, match="of a background load of 0.3"):  # rank 0's own waits
        loaded = parasim.simulate(
            graph,
            "singlerouter-4",
            overrides=one_vc | {"background": ["uniform load=0.1", "uniform load=0.2"]},
        )
    assert loaded.finish_s.max() / alone.finish_s.max() == pytest.approx(1 + 0.3 * 2 / 3, rel=0.01)
    assert [each.injected_rate for each in loaded.traffic.applications] == pytest.approx([0.1, 0.2], rel=0.01)


def test_the_command_line_gives_what_python_gives(cli):
    cli("generate", "traffic", "tornado", "load.pb", "--load", "0.2")
    (reported,) = json.loads(cli("simulate", "load.pb", "--system", "ring-8", "--json").stdout)["traffic"]
    assert reported["latency_s"] == measured("tornado", 0.2, "ring-8").latency_s
    text = cli("simulate", "load.pb", "--system", "ring-8", "background=tornado load=0.2").stdout
    assert "background 1" in text
    assert "saturated" in text


@pytest.mark.parametrize(
    ("graph", "settings", "complaint"),
    [
        (traffic("tornado", 0.1), {"system": "torus-2x4"}, "first dimension of 3 or more"),
        (traffic("group_attack", 0.1), {"system": "singlerouter-4"}, "give a smaller group_size"),
        (traffic("group_attack", 0.1, group_size=3), {}, "cannot divide 4 terminals"),
        (traffic("uniform", 0.1), {"log": "log.csv"}, "has no instructions"),
        (traffic("uniform", 0.1), {"engine": "analytic"}, "Use `engine: flit`"),
        (traffic("uniform", 0.1), {"faults": [{"nic_of_rank": 2, "share": 0}]}, "no path is left"),
        (together([allreduce(2, 8), traffic("uniform", 0.1)]), {}, "Give it as the override background"),
        (allreduce(2, 8), {"overrides": {"background": 0.3}}, "background: expected traffic such as"),
        (allreduce(2, 8), {"overrides": {"background": "uniform load=30"}}, "1 at most"),
    ],
)
def test_what_cannot_run_is_refused(graph, settings, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        parasim.simulate(graph, **{"system": "ring-4"} | settings)


@pytest.mark.parametrize(
    ("pattern", "of_source_5"),
    [
        (patterns.uniform_random(8), {0, 1, 2, 3, 4, 6, 7}),
        (patterns.uniform_random(6, send_to_self=True), {0, 1, 2, 3, 4, 5}),
        (patterns.loopback(8), {5}),
        (patterns.bit_complement(16), {10}),
        (patterns.random_exchange(8), {0, 1, 2, 3}),
        (patterns.tornado(30, (5, 3), 2, (True, False)), {9}),
        (patterns.tornado(30, (5, 3), 2, (True, True)), {19}),
        (patterns.group_attack(16, 4, -2, "peer"), {13}),
        (patterns.group_attack(16, 4, "half", "complement"), {14}),
        (patterns.group_attack(16, 4, "opposite", "random"), {8, 9, 10, 11}),
        (patterns.matrix(np.eye(6)[::-1] + np.eye(6, k=-2)), {0, 3}),
    ],
)
def test_destinations(pattern, of_source_5):
    assert set(pattern(np.random.default_rng(1), np.full(200, 5))) == of_source_5
