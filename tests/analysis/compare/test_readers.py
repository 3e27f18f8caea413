import json
import re

import pytest
from benchmark_logs import OSU, SUMMARY, TIMES, nccl_log, nccl_report

from parasim.analysis.compare.readers import read_runs
from parasim.analysis.compare.runs import Hints
from parasim.collectives.bandwidth import bandwidths
from parasim.errors import InputError, ParaSimWarning

FIVE = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all", "sendrecv"]
# The collectives, ranks, nodes, timings in each run, and the first run's last size and time in µs.
SAMPLES = {
    "nccl/a100x8_all_reduce.log": (["all-reduce"], 8, 1, 32, 2**33, 63896),
    "nccl/a100x8_all_gather.log": (["all-gather"], 8, 1, 29, 2**33, None),
    "nccl/a100x8_reduce_scatter.log": (["reduce-scatter"], 8, 1, 29, 2**33, None),
    "nccl/a100x8_broadcast.log": (["broadcast"], 8, 1, 32, 2**33, None),
    "nccl/a100x8_alltoall.log": (["all-to-all"], 8, 1, 29, 2**33, 33508),
    "nccl/a100_2x8_all_reduce.log": (["all-reduce"], 16, 2, 24, 2**25, 1887.3),
    "nccl/v100_8x4_all_reduce.log": (["all-reduce"], 32, 8, 24, 2**25, 3319.4),
    "nccl/k80_2x1_all_reduce.log": (["all-reduce"], 2, 2, 11, 2**30, 1752724),
    "nccl/h100_10x1_five_tests.log": (FIVE, 10, 10, 10, 2**34, 632480),
    "nccl/h100_1x8_five_tests.log": (FIVE, 8, 1, 10, 2**34, 62340.7),
    "nccl/h100_2x1_cut_short.log": (["all-to-all"], 2, 2, 10, 2**34, 638886),
    "osu/abci_2x8_osu_allreduce.txt": (["all-reduce"], 16, 2, 24, 2**25, 21480.64),
    "osu/c5n_osu_allreduce.txt": (["all-reduce"], 16, 2, 19, 2**20, 3087.71),
    "superbench/results-summary-a100.json": (["all-reduce"], 8, 1, 31, 2**33, 63870),
    "superbench/results-summary-mi100.json": (["all-reduce"], 8, 1, 31, 2**33, 368697),
    "superbench/results-summary.jsonl": (["all-reduce"], 8, 1, 93, 2**33, None),
}


@pytest.fixture
def read(tmp_path):
    def runs(text, name="out.txt", encoding="utf-8", **hints):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_runs(tmp_path / name, Hints(**hints))

    return runs


