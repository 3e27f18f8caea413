import json

import pandas as pd
import pytest

import parasim
from parasim.analysis.compare.readers import read_runs
from parasim.io.files import write_file
from parasim.report.figures import collectives
from parasim.report.figures.output import FigureFolder
from parasim.report.figures.summary import write_summary
from parasim.study.results import table
from parasim.study.results.store import PointStore


def rows_of(all_series):
    return [PointStore().row(point) | {"sweeps": ""} for series in all_series for point in series.points]


def test_only_a_lone_collective_has_bandwidths(series_of):
    workloads = [
        {"kind": "all-gather", "group_size": 2},
        {"kind": "allreduce", "delay_s": 1e-3},
        {"kind": "allreduce", "loops": 2},
        {"kind": "allreduce", "overlap": True},
    ]
    lists = {"systems": "singlerouter-4", "sizes": "82MB", "algorithms": "unidir-ring", "engine": "flow"}
    rows = {row["workload"]: row for row in rows_of(series_of(workloads=workloads, **lists))}
    pairs, delayed, *others = rows.values()
    # A ring keeps each link of 82 GB/s busy, so that is its bus bandwidth.
    for row, algbw in ((pairs, 82 * 2), (delayed, 82 / 1.5)):
        found = (row["algbw_gb_per_s"], row["busbw_gb_per_s"], row["bound_share"])
        assert found == pytest.approx((algbw, 82, 1), rel=0.005)
    assert ["collective_s" in row for row in others] == [False, False]


def test_the_tables_of_a_study_and_its_summary(series_of, folder):
    lists = {"sizes": ["1kB", "1MB"], "algorithms": "default", "seeds": [1, 2, 3], "engine": "flow"}
    write_file("series.json", json.dumps(rows_of(series_of(workloads=["all-reduce", "gather"], **lists))))
    table.aggregate(["series.json"], "results.csv")
    results, output = table.read_results("results.csv"), FigureFolder(folder, "A title")
    output.save = lambda *_: None
    collectives.draw(results, output)
    times = results.groupby(["collective", "bytes"])["finish_max_s"].mean()

    runs = read_runs("results-summary.jsonl")
    assert [(run.opcode, run.ranks) for run in runs] == [("all-reduce", 4), ("gather", 4)]
    assert runs[0].times_by_size() == pytest.approx(times["all-reduce"].to_dict())
    size, time_us, algbw, busbw, *_ = (folder / "collectives.txt").read_text().splitlines()[4].split()
    rate = 1e-3 / times["all-reduce", 1e6]
    assert [*map(float, (size, time_us, algbw, busbw))] == pytest.approx(
        [1e6, 1e3 / rate, rate, 1.5 * rate], abs=0.01
    )

    write_summary(["series.json"], folder / "summary.csv")
    summary = pd.read_csv("summary.csv").query("workload == 'gather' and bytes == 1e6")
    graph = parasim.workloads.collective("gather", [range(4)], 1e6)
    finish = [
        pd.Series(parasim.simulate(graph, "ring-4c1", engine="flow", seed=seed).finish_s)
        for seed in (1, 2, 3)
    ]
    samples = [*finish, pd.Series([each.mean() for each in finish])]
    assert summary["over"].tolist() == ["ranks", "ranks", "ranks", "seeds"]
    assert summary["p75_s"].tolist() == pytest.approx([each.quantile(0.75) for each in samples])
    assert summary["std_s"].tolist() == pytest.approx([each.std() for each in samples])
    assert (folder / "summary.png").stat().st_size > 10_000
