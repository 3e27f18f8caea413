"""The general kernel against the window kernel, closed forms and its own limits."""

import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from routes import fabric_of

import parasim
from graphs import messages_graph
from parasim.engines import run_program
from parasim.engines.fabric.clocked import clocked
from parasim.engines.flit import cycles, windows
from parasim.engines.flit.cycles import runs
from parasim.system.loading import load_system
from parasim.translation.config import Translation
from parasim.translation.lower import lower

CYCLE_S, FLIT_BYTES = 1561e-12, 128
PACKET = "/workload/applications/0/graph_terminal/max_packet_size"
INPUT, OUTPUT = "/network/router/input_queue_depth", "/network/router/output_queue_depth"
TRAFFIC = "/network/protocol_classes/0"
VCS = f"{TRAFFIC}/num_vcs"
LEAST_CONGESTED = {f"{TRAFFIC}/routing/reduction/algorithm": "least_congested_minimal"}


def send(messages, system, overrides):
    """From (source, destination, flits), all at once."""
    graph = messages_graph([(*ends, flits * FLIT_BYTES, 0.0) for *ends, flits in messages])
    return parasim.simulate(graph, system, overrides={"cores": 2 * len(messages)} | overrides)


def cycles_taken(messages, system, overrides):
    return round(send(messages, system, overrides).finish_s.max() / CYCLE_S)


@pytest.mark.parametrize(
    ("system", "algorithm"),
    [("torus-4x2c2b2", "torus-ile"), ("mesh-4x4c1b1", "dissemination"), ("fattree-4c4t2", "bidir-ring")],
)
def test_both_kernels_agree(monkeypatch, system, algorithm):
    def results():
        graph = parasim.workloads.allreduce(16, 2e5)
        return [parasim.simulate(graph, system, algorithm, seed=seed) for seed in range(4)]

    assert windows.can_simulate(clocked(load_system(system)))
    fast = results()
    monkeypatch.setattr(windows, "can_simulate", lambda system: False)
    general = results()
    finish_s = [np.mean([result.finish_s for result in each]) for each in (fast, general)]
    assert finish_s[0] == pytest.approx(finish_s[1], rel=0.01)
    assert fast[0].link_bytes.sum() == general[0].link_bytes.sum()


@pytest.mark.parametrize("speed", [0.01, 0.3, 1, 2, 2.5, 7])
@pytest.mark.parametrize("packet", [1, 16])
def test_a_link_carries_its_speed(speed, packet):
    network = nx.Graph(
        [("rank0", "a", {"speed": 8}), ("rank1", "b", {"speed": 8}), ("a", "b", {"speed": speed})]
    )
    short, long = (cycles_taken([(0, 1, flits)], network, {PACKET: packet}) for flits in (1600, 17600))
    assert long - short == pytest.approx(16000 / speed, abs=2)


def test_a_slow_link_adds_the_time_to_send_one_flit():
    times = [cycles_taken([(0, 1, 1)], nx.Graph([(0, 1, {"speed": speed})]), {}) for speed in (1, 0.1)]
    assert times == [3 + 2 * 74, 3 + 2 * 74 + 9]


def test_a_full_output_queue_blocks_the_packets_behind():
    """Ranks 0 and 1 flood rank 2. Behind that, rank 0 has one flit for rank 3, whose port is idle."""
    messages, settings = [(0, 2, 4000), (1, 2, 4000), (0, 3, 1)], {VCS: 1, INPUT: 8, "send_order": "program"}
    free, blocked = (
        send(messages, "singlerouter-4c4b1", settings | {OUTPUT: depth}).finish_s[3] / CYCLE_S
        for depth in ("infinite", 100)
    )
    assert free == pytest.approx(4000, rel=0.03)
    assert blocked == pytest.approx(8000, rel=0.03)


def test_least_congested_routing_evens_out_parallel_links():
    def spread(overrides):
        result = send(
            [(0, 1, 6400)], "mesh-2c1b4", {"/network/dimension_weights": [4], PACKET: 16} | overrides
        )
        return np.ptp(result.link_bytes[-8:-4]) / FLIT_BYTES

    assert spread(LEAST_CONGESTED) <= 64 < spread({})


def test_adaptive_injection_evens_out_the_ports():
    result = send([(0, 1, 4000)], "singlerouter-2c2b4", {f"{TRAFFIC}/injection/adaptive": True})
    assert result.link_bytes[:4].tolist() == [1000 * FLIT_BYTES] * 4


