"""The flow engine against SuperSim's single messages, closed forms and the flit engine."""

import json

import numpy as np
import pandas as pd
import pytest

import parasim
from graphs import messages_graph
from parasim.engines.flow.network import FlowNetwork
from parasim.system.loading import load_system
from parasim.system.supersim.settings import END_POINT, ROUTING
from parasim.workloads import allreduce

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")

CYCLE_S = 1561e-12
LINK_BYTES_PER_S = 128 / CYCLE_S
MANY_CORES = {f"{END_POINT}/cores": 64}


def link_times(messages, system, overrides=None):
    """Each rank's finish, from messages whose sizes and starts are in seconds of one link's time."""
    graph = messages_graph([(*ends, size * LINK_BYTES_PER_S, start) for *ends, size, start in messages])
    return parasim.simulate(graph, system, engine="flow", overrides=MANY_CORES | (overrides or {})).finish_s


def test_single_messages_arrive_when_they_do_in_supersim(reference):
    rows = pd.read_csv(reference / "single_message.csv")
    arrived = []
    for row in rows.itertuples():
        graph = messages_graph([(row.source, row.destination, row.bytes, row.sent_ps * 1e-12)])
        result = parasim.simulate(graph, row.system, engine="flow", overrides=json.loads(row.overrides))
        arrived.append(round(result.finish_s[row.destination] * 1e12))
    assert arrived == rows.received_ps.tolist()


def test_an_interface_sends_its_messages_one_after_another():
    finish = link_times([(0, 1, 1, 0), (0, 2, 2, 0.1), (0, 3, 1, 0.2)], "singlerouter-4")
    assert finish[1:] == pytest.approx([1, 3, 4], rel=1e-3)


def test_a_link_serves_its_backlog_before_a_newcomer():
    finish = link_times([(0, 2, 1, 0), (1, 3, 1, 0.5)], "mesh-2c2b4")
    assert finish[2:] == pytest.approx([1, 2], rel=1e-3)


def test_a_newcomer_on_another_vc_takes_half_of_the_link():
    # Both cross from router 0 to router 1; the second has come over the wrap-around link.
    finish = link_times([(0, 2, 1, 0), (9, 3, 0.25, 0.3)], "ring-5c2b4")
    assert finish[2:4] == pytest.approx([1.25, 0.8], rel=1e-3)


def test_a_short_message_is_not_held_up_by_a_long_one_that_flows_freely():
    finish = link_times([(0, 2, 1, 0), (1, 3, 0, 0.51)], "mesh-2c2b1")
    assert finish[3] - 0.51 < 1e-6


def test_a_tie_is_split_over_both_ways_round():
    assert link_times([(0, 2, 1, 0)], "ring-4c1b4")[2] == pytest.approx(0.5, rel=1e-3)


def test_a_taper_limits_what_leaves_an_edge_switch():
    finish = link_times([(rank, rank + 8, 1, 0) for rank in range(8)], "fattree-2c8t4")
    assert finish[8:] == pytest.approx([4] * 8, rel=1e-3)


def test_a_queue_passes_a_message_on_at_the_rate_that_it_serves_it():
    # The first two halve each other's rate, so the third finds half of the last link free.
    finish = link_times([(0, 4, 1, 0), (1, 2, 1, 0), (3, 5, 0.5, 0.5)], "mesh-3c2b1")
    assert finish[[2, 4, 5]] == pytest.approx([2, 2, 1.25], rel=0.05)


@pytest.mark.parametrize(
    ("system", "algorithm", "size", "overrides"),
    [
        ("torus-4x4c2b1", "ring-2d-grid", 1e6, {}),
        ("torus-4x4c2b2", "ring-2d-grid", 5e6, {}),
        ("torus-4x4c2b4", "torus-sle", 2e5, {}),
        ("torus-8x4c1b4", "torus-sle", 1e4, {}),
        ("torus-2x2c2b4", "torus-ile", 1e6, {f"{END_POINT}/cores": 2}),
        ("torus-4x4c2b4", "dissemination", 1e5, {"/network/dimension_weights": [2, 3]}),
        ("torus-4x4c2b1", "dissemination", 1e5, {"/network/protocol_classes/0/injection/fixed_msg_vc": True}),
        ("fattree-4c8t2b2", "halving-doubling", 1e6, {}),
        ("fattree-2x4c4", "bidir-ring", 1e5, {f"{END_POINT}/max_packet_size": 8}),
        ("dragonfly-5x4c2", "bruck", 1e5, {}),
    ],
)
def test_all_reduces_take_as_long_as_in_the_flit_engine(system, algorithm, size, overrides):
    graph = allreduce(load_system(system).ranks, size, reduction_s=size / 1e12)
    flit, flow = (
        parasim.simulate(graph, system, algorithm, engine=engine, overrides=overrides).finish_s.mean()
        for engine in ("flit", "flow")
    )
    assert flow == pytest.approx(flit, rel=0.04)


@pytest.mark.parametrize("ports", [2, 4])
def test_the_slowest_port_delays_a_message_as_in_the_flit_engine(ports):
    """Each of many pairs is a sample of the time beyond the even share of the ports."""
    flits, system = 4096, f"singlerouter-256c256b{ports}"
    graph = messages_graph([(rank, rank + 128, flits * 128, 0) for rank in range(128)])
    flit, flow = (
        parasim.simulate(graph, system, engine=engine).finish_s[128:] / CYCLE_S - (76 + flits / ports)
        for engine in ("flit", "flow")
    )
    assert flit.mean() > 20
    assert flow.mean() == pytest.approx(flit.mean(), rel=0.25)


def test_the_work_does_not_grow_with_the_size(monkeypatch):
    calls, advance = [], FlowNetwork.advance
    monkeypatch.setattr(FlowNetwork, "advance", lambda *arguments: calls.append(1) or advance(*arguments))
    result = parasim.simulate(allreduce(16, 1e14), "ring-16", "unidir-ring", engine="flow")
    assert len(calls) == 1  # which handles a bounded number of events
    assert result.finish_s == pytest.approx(1e14 * 2 * 15 / 16 / LINK_BYTES_PER_S, rel=1e-4)


def test_the_seed_alone_decides_the_numbers():
    def finish(seed):
        return parasim.simulate(
            allreduce(8, 1e6), "torus-2x2c2b4", engine="flow", seed=seed
        ).finish_s.tolist()

    assert finish(1) == finish(1) != finish(2)


def test_links_carry_what_they_do_in_the_flit_engine():
    flit, flow = (
        parasim.simulate(allreduce(16, 4e6), "torus-4x2c2b2", "dissemination", engine=engine).link_bytes
        for engine in ("flit", "flow")
    )
    assert flow.sum() == pytest.approx(flit.sum())
    np.testing.assert_allclose(flow, flit, rtol=0.03)


@pytest.mark.parametrize(
    ("pointer", "value"),
    [
        ("/network/router/input_queue_depth", 3),
        ("/network/interface/init_credits", 2),
        ("/network/router/output_queue_depth", 100),
        ("/network/protocol_classes/0/injection/adaptive", True),
        (f"/network{ROUTING}/latency", 2),
        (f"/network{ROUTING}/mode", "port_ave"),
        (f"/network{ROUTING}/reduction/algorithm", "least_congested_minimal"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(pointer, value):
    overrides = {"/network/interface/init_credits": 200} | {pointer: value}
    with pytest.raises(parasim.InputError, match=f"{pointer}.*flow engine.*engine: flit"):
        parasim.simulate(allreduce(4, 1e3), "ring-4", engine="flow", overrides=overrides)
