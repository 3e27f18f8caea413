"""The flit engine against runs of SuperSim."""

import json

import numpy as np
import pandas as pd
import pytest
from graphs import messages_graph

import parasim

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")


def test_single_messages_arrive_to_the_picosecond(reference):
    rows = pd.read_csv(reference / "single_message.csv")
    rows = rows[~rows.overrides.str.contains("max_packet_size")]
    arrived = []
    for row in rows.itertuples():
        graph = messages_graph([(row.source, row.destination, row.bytes, row.sent_ps * 1e-12)])
        result = parasim.simulate(graph, row.system, overrides=json.loads(row.overrides))
        arrived.append(round(result.finish_s[row.destination] * 1e12))
    assert len(arrived) == 48
    assert arrived == rows.received_ps.tolist()


def test_all_reduces_on_labelled_systems(reference):
    rows = pd.read_csv(reference / "allreduce.csv")
    rows = rows[rows.overrides.isna() & ~rows.system.str.endswith(".json")]
    errors = {}
    for case, runs in rows.groupby(
        ["system", "ranks", "algorithm", "bytes", "reduction_s", "loops", "overlap"]
    ):
        system, ranks, algorithm, size, reduction_s, loops, overlap = case
        graph = parasim.workloads.allreduce(ranks, size, 1e-6, reduction_s, loops, bool(overlap))
        ours = [parasim.simulate(graph, system, algorithm, seed=seed).finish_s.mean() for seed in runs.seed]
        errors[case] = abs(np.mean(ours) / runs.finish_mean_s.mean() - 1)
    worst = max(errors, key=errors.get)
    print(
        f"{len(errors)} cases: median {np.median(list(errors.values())):.2%}, worst {errors[worst]:.2%} {worst}"
    )
    assert np.median(list(errors.values())) <= 0.01
    assert errors[worst] <= 0.05
