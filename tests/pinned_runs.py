"""Small seeded runs over all engines, kernels, topologies and ways of routing, through the public interface.

Run as a program, this records their results in reference/pinned.yaml. See the README in that folder.
"""

import hashlib
import json
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import yaml
from public import command, unpainted

import parasim

RECORD = Path(__file__).parent / "reference" / "pinned.yaml"
ROOT = Path(__file__).parents[1]
SYSTEMS = ROOT / "supersim_configs"

ROUTER = "/network/router"
ROUTING = "/network/protocol_classes/0/routing"
INJECTION = "/network/protocol_classes/0/injection"
VCS = "/network/protocol_classes/0/num_vcs"
PACKET = "/workload/applications/0/graph_terminal/max_packet_size"
BY_LOAD = {f"{ROUTING}/reduction/algorithm": "least_congested_minimal"}
ANY_ORDER = {f"{ROUTING}/algorithm": "minimal", f"{ROUTING}/minimal": "random"}

# A workload is a file, or the arguments of `parasim generate`.
TRAIN = (
    "train transformer step.%d.pb --ranks 8 --layers 2 --hidden 16 --heads 2 --sequence 8 --vocabulary 32 "
    "--tensor-parallel 2 --pipeline-parallel 2 --microbatches 2"
)
STENCIL = "stencil graph.pb --grid 2x2x2 --iterations 2 --reduction-s 1e-8"
HLO = ROOT / "tests/workloads/importers/hlo/xla/dp_mlp.hlo"
BRANCHES = RECORD.with_name("branches.textproto")


def allreduce(ranks, size="20kB", more=""):
    return f"allreduce graph.pb --ranks {ranks} --size {size} --reduction-s 1e-7 {more}"


def collective(opcode, members, size="20kB"):
    groups = f"--ranks {members}" if isinstance(members, int) else " ".join(f"--group {g}" for g in members)
    return f"collective {opcode} graph.pb {groups} --size {size}"


def exchange(ranks, size="8kB"):
    return collective("all-to-all", ranks, size)


def petersen():
    network = nx.petersen_graph()
    nx.set_edge_attributes(network, "200 Gb/s", "speed")
    network.edges[0, 1].update(speed="1312 Gb/s", latency="30 ns")
    return network


def one_way_ring():
    return nx.cycle_graph(5, nx.DiGraph)


def wheel():
    network = nx.wheel_graph(5)
    nx.set_node_attributes(network, {0: 0, 1: 1, 2: 2, 3: 3, 4: 2}, "ranks")
    return network


def rails():
    """Each rank is on two switches, and two are linked. Some paths pass through a rank."""
    links = [(f"gpu{gpu}", f"box{gpu // 2}", {"speed": 2}) for gpu in range(4)]
    return nx.Graph([*links, *((f"gpu{gpu}", f"rail{gpu % 2}") for gpu in range(4)), ("gpu3", "gpu4")])


class Run(NamedTuple):
    workload: str | Path
    system: Any  # a label, a file or a networkx graph
    algorithm: str | None = None
    overrides: dict | None = None
    seed: int = 1
    log: bool = False
    explain: bool = False  # only `parasim explain` names the links, and it takes longer than a run
    translation: Path | None = None


