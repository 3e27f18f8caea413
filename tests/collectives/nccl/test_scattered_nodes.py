"""With ECMP at 3:1, a job on scattered nodes is slower than a packed one, by what its hashed flows collide."""

import numpy as np
import pytest

import parasim

NODES, RAILS, NODES_A_LEAF, UPLINKS = 48, 4, 12, 4
CLUSTER = f"dgx-h100 nodes={NODES} gpus_per_node={RAILS} switch_ports=16"
CLUSTER += " oversubscription=3 routing=ecmp nccl_channel_rate=1TB/s"
GRAPH = parasim.workloads.allreduce(NODES * RAILS, "400GB")  # so long that latency does not count

ONE_FLOW_A_NIC = f"nccl algo=ring channels={RAILS}"


def run(placement, seed):
    return parasim.simulate(GRAPH, CLUSTER, ONE_FLOW_A_NIC, overrides={"placement": placement}, seed=seed)


def most_flows_on_a_link(leaf_of_node, draw):
    """Each rail's ring has a flow from every node to the next. One that changes leaves takes a random spine."""
    source, target = leaf_of_node, np.roll(leaf_of_node, -1)
    source, target = source[source != target], target[source != target]
    spines = draw.integers(UPLINKS, size=(RAILS, len(source)))
    return max(np.bincount(leaf * UPLINKS + spine).max() for spine in spines for leaf in (source, target))


def test_a_ring_moves_at_the_pace_of_its_fullest_link():
    draw, packed = np.random.default_rng(1), run("linear", 1)
    on_a_nic = packed.finish_s.max() * 50e9
    assert on_a_nic == pytest.approx(
        2 * 400e9 / RAILS / 0.975, rel=0.02
    )  # one flow leaves each leaf, unhindered
    slowdowns, expected = [], []
    for seed in range(1, 9):
        scattered = run("random-nodes", seed)
        slowdowns.append(scattered.finish_s.max() / packed.finish_s.max())
        leaf_of_node = scattered.position[::RAILS] // RAILS // NODES_A_LEAF
        expected += [most_flows_on_a_link(leaf_of_node, draw) for _ in range(50)]
    # About nine flows leave a leaf by four links, and the fullest of all links gets six.
    assert slowdowns == pytest.approx(np.round(slowdowns), rel=0.02)
    assert min(slowdowns) > 4
    assert np.mean(slowdowns) == pytest.approx(np.mean(expected), abs=3 * np.std(expected) / np.sqrt(8))