def microseconds(run):
    return {size: round(time * 1e6, 2) for size, time in run.times_by_size().items()}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_and_their_printed_bus_bandwidth(test_data, name, recwarn):
    opcodes, ranks, nodes, count, size, time_us = SAMPLES[name]
    hints = Hints(ranks=16, ranks_per_node=8) if name.startswith("osu") else None
    runs = read_runs(test_data / "samples" / name, hints)
    assert [(run.opcode, run.ranks, run.nodes, len(run.timings)) for run in runs] == [
        (opcode, ranks, nodes, count) for opcode in opcodes
    ]
    assert runs[0].timings[-1].size == size
    assert time_us in (None, microseconds(runs[0])[size])
    assert ["cut short" in str(each.message) for each in recwarn] == ([True] if "cut_short" in name else [])
    for run in runs if not name.startswith("osu") else []:
        for size, seconds, printed in run.timings:
            # The bandwidth is printed to two decimals, and the time to four digits at the least.
            assert abs(bandwidths(run.opcode, ranks, size, seconds)[1] - printed) <= 0.005 + 5e-4 * printed


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeffMy run\n\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: re.sub("(?m)^", "[1,0]<stdout>:", text),
        lambda text: re.sub("(?m)^", " 0: ", text),
        lambda text: re.sub("(?m)^", "(head, rank=0, pid=38) [1,0]<stdout>:", text),
        lambda text: re.sub("(?m)^", "[prterun-a-17@1,0]<stdout>: ", text),
        lambda text: re.sub("(?m)^", "7c41d9e02b55:52:58 [0] NCCL INFO work queued\n", text),
        lambda text: text.replace("-1  30", "-17c41d9e02b55:52:58 [0] NCCL INFO Connected\n  30"),
        lambda text: text.replace("-1  30", "-1\n10-4-3-3:52:58 [0] net.cc:9 NCCL WARN slow\n  30"),
        lambda text: re.sub("(?m)^", "2025-01-02T03:04:05.678Z ", text),
        lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text),
        lambda text: re.sub(r"(?m)^ .*", lambda row: ",".join(row[0].split()), text),
        lambda text: re.sub(r"(?m)^ .*", lambda row: ";".join(row[0].replace(".", ",").split()), text),
        lambda text: text.replace("-1  30", "-1gpu-1:12:34 [0] NCCL INFO Connected all rings\n  30"),
        lambda text: text.replace("#   size", "rccl-tests: Version develop:1\n#   size").replace(
            " time", " cputime"
        ),
        lambda text: text.replace("#wrong", "#wrong i_min i_max").replace("  0  ", "  0  1.0  2.0  "),
        lambda text: re.sub(r"(?m)^#  Rank.*", "", text),
        lambda text: text.replace(" ", "\u00a0"),
        str.upper,
    ],
)
@pytest.mark.filterwarnings("error")
def test_logs_as_launchers_and_people_save_them(read, change):
    (run,) = read(change(nccl_log(TIMES)))
    assert (run.opcode, run.ranks, microseconds(run)) == ("all-reduce", 4, TIMES)


def test_in_place_times_hosts_and_groups(read):
    text = re.sub(r"(Rank  [13] Group  )0", r"\g<1>1", nccl_log(TIMES, "bbaa", factor=1))
    (run,) = read(text, encoding="utf-16", in_place=True)
    assert (run.groups, run.node_of_rank, microseconds(run)[1024]) == (((0, 2), (1, 3)), (0, 0, 1, 1), 21)


def test_a_row_that_is_cut_or_damaged_is_never_a_timing(read):
    text = nccl_log(TIMES)
    for broken in (text[: text.index("9000.00") + 3], text.replace("9000.00", "900.00")):
        with pytest.warns(ParaSimWarning) as caught:
            (run,) = read(broken)
        assert "left out line 9" in str(caught[0].message)
        assert list(microseconds(run)) == [1024, 2**20]


def test_an_unnamed_collective_is_inferred_or_asked_for(read):
    shared = {"name": "", "factor": 0.75, "leading": "float none -1", "shares": 4}
    assert read(nccl_log(TIMES, **shared), "alltoall.log")[0].opcode == "all-gather"
    assert read(nccl_log(TIMES, **shared, check="N/A"))[0].opcode == "all-to-all"
    unchecked = nccl_log(TIMES, **shared, check="N/A").replace("  0  ", "  N/A  ")
    assert read("$ ./alltoall_perf -b 8\n" + unchecked)[0].opcode == "all-to-all"
    assert read(unchecked, opcode="all-gather")[0].opcode == "all-gather"
    with pytest.raises(InputError, match="all-gather or all-to-all: give --collective"):
        read(unchecked)


def test_osu_sizes_become_the_full_vector(read):
    titles = [
        "Allgather Latency",
        "All-to-All Personalized Exchange Latency",
        "Reduce_scatter Latency",
        "Latency",
    ]
    with pytest.warns(ParaSimWarning, match="Bandwidth Test"):
        runs = read("".join(OSU.format(title) for title in [*titles, "Bandwidth"]), ranks=8)
    assert [(run.opcode, run.ranks, run.timings[1].size) for run in runs] == [
        ("all-gather", 8, 8192),
        ("all-to-all", 8, 8192),
        ("reduce-scatter", 8, 1024),
        ("send", 2, 1024),
    ]


