import pytest

import parasim
from parasim.study.results.store import PointStore

OPTIONS = {
    "layers": 1,
    "sequence": 64,
    "samples": 8,
    "file_count": 4,
    "file_size": "1MB",
    "read_rate": "1GB/s",
}


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_a_study_gives_what_python_gives(series_of):
    entry = {"kind": "train", "model": "GPT-2", "sharding": ["strided", "contiguous"]} | OPTIONS
    lists = {"workloads": entry, "engine": "flow", "overrides": [{"placement": [2, 0, 1, 3]}]}
    rows = [PointStore().row(series.points[0]) for series in series_of(**lists)]
    assert [row["input_mean_s"] for row in rows] == pytest.approx([2e-3, 1e-3])
    assert rows[0]["workload"].startswith("gpt2-small layers=1")
    graph = parasim.workloads.train("gpt2", 4, **OPTIONS)
    result = parasim.simulate(graph, "ring-4c1", "bidir-ring", engine="flow", overrides=lists["overrides"][0])
    assert (rows[0]["finish_max_s"], rows[0]["warnings"]) == (result.finish_s.max(), "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("batch: 0", "line 2.*batch.*whole number"),
        ("epochs: 2", "also needs"),
        ("heads: 5", "must divide hidden"),
    ],
)
def test_options_are_checked_with_the_config(settings_of, options, cause):
    with pytest.raises(parasim.InputError, match=cause):
        settings_of(f"seeds: 1\nworkloads: {{kind: train, model: gpt2, {options}}}")
