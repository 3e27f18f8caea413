import csv
import json

import pytest

from parasim import InputError
from parasim.errors import ParaSimWarning
from parasim.workloads.importers.hlo.profile import read_profile
from parasim.workloads.importers.hlo.profile_step import profile_step
from parasim.workloads.loading import load, load_with_details
from parasim.workloads.processors import Processor

HEADER = ["HLO op", "#Occurrences", "Avg. self time (us)", "Measured GFLOP/s", "Measured Memory BW (GiB/s)"]
REDUCE = "%r = f32[1024] all-reduce(f32[1024] %p), replica_groups={{0,1,2,3}}, to_apply=%sum"
ROWS = [  # ten steps on four devices
    [REDUCE, 40, 7, 0, 0],
    ["%x = f32[1024] negate(f32[1024] %p)", 120, 2, 500, 0],
    ["%y = f32[1024] abs(f32[1024] %p)", 20, 10, 0, 1000],
    ["", 40, 0.01, 0, 0],
]
NMT_ROWS = [1280, 1344, 60160, 61440, 63168, 9104, 64, 813, 3301, 4469, 6939, 9427, 10240]


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        with (tmp_path / "stats.csv").open("w", newline="") as file:
            csv.writer(file).writerows([HEADER, *rows])
        return tmp_path / "stats.csv"

    return save


@pytest.mark.parametrize(
    ("options", "compute_us"),
    [
        ({}, 3 * 2 + 0.5 * 10 + 0.01),
        ({"recipe": "paper"}, 2 + 10),
        ({"recipe": "paper", "keep_occurrences": [40, 20]}, 10),
        # x has 1e6 flops; y's traffic is capped at its operand and result
        ({"recipe": "paper", "compute": "roofline"}, 1 + 8192 / 2**30 * 1e6),
    ],
)
def test_a_step_computes_and_then_communicates(saved, options, compute_us):
    graph = load(saved(ROWS), ranks=6, processor=Processor("mine", 1, 1, 1), **options)
    compute, reduce = graph.entry.instructions
    assert compute.seconds == pytest.approx(compute_us * 1e-6)
    assert (reduce.bytes_out, reduce.groups, reduce.operand_ids) == (4096, (tuple(range(6)),), (compute.id,))


def test_a_collective_of_every_layer_becomes_a_loop(saved):
    gather = ["%g = f32[4096] all-gather(f32[1024] %p), replica_groups={{0,1,2,3}}", 480, 1, 0, 0]
    with pytest.warns(ParaSimWarning, match="--step-occurrences"):
        load(saved([*ROWS, gather]))
    graph = load(saved([*ROWS, gather]), step_occurrences=40)
    assert [each.subroutines[0].count for each in graph.entry.walk() if each.opcode == "while"] == [12]


def test_a_merge_takes_times_and_drops_what_did_not_run(saved, imported):
    entry = f"x = f32[1024] negate(p)\nz = f32[1024] sine(p)\ny = f32[1024] abs(p)\n{REDUCE}"

    def times(**options):
        graph, _ = imported(entry, header="", profile=saved(ROWS), **options)
        return {each.name: each.seconds for each in graph.entry.instructions}

    modelled = 8192 / (450 * 2**30)
    assert times() == pytest.approx({"x": 2e-6, "y": 10e-6, "r": 0})
    assert times(unprofiled="model") == pytest.approx({"x": 2e-6, "z": modelled, "y": 10e-6, "r": 0})
    assert times(compute="roofline") == pytest.approx({"x": modelled, "y": modelled, "r": 0})
    with pytest.raises(InputError, match="another program's profile"):
        imported("", profile=saved(ROWS))


def test_traced_trip_counts_are_divided_by_those_around_them(saved, imported):
    loops = """
    test { q = f32[1024] parameter(0)  go = pred[] constant(true) }
    inner { q = f32[1024] parameter(0)  x = f32[1024] negate(q) }
    outer { q = f32[1024] parameter(0)  y = f32[1024] abs(q)
            b = f32[1024] while(y), condition=test, body=inner }
    """
    _, details = imported(
        "a = f32[1024] while(p), condition=test, body=outer", loops, profile=saved(ROWS[1:3])
    )
    assert {each["name"]: each["simulated_trip_count"] for each in details["loops"]} == {"a": 5, "b": 6}


@pytest.mark.parametrize("model", ["dlrm", "resnet50", "ssd", "nmt", "bert", "transformer", "maskrcnn"])
@pytest.mark.parametrize(("recipe", "key"), [("paper", "paper_recipe"), ("step", "weighted")])
def test_mlperf_totals(test_data, model, recipe, key):
    expected = json.loads((test_data / "hlo/expected_profiles.json").read_text())[model]
    rows = NMT_ROWS if (model, recipe) == ("nmt", "paper") else None
    step = profile_step(test_data / "hlo-examples" / expected["file"], recipe=recipe, keep_occurrences=rows)
    totals = [step.traced_compute_s, step.traced_communication_s, step.roofline_compute_s]
    wanted = [expected[key][name] * 1e-6 for name in ("compute_us", "all_reduce_us", "roofline_unpadded_us")]
    assert totals == pytest.approx(wanted, rel=2e-4)
    assert [each.size_bytes for each in step.transfers] == [each["bytes"] for each in expected["all_reduces"]]


def test_dlrm_merged_with_each_loop_once_is_the_papers_step(test_data):
    stem = test_data / "hlo-examples/tensorflow/mlperf_training_v0.7/hlo_after_optimizations_dlrm_32_tpuv3"
    with pytest.warns(ParaSimWarning, match="7% of its time"):
        graph, _ = load_with_details(f"{stem}.txt", profile=f"{stem}_stats.csv", loops="once")
    compute_s = sum(each.seconds for each in graph.entry.walk() if each.name != "sum")
    assert compute_s == pytest.approx(1054.986e-6)
    assert [each.bytes_out for each in graph.entry.walk() if each.groups] == [21_087_748]


def test_a_profile_without_op_text_is_refused(saved):
    with pytest.raises(InputError, match="no row holds the text"):
        load(saved(ROWS[3:]))


@pytest.mark.parametrize(("label", "is_named"), [("loop fusion Total", True), ("Max", False), ("", False)])
def test_a_subtotal_is_no_op(tmp_path, recwarn, label, is_named):
    rows = [[*HEADER, "Category"], [*ROWS[0], "all-reduce"], [*ROWS[1], "loop fusion"], [*ROWS[3], "unknown"]]
    with (tmp_path / "stats.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row[::-1] for row in [*rows, ["", 120, 2, "", "", label]]])
    assert [row.occurrences for row in read_profile(tmp_path / "stats.csv")] == [40, 120, 40]
    assert ["line 5: left out 1 row" in str(each.message) for each in recwarn] == [True] * (not is_named)