def test_superbench_nodes_are_pooled(read):
    nodes = [SUMMARY | {"nccl-bw:x/allreduce_1000000_time:0": time} for time in (10, "11", 30)]
    for text in ("\n".join(map(json.dumps, nodes)), f"```json\n{json.dumps(nodes, indent=1)}\n```"):
        (run,) = read(text)
        assert (run.ranks, run.variant, microseconds(run)) == (4, "x", {10**6: 11})


def test_refusals_name_the_cause(read):
    log = nccl_log(TIMES)
    for text, hints, cause in [
        ("hello", {}, "not the output of nccl-tests"),
        (OSU.format("Allreduce Latency"), {}, "line 1: it does not tell how many ranks"),
        (json.dumps(SUMMARY), {"ranks": 8}, "check --ranks"),
        (json.dumps(SUMMARY)[:-9], {}, "line 1, column"),
        (re.sub("#  Rank  1.*", "", log), {}, "rank 1 is missing"),
        (re.sub("#  Rank  3.*", "", log), {}, "on the 3 ranks that it lists"),
        (log, {"opcode": "broadcast"}, "no timings of broadcast"),
    ]:
        with pytest.raises(InputError, match=rf"out\.txt.*{cause}"):
            read(text, **hints)


@pytest.mark.parametrize(
    "tag", ["[1,0]<stdout>:", "[1,0]:", "Mon Jan  6 03:04:05 2025[1,0]<stdout>:", "[0] "]
)
@pytest.mark.filterwarnings("error")
def test_a_tag_inside_a_row_is_no_root(read, tag):
    text = nccl_log(TIMES, "aabb", name="", factor=0.75, leading="float none -1", shares=4)
    text = re.sub("(?m)^|(?<= -1)|(?<=\\.\\d\\d  0)(?= )", tag, text)
    (run,) = read(text, "all_gather.log")
    assert (run.opcode, run.ranks, run.nodes, microseconds(run)) == ("all-gather", 4, 2, TIMES)


@pytest.mark.filterwarnings("error")
def test_other_ranks_may_print_into_a_row(read):
    text = re.sub("(?m)^", "[1,0]<stdout>:", nccl_log(TIMES, name=""))
    (run,) = read(text.replace("-1  30.", "-1  30[1,3]<stderr>:a retry\n[1,0]<stdout>:."))
    assert (run.opcode, microseconds(run)) == ("all-reduce", TIMES)


def test_a_host_of_digits_is_told_from_the_root_that_it_sticks_to(read):
    text = nccl_log(TIMES, ["0123"] * 4, name="", factor=1, leading="float none 12")
    (run,) = read(text.replace("12  30", "120123:5:8 [0] NCCL INFO Connected\n  30"))
    assert (run.opcode, microseconds(run)) == ("broadcast", TIMES)


def shortened(omitted, dots="...\n", **log):
    return re.sub(f"(#  Rank  [{omitted}].*\n)+", dots, nccl_log(TIMES, "aaaabbbb", **log))


@pytest.mark.parametrize("omitted", ["2-6", "2-7", "0-5"])
@pytest.mark.parametrize("log", [{}, {"name": ""}, {"dots": ""}, {"name": "sendrecv", "factor": 1}])
@pytest.mark.filterwarnings("error")
def test_a_shortened_list_of_devices_is_filled_in_from_the_flags(read, omitted, log):
    (run,) = read(shortened(omitted, **log), ranks=8, ranks_per_node=4)
    assert (run.ranks, run.node_of_rank, microseconds(run)) == (8, (0, 0, 0, 0, 1, 1, 1, 1), TIMES)


