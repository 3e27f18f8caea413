"""What `nccl` puts on the links, and how long that takes, against closed forms."""

import numpy as np
import pytest
from explain_cases import explained

import parasim
from parasim.collectives.libraries.nccl.trees import double_tree
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.system.loading import load_system
from parasim.workloads import collective

ROUND = {
    "nccl_launch_s": "5us",
    "nccl_hop_s": "1.2us",
    "nccl_nvlink_share": 0.8,
    "nccl_nvls_share": 0.5,
    "nccl_channel_rate": "100 TB/s",
}
NVLINK, NIC, HEADERS = 450e9, 50e9, 0.975


def run(opcode, ranks, size, system="dgx-h100", algorithm=None, engine=None, seed=1, **overrides):
    graph = collective(opcode, ranks=ranks, size=size)
    return parasim.simulate(graph, system, algorithm, engine=engine, seed=seed, overrides=ROUND | overrides)


def seconds(*arguments, **keywords):
    return run(*arguments, **keywords).finish_s.max()


def bytes_from(result, system, source, target):
    """On each link between switches or ranks whose names start so."""
    topology = load_system(system, {}, len(result.finish_s)).topology
    names = np.array(topology.node_names())
    starts = (
        np.char.startswith(names[ends], name)
        for ends, name in [(topology.links.source, source), (topology.links.target, target)]
    )
    return result.link_bytes[np.logical_and(*starts)]


@pytest.mark.parametrize("engine", ["rate", "flow", "flit"])
@pytest.mark.parametrize(
    ("proto", "payload", "hop_s"), [("ll", 0.5, 1.2e-6), ("ll128", 0.9375, 3.8e-6), ("simple", 1, 6.8e-6)]
)
def test_a_ring_pays_its_launch_its_hops_and_its_flags(engine, proto, payload, hop_s):
    result = run("all-gather", 4, 4e6, algorithm=f"nccl algo=ring proto={proto}", engine=engine)
    hops_s, own_block_s = 3 * (hop_s + 1e6 / payload / 0.8 / NVLINK), 2e6 / 3350e9
    assert result.finish_s.max() == pytest.approx(5e-6 + hops_s + own_block_s, rel=0.002)
    assert result.bytes_sent.tolist() == [3e6] * 4
    assert not result.compute_s.any()


def test_the_result_names_a_choice_that_reads_back():
    chosen = run("all-reduce", 16, 2**22)
    assert chosen.algorithms == {"all-reduce": "nccl algo=nvls-tree proto=simple channels=16"}
    assert (
        seconds("all-reduce", 16, 2**22, algorithm=chosen.algorithms["all-reduce"]) == chosen.finish_s.max()
    )


def test_few_channels_cannot_fill_nvlink():
    took = seconds("all-gather", 8, 8e9, algorithm="nccl channels=2", nccl_channel_rate="40 GB/s")
    assert took == pytest.approx(7e9 / 80e9, rel=0.01)


@pytest.mark.parametrize("system", ["dgx-h100", "dgx-h100 fabric=rail-only", "dgx-b200", "mi300x"])
def test_a_long_ring_has_the_rate_of_eight_nics(system):
    took = seconds("all-gather", 32, 64e9, system, "nccl algo=ring", nccl_nvlink_share=1)
    assert 62e9 / took == pytest.approx(8 * NIC * HEADERS, rel=0.02)


def test_rings_use_all_links_of_a_mesh():
    took = seconds("all-gather", 8, 8e9, "mi300x", "nccl channels=28")
    assert took == pytest.approx(7e9 / (448e9 * 0.8) + 2e9 / 5300e9, rel=0.005)


def test_nvls_puts_the_vector_and_an_eighth_on_each_link():
    result = run("all-reduce", 8, 8e6, algorithm="nccl algo=nvls", nccl_nvls_share=1)
    assert result.link_bytes == pytest.approx(9e6)


def test_with_sharp_each_nic_sends_its_share_once():
    on_nics = {
        label: bytes_from(run("all-reduce", 64, 8e6, algorithm=label), "dgx-h100", "rank", "leaf").max()
        * HEADERS
        for label in ("nccl algo=nvls-tree", "nccl algo=nvls sharp=true", "nccl algo=collnet sharp=true")
    }
    assert list(on_nics.values()) == pytest.approx([2e6, 1e6, 1e6])


@pytest.mark.parametrize("nodes", range(2, 20))
def test_each_node_is_a_leaf_of_one_tree(nodes):
    inner = [set(parents[parents >= 0].tolist()) for parents in double_tree(nodes)]
    assert len(inner[0] & inner[1]) <= nodes % 2


