"""The rate engine's distance from the flow engine, and its CPU time.

Usage: python scripts/benchmarks/rate_engine.py against-flow [CSV]   the CSV gets a row for each run
       python scripts/benchmarks/rate_engine.py forms                compact forms against their messages
       python scripts/benchmarks/rate_engine.py cost
"""

import itertools
import sys
import time
import warnings
from pathlib import Path

import networkx as nx
import pandas as pd
from processes import peak_mib

import parasim
from parasim.engines import compile_kernels, run_program
from parasim.system.loading import load_system
from parasim.translation.config import translation_of_label
from parasim.translation.lower import make_plan
from parasim.workloads import collective

CONFIGS = Path(__file__).parents[2] / "supersim_configs"
SYSTEMS = {
    **{
        label: label
        for label in (
            *("singlerouter-16b2", "ring-16", "mesh-4x4c2b2", "torus-4x4c2b4", "torus-4x2x2"),
            *("fattree-4c8", "fattree-4c8t4", "fattree-2x4c4b2", "hyperx-4x4c2b2", "dragonfly-5x4c2"),
        )
    },
    **{name: CONFIGS / name for name in ("leaf_spine.csv", "two_servers.graphml")},
    "Petersen graph": nx.petersen_graph(),
}
COLLECTIVES = {
    "all-reduce": (None, "bidir-ring", "halving-doubling", "direct", "double-binary-tree chunks=16"),
    "all-gather": ("bruck",),
    "reduce-scatter": ("unidir-ring",),
    "all-to-all": ("direct", "pairwise"),
    "broadcast": ("binomial-tree", "chain"),
    "gather": ("direct",),
}
SIZES = (1e8, 1e9)
FORMS = [
    *(("all-reduce", each) for each in ("unidir-ring", "bidir-ring", "double-binary-tree chunks=64")),
    *(("broadcast", "chain chunks=64"), ("all-to-all", "direct")),
]
FORM_SYSTEMS = ("fattree-8c8t2", "torus-8x4c2b4", "hyperx-8x4c2b2", "dragonfly-9x4c2", "dgx-h100 nodes=8")
SLOW_LINK_SYSTEMS = (
    "dgx-h100 nodes=2",
    "dgx-h100 nodes=5 fabric=leaf-spine switch_ports=16 oversubscription=7 placement=random",
)
COSTS = [
    ("all-reduce", "halving-doubling", "fattree-8x16c8", "spray"),
    ("all-reduce", "halving-doubling", "fattree-16x32c16", "adaptive"),
    ("all-reduce", "halving-doubling", "fattree-8x16c8", "ecmp"),
    ("all-reduce", "halving-doubling", "fattree-16x32c16", "ecmp"),
    ("all-to-all", "direct", "fattree-16c8", "ecmp"),
    ("all-to-all", "direct", "torus-8x8c2b4", "spray"),
    ("all-reduce", "halving-doubling", "fattree-32x64c32", "spray"),
    ("all-reduce", "halving-doubling", "dgx-h100 nodes=8192", "spray"),
    ("all-reduce", "halving-doubling", "dgx-h100 nodes=8192", "ecmp"),
]


def against_flow(path: str | None = None) -> None:
    """Of the last rank's time, in per cent of the flow engine's."""
    rows = []
    for (name, system), (opcode, algorithms), size in itertools.product(
        SYSTEMS.items(), COLLECTIVES.items(), SIZES
    ):
        graph = collective(opcode, [range(load_system(system).ranks)], size)
        for algorithm, order in itertools.product(algorithms, ("program", "supersim")):
            flow, rate = (
                parasim.simulate(graph, system, algorithm, engine=engine, overrides={"send_order": order})
                for engine in ("flow", "rate")
            )
            per_cent = 100 * (rate.finish_s.max() / flow.finish_s.max() - 1)
            rows.append((name, f"{opcode} {algorithm or 'default'}", size, order, per_cent))
    runs = pd.DataFrame(rows, columns=["system", "collective", "bytes", "send_order", "per_cent"])
    if path:
        runs.to_csv(path, index=False)
    in_order = runs[runs.send_order == "program"]
    for table, column in ((runs, "send_order"), (in_order, "system"), (in_order, "collective")):
        summary = table.groupby(column, sort=False).per_cent.agg(
            runs="size",
            median_distance=lambda each: each.abs().median(),
            ninth_decile=lambda each: each.abs().quantile(0.9),
            least="min",
            most="max",
        )
        print(summary.round(2).to_string(), end="\n\n")


def forms() -> None:
    """Of the last rank's time, in per cent of that with the messages written out, from 1 MB to 1 GB."""
    for (opcode, algorithm), label in itertools.product(FORMS, FORM_SYSTEMS + SLOW_LINK_SYSTEMS):
        system, per_cent = load_system(label, {"send_order": "program"}), []
        for size in (1e6, 1e7, 1e8, 1e9):
            translation = translation_of_label({"algorithm": algorithm}, None)
            plan = make_plan(collective(opcode, [range(system.ranks)], size), translation)
            compact, expanded = (
                run_program(each, system, "rate") for each in (plan.compact(), plan.expand())
            )
            per_cent.append(f"{100 * (compact.finish_s.max() / expanded.finish_s.max() - 1):+6.1f}")
        print(f"{algorithm:30} {label:18}", *per_cent, flush=True)


def cost() -> None:
    """Of 1 GB, from making the graph to the result. The memory is the most so far."""
    compile_kernels("rate")
    for opcode, algorithm, system, routing in COSTS:
        ranks = load_system(system).ranks
        started = time.process_time()
        graph = collective(opcode, [range(ranks)], 1e9)
        result = parasim.simulate(graph, system, algorithm, engine="rate", overrides={"routing": routing})
        print(
            f"{opcode} {algorithm}, {system}, {routing}: {result.finish_s.max():.6g} s simulated in "
            f"{time.process_time() - started:.2f} CPU s, "
            f"{peak_mib():.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", parasim.ParaSimWarning)
    {"against-flow": against_flow, "forms": forms, "cost": cost}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
