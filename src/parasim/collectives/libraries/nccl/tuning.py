"""NCCL's choice of algorithm, protocol and channels. Its formula only ranks them: nothing waits for its times.

As in graph/tuning.cc, times are in µs and rates in GB/s.
"""

import math

from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import (
    AUTO,
    COLLNET,
    LL,
    LL128,
    NVLS,
    NVLS_ALGOS,
    NVLS_TREE,
    PAT,
    PROTOS,
    RING,
    SIMPLE,
    TREE,
    Method,
    Options,
)
from parasim.collectives.libraries.nccl.paths import default_channels, paths_of
from parasim.errors import InputError

ALL_REDUCE, ROOTED = "all-reduce", ("broadcast", "reduce")
ALGOS = {
    ALL_REDUCE: (TREE, RING, COLLNET, NVLS, NVLS_TREE),
    **dict.fromkeys(("all-gather", "reduce-scatter"), (RING, NVLS, PAT)),
    **dict.fromkeys(ROOTED, (RING,)),
}


def _by_proto(*values: float) -> dict[str, float]:
    return dict(zip(PROTOS, values, strict=True))


_BASE_US = {RING: _by_proto(6.6, 14, 8.4), TREE: _by_proto(6.8, 14, 8.4)}
NVLINK_HOP_US = {RING: _by_proto(0.6, 1.9, 3.4), TREE: _by_proto(0.6, 1.25, 4), COLLNET: {SIMPLE: 2.8}}
_NETWORK_HOP_US = {
    RING: _by_proto(2.7, 4, 14),
    TREE: _by_proto(5, 8.5, 14),
    **{algo: {SIMPLE: us} for algo, us in {NVLS: 18, NVLS_TREE: 20.9, PAT: 14, COLLNET: 30}.items()},
}
NVLS_US = 25
# Of a tree's rate, by the power of two of the size, from 64 bytes to 256 MiB.
_TREE_SHARE = {
    LL: (1, 1, 1, 1, 0.9, 0.8, 0.7, 0.7, 0.7, 0.7, 0.6, 0.5, 0.4, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1, 1, 1),
    LL128: (1, 1, 1, 1, 1, 0.9, 0.8, 0.8, 0.8, 0.7, *[0.6] * 6, 0.8, 0.9, 0.9, 0.9, 0.9, 1, 1),
    SIMPLE: (*[0.9] * 7, 0.8, 0.7, 0.6, 0.6, 0.5, 0.5, 0.5, 0.5, 0.6, 0.7, 0.8, 0.7, 0.7, 0.8, 0.9, 0.9),
}


def choose(layout: Layout, opcode: str, size: float, options: Options) -> Method:
    return min(
        methods(layout, opcode, size, options), key=lambda each: estimate_us(layout, opcode, size, each)
    )


def methods(layout: Layout, opcode: str, size: float, options: Options) -> list[Method]:
    """All that the options allow, each with the channels that it would use. None is an InputError."""
    if options.algo not in (AUTO, *ALGOS[opcode]):
        raise InputError(f"NCCL has no {opcode} with algo={options.algo}. It has {', '.join(ALGOS[opcode])}")
    asked = ALGOS[opcode] if options.algo == AUTO else (options.algo,)
    obstacles = {algo: _obstacle(layout, opcode, algo, options) for algo in asked}
    if all(obstacles.values()):
        raise InputError(f"NCCL refuses algo={options.algo}: {obstacles[options.algo]}")
    return [
        Method(algo, proto, _channels(layout, opcode, size, algo, proto, options.channels))
        for algo in asked
        for proto in (PROTOS if algo in (RING, TREE) else (SIMPLE,))
        if not obstacles[algo] and options.proto in (AUTO, proto)
    ]


