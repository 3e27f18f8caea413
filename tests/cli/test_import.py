import json
from pathlib import Path

import pytest

from parasim.workloads.loading import load

EXAMPLE = Path(__file__).parents[2] / "graphs" / "sharded_mlp.hlo"


def test_import_writes_the_graph_that_load_gives(cli):
    flags = ["--processor", "a100", "--ranks", 16, "--trip-count", "layers=3", "--op-seconds", "y=1e-3"]
    assert "16 ranks" in cli("import", EXAMPLE, "mlp.pb", *flags).stdout
    assert load("mlp.pb") == load(
        EXAMPLE, processor="A100", ranks=16, trip_counts={"layers": 3}, op_seconds={"y": 1e-3}
    )


def test_inspect_tells_of_hlo(cli):
    summary = json.loads(cli("inspect", EXAMPLE, "--json", "--processor", "1,1e9").stdout)
    assert summary["transcendentals"] == 4096 * 512
    assert summary["compute_s"] == pytest.approx(12 * 2 * 4096 * 512 * 512 / 1e12, rel=1e-3)
    prefetch = summary["collectives"][0]
    assert (prefetch["result_bytes"], prefetch["executions"], prefetch["simulated_executions"]) == (
        524288,
        None,
        12,
    )
    assert "on 2 cores a rank" in cli("inspect", EXAMPLE).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--trip-count", "3"], "--trip-count: it must map names to values, as NAME=VALUE does, not be '3'"),
        (["--trip-count", "layers=1,5"], "must be a whole number"),
        (["--trip-count", "layer=3"], "Did you mean 'layers'"),
        (["--processor", "1,2,3"], "TFLOPS,GIB_PER_S"),
    ],
)
def test_bad_flags(cli, flags, message):
    assert message in cli("import", EXAMPLE, "mlp.pb", *flags, status=2).stderr


def test_a_graph_takes_no_options(cli):
    cli("import", EXAMPLE, "mlp.pb")
    assert "only HLO, profiles" in cli("inspect", "mlp.pb", "--ranks", 4, status=2).stderr


def test_simulate_takes_the_import_options(cli, tmp_path):
    (tmp_path / "stats.csv").write_text(
        "HLO op,#Occurrences,Avg. self time (us)\n"
        '"%r = f32[8] all-reduce(f32[8] %p), replica_groups={{0,1}}, to_apply=%sum",2,7\n'
        "%x = f32[8] negate(f32[8] %p),6,1000\n"
    )
    flags = ["--system", "ring-4c1", "--engine", "analytic", "--json", "--ranks", 4, "--recipe", "paper"]
    result = json.loads(cli("simulate", "stats.csv", *flags).stdout)
    assert (result["ranks"], round(result["finish_max_s"], 4)) == (4, 1e-3)
