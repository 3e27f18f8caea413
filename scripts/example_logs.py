"""Write the simulated logs of examples/predict_cluster.py: scripts/run python scripts/example_logs.py"""

from pathlib import Path

import numpy as np

import parasim

FOLDER = Path(__file__).resolve().parents[1] / "examples"
CLUSTER = parasim.Cluster(node="dgx-h100", nic="200 Gb/s")  # half the usual rate, for the example to find
NOISE = 0.02
HEADING = "#       size       count   type  redop  root" + 2 * "       time    algbw    busbw  #wrong"


def log_text(nodes: int) -> str:
    ranks, random = 8 * nodes, np.random.default_rng(nodes)
    lines = [
        f"# SIMULATED, not measured: scripts/example_logs.py wrote this for {CLUSTER.label()}, with {NOISE:.0%} noise.",
        "# Collective test starting: all_reduce_perf",
        *(
            f"#  Rank {r:2} Group  0 Pid 1 on node{r // 8} device  {r % 8} [0000:00:00] NVIDIA H100"
            for r in range(ranks)
        ),
        HEADING,
    ]
    for size in (4**power for power in range(5, 17)):
        graph = parasim.workloads.collective("all-reduce", ranks=ranks, size=size)
        times_us = parasim.simulate(graph, CLUSTER).finish_s.max() * 1e6 * random.normal(1, NOISE, 2)
        rates = size / times_us / 1e3
        halves = (
            f" {t:10.2f} {r:8.2f} {r * 2 * (ranks - 1) / ranks:8.2f}       0"
            for t, r in zip(times_us, rates, strict=True)
        )
        lines.append(f"{size:12} {size // 4:11}  float    sum    -1" + "".join(halves))
    mean_busbw = np.mean([float(line.split()[7]) for line in lines if line[0] != "#"])
    return "\n".join([*lines, f"# Avg bus bandwidth    : {mean_busbw:.2f}", ""])


if __name__ == "__main__":
    for nodes in (1, 2):
        (FOLDER / f"simulated_{nodes}x8.log").write_text(log_text(nodes))