def _obstacle(layout: Layout, opcode: str, algo: str, options: Options) -> str | None:
    uses_nvls, is_one_node = algo in NVLS_ALGOS, layout.nodes == 1
    reduces_in_switch = layout.hardware.generation.nvls_efficiency and not layout.hardware.is_mesh
    obstacles = {
        "it has only proto=simple": algo not in (RING, TREE) and options.proto not in (AUTO, SIMPLE),
        "nvls is off": uses_nvls and not options.nvls,
        "it needs the NVSwitch of an H100 or later": uses_nvls and not reduces_in_switch,
        "it needs several nodes": algo in (NVLS_TREE, COLLNET) and is_one_node,
        "it needs two GPUs with NICs of their own on each node": uses_nvls
        and paths_of(layout, algo).number < 2,
        f"its {opcode} is for one node": algo == NVLS and not is_one_node and opcode != ALL_REDUCE,
        "across nodes it needs sharp=true": algo in (NVLS, COLLNET) and not is_one_node and not options.sharp,
        "it needs one GPU a node": algo == PAT and layout.gpus > 1,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def _channels(layout: Layout, opcode: str, size: float, algo: str, proto: str, given: int | None) -> int:
    """A small collective uses fewer than there are."""
    cell = 1024 * (16 if opcode == ALL_REDUCE else 32) / (4 if proto == LL else 1)
    most = min(given or default_channels(layout, algo), math.ceil(size / cell))
    if algo in (RING, TREE, COLLNET):
        least_bytes = 1024 * _by_proto(4 * (layout.ranks if algo == RING else 1), 5, 32)[proto]
        most = min(most, int(size / least_bytes))
    return max(most, 1)


def estimate_us(layout: Layout, opcode: str, size: float, method: Method) -> float:
    rate = _rate(layout, opcode, method.algo, method.proto) * _share_at(layout, size, method)
    return _latency_us(layout, opcode, size, method.algo, method.proto) + size / (1000 * rate)


def network_hop_us(layout: Layout, opcode: str, algo: str, proto: str) -> float:
    is_as_tree = algo == RING and layout.gpus == 1 and opcode not in ROOTED
    return _NETWORK_HOP_US[TREE if is_as_tree else algo][proto]


def _latency_us(layout: Layout, opcode: str, size: float, algo: str, proto: str) -> float:
    ranks, nodes, levels = layout.ranks, layout.nodes, layout.nodes.bit_length() - 1
    across, chain = network_hop_us(layout, opcode, algo, proto), ranks // nodes - 1
    if algo == PAT:
        return 8 + levels * across / 3.5 + 2.8 * ranks
    if algo in NVLS_ALGOS:
        return NVLS_US + across * (2 * levels if algo == NVLS_TREE else nodes > 1)
    inside = NVLINK_HOP_US[algo][proto]
    if algo == COLLNET:
        return 2 * chain * inside + across
    base = _BASE_US[algo][proto]
    if algo == TREE:
        return base + 2 * (chain * inside + levels * across)
    if opcode in ROOTED:
        return base + (inside if nodes == 1 else across * (1 if layout.nics == 1 else ranks))
    if nodes > 1:
        inside = max(inside, layout.hardware.generation.host_overhead_us * (3 if proto == SIMPLE else 1))
    latency = base + (1 + (opcode == ALL_REDUCE)) * ((ranks - nodes) * inside + (nodes - 1) * across)
    is_on_plateau = opcode == ALL_REDUCE and proto == SIMPLE and nodes > 1
    return latency * (1.4 if is_on_plateau and size >= 64 * default_channels(layout, RING) * ranks else 1)


def _rate(layout: Layout, opcode: str, algo: str, proto: str) -> float:
    """At which the vector is done."""
    bus, ranks = _bus_rate(layout, opcode, algo, proto), layout.ranks
    if algo in (TREE, COLLNET):
        return bus / 2
    if opcode == ALL_REDUCE:
        return bus * ranks / (2 * (ranks - 1))
    return bus * ranks / (ranks - 1) if algo == RING and opcode not in ROOTED else bus


def _bus_rate(layout: Layout, opcode: str, algo: str, proto: str) -> float:
    generation, column = layout.hardware.generation, layout.by_nodes
    paths, inside, across = paths_of(layout, algo)
    if algo in NVLS_ALGOS:
        inside *= generation.nvls_efficiency * (paths - 1) / paths
        inside *= 2 if opcode == ALL_REDUCE else (layout.gpus - 1) / layout.gpus
        if algo == NVLS:
            return paths * min(inside, across)
        return paths * min(inside, across * (2 if layout.nodes == 2 else 1), generation.nvls_tree_cap[column])
    whole = paths * (inside if layout.nodes <= 2 or algo == COLLNET else across)
    if algo in (PAT, COLLNET):
        return whole * (0.75 if algo == PAT else 1)
    if algo == RING:
        ll128 = min(0.92 * whole, paths * generation.ring_ll128_cap)
        return _by_proto(min(whole / 2, generation.ll_cap[column]), ll128, whole)[proto]
    simple = min(0.92 * whole, paths * generation.tree_cap[column])
    ll128 = min(simple * (15 / 16 if column else 7 / 9), paths * generation.tree_ll128_cap[column])
    is_plain = column and (not generation.pairs_share_pcie or layout.gpus == 1)
    return _by_proto(min(simple / 3.8, generation.ll_cap[column]), ll128, simple)[proto] * (
        0.85 if is_plain else 1
    )


def _share_at(layout: Layout, size: float, method: Method) -> float:
    shares: tuple[float, ...] = ()
    if method.algo == TREE:
        shares = _TREE_SHARE[method.proto]
    elif method.algo == NVLS_TREE and layout.hardware.generation.corrects_nvls_tree:
        shares = (*_TREE_SHARE[SIMPLE], 0.9)
    column = int(size).bit_length() - 7
    return shares[column] if 0 <= column < len(shares) else 1
