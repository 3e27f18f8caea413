"""The rate engine's speed beside SimGrid's, and how its time and memory grow with the ranks.

Usage: python scripts/benchmarks/against_simgrid.py speed    needs g++ and Debian's libsimgrid-dev
       python scripts/benchmarks/against_simgrid.py growth

Each run has a process of its own. On both sides, CPU time goes from building the network and the work to the result.
Start-up is left out: SimGrid's libraries and engine, and ParaSim's imports and the loading of its kernel.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from processes import in_own_process, peak_mib

import parasim
from parasim.workloads import collective

RUNS = 3  # the fastest counts
GB, MB = 1e9, 1e6
MOST_MIB = 2048


class Case(NamedTuple):
    opcode: str
    algorithm: str
    system: str
    ranks: int
    routing: str = "spray"

    def __str__(self) -> str:
        return f"{self.algorithm} {self.opcode}, {self.system}, {self.ranks:,} ranks, {self.routing}"


class Cost(NamedTuple):
    cpu_s: float
    simulated_s: float
    peak_mib: float = 0.0


def cost_of(case: Case, runs: int = RUNS) -> Cost:
    return min(in_own_process(_measure, case) for _ in range(runs))


def _measure(case: Case) -> Cost:
    for small in ("dgx-h100", "fattree-2x4c2"):  # start-up
        parasim.simulate(collective("all-reduce", [range(16)], MB), small, engine="rate")
    started = time.process_time()
    graph = collective(
        case.opcode, [range(case.ranks)], MB * case.ranks if case.opcode == "all-to-all" else GB
    )
    result = parasim.simulate(
        graph, case.system, case.algorithm, engine="rate", overrides={"routing": case.routing}
    )
    cpu_s = time.process_time() - started
    return Cost(cpu_s, result.finish_s.max(), peak_mib())


def simgrid_cost(algorithm: str, *widths: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        binary, source = Path(folder, "simgrid"), Path(__file__).with_name("simgrid_collectives.cpp")
        subprocess.run(["g++", "-O2", "-std=c++17", source, "-o", binary, "-lsimgrid"], check=True)
        command = [str(binary), algorithm, str(GB), *map(str, widths), "--log=root.thres:error"]
        outputs = (subprocess.check_output(command, text=True).split() for _ in range(RUNS))
        return min(Cost(float(cpu_s), float(simulated_s)) for simulated_s, cpu_s in outputs)


def speed() -> None:
    ring, halving = simgrid_cost("ring", 8, 8, 16), simgrid_cost("halving-doubling", 16, 16, 32)
    for name, cost in (("ring, 1,024", ring), ("halving-doubling, 8,192", halving)):
        print(
            f"SimGrid, {name} ranks: {cost.simulated_s:.6g} s simulated in {cost.cpu_s:.2f} CPU s", flush=True
        )
    targets = [
        (Case("all-reduce", "unidir-ring", "fattree-8x16c8", 1024), ring, 100),
        (Case("all-reduce", "halving-doubling", "fattree-16x32c16", 8192), halving, 10),
        (Case("all-reduce", "unidir-ring", "dgx-h100", 65536), ring, 2),
        (Case("all-reduce", "nccl algo=ring", "dgx-h100", 65536), ring, 2),
        (Case("all-to-all", "direct", "dgx-h100", 8192), ring, 2),
        (Case("all-to-all", "nccl", "dgx-h100", 8192), ring, 2),
        (Case("all-to-all", "direct", "fattree-16x32c16", 8192), ring, 2),
    ]
    missed = 0
    for case, peer, least in targets:
        cost = cost_of(case)
        holds = peer.cpu_s >= least * cost.cpu_s and cost.peak_mib <= MOST_MIB
        missed += not holds
        verdict = f"{peer.cpu_s / cost.cpu_s:.1f} times as fast, {'at least' if holds else 'MISSES'} {least}"
        print(f"{_line(case, cost)}: {verdict}", flush=True)
    sys.exit(missed)


def growth() -> None:
    work = (("all-reduce", "unidir-ring"), ("all-reduce", "nccl algo=ring"), ("all-to-all", "direct"))
    for (opcode, algorithm), routing in itertools.product(work, ("spray", "ecmp")):
        costs_its_pairs = (opcode, routing) == ("all-to-all", "ecmp")
        for ranks in (1024, 4096) if costs_its_pairs else (1024, 4096, 16384, 65536):
            case = Case(opcode, algorithm, "dgx-h100", ranks, routing)
            print(_line(case, cost_of(case, runs=1)), flush=True)


def _line(case: Case, cost: Cost) -> str:
    return f"{case}: {cost.simulated_s:.6g} s simulated in {cost.cpu_s:.3f} CPU s, {cost.peak_mib:.0f} MiB"


if __name__ == "__main__":
    {"speed": speed, "growth": growth}[sys.argv[1]]()
