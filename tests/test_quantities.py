"""Units in Python's arguments, in flags and in profiles."""

import pytest
from click.testing import CliRunner

import parasim
from parasim.cli.group import group
from parasim.workloads.importers.hlo.profile import read_profile
from parasim.workloads.processors import Processor

PROFILE = """Rank,HLO op category,HLO op,#Occurrences,Avg. self time (us)
1,loop fusion,%total = f32[1024] negate(f32[1024] %p),12000,2.125
2,loop fusion,%y = f32[1024] abs(f32[1024] %p),2000,10.25
3,unknown,,2000,1
"""


@pytest.mark.filterwarnings("ignore:the graph overlaps")
def test_a_read_rate_in_bits_is_an_eighth_of_that_in_bytes():
    def input_s(rate):
        data = {"samples": 128, "file_count": 2, "file_size": "1GB", "read_rate": rate}
        graph = parasim.workloads.train("resnet50", 2, batch=64, **data)
        return parasim.simulate(graph, "singlerouter-2", engine="analytic").input_s[0]

    assert input_s("10Gb/s") == input_s("1.25GB/s") == pytest.approx(8 * input_s("10gb/s"))


def test_times_take_units_in_python_and_in_flags(tmp_path):
    path = str(tmp_path / "graph.pb")
    flags = ["--ranks", "1", "--size", "8", "--delay-s", "3us"]
    assert CliRunner().invoke(group, ["generate", "allreduce", path, *flags]).exit_code == 0
    for graph in (
        parasim.load(path),
        parasim.workloads.allreduce(1, 8, delay_s="3 µs"),
        parasim.workloads.stencil([1], compute_s="3000ns"),
    ):
        result = parasim.simulate(graph, "singlerouter-1", engine="analytic", time_limit_s="1 min")
        assert result.finish_s[0] == pytest.approx(3e-6)
    refusal = CliRunner().invoke(group, ["generate", "allreduce", path, *flags, "--reduction-s", "3x"])
    assert (refusal.exit_code, refusal.output[:20]) == (2, "Error: --reduction-s")


def test_a_processor_takes_units():
    processor = Processor("own", 312, memory_gib_per_s="2039 GB/s", link_gbit_per_s="25 GB/s")
    assert (processor.seconds(bytes_accessed=2.039e9), processor.link_gbit_per_s) == (
        pytest.approx(1e-3),
        200,
    )


@pytest.mark.parametrize(
    "row",
    [
        "Total,,,16000,13.375",
        ",Grand Total,,16000,",
        ",,TOTAL:,16000,99",
        "Average,,,5333.3,4.46",
        ",,,16000,13.375",
        "Yhteensä,,,16000,13.375",
    ],
)
def test_a_total_row_of_a_profile_is_no_op(tmp_path, row):
    (tmp_path / "profile.csv").write_text(PROFILE + row, encoding="utf-8")
    assert [each.occurrences for each in read_profile(tmp_path / "profile.csv")] == [12000, 2000, 2000]


def test_a_cell_of_a_profile_may_have_a_unit_of_its_own(tmp_path):
    (tmp_path / "profile.csv").write_text(PROFILE.replace("10.25", "1.5 ms"))
    assert [row.seconds for row in read_profile(tmp_path / "profile.csv")] == pytest.approx(
        [2.125e-6, 1.5e-3, 1e-6]
    )
