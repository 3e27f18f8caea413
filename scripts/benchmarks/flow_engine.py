"""The flow engine's distance from the flit engine, and its CPU time.

Usage: python scripts/benchmarks/flow_engine.py points CSV   with the columns system, algorithm and bytes
       python scripts/benchmarks/flow_engine.py patterns
       python scripts/benchmarks/flow_engine.py cost
       python scripts/benchmarks/flow_engine.py hlo DUMP SYSTEM
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from processes import peak_mib

import parasim
from parasim.engines import compile_kernels
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.system.loading import load_system
from parasim.system.supersim.settings import END_POINT
from parasim.workloads import allreduce, collective

SIZES = (1e4, 1e5, 1e6, 1e7)
CORES, PACKET = f"{END_POINT}/cores", f"{END_POINT}/max_packet_size"
FIXED_VC = "/network/protocol_classes/0/injection/fixed_msg_vc"
Workload = Callable[[int, float], Graph]  # of the ranks and a size


def all_to_all(ranks: int, size: float) -> Graph:
    return collective("all-to-all", [list(range(ranks))], size)


def reducing(ranks: int, size: float, **options: Any) -> Graph:
    return allreduce(ranks, size, reduction_s=size / 9e10, **options)


def incast(ranks: int, size: float) -> Graph:
    """A gather and then a barrier, so that every rank's time shows the incast."""
    build, everyone = Builder(), (tuple(range(ranks)),)
    gather = build.instruction("gather", "gather", bytes_out=size, groups=everyone)
    barrier = build.instruction("barrier", "barrier", [gather], groups=everyone)
    return Graph("incast", build.subroutine("main", [gather, barrier]))


PATTERNS: list[tuple[str, Workload, str, str | None, dict[str, Any]]] = [
    ("ring", allreduce, "fattree-4c8", "bidir-ring", {}),
    ("halving-doubling", allreduce, "fattree-4c8t2b2", "halving-doubling", {}),
    ("halving-doubling", allreduce, "fattree-4x4c4", "halving-doubling", {}),
    ("bruck", allreduce, "dragonfly-5x4c2", "bruck", {}),
    ("dissemination", allreduce, "torus-4x4c2b4", "dissemination", {}),
    ("all-to-all", all_to_all, "torus-4x4c2b4", None, {}),
    ("all-to-all", all_to_all, "hyperx-4x4c2b2", None, {}),
    ("incast", incast, "torus-4x4c2b4", "direct", {}),
    ("timed reduction", reducing, "torus-4x4c2b4", "torus-ile", {}),
    ("four cores", partial(reducing, loops=3, overlap=True), "torus-4x4c2b4", "torus-ile", {CORES: 4}),
    ("one VC a message", allreduce, "torus-4x4c2b4", "torus-ile", {FIXED_VC: True}),
    ("16-flit packets", allreduce, "torus-4x4c2b2", "ring-2d-grid", {PACKET: 16}),
    ("64-flit packets", allreduce, "torus-4x4c2b4", "torus-sle", {PACKET: 64}),
]


def difference(workload: Workload, size: float, system: str, algorithm: str | None, **options: Any) -> float:
    """Of the mean finish time, in per cent of the flit engine's."""
    graph = workload(load_system(system).ranks, size)
    flit, flow = (
        parasim.simulate(graph, system, algorithm, engine=engine, **options).finish_s.mean()
        for engine in ("flit", "flow")
    )
    return float(100 * (flow / flit - 1))


def points(path: str) -> None:
    rows = pd.read_csv(path)[["system", "algorithm", "bytes"]]
    rows["per_cent"] = [
        difference(partial(allreduce, delay_s=1e-6), size, system, algorithm)
        for system, algorithm, size in rows.itertuples(index=False)
    ]
    distance = rows.per_cent.abs()
    print(
        f"{len(rows)} points: median {distance.median():.2f}%, 90th percentile {distance.quantile(0.9):.2f}%"
    )
    print(rows.loc[distance.nlargest(5).index].round(1).to_string(index=False))


def patterns() -> None:
    print(" " * 36, *(f"{size:6.0e}" for size in SIZES))
    for name, workload, system, algorithm, overrides in PATTERNS:
        differences = [difference(workload, size, system, algorithm, overrides=overrides) for size in SIZES]
        print(f"{name:18}{system:18}", *(f"{each:+5.1f}%" for each in differences), flush=True)


def cost() -> None:
    for system in ("torus-8x8c2b4", "torus-32x32c2b4"):
        for size in (1e7, 1e9):
            workload = partial(allreduce, load_system(system).ranks, size)
            measure(f"{size:.0e} bytes", workload, system, "torus-ile")


def hlo(dump: str, system: str) -> None:
    measure(dump, partial(parasim.load, dump), system, None)


def measure(name: str, workload: Callable[[], Any], system: str, algorithm: str | None) -> None:
    """From making the graph to the result, with the kernel compiled."""
    compile_kernels("flow")
    start = time.process_time()
    result = parasim.simulate(workload(), system, algorithm, engine="flow")
    seconds, peak = time.process_time() - start, peak_mib() / 2**10
    times = (result.finish_s, result.compute_s, result.exposed_communication_s)
    finish, compute, exposed = (f"{np.mean(each):.4g} s" for each in times)
    print(f"{name} on {system}: {seconds:.1f} s of CPU, peak so far {peak:.2f} GiB", flush=True)
    print(f"  finish {finish}, compute {compute}, exposed communication {exposed}")


def main() -> None:
    commands: dict[tuple[str, int], Callable[..., None]] = {
        ("points", 1): points,
        ("patterns", 0): patterns,
        ("cost", 0): cost,
        ("hlo", 2): hlo,
    }
    name, *arguments = sys.argv[1:] or [""]
    if (name, len(arguments)) not in commands:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", parasim.ParaSimWarning)
    commands[name, len(arguments)](*arguments)


if __name__ == "__main__":
    main()
