"""Time ParaSim beside graph_translator and SuperSim, on the cases of tests/reference/cost.csv.

    scripts/run python scripts/benchmarks/against_supersim.py PATH/supersim [--rows 1 5] [--set POINTER=VALUE ...]

Each side runs on one thread in a process of its own. Times are CPU times, and memory is the peak resident size.
Our time is the mean of `parasim.simulate`, translation included, with the kernel already loaded. A shared machine
changes its pace from minute to minute, so SuperSim is paused every few seconds for two of our runs. The first
starts cold, as a single run does. The second follows another, as the points of a sweep do.
"""

import argparse
import csv
import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import parasim
from parasim.graph.io import write_graph
from parasim.system.loading import load_system
from parasim.system.supersim.overrides import parse_override
from parasim.system.supersim.settings import END_POINT
from parasim.translation.labels import render_translation

CASES = Path(__file__).parents[2] / "tests/reference/cost.csv"
TURN_S = 5
OURS = [sys.executable, __file__, "--ours"]


class Cost(NamedTuple):
    cpu_s: float
    peak_mib: float


def measure(
    command: list[str],
    folder: str | Path = ".",
    between_turns: Callable[[], None] | None = None,
    turn_s: float = TURN_S,
) -> Cost:
    """With `between_turns`, the command is paused for it after each turn."""
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, cwd=folder, stdout=log) as process:
        while between_turns and not _ends_within(process.pid, turn_s):
            os.kill(process.pid, signal.SIGSTOP)
            try:
                between_turns()
            finally:
                os.kill(process.pid, signal.SIGCONT)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _ends_within(pid: int, seconds: float) -> bool:
    time.sleep(seconds)
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def run_ours(system: str, algorithm: str, size: str, *settings: str) -> None:
    """One run for each line of standard input."""
    overrides = dict(map(parse_override, settings))
    graph = parasim.workloads.allreduce(load_system(system).ranks, size)
    parasim.simulate(parasim.workloads.allreduce(2, 1), system, overrides=overrides)  # loads the kernel
    for _ in sys.stdin:
        start = time.process_time()
        result = parasim.simulate(graph, system, algorithm, engine="flit", overrides=overrides)
        cpu_s, peak_kib = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(json.dumps([cpu_s, peak_kib / 1024, result.finish_s.max()]), flush=True)


def run_both(case: dict[str, str], settings: list[str], supersim: Path, translator: Path) -> str:
    """Returns the case's row of the table."""
    command = [*OURS, case["system"], case["algorithm"], case["bytes"], *settings]
    first_runs, second_runs = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ours:

        def take_turn() -> None:
            assert ours.stdin and ours.stdout
            for runs in (first_runs, second_runs):
                print(file=ours.stdin, flush=True)
                runs.append(json.loads(ours.stdout.readline() or sys.exit("ParaSim failed")))

        take_turn()
        theirs, their_finish_s = run_originals(case, settings, supersim, translator, take_turn)
        take_turn()
    cold_s, warm_s = (statistics.mean(run[0] for run in runs) for runs in (first_runs, second_runs))
    _, peak_mib, finish_s = second_runs[-1]
    return (
        f"| {case['system']} | {case['algorithm']} | {int(case['bytes']):,} | {theirs.cpu_s:.1f} s "
        f"| {warm_s:.3f} s | {theirs.cpu_s / warm_s:.0f}× | {theirs.cpu_s / cold_s:.0f}× "
        f"| {theirs.peak_mib:.0f} MiB | {peak_mib:.0f} MiB | {finish_s / their_finish_s - 1:+.1%} |"
    )


def run_originals(
    case: dict[str, str],
    settings: list[str],
    supersim: Path,
    translator: Path,
    between_turns: Callable[[], None],
) -> tuple[Cost, float]:
    files = {f"{END_POINT}/graph_file": "graph.%d.pb", "/simulator/info_log/file": "info.csv"}
    system = load_system(case["system"], files | dict(map(parse_override, settings)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_graph(parasim.workloads.allreduce(system.ranks, case["bytes"]), folder / "graph.pb")
        (folder / "translation.json").write_text(render_translation(case["algorithm"], system.grid))
        (folder / "settings.json").write_text(json.dumps(system.settings))
        flags = ["--input_graph=graph.pb", "--translation_config=translation.json", "--output_dir=."]
        costs = [
            measure([str(translator), *flags], folder),
            measure([str(supersim), "settings.json"], folder, between_turns),
        ]
        info = dict(csv.reader((folder / "info.csv").read_text().splitlines()))
    total = Cost(sum(cost.cpu_s for cost in costs), max(cost.peak_mib for cost in costs))
    return total, int(info["Total sim units"]) / system.end_point.units_per_second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("supersim", type=Path, help="the SuperSim binary")
    parser.add_argument("--translator", type=Path, help="graph_translator (default: beside SuperSim)")
    parser.add_argument("--rows", type=int, nargs="+", help="counted from 1 (default: all)")
    parser.add_argument("--set", nargs="+", default=[], metavar="POINTER=VALUE", help="for both sides")
    arguments = parser.parse_args()
    supersim = arguments.supersim.absolute()
    translator = (arguments.translator or supersim.with_name("graph_translator")).absolute()
    for program in (supersim, translator):
        if not os.access(program, os.X_OK):
            parser.error(f"{program} is not a program")

    compiling = [*OURS, "ring-2", "bidir-ring", "1", *arguments.set]  # apart, as it takes memory
    subprocess.run(compiling, input="\n", text=True, stdout=subprocess.DEVNULL, check=True)
    print(
        "| System | Algorithm | Bytes | Originals | ParaSim | Speed-up | From cold "
        "| Their memory | Ours | Last finish |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for number, case in enumerate(csv.DictReader(CASES.read_text().splitlines()), start=1):
        if not arguments.rows or number in arguments.rows:
            print(run_both(case, arguments.set, supersim, translator), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--ours"]:
        run_ours(*sys.argv[2:])
    else:
        main()
