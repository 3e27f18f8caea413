import json
from pathlib import Path

import pytest
import yaml
from benchmark_logs import nccl_log, nccl_report

import parasim
from parasim.analysis.compare.readers import read_runs

SIZES = [2**10, 2**15, 2**20, 2**25, 2**30, 2**33]


def seconds(system, groups, size, algorithm=None, opcode="all-reduce"):
    graph = parasim.workloads.collective(opcode, groups, size)
    return parasim.simulate(graph, system, algorithm).finish_s.max()


def write_log(name, system, nodes, used=8, width=8, sizes=SIZES, algorithm=None, before=""):
    """What a cluster of nodes of `width` GPUs would print, with `used` of each."""
    ranks = [node * width + gpu for node in range(nodes) for gpu in range(used)]
    times = {size: 1e6 * seconds(system, [ranks], size, algorithm) for size in sizes}
    text = nccl_log(times, [f"host{rank // width}" for rank in ranks])
    Path(name).write_text(before + text.replace("Some GPU", "NVIDIA H100 80GB HBM3"))
    return name


def run_json(cli, *arguments):
    return json.loads(cli("compare", *arguments, "--json").stdout)


def test_each_log_brings_its_nodes_and_gpus(cli):
    shapes = [(1, 8), (3, 8), (5, 1), (2, 4)]
    logs = [write_log(f"{n}x{k}", "dgx-h100", n, k, sizes=SIZES[::4]) for n, k in shapes]
    runs = run_json(cli, *logs, "--system", "dgx-h100")["runs"]
    assert [(run["nodes"], run["ranks"]) for run in runs] == [(n, n * k) for n, k in shapes]
    assert max(run["worst_error"] for run in runs) < 1e-3
    assert "give --system dgx-h100" in cli("compare", logs[0]).stdout
    assert "Try --system dgx-h100" in cli("compare", logs[0], "--system", "dgx-a100").stderr


def test_split_communicators_share_a_nic(cli):
    """Eight pairs each send the whole vector each way, all through one NIC of 50 GB/s."""
    lines = nccl_log({10**9: 8 * 10**9 / 50e3}, "a" * 8 + "b" * 8, factor=1).split("\n")
    for rank in range(16):
        lines[rank + 1] = lines[rank + 1].replace("Group  0", f"Group  {rank % 8}")
    Path("log").write_text("\n".join(lines))
    (run,) = run_json(cli, "log", "--system", "dgx-h100 nics_per_node=1")["runs"]
    assert (run["ranks"], run["worst_error"]) == (2, pytest.approx(0, abs=0.1))


@pytest.mark.parametrize(
    ("before", "algorithm"),
    [
        ("a:1:1 [0] NCCL INFO NCCL_ALGO set by environment to Tree", "nccl algo=tree"),
        ("a:1:1 [0] NCCL INFO NCCL_NVLS_ENABLE set by environment to 0.", "nccl nvls=false"),
        ("$ mpirun -x NCCL_PROTO=LL128 -x NCCL_ALGO=Ring all_reduce_perf", "nccl algo=ring proto=ll128"),
        ('export NCCL_ALGO="ring;allreduce:^ring,NVLS,NVLSTree"', "nccl algo=tree"),
        ("NCCL_MAX_NCHANNELS=2", "nccl channels=2"),
        ("#export NCCL_ALGO=Tree", "nccl"),
    ],
)
def test_nccls_variables_are_honoured(cli, before, algorithm):
    write_log("log", "dgx-h100", 1, sizes=SIZES[::4], algorithm=algorithm, before=before + "\n")
    assert run_json(cli, "log", "--system", "dgx-h100")["runs"][0]["worst_error"] < 1e-3