# One-flit packets, two VCs, infinite output queues and blind routing: the flit engine's fast kernel.
WINDOWS = {
    "torus": Run(allreduce(16), "torus-4x2c2b2", "torus-ile", explain=True),
    "torus-3d": Run(exchange(18, "4kB"), "torus-3x3x2", "direct", seed=2),
    "mesh": Run(allreduce(12), "mesh-3x2c2", "mesh-sle", seed=3, explain=True),
    "ring": Run(allreduce(6, more="--loops 3 --overlap"), "ring-6", "bidir-ring", log=True),
    "single-router": Run(allreduce(7), "singlerouter-7b2", "sra-knomial radix=3", seed=4, explain=True),
    "fat-tree": Run(exchange(8), "fattree-2c4t2", "pairwise", explain=True),
    "fat-tree-3-levels": Run(allreduce(8), "fattree-2x2c2b2", "halving-doubling", seed=2),
    "hyperx": Run(exchange(9), "hyperx-3x3", "bruck", explain=True),
    "hyperx-minimal": Run(exchange(9), "hyperx-3x3", "direct", ANY_ORDER),
    "dragonfly": Run(exchange(12), "dragonfly-3x2c2", "direct", seed=5, explain=True),
    "settings-file": Run(allreduce(12), SYSTEMS / "tapered_fat_tree.json", "double-binary-tree chunks=4"),
    "networkx": Run(exchange(8), wheel(), "direct"),
    "stencil": Run(STENCIL, "torus-c2b4", log=True),
    "train": Run(TRAIN, "fattree-2c4"),
    "hlo": Run(HLO, "torus-2x2c2b4"),
    "branches": Run(BRANCHES, "ring-4", seed=3, log=True),
    "translation-file": Run(allreduce(5), "ring-8", translation=ROOT / "translation_configs/rings.json"),
    "random-placement": Run(allreduce(6), "fattree-4c4t4", None, {"placement": "random"}, 7, explain=True),
    "program-order": Run(
        collective("broadcast", ["0-3", "7,6,5,4"]),
        "mesh-4x2",
        "chain",
        {"send_order": "program", "message_overhead_s": 2e-8, "cores": 2},
    ),
    "one-vc-a-message": Run(exchange(8), "torus-2x2c2b2", "direct", {f"{INJECTION}/fixed_msg_vc": True}),
    "other-clock": Run(
        collective("reduce-scatter", 8),
        "torus-4x2",
        "unidir-ring",
        {"/simulator/channel_cycle_time": 777, "/network/internal_channel/latency": 20},
    ),
}

# Anything else: its general kernel.
CYCLES = {
    "rank-nodes": Run(exchange(5), rails(), "direct", {f"{ROUTER}/output_queue_depth": 8}),
    "packets": Run(allreduce(8), "torus-4x2b2", "torus-sle", {PACKET: 8}, explain=True, log=True),
    "finite-queues": Run(exchange(8), "fattree-2c4t4", "direct", {f"{ROUTER}/output_queue_depth": 16}, 2),
    "few-credits": Run(allreduce(6), "mesh-3x2", "mesh-ile", {f"{ROUTER}/input_queue_depth": 2}),
    "four-vcs": Run(exchange(12), "dragonfly-3x2c2", "pairwise", {VCS: 4, f"{ROUTING}/latency": 2}),
    "hyperx-minimal": Run(exchange(8), "hyperx-2x2x2", "direct", {**ANY_ORDER, VCS: 3}, 3),
    "by-load": Run(exchange(8), "fattree-2c4", "direct", BY_LOAD),
    "by-port-load": Run(
        exchange(8),
        "torus-4x2b2",
        "direct",
        {
            **BY_LOAD,
            VCS: 4,
            f"{ROUTING}/mode": "port_ave",
            f"{ROUTER}/congestion_mode": "output_and_downstream",
            f"{ROUTER}/congestion_sensor/mode": "absolute_port",
            f"{ROUTER}/congestion_sensor/latency": 5,
        },
    ),
    "adaptive": Run(
        exchange(6),
        "singlerouter-6b2",
        "direct",
        {f"{ROUTING}/adaptive": True, f"{INJECTION}/adaptive": True},
    ),
    "edge-list": Run(exchange(8), SYSTEMS / "leaf_spine.csv", "direct", explain=True),
    "graphml": Run(
        allreduce(8), SYSTEMS / "two_servers.graphml", "hierarchical ranks_per_node=4", explain=True
    ),
    "networkx": Run(exchange(10), petersen(), "pairwise", seed=2),
    "one-way-finite": Run(exchange(5), one_way_ring(), "direct", {VCS: 4, f"{ROUTER}/output_queue_depth": 8}),
    "in-network": Run(allreduce(8), "fattree-2x2c2", "in-network segments=8", log=True, explain=True),
    "in-network-groups": Run(
        collective("all-reduce", ["0,2,4", "1,3,5"], "4kB"),
        "fattree-2c4t2",
        "in-network",
        {"placement": [7, 0, 3, 4, 1, 6]},
    ),
}

