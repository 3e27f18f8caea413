"""What it costs to build and simulate a step of Llama 3 405B, beside SimGrid's ring on 1,024 ranks.

Usage: python scripts/benchmarks/training_step.py    needs g++ and Debian's libsimgrid-dev

Each run has a process of its own. Start-up is left out, as in against_simgrid.py.
"""

import sys
import time
import warnings

from against_simgrid import Cost, simgrid_cost
from processes import in_own_process, peak_mib

import parasim

PLAN = {"tensor_parallel": 8, "pipeline_parallel": 16, "virtual_stages": 8, "sequence_parallel": True}
PLAN |= {"zero": 1, "recompute": "selective"}
TARGETS = {16_384: (1, 2048), 65_536: (4, 4096)}  # by ranks: so many times the ring's CPU time, and MiB
OTHERS = [
    (16_384, "oversubscription=3"),
    (16_384, "placement=random-nodes"),
    (16_384, "fabric=dragonfly"),
    (16_384, "routing=adaptive"),
    (512, "routing=ecmp"),
    (1024, "routing=ecmp"),
]


def _measure(ranks: int, options: str) -> Cost:
    warnings.simplefilter("ignore")
    # A small step first, so that the imports and the kernel are loaded.
    parasim.simulate(parasim.workloads.train("llama3-8b", 16, "H100", pipeline_parallel=2), "dgx-h100")
    started = time.process_time()
    graph = parasim.workloads.train("llama3-405b", ranks, "H100", global_batch=ranks // 8, **PLAN)
    step_s = parasim.simulate(graph, f"dgx-h100 {options}").finish_s.max()
    return Cost(time.process_time() - started, step_s, peak_mib())


def reported_cost(ranks: int, options: str = "") -> Cost:
    cost = in_own_process(_measure, ranks, options)
    print(
        f"{ranks:,} GPUs, dgx-h100 {options}: {cost.simulated_s:.4g} s simulated in {cost.cpu_s:.1f} CPU s, "
        f"{cost.peak_mib:.0f} MiB",
        flush=True,
    )
    return cost


def main() -> None:
    ring, missed = simgrid_cost("ring", 8, 8, 16), 0
    print(f"SimGrid, ring, 1,024 ranks: {ring.cpu_s:.1f} CPU s", flush=True)
    for ranks, (rings, most_mib) in TARGETS.items():
        cost = reported_cost(ranks)
        holds = cost.cpu_s <= rings * ring.cpu_s and cost.peak_mib <= most_mib
        missed += not holds
        print(f"  {'within' if holds else 'MISSES'} {rings * ring.cpu_s:.1f} CPU s and {most_mib} MiB")
    for ranks, options in OTHERS:
        reported_cost(ranks, options)
    sys.exit(missed)


if __name__ == "__main__":
    main()
