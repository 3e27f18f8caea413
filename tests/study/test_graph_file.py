"""HLO and profiles as workloads of a study."""

import pytest

from parasim import InputError
from parasim.study.results.store import PointStore

PROFILE = """HLO op,#Occurrences,Avg. self time (us),Measured GFLOP/s,Measured Memory BW (GiB/s)
"%r = f32[1024] all-reduce(f32[1024] %p), replica_groups={{0,1,2,3}}, to_apply=%sum",40,7,0,0
%x = f32[1024] negate(f32[1024] %p),120,2,500,0
"""
MODULE = """HloModule pairs
ENTRY main {
  p = f32[1024] parameter(0)
  n = f32[1024] negate(p)
  ROOT g = f32[2048] all-gather(n), replica_groups={{0,1},{2,3}}, dimensions={0}
}
"""


@pytest.fixture
def rows_of(folder, series_of):
    (folder / "stats.csv").write_text(PROFILE)
    (folder / "pairs.hlo").write_text(MODULE)

    def run(workloads, **lists):
        lists = {"systems": "ring-8c1", "algorithms": "default", "engine": "analytic"} | lists
        with pytest.warns(UserWarning, match="`sizes` does not apply"):
            planned = series_of(workloads=workloads, **lists)
        return [PointStore().row(point) for series in planned for point in series.points]

    return run


def test_a_profile_is_scaled_to_the_system_and_brings_its_traced_times(rows_of):
    step, paper = rows_of({"path": "stats.csv", "recipe": ["step", "paper"]})
    assert (step["ranks"], step["traced_ranks"], step["trace"]) == (8, 4, "stats.csv")
    assert [step["program_compute_s"], paper["traced_compute_s"]] == pytest.approx([6e-6, 2e-6])
    assert step["traced_communication_s"] == pytest.approx(7e-6)
    assert rows_of({"path": "stats.csv", "ranks": 6})[0]["ranks"] == 6


def test_a_processor_gives_the_roofline_and_the_link_speed(rows_of):
    slow = {"name": "slow", "tflops": 1, "memory_gib_per_s": 100, "link_gbit_per_s": 16}
    processors = [
        slow,
        slow | {"name": "compute", "tflops": 2},
        slow | {"name": "links", "link_gbit_per_s": 32},
    ]
    rows = rows_of(
        {"path": "stats.csv", "compute": "roofline", "reduction_traffic": 0}, processors=processors
    )
    compute = [row["program_compute_s"] for row in rows]
    assert compute == pytest.approx([3e-6, 1.5e-6, 3e-6])  # three times 1e6 flops
    communication = [row["finish_mean_s"] - row["program_compute_s"] for row in rows]
    assert communication == pytest.approx([communication[0] * share for share in (1, 1, 0.5)], rel=0.01)


def test_traced_times_that_ignore_the_processor_are_pointed_out(rows_of):
    unsaid, said = rows_of(["stats.csv", {"path": "stats.csv", "compute": "traced"}], processors="A100")
    assert "keeps its traced compute times" in unsaid["warnings"]
    assert not said["warnings"]


def test_a_module_that_is_not_data_parallel_keeps_its_ranks(rows_of):
    (row,) = rows_of({"path": "pairs.hlo", "op_seconds": {"n": "1e-3"}})
    assert (row["ranks"], row["program_compute_s"]) == (4, 1e-3)
    assert "keeps its 4 ranks" in row["warnings"]
    with pytest.raises(InputError, match="cannot be scaled"):
        rows_of({"path": "pairs.hlo", "ranks": 8})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{path: a.hlo, recipe: paper}", "recipe does not apply to an HLO module"),
        ("{path: a.csv, compute: rooflin}", "Did you mean 'roofline'"),
        ("{path: a.pb, ranks: 4}", "only HLO and profiles"),
        ("{path: a.csv, keep_occurrences: [x]}", "keep_occurrences"),
    ],
)
def test_bad_options_are_refused_with_their_line(settings_of, entry, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        settings_of(f"seeds: 1\nworkloads: {entry}")