# Its pipeline kernel: other routers, and routing with detours.
ALLOCATOR = f"{ROUTER}/vc_scheduler/allocator"
PIPELINE = {
    "input-queued": Run(
        exchange(8, "4kB"), "torus-4x2 routing=valiant router=input-queued", "direct", {PACKET: 3}
    ),
    "fast-clock": Run(
        exchange(6, "4kB"),
        "hyperx-3x2 routing=dal router=input-output-queued",
        "direct",
        {"/simulator/router_cycle_time": 1000, ALLOCATOR: {"type": "wavefront", "scheme": "random"}},
    ),
    "progressive-ugal": Run(
        exchange(12, "4kB"), "dragonfly-3x2c2 routing=progressive-ugal", "direct", seed=2
    ),
    "by-flow": Run(
        exchange(8, "4kB"),
        "fattree-2c4 routing=flow router=input-queued",
        "direct",
        {f"{ALLOCATOR}/type": "cr_separable", f"{ALLOCATOR}/resource_arbiter/type": "lru"},
    ),
}

FLOW = {
    "rank-nodes": Run(exchange(5), rails(), "direct"),
    "torus": Run(allreduce(16, "1MB"), "torus-4x2c2b2", "torus-ile", explain=True),
    "torus-ties": Run(exchange(8, "100kB"), "torus-4x2", "direct", seed=2),
    "mesh": Run(allreduce(6, "1GB"), "mesh-3x2", "mesh-ile", {PACKET: 8}),
    "single-router": Run(allreduce(6, "300kB"), "singlerouter-6b2", "recursive-doubling", log=True),
    "fat-tree": Run(
        exchange(8, "10MB"), "fattree-2x2c2t2", "direct", {"placement": "random"}, 3, explain=True
    ),
    "hyperx": Run(collective("all-gather", 9, "1MB"), "hyperx-3x3", "bruck"),
    "hyperx-minimal": Run(exchange(6, "1MB"), "hyperx-3x2", "direct", ANY_ORDER),
    "dragonfly": Run(exchange(6, "1MB"), "dragonfly-3x2", "pairwise", seed=4),
    "settings-file": Run(collective("gather", 12, "1MB"), SYSTEMS / "tapered_fat_tree.json", "binomial-tree"),
    "edge-list": Run(allreduce(8, "10MB"), SYSTEMS / "leaf_spine.csv", "direct", explain=True),
    "graphml": Run(allreduce(8, "1MB"), SYSTEMS / "two_servers.graphml", "bidir-ring"),
    "networkx": Run(allreduce(10, "1MB"), petersen(), "halving-doubling", {"send_order": "program"}),
    "in-network": Run(allreduce(8, "10MB"), "fattree-2c4t2", "in-network segments=4"),
    "stencil": Run(STENCIL, "ring-8", seed=2),
    "train": Run(TRAIN, "fattree-2c4", log=True),
}

RATE = {
    "torus": Run(allreduce(8, "1GB"), "torus-2x2c2b2", "torus-ile", log=True),
    "dragonfly": Run(exchange(6, "1MB"), "dragonfly-3x2", "bruck", {"send_order": "program"}, explain=True),
    "ecmp": Run(exchange(8, "10MB"), "fattree-2x2c2", "bruck", {"routing": "ecmp", "queue_pairs": 2}, 3),
    "adaptive": Run(exchange(8, "1MB"), SYSTEMS / "leaf_spine.csv", "bruck", {"routing": "adaptive"}),
    "graphml": Run(collective("broadcast", 8, "1MB"), SYSTEMS / "two_servers.graphml", "binomial-tree"),
    "in-network": Run(allreduce(8, "10MB"), "fattree-2c4t2", "in-network segments=4"),
}

