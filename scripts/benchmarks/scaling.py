"""How CPU time and memory grow at ten times the ranks, instructions and sweep points, and how fast commands start.

    scripts/run python scripts/benchmarks/scaling.py

Each case runs in a process of its own, with the kernels compiled. Memory is the peak resident size.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from against_supersim import measure

import parasim
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph

PARASIM = [sys.executable, "-m", "parasim"]


def chain(instructions: int) -> Graph:
    """Delays in a row on 32 ranks, with an all-reduce after each thousand."""
    build, steps = Builder(), []
    for index in range(instructions):
        opcode, fields = "delay", {"seconds": 1e-6}
        if index % 1000 == 999:
            opcode, fields = "all-reduce", {"bytes_out": 1e4, "groups": (tuple(range(32)),)}
        steps.append(build.instruction(f"step_{index}", opcode, steps[-1:], **fields))
    return Graph("chain", build.subroutine("main", steps))


def row(case: str, work: str, command: list[str], folder: Path) -> None:
    start = time.monotonic()
    cost = measure(command, folder)
    elapsed = time.monotonic() - start
    print(f"| {case} | {work} | {cost.cpu_s:.2f} s | {elapsed:.2f} s | {cost.peak_mib:.0f} MiB |", flush=True)


def simulation(case: str, work: str, graph: Graph, system: str, folder: Path) -> None:
    write_graph(graph, folder / "graph.pb")
    row(case, work, [*PARASIM, "simulate", "graph.pb", "--system", system], folder)


def dry_run(points: int, folder: Path) -> None:
    study = {
        "sizes": [1000 * (size + 1) for size in range(25)],
        "systems": [f"ring-{ranks}" for ranks in range(2, 2 + points // 200)],
        "algorithms": ["unidir-ring", "bidir-ring"],
        "seeds": [1, 2, 3, 4],
    }
    (folder / "many.json").write_text(json.dumps({"studies": {"many": study}}))
    command = [*PARASIM, "run", "many", "--dry-run", "--quiet", "all", "--configfile", "many.json"]
    row("A study's dry run", f"{points:,} points", command, folder)


def main(folder: Path) -> None:
    parasim.simulate(parasim.workloads.allreduce(2, 1), "ring-2")
    print("| Case | Work | CPU time | Real time | Memory |\n|---|---|--:|--:|--:|")
    row("`parasim --help`", "", [*PARASIM, "--help"], folder)
    simulation(
        "A small `parasim simulate`", "8 ranks", parasim.workloads.allreduce(8, 1e4), "torus-2x2c2b2", folder
    )
    for columns, rows in ((16, 16), (64, 40)):
        ranks = 2 * columns * rows
        messages = 4 * ranks * (3 * columns + 3 * rows - 4)
        graph = parasim.workloads.allreduce(ranks, "100kB")
        work = f"{ranks:,} ranks, {messages:,} messages"
        simulation("`torus-ile` of 100 kB", work, graph, f"torus-{columns}x{rows}c2b4", folder)
    for instructions in (20_000, 200_000):
        work = f"{instructions:,} instructions"
        simulation("A long graph on 32 ranks", work, chain(instructions), "torus-4x4c2b4", folder)
    for points in (1000, 10_000):
        dry_run(points, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
