"""Run those of SuperSim's example files that have only `blast`, in SuperSim and in ParaSim.

    scripts/run python scripts/checks/supersim_examples.py PATH/supersim FOLDER [NAME ...]

FOLDER is SuperSim's checkout, which has config/. Each figure is the mean over the seeds that logged
packets. The exit status is 1 if latency differs by over 5% or the rate by over 2%, or if no verdict agrees.
"""

import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import pandas as pd
from load_latency import LATENCY, RATE, ours

EXAMPLES = (
    *("singlerouter_oq_blast", "singlerouter_oq_blast_blast", "dragonfly_ioq_blast", "fattree_iq_blast"),
    *("hyperx_iq_blast", "torus_oq_blast_tornado", "torus_ioq_blast_uniformrandom"),
)
SEEDS = (1, 2, 3)
TOLERANCES = pd.Series({LATENCY: 0.05, RATE: 0.02})


def theirs(binary: Path, settings: Path, seed: str) -> dict:
    """The latency of all applications' packets, and the first application's rate."""
    with tempfile.TemporaryDirectory() as folder:
        messages, rates = Path(folder, "messages"), Path(folder, "rates.csv")
        logs = {"/workload/message_log": messages, "/workload/applications/0/rate_log": rates}
        overrides = [f"{log}/file=string={path}" for log, path in logs.items()]
        subprocess.run([binary, settings, seed, *overrides], check=True, capture_output=True, timeout=1800)
        with messages.open() as lines:
            tails = (flit.split(",") for flit, line in pairwise(lines) if line.strip() == "-P")
            latencies = pd.Series([int(arrived) - int(sent) for *_, sent, arrived in tails], dtype=float)
        return {LATENCY: latencies.mean(), RATE: pd.read_csv(rates)["delivered"].mean()}


def agrees(binary: Path, name: str) -> bool:
    settings, seeds = Path(f"config/{name}.json"), [f"/simulator/random_seed=uint={seed}" for seed in SEEDS]
    found = [ours(settings, seed) for seed in seeds]
    sides = {
        "SuperSim": [theirs(binary, settings, seed) for seed in seeds],
        "ParaSim": [{LATENCY: each[LATENCY], RATE: each["applications"][0][RATE]} for each in found],
    }
    print(name)
    means, verdicts = [], []
    for side, rows in sides.items():
        logged = pd.DataFrame(rows, dtype=float).dropna()
        means.append(logged.mean())
        verdicts.append({pd.isna(row[LATENCY]) for row in rows})
        ranges = (
            f"{logged[key].mean():.5g} ({logged[key].min():.5g} to {logged[key].max():.5g})" for key in logged
        )
        figures = "latency {}, rate {}; ".format(*ranges) * bool(len(logged))
        print(f"  {side:9}{figures}{len(rows) - len(logged)} of {len(rows)} seeds saturated", flush=True)
    return bool(verdicts[0] & verdicts[1]) and not ((means[1] / means[0] - 1).abs() > TOLERANCES).any()


if __name__ == "__main__":
    supersim = Path(sys.argv[1]).resolve()
    os.chdir(sys.argv[2])
    if differing := [name for name in sys.argv[3:] or EXAMPLES if not agrees(supersim, name)]:
        sys.exit(f"These differ: {', '.join(differing)}")
