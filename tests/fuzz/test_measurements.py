"""Damaged logs and tables of measurements give timings, or an InputError."""

from benchmark_logs import OSU, SUMMARY, TIMES, nccl_log, nccl_report

from parasim.analysis.compare.readers import read_runs
from parasim.analysis.compare.runs import Hints
from parasim.search.tuning.measured import read_measurements


def use(path):
    for run in read_runs(path, Hints(ranks=4)):
        assert run.title and run.measured_rows()


def test_nccl_logs(fuzz):
    texts = [nccl_log(TIMES), nccl_log(TIMES, name="")]
    fuzz(use, lambda damage: damage.text(*texts, words=["in-place", "N/A", "all_gather_perf"]), "out.log")


def test_nccl_reports(fuzz):
    reports = [nccl_report(TIMES), nccl_report(TIMES, "ab", 2, "cpu_time")]
    fuzz(use, lambda damage: damage.json(*reports), "out.json")


def test_osu_logs(fuzz):
    fuzz(use, lambda damage: damage.text(OSU.format("Gather Latency"), OSU.format("Latency")), "out.log")


def test_superbench_summaries(fuzz):
    fuzz(use, lambda damage: damage.json(SUMMARY, [SUMMARY, SUMMARY]), "summary.json")


def test_tables_for_the_tuner(fuzz):
    texts = [
        "collective,algorithm,ranks,bytes,time_us\nAllReduce,direct,4,1 kB,2.5\nAllReduce,direct,4,1000,3\n",
        'Timings\nalgo;nranks;size;time\n"sra-knomial radix=2";8;1 024;0,5\nbidir-ring;8;2048;1,5\n',
    ]
    fuzz(lambda path: read_measurements(path, None, False), lambda damage: damage.text(*texts), "times.csv")
