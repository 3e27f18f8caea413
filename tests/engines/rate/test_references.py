"""Against exact solutions that SimGrid confirms, and against htsim, with the tolerances of the data's README."""

import json
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fair_rates import arrivals, program_of

from parasim.engines import run_program
from parasim.system.loading import load_system
from parasim.system.routing.candidates import Candidates, Rule

FLOW_BYTES, LEAF_HOSTS, LEAVES = 8_100_000, 16, 8


@pytest.fixture(scope="module")
def folder(test_data):
    return test_data / "reference/congestion"


@pytest.fixture(scope="module")
def runs(folder):
    """Each with its flows, and its row of the table."""
    keys = ["pattern", "oversubscription", "transport", "routing", "seed"]
    flows = pd.DataFrame(map(json.loads, (folder / "congestion_flows.jsonl").read_text().splitlines()))
    return flows.merge(pd.read_csv(folder / "congestion.csv"), on=keys)


@cache
def leaf_spine(oversubscription, routing):
    """100 Gb/s, and about 1 us a hop."""
    overrides = {"/simulator/channel_cycle_time": 10240, "routing": routing}
    return load_system(f"fattree-{LEAVES}c{LEAF_HOSTS}t{oversubscription}", overrides)


def flows_of(run):
    return [(source, target, FLOW_BYTES) for source, target in zip(run.source, run.destination, strict=True)]


def mean_and_last_us(run, system):
    times = np.array([seconds for *_, seconds in arrivals(flows_of(run), system)[0]]) * 1e6
    return times.mean(), times.max()


def with_paths_of(run):
    """Each host receives one flow, so a table by destination can send it over its spine."""
    system = leaf_spine(run.oversubscription, "spray")
    topology, links = system.topology, system.topology.links
    link = np.zeros((topology.nodes,) * 2, np.int64)
    link[links.source, links.target] = np.arange(len(links))
    hosts, leaf = topology.switches + np.arange(topology.ranks), topology.home_of_rank
    spine = np.zeros(topology.ranks, np.int64)
    spine[run.destination] = [LEAVES + (each or 0) for each in run.spine]  # none within a leaf
    table = np.zeros_like(link)
    table[np.ix_(hosts, hosts)] = link[hosts, leaf][:, np.newaxis]
    table[:LEAVES, hosts] = link[:LEAVES, spine]
    table[leaf, hosts] = link[leaf, hosts]
    table[LEAVES : topology.switches, hosts] = link[LEAVES : topology.switches, leaf]
    nodes, each = np.arange(topology.nodes), np.arange(len(links) + 1)
    rule = Rule(nodes, nodes * topology.nodes, 0 * nodes, table.ravel())
    candidates = Candidates([rule], each, each[:-1], 0 * each[:-1], 0 * each[:-1, np.newaxis])
    unequal = replace(
        links, latency_s=links.latency_s * (1 + (each[:-1] == 0))
    )  # so that hosts are destinations
    return replace(system, topology_or_error=replace(topology, links=unequal, own_routing=lambda: candidates))


def test_max_min_on_trees(folder):
    """A thousand times the sizes and starts, since those solutions have no latency."""
    cases = json.loads((folder / "maxmin.json").read_text())["cases"]
    assert len(cases) == 20
    for case in cases:
        tree = nx.Graph(
            (link["a"], link["b"], {"speed": f"{link['capacity_bytes_per_s']} B/s"}) for link in case["links"]
        )
        flows = pd.DataFrame(case["flows"])
        source, target = (flows[end].map(case["hosts"].index) for end in ("source", "destination"))
        found, _ = arrivals(
            zip(source, target, 1000 * flows.bytes, 1000 * flows.start_s, strict=True), load_system(tree)
        )
        expected = sorted(zip(source, target, 1000 * flows.finish_s, strict=True))
        np.testing.assert_allclose(found, expected, rtol=2e-5)


@pytest.mark.parametrize("seeds", [[1], pytest.param([2, 3, 4, 5], marks=pytest.mark.slow)])
def test_ecmp_on_htsims_own_paths(runs, seeds):
    chosen = runs.query("routing == 'ecmp' and pattern in ('permutation', 'shift') and seed in @seeds")
    assert len(chosen) == 12 * len(seeds)
    for run in chosen.itertuples():
        mean, last = mean_and_last_us(run, with_paths_of(run))
        assert (mean, last) == pytest.approx((run.same_paths_mean_us, run.same_paths_last_us), abs=3.5)
        is_close = (run.transport, run.pattern) == ("roce", "shift")
        assert mean == pytest.approx(run.htsim_mean_us, rel=0.03 if is_close else 0.12)
        assert last == pytest.approx(run.htsim_last_us, rel=0.03 if is_close else 0.20)


@pytest.mark.parametrize("pattern", ["permutation", "shift"])
@pytest.mark.parametrize(
    "oversubscription", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in (2, 4))]
)
def test_the_hash_is_as_good_as_chance(runs, pattern, oversubscription):
    chosen = runs.query("routing == 'ecmp' and pattern == @pattern and oversubscription == @oversubscription")
    system, times = leaf_spine(oversubscription, "ecmp"), []
    for run in chosen.query("transport == 'ndp'").itertuples():
        program = program_of(flows_of(run))
        times += [
            run_program(program, system, "rate", 10 * run.seed + each).finish_s * 1e6 for each in range(6)
        ]
    mean, last = np.mean(times), np.max(times, axis=1).mean()
    three_errors = 3 / len(times) ** 0.5
    assert mean == pytest.approx(
        chosen.random_mean_us.mean(), abs=three_errors * chosen.random_mean_sd_us.mean()
    )
    assert last == pytest.approx(
        chosen.random_last_us.mean(), abs=three_errors * chosen.random_last_sd_us.mean()
    )
    for _, htsim in chosen.groupby("transport"):
        assert mean == pytest.approx(htsim.htsim_mean_us.mean(), rel=0.12)
        assert last == pytest.approx(htsim.htsim_last_us.mean(), rel=0.25)


def test_spraying_and_incast(runs):
    chosen = runs[(runs.routing == "spray") | runs.pattern.str.startswith("incast")]
    assert len(chosen) == 30
    for run in chosen.itertuples():
        mean, last = mean_and_last_us(run, leaf_spine(run.oversubscription, run.routing))
        tolerance = 0.02 if run.pattern.startswith("incast") else 0.08
        assert last == pytest.approx(run.htsim_last_us, rel=tolerance)
        if run.transport != "roce":  # its pauses share by input port, and not by flow
            assert mean == pytest.approx(run.htsim_mean_us, rel=tolerance)
