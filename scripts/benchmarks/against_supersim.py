"""Time ParaSim beside graph_translator and SuperSim, on the cases of tests/reference/cost.csv.

    scripts/run python scripts/benchmarks/against_supersim.py PATH/supersim [--rows 1 5] [--set POINTER=VALUE ...]

Each side runs on one thread in a process of its own. Times are CPU times, and memory is the peak resident size.
Our time is that of `parasim.simulate`, translation included, with the kernel already loaded.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import parasim
from parasim.graph.io import write_graph
from parasim.network.settings import END_POINT, parse_override
from parasim.network.system import load_system
from parasim.translation.labels import render_translation

CASES = Path(__file__).parents[2] / "tests/reference/cost.csv"
REPEATS = 5


class Cost(NamedTuple):
    cpu_s: float
    peak_mib: float
    output: str


def measure(command: list[str], folder: str | Path = ".") -> Cost:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{output[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def run_ours(system: str, algorithm: str, size: str, *settings: str) -> None:
    overrides = dict(map(parse_override, settings))
    graph = parasim.workloads.allreduce(load_system(system).ranks, size)
    parasim.simulate(parasim.workloads.allreduce(2, 1), system, overrides=overrides)  # loads the kernel
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = parasim.simulate(graph, system, algorithm, engine="flit", overrides=overrides)
        times.append(time.process_time() - start)
    print(json.dumps({"cpu_s": statistics.median(times), "finish_s": result.finish_s.max()}))


def run_originals(
    case: dict[str, str], settings: list[str], supersim: Path, translator: Path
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
            measure([str(supersim), "settings.json"], folder),
        ]
        info = dict(csv.reader((folder / "info.csv").read_text().splitlines()))
    total = Cost(sum(cost.cpu_s for cost in costs), max(cost.peak_mib for cost in costs), "")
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

    ours_command = [sys.executable, __file__, "--ours"]
    measure([*ours_command, "ring-2", "bidir-ring", "1", *arguments.set])  # compiling takes memory
    print(
        "| System | Algorithm | Bytes | Originals | ParaSim | Speed-up | Their memory | Ours | Last finish |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for number, case in enumerate(csv.DictReader(CASES.read_text().splitlines()), start=1):
        if arguments.rows and number not in arguments.rows:
            continue
        theirs, their_finish_s = run_originals(case, arguments.set, supersim, translator)
        ours = measure([*ours_command, case["system"], case["algorithm"], case["bytes"], *arguments.set])
        figures = json.loads(ours.output)
        print(
            f"| {case['system']} | {case['algorithm']} | {int(case['bytes']):,} | {theirs.cpu_s:.1f} s "
            f"| {figures['cpu_s']:.3f} s | {theirs.cpu_s / figures['cpu_s']:.0f}× | {theirs.peak_mib:.0f} MiB "
            f"| {ours.peak_mib:.0f} MiB | {figures['finish_s'] / their_finish_s - 1:+.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--ours"]:
        run_ours(*sys.argv[2:])
    else:
        main()
