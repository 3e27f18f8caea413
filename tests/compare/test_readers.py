import json
import re

import pytest
from benchmark_logs import OSU, SUMMARY, TIMES, nccl_log

from parasim.collectives.bandwidth import bandwidths
from parasim.compare.readers import read_runs
from parasim.compare.runs import Hints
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
