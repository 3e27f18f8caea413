"""`parasim compare` on a table of training runs."""

import json
import re

import pandas as pd
import pytest

import parasim
from parasim.analysis.compare import training_runs
from parasim.analysis.compare.table_drawing import figure_of
from parasim.errors import ParaSimWarning

RUN = {
    "id": "small",
    **{"gpu": "H100", "gpus": 4, "gpus_per_node": 2, "nvlink_domain": 2, "nics_per_node": 1, "nic_gbps": 100},
    **{"layers": 2, "hidden": 512, "heads": 8, "kv_heads": 4, "head_dim": 64, "ffn_hidden": 1024, "gated": 1},
    **{"vocab": 1000, "experts": 0, "top_k": 0, "expert_ffn_hidden": 0, "seq_len": 256},
    **{"global_batch": 8, "micro_batch": 2, "tp": 2, "pp": 1, "vpp": 1, "cp": 1, "ep": 1, "etp": "", "dp": 2},
    **{"sequence_parallel": 1, "sharding": "optimizer", "recompute": "none", "flash_attention": 1},
    **{"tp_overlap": 0, "dp_overlap": 1, "precision": "bf16", "step_s": 0.005},
}


@pytest.fixture
def table(tmp_path):
    def write(*changes, name="runs.csv", without=(), **how):
        rows = pd.DataFrame([RUN | each for each in changes or [{}]])
        rows.drop(columns=list(without)).to_csv(tmp_path / name, index=False, **how)
        return str(tmp_path / name)

    return write


def compared(path):
    return training_runs.compare(training_runs.read_rows(path))


def setup(path):
    return training_runs.setup_of(training_runs.read_rows(path)[0])


def test_the_command_gives_what_python_gives(table, cli, tmp_path):
    ran = cli("compare", table(), "--output", "out")
    sizes = {"layers": 2, "hidden": 512, "heads": 8, "kv_heads": 4, "feed_forward": 1024, "vocabulary": 1000}
    plan = {"global_batch": 8, "batch": 2, "tensor_parallel": 2, "sequence_parallel": True, "zero": 1}
    graph = parasim.workloads.train("transformer", 4, "H100", gated=True, sequence=256, **sizes, **plan)
    step_s = parasim.simulate(
        graph, parasim.Cluster(gpus_per_node=2, nics_per_node=1, nic="100 Gb/s")
    ).finish_s
    (row,) = pd.read_csv(tmp_path / "out" / "comparison.csv").itertuples()
    assert (row.id, row.measured_s) == ("small", 0.005)
    assert row.simulated_s == pytest.approx(step_s.max())
    assert row.simulated_memory_gb == pytest.approx(graph.facts.memory.total / 1e9)
    assert f"{step_s.max() / 0.005 - 1:+.1%}" in ran.output
    assert (tmp_path / "out" / "figure1.png").exists()


def test_no_name_and_no_measurement_feeds_a_prediction(table):
    other = {"id": "other", "step_s": 9, "family": "ours", "peak_memory_gb": 3, "model": "llama3-8b"}
    found = compared(table({}, other))
    assert found["simulated_s"].nunique() == found["simulated_memory_gb"].nunique() == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gpu": "H1OO"}, "column 'gpu'.*H100"),
        ({"dp": 4}, "column 'gpus'.*tp × pp × cp × dp = 8"),
        ({"layers": ""}, "column 'layers'"),
        ({"tp": 1.5}, "column 'tp': expected a whole number"),
        ({"step_s": 0}, "column 'step_s'"),
        ({"sharding": "zero2"}, "column 'sharding'.*optimizer"),
        ({"gated": ""}, "column 'gated'"),
        ({"global_batch": 7}, "must be a multiple"),
        ({"nvlink_domain": 3}, "no whole number of nodes"),
        ({"layers": 10**12}, "layers"),
    ],
)
def test_a_bad_row_costs_no_other(table, change, cause):
    with pytest.warns(ParaSimWarning, match=f"bad is left out: .*runs.csv, line 2.*{cause}"):
        found = compared(table(change | {"id": "bad"}, {}))
    assert found["simulated_s"].notna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("how", "flags", "cause"),
    [
        ({"without": ["step_s", "tp"]}, [], "lacks these columns: 'tp'; 'step_s'"),
        ({}, ["--system", "dgx-h100"], "--system is for logs"),
        ({}, ["--engine", "flow"], "--engine is for logs"),
        ({}, ["all_reduce.log"], "not a table of training runs"),
        ({"name": "comparison.csv"}, ["--output", "."], "would overwrite"),
    ],
)
def test_mistakes_are_named(table, how, flags, cause, cli):
    assert re.search(cause, cli("compare", table(**how), *flags, status=2).stderr)


def test_a_table_of_bad_rows_is_an_error(table):
    with pytest.raises(parasim.InputError, match=r"no run could be simulated.*line 2"):
        compared(table({"gpu": "abacus"}))


def test_a_table_as_a_spreadsheet_saves_it(table, cli):
    typed = {"gated": "TRUE", "tp_overlap": "no", "precision": "BF16", "gpu": "h100", "etp": 2, "vpp": ""}
    saved = table(typed, name="runs.txt", sep=";", decimal=",", encoding="utf-16")
    (run,) = json.loads(cli("compare", saved, "--json").stdout)["runs"]
    assert (run["measured_s"], run["simulated_s"]) == (0.005, compared(table())["simulated_s"][0])


@pytest.mark.parametrize(
    ("given", "taken"), [("A100", "A100-80GB"), ("A100-SXM4-40GB", "A100-40GB"), ("NVIDIA H100 PCIe", "H100")]
)
def test_a_variant_of_a_gpu(table, given, taken):
    with pytest.warns(ParaSimWarning, match=f"simulated as {taken}"):
        assert setup(table({"gpu": given})).training.processor.name == taken


@pytest.mark.parametrize(("gpus", "domain"), [(8, 72), (128, 64), (576, 72)])
def test_a_job_takes_equal_parts_of_its_racks(table, gpus, domain):
    rack = {"gpu": "GB200", "gpus_per_node": 4, "nvlink_domain": 72, "gpus": gpus, "dp": ""}
    assert setup(table(rack)).cluster.hardware.gpus_per_domain == domain


def test_doubtful_runs_are_drawn_but_not_counted(table):
    step_s = compared(table())["simulated_s"][0]
    runs = [(1.1, "a", 0), (0.7, "b", 0), (5, "b", 1)]
    found = compared(table(*({"step_s": step_s / by, "family": of, "doubtful": it} for by, of, it in runs)))
    errors = training_runs.summary(found).set_index("family")
    assert errors["median_error"].to_dict() == pytest.approx({"all": 0.2, "a": 0.1, "b": 0.3})
    marks = [line for line in figure_of(found).axes[1].lines if line.get_linestyle() == "None"]
    assert [line.get_ydata()[0] for line in marks] == pytest.approx([0.1, -0.3, 4])
