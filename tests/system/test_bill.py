"""Bills against counts by hand."""

import json

import networkx as nx
import pytest

import parasim

# devices, switches, ports, NICs, copper links, optical links
BY_HAND = {
    "singlerouter-8c8b2": (8, 1, 16, 16, 16, 0),
    "torus-4x4c2b4": (32, 16, 128 + 2 * 32, 128, 128 + 32, 0),
    "mesh-3x2c1": (6, 6, 6 + 2 * 7, 6, 6 + 7, 0),
    "fattree-4c8t4": (32, 4 + 2, 32 + 2 * 8, 32, 32, 8),
    # 8 rails of 2 leaves, each with 32 links down and 32 up to 8 spines.
    "dgx-h100 nodes=64": (512, 16 + 8, 512 + 2 * 512, 512, 0, 512 + 512),
    "dgx-h100 nodes=64 fabric=rail-only": (512, 8, 512, 512, 0, 512),
    # 16 leaves with 48 links down and 16 up to 4 spines.
    "dgx-h100 nodes=96 fabric=leaf-spine oversubscription=3": (768, 20, 768 + 2 * 256, 768, 768, 256),
    # The fat tree of 8-port switches: k³/4 hosts and 5k²/4 switches.
    "dgx-h100 nodes=16 fabric=leaf-spine switch_ports=8": (128, 80, 80 * 8, 128, 128, 256),
    "dgx-h100 nodes=4 fabric=leaf-spine nics_per_node=2": (32, 1, 8, 8, 8, 0),
    "mi300x nodes=2 fabric=leaf-spine nics_per_node=16": (16, 1, 32, 32, 32, 0),
    # 9 groups of 4 leaves, with 6 links inside each and one between each two.
    "dgx-h100 nodes=9 fabric=dragonfly switch_ports=7": (72, 36, 36 * 7, 72, 72 + 9 * 6, 36),
    "gb200-nvl72 nodes=18": (72, 0, 0, 0, 0, 0),
}


@pytest.mark.parametrize("system", BY_HAND)
def test_the_bill_of_a_label(system):
    assert tuple(parasim.bill(system).values()) == BY_HAND[system]


def test_the_bill_of_a_topology_of_ones_own():
    graph = nx.MultiGraph([("gpu0", "a"), ("gpu1", "b"), ("gpu0", "gpu1"), ("a", "b"), ("a", "b")])
    assert tuple(parasim.bill(graph).values()) == (2, 2, 6, 4, 3, 2)


def test_prices_add_up_and_inspect_gives_the_same_bill(cli):
    prices = {"switch": "1e4", "port": {"power_w": 2}, "optical_link": {"cost": 3, "power_w": 0.5}}
    bill = parasim.bill("dgx-h100", prices, ranks=512)
    assert (bill.pop("cost"), bill.pop("power_w")) == (24e4 + 3 * 1024, 2 * 1536 + 512)
    assert json.loads(cli("inspect", "dgx-h100 nodes=64", "--json").stdout)["bill"] == bill
    assert "power_w" not in parasim.bill("ring-4", {"device": 1})


@pytest.mark.parametrize(
    ("prices", "cause"),
    [
        ({"switches": 1}, "Did you mean 'switch'"),
        ({"nic": -1}, "nic: cost"),
        ({"nic": "$900"}, "nic: cost"),
        ({"nic": {"power": 1}}, "Did you mean 'power_w'"),
        ({"note": "none yet"}, "no part has a price"),
        ([1], "must map parts"),
    ],
)
def test_bad_prices(prices, cause):
    with pytest.raises(parasim.InputError, match=cause):
        parasim.bill("ring-4", prices)
