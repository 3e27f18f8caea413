"""Damaged descriptions of a system give one that can be used, or an InputError."""

import json

import networkx as nx
from routes import fabric_of

from parasim.io.resources import packaged
from parasim.system.loading import load_system
from parasim.system.placement import place
from parasim.system.supersim.labels import render_settings
from parasim.system.supersim.overrides import parse_override

LABELS = [
    "torus-3x2c2b2",
    "singlerouter-4",
    "fattree-2x2c2t2",
    "hyperx-2x3",
    "dragonfly-3x2",
    "mesh-c2",
    "ring-3",
]


def use(source, overrides=None):
    system = load_system(source, overrides, ranks=4)
    place(system.placement, min(system.ranks, 3), system.ranks, seed=1)
    assert system.end_point.cores > 0
    if system.ranks <= 256:  # more may take seconds
        assert fabric_of(system).vcs > 0


def test_labels(fuzz):
    fuzz(use, lambda damage: damage.text(*LABELS))


def test_settings_files(fuzz):
    documents = [json.loads(render_settings(label)) for label in LABELS[:5]]
    documents += [
        json.loads(path.read_text()) for path in sorted(packaged("supersim_configs").glob("*.json"))
    ]
    documents.append(load_system(packaged("supersim_configs/leaf_spine.csv")).settings)
    fuzz(use, lambda damage: damage.json(*documents), "system.json")


def test_overrides(fuzz):
    texts = [
        "/network/router/transfer_latency=uint=10",
        "/network/dimension_widths=uint=[2,3]",
        "/network/dimension_widths/0=3",
        "/network/router/output_queue_depth=string=infinite",
        "/network/external_channel=ref=/network/internal_channel",
        '/network/internal_channel={"latency": 2}',
        "/parasim/message_overhead_s=float=1e-6",
        "placement=[2, 0, 1]",
        "cores=2",
    ]
    words = ["int", "bool", "file", "topology_file"]
    fuzz(
        lambda text: use("torus-2x2", dict([parse_override(text)])),
        lambda damage: damage.text(*texts, words=words),
    )


def test_edge_lists(fuzz):
    texts = [
        "rank0 a\nrank1 b # far\na -- b 328Gb/s 20\n",
        "Net\nsource;target;Speed (Gb/s);latency_ns;count\na;b;1,5;10;2\nb;c;2;10;1\n",
        "a b {'count': 2}\nb c latency=5ns\n",
        packaged("supersim_configs/leaf_spine.csv").read_text(),
    ]
    fuzz(use, lambda damage: damage.text(*texts), "links.txt")


def test_graphml(fuzz):
    graph = nx.Graph([("rank0", "a", {"speed": 0.5}), ("a", "b", {"latency": 3}), ("b", "rank1")])
    texts = [
        "\n".join(nx.generate_graphml(graph)),
        packaged("supersim_configs/two_servers.graphml").read_text(),
    ]
    fuzz(use, lambda damage: damage.text(*texts, words=["directed", "boolean", "hyperedge"]), "net.graphml")


def test_placement_files(fuzz):
    texts = ["3\n0\n2\n", "[3, 0, 2]", "My job\nrank;position\n0;3\n2;2 # far\n1;0\n"]
    fuzz(lambda path: use("ring-4", {"placement": path}), lambda damage: damage.text(*texts), "places.csv")