@st.composite
def router_settings(draw):
    packet = draw(st.sampled_from([1, 3, 8]))
    choices = {
        PACKET: [packet],
        VCS: [2, 3, 64],
        INPUT: [packet + 100, packet + 5, packet],
        OUTPUT: ["infinite", packet + 7, packet],
        f"{TRAFFIC}/routing/latency": [1, 4],
        f"{TRAFFIC}/routing/mode": ["vc", "port_ave"],
        f"{TRAFFIC}/injection/adaptive": [False, True],
        "/network/router/transfer_latency": [1, 70],
        "/network/external_channel/latency": [1, 300],
    }
    overrides = {key: draw(st.sampled_from(values)) for key, values in choices.items()}
    return overrides | draw(st.sampled_from([{}, LEAST_CONGESTED]))


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
@settings(max_examples=40)
@given(
    st.sampled_from(["torus-4x2c1b2", "mesh-4c2b1", "dragonfly-4x2c1"]),
    router_settings(),
    st.lists(st.tuples(st.integers(0, 7), st.integers(1, 7), st.integers(1, 300)), min_size=8, max_size=16),
)
def test_every_flit_arrives_whatever_the_settings(system, overrides, sends):
    messages = [(source, (source + ahead) % 8, flits) for source, ahead, flits in sends]
    link_flits, fabric = (
        send(messages, system, overrides).link_bytes / FLIT_BYTES,
        fabric_of(load_system(system)),
    )
    ejected = link_flits[fabric.first_ejection_port : fabric.first_link_port].reshape(8, -1).sum(axis=1)
    _, destinations, flits = zip(*messages, strict=True)
    assert ejected.tolist() == np.bincount(destinations, flits, 8).tolist()


def test_hours_of_idle_time_change_nothing():
    def duration(start_s):
        graph = messages_graph([(0, 1, 12_800, start_s)])
        finish_s = parasim.simulate(graph, "mesh-2c1b1", overrides={VCS: 1, PACKET: 8}).finish_s[1]
        return round((finish_s - start_s) / CYCLE_S)

    assert duration(CYCLE_S * 2e13) == pytest.approx(duration(0.0), abs=1)


def test_a_long_queue_of_interleaved_messages_takes_little_memory(monkeypatch):
    networks, advance = set(), cycles.CycleNetwork.advance
    monkeypatch.setattr(
        cycles.CycleNetwork, "advance", lambda self, run: networks.add(self) or advance(self, run)
    )
    flits = 400_000
    assert (
        cycles_taken([(rank, 0, flits) for rank in (1, 2, 3)], "singlerouter-4c4b1", {VCS: 1})
        == 76 + 3 * flits
    )
    (network,) = networks
    assert np.count_nonzero(network.state.runs.pool) < 2 * runs.DEEP_PACKETS


def test_a_deadlock_in_the_network_is_an_error():
    """A ring whose packets all stay on VC 0, which no topology's own routing does."""
    system = load_system("ring-5c1b1", {INPUT: 2, OUTPUT: 2, "cores": 10})
    candidates = system.topology.own_routing()
    candidates = replace(candidates, vc_class=0 * candidates.vc_class)
    system = replace(system, topology_or_error=replace(system.topology, own_routing=lambda: candidates))
    graph = messages_graph([(rank, (rank + 2) % 5, 1e6, 0.0) for rank in range(5)])
    with pytest.raises(parasim.DeadlockError, match="Each of these 5 VCs waits for the next") as error:
        run_program(lower(graph, Translation()), system)
    hops = re.findall(r"VC 0 from router \((\d)\) to router \((\d)\)", str(error.value))
    assert sorted(source for source, _ in hops) == list("01234")
    assert [target for _, target in hops] == [source for source, _ in [*hops[1:], hops[0]]]


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({PACKET: 201}, "packet of 201 flits does not fit in the 200 .*input_queue_depth"),
        ({PACKET: 9, OUTPUT: 8}, "packet of 9 flits does not fit in the 8 .*output_queue_depth"),
        ({PACKET: 9, "/network/interface/init_credits": 8}, "does not fit in the 8 .*init_credits"),
        ({OUTPUT: 8, "/network/interface/init_credits": 201}, "would overflow the 200"),
        ({"/network/internal_channel/latency": 10**9}, "takes at most 8,388,608"),
    ],
)
def test_systems_that_cannot_work_are_refused(overrides, complaint):
    with pytest.raises(parasim.InputError, match=f"mesh-2c1b1: .*{complaint}"):
        send([(0, 1, 1000)], "mesh-2c1b1", overrides)


def test_only_the_packets_that_are_sent_must_fit():
    assert cycles_taken([(0, 1, 5)], "mesh-2c1b1", {PACKET: 1000}) == 3 + 2 * (74 + 4) + 4
