"""`parasim compare` on a table of collectives."""

import pandas as pd
import pytest
from click.testing import CliRunner

import parasim
from parasim.analysis.compare.collective_times import read_points
from parasim.cli.compare import command

HEADER = (
    "curve,cluster,gpu,nodes,gpus_per_node,nics_per_node,nic_gbps,fabric,forced,collective,bytes,time_us\n"
)
ROW = "a,ours,A100-80GB,2,4,2,100,RoCE,Ring,all_reduce,268435456,9000\n"


def test_the_command_gives_what_python_gives(tmp_path):
    (table := tmp_path / "times.csv").write_text(HEADER + ROW + ROW.replace("RoCE", "EFA"))
    with pytest.warns(parasim.ParaSimWarning, match="left out: A100-80GB EFA"):
        ran = CliRunner().invoke(command, [str(table), "--output", str(tmp_path)], catch_exceptions=False)
    cluster = parasim.Cluster(node="dgx-a100", gpus_per_node=4, nics_per_node=2, nic="100 Gb/s")
    graph = parasim.workloads.collective("all-reduce", ranks=8, size="256MiB")
    seconds = parasim.simulate(graph, cluster, "nccl algo=ring").finish_s.max()
    (row,) = pd.read_csv(tmp_path / "comparison.csv").itertuples()
    assert (row.band, row.measured_s, row.simulated_s) == ("From 128 MiB", 0.009, pytest.approx(seconds))
    assert f"{seconds / 0.009 - 1:+.1%}" in ran.output and (tmp_path / "figure1.png").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("9000", "0", "line 2, column 'time_us'"),
        ("all_reduce", "sum", "line 2: unknown"),
        ("A100", "V100", "none of"),
    ],
)
def test_a_bad_row(old, new, cause, tmp_path):
    (table := tmp_path / "times.csv").write_text(HEADER + ROW.replace(old, new))
    with pytest.raises(parasim.InputError, match=cause):
        read_points(table)
