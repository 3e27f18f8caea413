"""How good the algorithm `synthesised` is, and how long it takes to make. It ends with the number of targets missed.

Usage: python scripts/benchmarks/synthesis.py bound         a 1 GiB all-gather, against ingress and cuts
       python scripts/benchmarks/synthesis.py paper         a 10 MB all-reduce on the paper's tori, against torus-ile
       python scripts/benchmarks/synthesis.py dead-links    against the best of the other algorithms
       python scripts/benchmarks/synthesis.py speed         needs g++ and Debian's libsimgrid-dev
"""

import random
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import networkx as nx
from against_simgrid import simgrid_cost
from processes import in_own_process

import parasim
from parasim.api import prepare
from parasim.search.tuning.candidates import candidate_labels
from parasim.study.config.model import TunedCollective
from parasim.workloads import collective

GIB = 2**30
LINK_BYTES_PER_S = 128 / 1561e-12
DEAD_LINKS = [{"random_links": 0.02, "share": 0}]
SEEDS = (1, 2, 3)


def seconds(opcode: str, ranks: int, size: float, system: Any, algorithm: str, **options: Any) -> float:
    graph = collective(opcode, ranks=ranks, size=size)
    return float(parasim.simulate(graph, system, algorithm, **options).finish_s.max())


def networks() -> Iterator[tuple[str, nx.Graph]]:
    for widths in ([4, 4], [7, 7], [16, 8], [8, 4, 4]):
        name = "x".join(map(str, widths))
        yield f"mesh {name}", nx.grid_graph(widths)
        torus = nx.grid_graph(widths, periodic=True)
        torus.remove_edges_from(random.Random(1).sample(list(torus.edges), round(0.02 * torus.size())))
        yield f"torus {name} with dead links", torus
    for degree, ranks in ((3, 16), (3, 128), (4, 32), (4, 128), (6, 64)):
        yield f"{degree}-regular on {ranks}", nx.random_regular_graph(degree, ranks, seed=1)


def bound_s(network: nx.Graph, ports: int) -> float:
    """A set of ranks must take in the shares of all others, through its ports or the links around it."""
    n, first, *others = len(network), *network
    cuts = [(1, min(ports, *dict(network.degree).values()))]
    nx.set_edge_attributes(flows := network.copy(), 1, "capacity")
    for other in others:
        links, sides = nx.minimum_cut(flows, first, other)
        cuts.append((min(map(len, sides)), links))
    return max(GIB * (n - inside) / n / (links * LINK_BYTES_PER_S) for inside, links in cuts)


def bound() -> Iterator[bool]:
    for name, network in networks():
        for ports in (1, max(dict(network.degree).values())):
            run = "all-gather", len(network), GIB, network, "synthesised"
            rate, flow = (
                seconds(*run, engine=engine, overrides={"/network/interface_ports": ports})
                / bound_s(network, ports)
                for engine in ("rate", "flow")
            )
            print(
                f"{name}, {ports} ports: {rate:.3f} times the bound on rate, {flow:.3f} on flow", flush=True
            )
            yield max(rate, flow) <= 1.1


def paper() -> Iterator[bool]:
    small = [(f"torus-{shape}b{ports}", 32) for shape in ("4x4c2", "8x4c1") for ports in (1, 2, 4)]
    for system, ranks in [*small, ("torus-8x8c2b4", 128), ("torus-16x16c2b4", 512)]:
        ours, theirs = (
            seconds("all-reduce", ranks, 1e7, system, each) for each in ("synthesised", "torus-ile")
        )
        print(f"{system}: {ours * 1e6:.1f} µs, {ours / theirs:.2f} times torus-ile's", flush=True)
        yield ours <= 1.05 * theirs


def dead_links() -> Iterator[bool]:
    warnings.simplefilter("ignore", parasim.ParaSimWarning)
    for opcode in ("all-gather", "all-reduce"):
        for seed in SEEDS:
            run, times = (opcode, 128, GIB, "torus-16x8b4"), {}
            options = {
                "engine": "rate",
                "faults": DEAD_LINKS,
                "seed": seed,
                "overrides": {"send_order": "program"},
            }
            for label in candidate_labels(opcode, TunedCollective(algorithms=["default"])):
                with suppress(parasim.InputError):  # not each fits a torus
                    times[label] = seconds(*run, label, **options)
            best, ours = min(times, key=times.__getitem__), seconds(*run, "synthesised", **options)
            print(
                f"{opcode}, seed {seed}: {ours * 1e3:.2f} ms, {times[best] / ours:.2f} times as fast as "
                f"{best}, the best of {len(times)}, with {times[best] * 1e3:.2f} ms",
                flush=True,
            )
            yield ours < times[best]


def making_s(system: Any, faults: Any) -> float:
    """From the graph to the program, with SciPy's imports."""
    started = time.process_time()
    prepare(
        collective("all-reduce", ranks=128, size=GIB), system, "synthesised", None, None, 1, "rate", faults
    )
    return time.process_time() - started


def speed() -> Iterator[bool]:
    ring_s = simgrid_cost("ring", 8, 8, 16).cpu_s
    print(f"SimGrid's ring on 1,024 ranks: {ring_s:.1f} CPU s", flush=True)
    systems = ("mesh-16x8b4", None), ("torus-8x8c2b4", DEAD_LINKS), ("fattree-16c8", None), ("dgx-h100", None)
    for system, faults in systems:
        cpu_s = in_own_process(making_s, system, faults)  # where nothing is kept yet
        print(f"{system}, 128 ranks: {cpu_s:.1f} CPU s, {cpu_s / ring_s:.2f} times SimGrid's", flush=True)
        yield cpu_s <= ring_s


if __name__ == "__main__":
    holds = {"bound": bound, "paper": paper, "dead-links": dead_links, "speed": speed}[sys.argv[1]]()
    sys.exit(sum(not each for each in holds))
