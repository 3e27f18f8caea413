import csv
import json
from pathlib import Path

import pytest
from benchmark_logs import nccl_log

import parasim

SIZES = [4**power for power in range(4, 16)]


def run_json(cli, *arguments):
    return json.loads(cli("compare", *arguments, "--json").stdout)


def ring_us(size, ranks=4, step_us=5.0, gb_per_s=50.0):
    return 2 * (ranks - 1) * (step_us + size / ranks / gb_per_s / 1e3)


def test_a_closed_form_is_recovered_and_the_file_simulates_alike(cli):
    Path("=my log.txt").write_text(nccl_log({size: ring_us(size) for size in SIZES}))
    options = ["--algorithm", "unidir-ring", "--overhead-s", 2e-6, "--output", "out"]
    found = run_json(cli, "=my log.txt", "--calibrate", "mine.json", *options)
    assert found["calibration"].pop("inside_gb_per_s") is None
    assert found["calibration"] == pytest.approx(
        {"link_gb_per_s": 50, "latency_s": 3e-6, "overhead_s": 2e-6}, rel=0.01
    )
    for engine, size in (("flow", 10**9), ("flit", 10**5), ("auto", 10**10)):
        graph = parasim.workloads.collective("all-reduce", [range(4)], size)
        result = parasim.simulate(graph, "mine.json", "unidir-ring", engine=engine)
        assert result.finish_s.max() * 1e6 == pytest.approx(ring_us(size), rel=0.01)
    with Path("out/comparison.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["bytes"]) for row in rows] == SIZES
    assert rows[0]["source"].startswith("'=my log")
    assert Path("out/figure1.png").stat().st_size > 10_000


def test_held_out_sizes_have_no_say_in_the_fit(cli):
    fits = []
    for distortion in (1, 0.25):
        times = {size: ring_us(size) * (distortion if index % 2 else 1) for index, size in enumerate(SIZES)}
        Path("log").write_text(nccl_log(times))
        fits.append(
            run_json(cli, "log", "--calibrate", "mine.json", "--hold-out", "--algorithm", "unidir-ring")
        )
    assert fits[0]["calibration"] == fits[1]["calibration"]
    assert [fit["runs"][0]["median_error"] for fit in fits] == pytest.approx([0, 3], abs=0.02)


def test_logs_of_one_node_and_of_two_give_all_four_parameters(cli):
    """Across nodes a message passes three routers, and one ring crosses each node's link once."""
    shift = {"name": "sendrecv", "factor": 1}
    Path("one").write_text(nccl_log({size: 2 + 1 + size / 200e3 for size in SIZES}, "aa", **shift))
    Path("two").write_text(nccl_log({size: 2 + 3 + size / 25e3 for size in SIZES}, "aabb", **shift))
    found = run_json(cli, "one", "two", "--calibrate", "mine.json")
    assert found["calibration"] == pytest.approx(
        {"link_gb_per_s": 25, "inside_gb_per_s": 200, "latency_s": 1e-6, "overhead_s": 2e-6}, rel=0.05
    )
    again = run_json(cli, "two", "--system", "mine.json")
    assert again["runs"][0]["median_error"] == pytest.approx(found["runs"][1]["median_error"])


def test_a_link_fitted_to_one_rank_a_node_is_not_passed_off_as_a_full_nodes(cli):
    shift = {"name": "sendrecv", "factor": 1}
    Path("one").write_text(nccl_log({size: 3 + size / 200e3 for size in SIZES[::5]}, "aa", **shift))
    Path("two").write_text(nccl_log({size: 5 + size / 25e3 for size in SIZES[::5]}, "ab", **shift))
    assert (
        "a full node is up to 2 times as fast" in cli("compare", "one", "two", "--calibrate", "a.json").stderr
    )
    assert (
        "a.json: a node of 2 ranks gets a single link" in cli("compare", "one", "--system", "a.json").stderr
    )


def test_what_the_log_leaves_open_is_said(cli):
    Path("log").write_text(nccl_log({size: ring_us(size, 2) for size in SIZES[::2]}, "aa"))
    assert (
        "do not pin down the latency and the overhead"
        in cli("compare", "log", "--calibrate", "a.json").stderr
    )


def test_eight_a100s_are_predicted_within_a_tenth(cli, test_data):
    logs = test_data / "samples/nccl"
    (run,) = run_json(cli, logs / "a100x8_all_reduce.log", "--calibrate", "a100.json", "--hold-out")["runs"]
    assert (run["over"], run["sizes"]) == ("held-out", 16)
    assert run["median_error"] <= 0.10
    (run,) = run_json(cli, logs / "a100x8_all_gather.log", "--system", "a100.json")["runs"]
    assert run["median_error"] <= 0.10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--hold-out", "--hold-out needs --calibrate"),
        ("--calibrate other.json", "holds no system"),
        ("--calibrate a.json --hold-out", "too few"),
        ("--calibrate a.json --inside-gb-per-s 100", "several nodes"),
        ("--system ring-2", "has only 2"),
        ("--system ring-4 --algorithm pairwise", "does none of what was measured"),
        ("--system ring-4 --engine analytic", "not on analytic"),
        ("--ranks 8", "has 4"),
        ("--collective alreduce", "Did you mean 'all-reduce'"),
    ],
)
def test_refusals(cli, options, cause):
    Path("log").write_text(nccl_log({size: ring_us(size) for size in SIZES[:3]}))
    Path("other.json").write_text('{"node": "a"}')
    assert cause in cli("compare", "log", *options.split(), status=2).stderr
