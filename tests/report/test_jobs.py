"""Several jobs in a study."""

from pathlib import Path

import pytest

from parasim.errors import InputError
from parasim.report.figures import plots
from parasim.report.page.findings import find
from parasim.report.points import points_of
from parasim.study.config.plots import Plot

SEND = {"kind": "transfers", "traffic": "one.csv"}
OWN = """from parasim.collectives import implements
@implements("broadcast")
def spread(schedule):
    first = schedule.send(0, 1)
    schedule.send({0}, 2, after=first if {0} else None)
"""
APART, ACROSS = [[0, 1], [2, 3]], [[0, 2], [1, 3]]


@pytest.fixture
def run(results_of):
    Path("one.csv").write_text("source,target,size\n0,1,2MB\n")
    Path("net.edges").write_text("rank0 a\nrank1 a\na b\nb rank2\nb rank3\n")

    def results(**options):
        jobs = {"kind": "together", "jobs": [SEND | {"name": "ours"}, SEND]} | options
        with pytest.warns(match="`sizes` does not apply"):
            return results_of(workloads=jobs, systems="net.edges", engine="rate")

    return results


def test_a_study_sweeps_placements_and_plots_each_job(run, output):
    table = run(placement=[APART, ACROSS])
    assert table["job1"].tolist() == ["ours", "ours"]
    assert table["workload"][0].endswith(" placement=[0, 1],[2, 3]")
    assert table["job2_slowdown"].tolist() == pytest.approx([1, 2], rel=0.02)
    output.plots = [Plot(x="placement", y="job_slowdown", series="job")]
    plots.draw(table, output)
    assert [series for _, series, _, _ in output.plotted] == ["ours", "ours", "job 2", "job 2"]
    assert [y for *_, y in output.plotted] == pytest.approx([1, 2, 1, 2], rel=0.02)
    assert "is slowed the most by sharing the network, to 1.9" in find(points_of(table)).headline


def test_an_edit_to_the_file_of_a_jobs_placement_or_algorithm_reruns_the_point(run):
    for positions, slowdown in (("0 1", 1), ("0 2", 2)):
        Path("first.txt").write_text(positions)
        assert run(placement=["first.txt", "default"])["job1_slowdown"][0] == pytest.approx(
            slowdown, rel=0.02
        )
    times, jobs = [], [{"kind": "broadcast", "size": "2kB", "ranks": 3}]
    for relay in (0, 1):
        Path("own.py").write_text(OWN.format(relay))
        table = run(jobs=jobs, algorithm="own.py:spread")
        assert table["warnings"][0] == ""
        times.append(table["job1_time_s"][0])
    assert times[0] != times[1]


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ([SEND | {"start_s": 1}], "give start_s beside `jobs`"),
        ([{"kind": "allreduce", "loops": [1, 2]}], "cannot be swept"),
        ([], "the list is empty"),
    ],
)
def test_bad_jobs(results_of, jobs, cause):
    with pytest.raises(InputError, match=cause):
        results_of(workloads={"kind": "together", "jobs": jobs})
