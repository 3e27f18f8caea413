import pytest

from parasim.study.results.store import PointStore
from parasim.workloads import collective
from parasim.workloads.saving import save


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_traces_as_they_are_and_one_on_all_ranks(series_of):
    save(collective("all-reduce", [[0, 1]], 4000), "t.%d.et")
    entries = ["t.%d.et", {"kind": "chakra", "path": "t.0.et", "on_all_ranks": True}]
    rows = [PointStore().row(series.points[0]) for series in series_of(workloads=entries, engine="flow")]
    assert [(row["ranks"], row["sent_mean_bytes"]) for row in rows] == [(2, 4000), (4, 6000)]


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_sizes_counted_in_elements(series_of):
    save(collective("all-reduce", [[0, 1]], 4000), "t.%d.et")
    (series,) = series_of(
        workloads={"kind": "chakra", "path": "t.%d.et", "bytes_per_element": 2}, engine="flow"
    )
    assert PointStore().row(series.points[0])["sent_mean_bytes"] == 8000
