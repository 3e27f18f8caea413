"""Whole runs against a model that follows every path of every message, and shares every link from scratch."""

from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from fair_rates import arrivals, end_times
from hypothesis import given, settings
from hypothesis import strategies as st

from parasim.system.loading import load_system
from parasim.system.routing.shortest_paths import candidates_of

UNEVEN = nx.Graph(
    [(f"gpu{rank}", f"leaf{rank // 2}", {"speed": 2}) for rank in range(6)]
    + [(f"leaf{leaf}", f"spine{spine}", {"speed": 1}) for leaf in range(3) for spine in range(3)]
)
UNEVEN.edges["leaf0", "spine0"]["speed"] = 0.25
SYSTEMS = {
    name: load_system(source)
    for name, source in {
        **{
            each: each
            for each in ("torus-4x2b2", "mesh-3x2", "fattree-2x2c2t2", "dragonfly-3x2", "hyperx-3x2")
        },
        "uneven": UNEVEN,
        "rail-only": "dgx-h100 nodes=3 gpus_per_node=2 fabric=rail-only",
        "two tiers": "dgx-h100 nodes=6 gpus_per_node=2 switch_ports=4",
        "full mesh": "mi300x nodes=2 gpus_per_node=3 nics_per_node=1",
    }.items()
}


def sprayed(topology, source, target):
    """The share of a message on each link."""
    candidates, links, shares = candidates_of(topology), topology.links, Counter()

    def walk(node, phase, share):
        if node == topology.switches + target:
            return
        if node == topology.destination_of_rank[target] or node >= topology.routing_nodes:
            (own,) = np.nonzero(links.source == node)
            is_last = node < topology.switches
            options = [
                (link, 0) for link in own if not is_last or links.target[link] == topology.switches + target
            ]
        else:
            number = candidates.set_for(
                phase * topology.routing_nodes + node, topology.destination_of_rank[target]
            )
            entries = slice(*candidates.set_start[[number, number + 1]])
            options = list(zip(candidates.links[entries], candidates.vc_class[entries], strict=True))
        for link, vc_class in options:
            shares[int(link)] += share / len(options)
            walk(links.target[link], candidates.phase_after[link, vc_class], share / len(options))

    walk(topology.switches + source, 0, Fraction(1))
    return shares


# Few distinct sizes and starts make ties. Sizes are so large that latencies do not count.
TRANSFER = st.tuples(
    st.integers(0, 99), st.integers(0, 99), st.integers(1, 6), st.sampled_from([0, 0, 0, 10, 25, 40])
)


@pytest.mark.parametrize("name", SYSTEMS)
@settings(max_examples=5)
@given(drawn=st.lists(TRANSFER, min_size=6, max_size=16))
def test_sprayed_transfers_arrive_when_the_slow_model_says(name, drawn):
    system = SYSTEMS[name]
    ranks, topology = system.ranks, system.topology
    transfers = [
        (source % ranks, (source + 1 + ahead % (ranks - 1)) % ranks, size * 1e12, start_s)
        for source, ahead, size, start_s in drawn
    ]
    activities = [(sprayed(topology, source, target), *rest) for source, target, *rest in transfers]
    ends = end_times(dict(enumerate(np.rint(topology.links.bytes_per_s).tolist())), activities)
    expected = sorted((*transfer[:2], end) for transfer, end in zip(transfers, ends, strict=True))
    found, result = arrivals(transfers, system)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    carried = [
        sum(shares[link] * size for shares, size, _ in activities) for link in range(len(topology.links))
    ]
    np.testing.assert_allclose(result.link_bytes, carried)
