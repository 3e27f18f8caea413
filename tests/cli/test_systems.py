"""`parasim inspect` and `parasim render` on systems."""

import json

import numpy as np
import pytest

from parasim.analysis.explain.places import places_of
from parasim.system.loading import load_system


def test_inspect_describes_a_cluster(cli):
    lines = [" ".join(line.split()) for line in cli("inspect", "dgx-h100", "nodes=64").output.splitlines()]
    assert {"tiers 2", "spine 8 64", "leaf - spine 1,024 50 GB/s (400 Gb/s) 300 ns"} <= set(lines)
    assert any(
        line.startswith("bisection 12.8 TB/s (102.4 Tb/s) each way between 256 ranks") for line in lines
    )


def test_inspect_takes_an_edge_list_for_a_system_when_told(cli, tmp_path):
    (tmp_path / "ring.txt").write_text("a b 8Gb/s\nb c 8Gb/s\nc d 8Gb/s\nd a 8Gb/s\n")
    summary = json.loads(cli("inspect", "--system", tmp_path / "ring.txt", "--json").output)
    assert (summary["ranks"], summary["bisection_bytes_per_s"]) == (4, 2e9)


@pytest.mark.parametrize("name", ["ring.txt", "ring.csv"])
def test_an_edge_list_that_is_taken_for_a_workload_points_to_the_flag(cli, tmp_path, name):
    (tmp_path / name).write_text("a,b,8Gb/s\n")
    assert "add --system" in cli("inspect", tmp_path / name, status=2).output
    assert "add --system" in cli("render", tmp_path / name, tmp_path / "ring.svg", status=2).output


def test_a_system_refuses_the_flags_of_a_workload(cli):
    assert "--processor is for a workload" in cli("inspect", "ring-4", "--processor", "A100", status=2).output


def test_render_draws_a_system(cli, tmp_path):
    cli("render", "mi300x nodes=2", "nics_per_node=2", tmp_path / "c.svg")
    assert all(name in (tmp_path / "c.svg").read_text() for name in ("leaf1", "spine0", "nic3", "64 GB/s"))
    assert "unknown kind of picture" in cli("render", "ring-4", tmp_path / "c.dot", status=2).output


@pytest.mark.parametrize(
    "label",
    [
        "dgx-h100 nodes=1",
        "mi300x nodes=1",
        "dgx-h100 nodes=1 gpus_per_node=1",
        "dgx-h100 nodes=9 gpus_per_node=2 switch_ports=6 nics_per_node=1",
        "mi300x nodes=3 switch_ports=12 fabric=dragonfly",
    ],
)
def test_no_two_parts_of_a_cluster_are_drawn_in_one_place(label):
    system = load_system(label)
    places = places_of(system)
    nodes = np.vstack([places.routers, places.ranks])
    assert np.isfinite(nodes).all()
    assert len(np.unique(nodes.round(6), axis=0)) == system.topology.nodes