ANALYTIC = {
    "allreduce": Run(allreduce(8, "1GB", "--loops 2"), "torus-2x2c2b2", "torus-ile", log=True),
    "stencil": Run(STENCIL, "fattree-2c4"),
    "edge-list": Run(exchange(8, "1MB"), SYSTEMS / "leaf_spine.csv", "pairwise"),
    "branches": Run(BRANCHES, "ring-4", seed=2),
    "hlo": Run(HLO, "singlerouter-8"),
}

ENGINE_OF = dict.fromkeys(("windows", "cycles", "pipeline"), "flit") | {
    "flow": "flow",
    "rate": "rate",
    "analytic": "analytic",
}
RUNS = {
    f"{kernel}/{name}": run
    for kernel, runs in zip(ENGINE_OF, (WINDOWS, CYCLES, PIPELINE, FLOW, RATE, ANALYTIC), strict=True)
    for name, run in runs.items()
}


def outcome(name, folder):
    """All that is pinned of a run. Its files go into `folder`."""
    run, engine = RUNS[name], ENGINE_OF[name.partition("/")[0]]
    source, log = _workload_file(run.workload, folder), folder / "log.csv"
    with warnings.catch_warnings(action="ignore", category=parasim.ParaSimWarning):
        result = parasim.simulate(
            parasim.load(source),
            run.system,
            run.algorithm,
            translation=run.translation,
            engine=engine,
            seed=run.seed,
            overrides=run.overrides,
            log=log if run.log else None,
        )
        pinned = {
            "algorithms": dict(result.algorithms),
            "finish_s": result.finish_s.tolist(),
            "compute_s": result.compute_s.tolist(),
            "bytes_sent": result.bytes_sent.tolist(),
        }
        if "placement" in (run.overrides or {}):
            pinned["position"] = result.position.tolist()
        if result.link_bytes is not None:
            # Sorted, since the manual gives the links no order. The flow engine's are fractions.
            pinned["link_bytes"] = _summary(sorted(f"{load:.3f}" for load in result.link_bytes), "links")
            pinned["link_bytes"]["total"] = round(float(result.link_bytes.sum()))
        if run.explain:
            pinned["named_links"] = _summary(sorted(_named_links(run, source, engine, folder)), "links")
        if run.log:
            pinned["log"] = _summary(log.read_text(encoding="utf-8").splitlines(), "lines")
    return pinned


def _workload_file(workload, folder):
    if isinstance(workload, Path):
        return workload
    arguments = [folder / word if word.endswith(".pb") else word for word in workload.split()]
    command("generate", *arguments)
    return next(word for word in arguments if isinstance(word, Path))


def _named_links(run, source, engine, folder):
    flags = ["--system", run.system, "--engine", engine, "--seed", run.seed, "--output", folder, "--json"]
    flags += ["--algorithm", run.algorithm] if run.algorithm else []
    overrides = [f"{key}={value}" for key, value in (run.overrides or {}).items()]
    with unpainted():
        links = json.loads(command("explain", source, *flags, *overrides))["links"]
    return [f"{link['link']}: {link['bytes']:.3f} at {link['capacity_bytes_per_s']:.9g}" for link in links]


def _summary(lines, counted):
    return {counted: len(lines), "sha256": hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]}


def recorded():
    return yaml.load(RECORD.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def record(names):
    """Record the named runs again, and those that have no record yet."""
    if unknown := set(names) - set(RUNS):
        sys.exit(f"no such run: {', '.join(sorted(unknown))}")
    known, outcomes = recorded() if RECORD.exists() else {}, {}
    for name in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            outcomes[name] = (
                outcome(name, Path(folder)) if name in names or name not in known else known[name]
            )
    text = yaml.safe_dump(outcomes, sort_keys=False, default_flow_style=None, width=120)
    RECORD.write_text(f"# Written by tests/pinned_runs.py. See README.md.\n{text}", encoding="utf-8")


if __name__ == "__main__":
    record(sys.argv[1:])