def test_a_shortened_list_is_never_guessed_at(read):
    assert read(shortened("1-24-6"), ranks=8)[0].ranks_per_node == 4
    for hints, cause in [
        ({}, "give --ranks and --ranks-per-node"),
        ({"ranks": 8}, "give --ranks-per-node"),
        ({"ranks": 8, "ranks_per_node": 8}, "does not agree with the hosts"),
        ({"ranks": 4, "ranks_per_node": 2}, "it lists rank 7"),
        ({"ranks": 16, "ranks_per_node": 4}, "check --ranks"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(shortened("2-6"), **hints)
    with pytest.warns(ParaSimWarning, match="taken as 2 ranks, though dots follow"):
        read(shortened("2-7", name="sendrecv", factor=1))


def test_the_hosts_time_to_launch_is_not_the_collectives(read):
    text = re.sub(r"(-1  )\S+", r"\g<1>6.50", nccl_log({8: 9.0, **TIMES})).replace(" time", " cputime")
    with pytest.warns(ParaSimWarning, match="left out 2 of the 4 rows"):
        (run,) = read(text)
    assert microseconds(run) == pytest.approx({2**20: 30.25, 2**30: 9000}, rel=1e-3)


@pytest.mark.parametrize("time_key", ["time", "cpu_time"])
@pytest.mark.parametrize(("hosts", "gpus", "nodes"), [("aabb", 1, 2), ("ab", 2, 2), ("a", 4, 1)])
@pytest.mark.filterwarnings("error")
def test_nccl_tests_json(read, hosts, gpus, nodes, time_key):
    text = json.dumps(nccl_report(TIMES, hosts, gpus, time_key))
    (run,) = read(text)
    assert (run.opcode, run.ranks, run.nodes, microseconds(run)) == ("all-reduce", 4, nodes, TIMES)
    assert microseconds(read(text, in_place=True)[0])[1024] == 21


def test_no_message_quotes_the_environment(read):
    report = nccl_report(TIMES)
    misplaced = [json.dumps(report | {key: report["env"]}) for key in ("config", "results")]
    whole = json.dumps(report)
    for text in [*misplaced, whole[: whole.index("hunter2") + 7], whole.replace('], "env": ', "]} ")]:
        with pytest.raises(InputError) as caught:
            read(text)
        assert "hunter2" not in str(caught.value)


def test_osu_reduce_scatter_block_prints_the_full_vector(read):
    with pytest.warns(ParaSimWarning, match="sizes below 8 bytes give the 8 ranks empty blocks"):
        (run,) = read(OSU.format("Reduce_scatter_block Latency"), ranks=8)
    assert (run.opcode, microseconds(run)) == ("reduce-scatter", {1024: 12.25})


@pytest.mark.parametrize(
    "prefix",
    [
        *("node1: ", "10.0.0.1: ", "[rank0]:", "worker-0  | ", "Jan  1 00:00:{:02} host job[7]: "),
        *("[00:00:{:02}] ", "2026-01-01T00:00:{:02}+00:00  0: "),
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_prefix_of_the_heading_is_passed_over(read, prefix):
    def prefixed(text):
        return "".join(f"{prefix.format(number)}{line}\n" for number, line in enumerate(text.splitlines()))

    for text, hints in ((nccl_log(TIMES), {}), (OSU.format("Allreduce Latency"), {"ranks": 4})):
        assert read(prefixed(text), **hints) == read(text, **hints)


@pytest.mark.filterwarnings("ignore:.*not a whole row")
@pytest.mark.parametrize(
    "after",
    ["16 4 nodes used", "# Size  Bandwidth (MB/s)\n1  3.50", "#bytes #repetitions t_min[usec]\n8 1000 1.20"],
)
def test_what_follows_an_osu_table_is_no_timing(read, after):
    text = OSU.format("Allreduce Latency")
    assert read(f"{text}{after}\n", ranks=4) == read(text, ranks=4)


def test_osu_data_types_are_not_averaged(read):
    table = "# Datatype: {}.\n# Size  Avg Latency(us)  Validation\n4096  {}  Pass\n".format
    text = "# OSU MPI Allreduce Latency Test v7.4\n" + table("MPI_CHAR", "9.00") + table("MPI_INT", "3.00")
    assert [(run.variant, microseconds(run)) for run in read(text, ranks=4)] == [
        ("MPI_CHAR", {4096: 9}),
        ("MPI_INT", {4096: 3}),
    ]
