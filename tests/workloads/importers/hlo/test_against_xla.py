"""Imports against what XLA itself reports for the same text."""

import json
from pathlib import Path

import pytest

from parasim.workloads.importers.hlo.groups import parse_groups
from parasim.workloads.loading import load_with_details

pytestmark = pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")

HERE = Path(__file__).parent
TOTALS = ("flops", "transcendentals", "bytes_accessed")
OWN = json.loads((HERE / "xla" / "expected.json").read_text())


def check(path, expected):
    graph, details = load_with_details(path)
    if "flops" in expected and not expected["custom_calls"]:
        assert [details[each] for each in TOTALS] == pytest.approx(
            [expected[each] for each in TOTALS], rel=1e-4
        ), path
    found = {each["name"]: each for each in details["collectives"]}
    for each in found.values():
        del each["simulated_executions"]
    assert found == {each["name"]: each for each in expected["collectives"]}, path
    stated = {each["name"]: each["known_trip_count"] for each in details["loops"]}
    assert stated == {each["name"]: each["known_trip_count"] for each in expected["loops"]}, path
    assert graph.ranks == expected.get("num_partitions", graph.ranks), path


@pytest.mark.parametrize("name", OWN["files"])
def test_small_jax_programs(name):
    check(HERE / "xla" / name, OWN["files"][name])


@pytest.mark.parametrize(
    ("listing", "folder"), [("expected", "hlo"), ("expected_hlo_examples", "hlo-examples")]
)
def test_real_programs(test_data, listing, folder):
    files = json.loads((test_data / "hlo" / f"{listing}.json").read_text())["files"]
    for name, expected in files.items():
        if not name.startswith("modern/"):
            check(test_data / folder / name, expected)


@pytest.mark.parametrize("text", OWN["groups"])
def test_every_form_of_groups(text):
    assert list(map(list, parse_groups(text))) == OWN["groups"][text]


def test_cublas_calls_have_the_flops_of_the_dots_that_they_replace(test_data):
    folder = test_data / "hlo-examples/jax/mnist/hlo_files"
    before, after = (
        load_with_details(folder / f"hlo_{when}_optimizations_mnist_8_gpus.txt")[1]
        for when in ("before", "after")
    )
    assert after["flops"] == pytest.approx(before["flops"], rel=1e-3)


def test_llama_keeps_its_80_layers_as_loops(test_data):
    graph, details = load_with_details(test_data / "hlo/public/hlo_llama31_70b_fp8_16x8.hlo")
    loops = [each for each in graph.entry.walk() if each.opcode == "while"]
    assert (graph.ranks, [loop.subroutines[0].count for loop in loops]) == (128, [80, 80])
    assert details["uncosted"] == []