def test_a_variable_belongs_to_its_own_test(cli):
    test = nccl_log({1024: 20.0})
    said = test.replace("#   size", "a:1:1 [0] NCCL INFO NCCL_PROTO set by environment to LL\n#   size")
    Path("log").write_text(f"export NCCL_BUFFSIZE=8\nNCCL_ALGO=Tree ./all_reduce_perf\n{test}{said}{test}")
    assert [sorted(run.nccl_variables) for run in read_runs("log")] == [
        ["ALGO", "BUFFSIZE"],
        ["BUFFSIZE", "PROTO"],
        ["BUFFSIZE"],
    ]
    assert (
        "NCCL_BUFFSIZE, which ParaSim does not model" in cli("compare", "log", "--system", "dgx-h100").stderr
    )
    report = nccl_report({1024: 20.0}) | {"env": ["NCCL_ALGO=hunter2", "NCCL_PROTO=Simple"]}
    Path("report").write_text(json.dumps(report))
    result = cli("compare", "report", "--system", "dgx-h100")
    assert "proto=simple" in result.stdout
    assert "NCCL_ALGO is passed over" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "truth",
    [
        {"nics_per_node": 2, "nic": 25e9, "nic_latency_s": 3e-6, "scale_up": 200e9, "nccl_launch_s": 9e-6},
        {"nics_per_node": 8, "nic": 21e9, "nic_latency_s": 6e-6},
    ],
)
def test_a_known_cluster_is_recovered_and_holds_at_eight_times_the_size(cli, truth):
    cluster = parasim.Cluster(**truth)
    logs = [write_log(f"{n}x{k}", cluster, n, k) for n, k in [(1, 8), (4, 8), (2, 1)]]
    found = run_json(cli, *logs, "--system", "dgx-h100", "--calibrate", "mine.yaml")["calibration"]
    assert {name: found[name] for name in truth} == pytest.approx(truth, rel=0.05)
    for opcode in ("all-reduce", "all-gather", "all-to-all"):
        for size in SIZES:
            mine, true = (seconds(each, [range(256)], size, None, opcode) for each in ("mine.yaml", cluster))
            assert mine == pytest.approx(true, rel=0.05)


@pytest.mark.parametrize("file", ["mine.yaml", "mine.json"])
def test_what_one_node_cannot_tell_keeps_its_preset(cli, file):
    write_log("log", "dgx-h100 scale_up=200GB/s nic=100Gb/s", 1, sizes=[2**31, 2**33])
    output = cli("compare", "log", "--system", "dgx-h100 nodes=1 routing=ecmp", "--calibrate", file).stdout
    stored = yaml.safe_load(Path(file).read_text())
    assert stored.keys() == {"version", "node", "gpus_per_node", "routing", "scale_up", "notes"}
    assert float(stored["scale_up"].removesuffix("GB/s")) == pytest.approx(200, rel=0.01)
    for text in (output, " ".join(stored["notes"])):
        assert "the NICs were not measured" in text
        assert "cannot tell nccl_nvls_share from scale_up" in text
    assert seconds(file, [range(64)], 10**6) == seconds(
        f"dgx-h100 routing=ecmp scale_up={stored['scale_up']}", [range(64)], 10**6
    )
    cli("compare", "log", "--system", file, "--calibrate", file)


def test_one_gpu_a_node_gives_a_nics_rate_but_not_their_count(cli):
    write_log("log", "dgx-h100 nic=100Gb/s", 2, 1, sizes=[2**30, 2**33])
    found = run_json(cli, "log", "--system", "dgx-h100", "--calibrate", "mine.yaml")
    assert (found["calibration"]["nic"], found["calibration"]["nics_per_node"]) == (12.5e9, 8)
    assert "add a log of full nodes" in found["left_open"][0]
    assert "nics_per_node" not in yaml.safe_load(Path("mine.yaml").read_text())


def test_held_out_sizes_have_no_say(cli):
    fits = []
    for held_out_us in (9000, 20000):
        Path("log").write_text(nccl_log({2**30: 5000, 2**31: held_out_us, 2**32: 20000}))
        fits.append(run_json(cli, "log", "--system", "dgx-h100", "--calibrate", "a.yaml", "--hold-out"))
    assert fits[0]["calibration"] == fits[1]["calibration"]
    assert fits[1]["runs"][0]["median_error"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--set nodes=1", "ran on 2 nodes, but the cluster has only 1"),
        ("--set gpus_per_node=1", "2 ranks on a node, but the cluster has gpus_per_node=1"),
        ("--calibrate config.yaml", "holds no system"),
        ("--calibrate a.txt", "name a .yaml file"),
        ("--calibrate a.yaml --overhead-s 1us", "--set nccl_launch_s"),
    ],
)
def test_refusals(cli, options, cause):
    Path("log").write_text(nccl_log({1024: 20.0}, "aabb"))
    Path("config.yaml").write_text("studies: {}\n")
    assert cause in cli("compare", "log", "--system", "dgx-h100", *options.split(), status=2).stderr


def test_a_calibrated_cluster_has_the_memory_of_the_logs_a100(cli):
    log = Path(write_log("log", "dgx-a100", 1, sizes=[2**31, 2**33]))
    log.write_text(log.read_text().replace("H100 80GB HBM3", "A100-SXM4-40GB"))
    cli("compare", "log", "--system", "dgx-a100", "--calibrate", "mine.yaml")
    with pytest.raises(parasim.InputError, match="A100-40GB has 40 GB"):
        parasim.plan("llama3-8b", "mine.yaml", 2)