@pytest.mark.parametrize(
    ("system", "opcode"), [("dgx-h100", "all-to-all"), ("dgx-h100", "scatter"), ("dgx-b200", "all-gather")]
)
def test_pxn_keeps_messages_on_their_rails(system, opcode):
    rate, flow = (run(opcode, 24, 2.4e6, system, "nccl proto=simple", engine) for engine in ("rate", "flow"))
    assert not bytes_from(rate, system, "leaf", "spine").any()
    assert rate.link_bytes == pytest.approx(flow.link_bytes, rel=0.02)
    assert rate.bytes_sent == pytest.approx(flow.bytes_sent)
    assert rate.bytes_sent.max() == pytest.approx(2.3e6)
    assert bytes_from(run(opcode, 24, 2.4e6, system, "nccl pxn=false"), system, "leaf", "spine").any()


@pytest.mark.parametrize("label", ["nccl", "nccl algo=ring"])
def test_rate_and_flow_agree_on_a_long_all_reduce(label):
    rate, flow = (seconds("all-reduce", 16, 4e8, "dgx-h100", label, engine) for engine in ("rate", "flow"))
    assert rate == pytest.approx(flow, rel=0.07)


def test_a_clusters_file_sets_the_constants(tmp_path):
    (path := tmp_path / "ours.yaml").write_text("node: dgx-a100\nnccl_launch_s: 1 ms\n")
    graph, fitted = (
        collective("all-reduce", ranks=8, size=1e3),
        parasim.Cluster(node="dgx-a100").nccl_constants,
    )
    ours, usual = (parasim.simulate(graph, system).finish_s.max() for system in (path, "dgx-a100"))
    assert ours - usual == pytest.approx(1e-3 - fitted.launch_s)


def test_a_graphs_own_sends_pay_only_under_nccl():
    build, triples = Builder(), tuple(((rank - 1) % 80, rank, (rank + 1) % 80) for rank in range(80))
    shift = build.instruction("shift", "sendrecv", bytes_in=1.4e9, bytes_out=1.4e9, groups=triples)
    graph = Graph("shift", build.subroutine("main", [shift]))
    one_channel = parasim.simulate(graph, "dgx-h100")
    assert one_channel.finish_s.max() == pytest.approx(1.4e9 / 14e9, rel=0.01)
    assert one_channel.bytes_sent.tolist() == [1.4e9] * 80
    assert parasim.simulate(graph, "dgx-h100", "direct").finish_s.max() == pytest.approx(
        1.4e9 / NIC, rel=0.01
    )
    bare = parasim.workloads.transfers([(0, 8, 1e6, 0)])
    assert parasim.simulate(bare, "dgx-h100", "nccl").finish_s.max() == pytest.approx(
        1e6 / NIC + 1.8e-6, rel=1e-4
    )


def test_an_export_has_only_payload():
    graph, view = collective("all-gather", ranks=16, size=1.6e6), parasim.view_system("dgx-b200 nodes=2")
    exported = parasim.simulate(
        parasim.translate(graph, {"collective": {"all-gather": {"algorithm": "nccl"}}}, view=view), "dgx-b200"
    )
    assert exported.bytes_sent.tolist() == pytest.approx([1.5e6] * 16)
    assert exported.link_bytes.sum() < parasim.simulate(graph, "dgx-b200").link_bytes.sum() / 1.1


def test_the_critical_path_has_the_launch():
    explanation = explained(collective("all-reduce", ranks=16, size=1e5), "dgx-h100", "rate", **ROUND)
    assert (explanation.path[0].activity, explanation.path[0].duration_s) == ("launch", pytest.approx(5e-6))
    assert sum(step.duration_s for step in explanation.path) == pytest.approx(
        explanation.result.finish_s.max(), rel=1e-4
    )


@pytest.mark.parametrize("system", ["dgx-h100 nic=200Gb/s", "dgx-a100"])
def test_a_relay_does_not_make_each_turn_of_a_ring_wait_for_the_network(system):
    rate, flow = (seconds("all-reduce", 16, 1e3, system, "nccl algo=ring", each) for each in ("rate", "flow"))
    assert flow == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize(
    ("opcode", "ranks", "channels", "passes"),
    [
        ("all-reduce", 8, 1, 14 / 8),
        ("all-reduce", 8, 4, 14 / 8),
        ("broadcast", 8, 1, 1),
        ("all-to-all", 2, 1, 1.5),
    ],
)
@pytest.mark.parametrize("system", ["dgx-h100", "mi300x"])
def test_few_channels_are_as_fast_on_a_mesh_as_on_a_switch(system, opcode, ranks, channels, passes):
    """In an all-to-all, half a thread block sends half the vector, and the whole block copies the rest."""
    label = f"nccl algo=ring proto=simple channels={channels}"
    found = seconds(opcode, ranks, 1e9, system, label, nccl_channel_rate="10 GB/s")
    assert found == pytest.approx(passes * 1e9 / (channels * 10e9), rel=0.02)


def test_a_part_full_node_sets_the_nics_of_all_and_is_warned_of():
    with pytest.warns(parasim.ParaSimWarning, match="8 NICs on one node but 1 on another"):
        uneven_s = seconds("all-reduce", 17, "8GB", algorithm="nccl algo=ring proto=simple")
    assert uneven_s == pytest.approx(2 * 16 / 17 * 8e9 / (NIC * HEADERS), rel=0.02)
