"""Against a real SuperSim, where PARASIM_SUPERSIM names one."""

import os

import pytest

import parasim
from graphs import graph_of, loop, message, messages_graph
from parasim.graph.builder import Builder
from parasim.io.resources import packaged

pytestmark = pytest.mark.skipif(not os.environ.get("PARASIM_SUPERSIM"), reason="PARASIM_SUPERSIM is not set")
ROUTING = "/network/protocol_classes/0/routing"
SCALAR = {"/network/channel_mode": "scalar"}


@pytest.mark.parametrize(
    ("system", "overrides"),
    [
        ("fattree-2x2x2c2", {"/network/internal_channels/1/latency": 9}),
        ("fattree-3x2c3b2t2", {}),
        ("hyperx-4x3c1", SCALAR | {"/network/channel_scalars": [2.2, 0]}),
        ("dragonfly-4x3c1", SCALAR | {"/network/global_scalar": 7.1, "/network/local_scalar": 2}),
        ("dragonfly-6x2c1", {}),
        ("torus-7x1c2", {}),
    ],
)
def test_single_messages_arrive_at_the_same_picosecond(system, overrides):
    ranks = 12
    graph = messages_graph([(1, rank, 1, rank * 1e-6) for rank in range(ranks) if rank != 1])
    ours, theirs = (
        parasim.simulate(graph, system, engine=engine, overrides=overrides | {"cores": ranks}).finish_s
        for engine in ("flit", "supersim")
    )
    assert ours == pytest.approx(theirs, abs=1e-13)


@pytest.mark.parametrize(
    ("system", "overrides"),
    [
        ("torus-4x2c2b2", {}),
        ("fattree-2x2c4b2t4", {}),
        ("hyperx-2x4c2", {"/network/dimension_weights": [2, 1]}),
        ("hyperx-4x2c2", {f"{ROUTING}/algorithm": "minimal", f"{ROUTING}/minimal": "random"}),
        ("dragonfly-2x4c2", {"/network/global_weight": 2, "/network/local_weight": 2}),
        ("dragonfly-4x2c2", {"/network/global_weight": 2, f"{ROUTING}/randomized_global": False}),
    ],
)
def test_a_congested_all_reduce_takes_the_same_time(system, overrides):
    graph = parasim.workloads.allreduce(16, 100_000, reduction_s=1e-7)
    ours, theirs = (
        parasim.simulate(graph, system, "dissemination", engine=engine, overrides=overrides)
        for engine in ("flit", "supersim")
    )
    assert ours.finish_s.mean() == pytest.approx(theirs.finish_s.mean(), rel=0.03)
    assert ours.compute_s == pytest.approx(theirs.compute_s)


def test_it_runs_what_the_embedded_engines_refuse():
    graph, system = parasim.workloads.allreduce(6, 10_000), "hyperx-3x2 routing=dal"
    overrides = {"/network/protocol_classes/0/routing/bias_mode": "bimodal"}
    with pytest.raises(parasim.InputError, match="engine: supersim"):
        parasim.simulate(graph, system, overrides=overrides)
    assert (parasim.simulate(graph, system, engine="supersim", overrides=overrides).finish_s > 1e-6).all()


@pytest.mark.parametrize(
    "system",
    [
        packaged("supersim_configs/input_queued_torus.json"),
        "dragonfly-5x2c2 routing=progressive-ugal router=input-queued",
        "hyperx-3x3c2 routing=ugal router=input-output-queued",
        "mesh-4x4 routing=valiant",
    ],
)
def test_pipelined_routers_agree(system):
    graph = parasim.workloads.allreduce(8, 50_000)
    ours, theirs = (parasim.simulate(graph, system, "direct", engine=each) for each in ("flit", "supersim"))
    assert ours.finish_s.mean() == pytest.approx(theirs.finish_s.mean(), rel=0.03)


@pytest.mark.parametrize("delay_s", [0.0, 1e-6])
def test_a_graph_without_messages(delay_s):
    result = parasim.simulate(parasim.workloads.allreduce(1, 8, delay_s), "ring-4", engine="supersim")
    assert result.finish_s.tolist() == [delay_s]


def test_a_sender_that_runs_ahead_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    build = Builder()
    send, receive = message(build, 0, 1, 8)
    pause = build.instruction("pause", "delay", [receive], seconds=1e-9)
    late = build.instruction("late", "recv", bytes_out=1e6, groups=((2, 1),), tag=9)
    receive.operand_ids = (late.id,)
    slow = build.instruction("slow", "send", bytes_in=1e6, groups=((2, 1),), tag=9)
    graph = graph_of(build, [loop(build, [send, slow, late, receive, pause], 3)])
    with pytest.raises(parasim.InputError, match="ran ahead in a loop"):
        parasim.simulate(graph, "ring-4", engine="supersim")
