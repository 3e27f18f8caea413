"""The flit engine against runs of SuperSim."""

import json

import numpy as np
import pandas as pd
import pytest

import parasim
from graphs import messages_graph
from parasim.engines.flit import windows

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")

CASE = ["system", "ranks", "algorithm", "bytes", "reduction_s", "loops", "overlap", "overrides"]
CLAIM = "against SuperSim on 84 all-reduces"
PACKET = "/workload/applications/0/graph_terminal/max_packet_size"


@pytest.fixture(params=["usual kernel", "general kernel"])
def kernel(request, monkeypatch):
    if request.param == "general kernel":
        monkeypatch.setattr(windows, "can_simulate", lambda system: False)


@pytest.mark.parametrize(("name", "count"), [("single_message.csv", 64), ("back_pressure.csv", 58)])
def test_single_messages_arrive_to_the_picosecond(reference, kernel, name, count):
    rows = pd.read_csv(reference / name)
    arrived = []
    for row in rows.itertuples():
        graph = messages_graph([(row.source, row.destination, row.bytes, row.sent_ps * 1e-12)])
        result = parasim.simulate(graph, row.system, overrides=json.loads(row.overrides))
        arrived.append(round(result.finish_s[row.destination] * 1e12))
    assert len(arrived) == count
    assert arrived == rows.received_ps.tolist()


def check_all_reduces(rows, cases, bounds):
    """Compares the mean finish time, averaged over the seeds. `bounds` are in percent, to one decimal."""
    errors = {}
    for case, runs in rows.fillna({"overrides": "{}"}).groupby(CASE):
        system, ranks, algorithm, size, reduction_s, loops, overlap, overrides = case
        graph = parasim.workloads.allreduce(ranks, size, 1e-6, reduction_s, loops, bool(overlap))
        ours = [
            parasim.simulate(graph, system, algorithm, seed=seed, overrides=json.loads(overrides)).finish_s
            for seed in runs.seed
        ]
        errors[case] = abs(np.mean(ours) / runs.finish_mean_s.mean() - 1)
    worst, median = max(errors, key=errors.get), np.median(list(errors.values()))
    print(f"{len(errors)} cases: median {median:.2%}, worst {errors[worst]:.2%} {worst}")
    assert len(errors) == cases
    assert round(100 * median, 1) <= bounds[0]
    assert round(100 * errors[worst], 1) <= bounds[1], worst


def test_all_reduces_on_labelled_systems(reference, claimed_errors):
    rows = pd.read_csv(reference / "allreduce.csv")
    check_all_reduces(rows[~rows.system.str.endswith(".json")], cases=72, bounds=claimed_errors(CLAIM))


def test_all_reduces_on_systems_from_files(reference, test_data, claimed_errors):
    rows = pd.read_csv(reference / "allreduce.csv")
    rows = rows[rows.system.str.endswith(".json")]
    check_all_reduces(
        rows.assign(system=f"{test_data}/reference/supersim/" + rows.system),
        cases=12,
        bounds=claimed_errors(CLAIM),
    )


def test_all_reduces_with_combined_router_settings(reference):
    check_all_reduces(pd.read_csv(reference / "router_settings.csv"), cases=17, bounds=(0.3, 0.7))


def test_supersims_example_graph(test_data):
    graph = parasim.load(test_data / "upstream/supersim_example/graph.%d.pb")
    result = parasim.simulate(graph, "ring-8c1b1", overrides={PACKET: 64})
    print(f"{result.finish_s.mean() * 1e6:.1f} µs")
    assert result.finish_s.mean() == pytest.approx(np.mean([626.3e-6, 626.0e-6]), rel=0.02)
