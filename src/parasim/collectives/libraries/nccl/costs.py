"""What NCCL's protocols and kernels cost, as a weight and a delay for each message."""

import math
from typing import NamedTuple

import numpy as np

from parasim.collectives.forms import Form, Shape
from parasim.collectives.libraries.nccl.chunks import round_bytes
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import (
    COLLNET,
    LL,
    LL128,
    NVLS,
    NVLS_ALGOS,
    NVLS_TREE,
    PAT,
    RING,
    SIMPLE,
    TREE,
    Method,
)
from parasim.collectives.libraries.nccl.paths import paths_of
from parasim.collectives.libraries.nccl.tuning import (
    ALL_REDUCE,
    NVLINK_HOP_US,
    NVLS_US,
    ROOTED,
    network_hop_us,
)
from parasim.collectives.protocol import Hop, Protocol
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Step

PAYLOAD = {LL: 4 / 8, LL128: 120 / 128, SIMPLE: 1.0}
NIC_PAYLOAD = 0.975  # a packet of 4,096 bytes has about 100 of headers and gaps
# NCCL's hops include the wires, which a cluster's links have too: these are their defaults, through one switch.
_WIRE_INSIDE_S, _WIRE_ACROSS_S = 0.5e-6, 1.8e-6
_RING_STEPS_A_CHUNK = 4  # of 512 KiB, with Simple


class _Load(NamedTuple):
    """The most payload that any member sends. Inside a mesh, that is to one peer."""

    inside: float
    across: float


def protocol_of(schedule: Schedule, layout: Layout, opcode: str, method: Method) -> Protocol:
    """For the schedule as `method` has written it."""
    hardware, size, (algo, proto, channels) = layout.hardware, schedule.size, method
    constants, load = hardware.constants, _load(schedule, layout)
    inside, across = 1 / (PAYLOAD[proto] * constants.nvlink_share), 1 / (PAYLOAD[proto] * NIC_PAYLOAD)
    if algo in NVLS_ALGOS:
        inside = _through_nvswitch(layout, opcode, algo) / load.inside / constants.nvls_share
    if _uses_sharp(layout, algo):  # each NIC sends its share once
        across *= 1 / (min(layout.nics, channels) if algo == COLLNET else layout.nics) / load.across
    # Thread blocks that cannot fill the links hold them for as long as they need.
    kernels_s = _kernels_s_per_byte(layout, opcode, method)
    if load.inside:
        inside = max(inside, kernels_s * hardware.scale_up_to(1) / load.inside)
    else:
        across = max(across, kernels_s * hardware.nic / load.across)
    inside_s, across_s = _hops_s(layout, opcode, method)
    launch_s = constants.launch_s + _unhidden_s(layout, opcode, size, method)
    return Protocol(launch_s, inside_hop(inside, inside_s), across_hop(across, across_s), layout.node_of)


def inside_hop(weight: float, seconds: float) -> Hop:
    return Hop(weight, max(seconds - _WIRE_INSIDE_S, 0.0))


def across_hop(weight: float, seconds: float) -> Hop:
    return Hop(weight, max(seconds - _WIRE_ACROSS_S, 0.0))


def nvlink_hop_s(layout: Layout, algo: str, proto: str) -> float:
    return layout.hardware.constants.hop_s * NVLINK_HOP_US[algo][proto] / NVLINK_HOP_US[RING][LL]


def _unhidden_s(layout: Layout, opcode: str, size: float, method: Method) -> float:
    """Of the copies beside which no link works: NVLS's first round in and last round out, or a ring's last chunk."""
    rate = method.channels * layout.hardware.constants.channel_rate * PAYLOAD[method.proto]
    one_round = method.channels * round_bytes(layout, size, method)
    if method.algo in NVLS_ALGOS:
        return 2 * min(one_round, size / 2) / rate
    if method.algo not in (RING, PAT) or opcode in ROOTED:
        return 0.0
    block, slices = size / layout.ranks, _RING_STEPS_A_CHUNK if method[:2] == (RING, SIMPLE) else 1
    own_block_s = 0.0 if opcode == ALL_REDUCE else 2 * block / layout.hardware.memory  # to read and write it
    return min(block, one_round * slices) / rate + own_block_s


def _uses_sharp(layout: Layout, algo: str) -> bool:
    return algo in (NVLS, COLLNET) and layout.nodes > 1


def _load(schedule: Schedule, layout: Layout) -> _Load:
    """As shares of the vector."""
    hardware = layout.hardware
    ports = 1 + (hardware.gpus_per_domain if hardware.is_mesh else 1)  # the last is the NIC
    sent = np.zeros(layout.ranks * ports)
    for entry in schedule.entries:
        if isinstance(entry, Step):
            source, target, share = entry.source, entry.target, entry.part.amount(1.0)
        elif isinstance(entry, Form):
            (line,), pattern = entry.members, entry.pattern
            if pattern.shape == Shape.EXCHANGE:
                return _Load(float(entry.shares.max()) * (len(line) - 1), 0.0)
            source, target = line[pattern.pairs.source], line[pattern.pairs.target]
            share = entry.shares * pattern.repeats
        leaves = layout.node_of[source] != layout.node_of[target]
        port = np.where(leaves, ports - 1, layout.slot_of[target] if hardware.is_mesh else 0)
        sent += np.bincount(source * ports + port, np.broadcast_to(share, source.shape), len(sent))
    *inside, across = sent.reshape(-1, ports).max(axis=0).tolist()
    return _Load(max(inside), across)


def _through_nvswitch(layout: Layout, opcode: str, algo: str) -> float:
    """The vectors on a head's link: all of its own for the heads to read, and its share of the result."""
    return 1 + (opcode == ALL_REDUCE) / paths_of(layout, algo).number


def _kernels_s_per_byte(layout: Layout, opcode: str, method: Method) -> float:
    """Of the vector. Where NCCL's source states the most that a kernel reaches, that holds too."""
    (algo, proto, channels), generation, column = method, layout.hardware.generation, layout.by_nodes
    rate = channels * layout.hardware.constants.channel_rate * PAYLOAD[proto]
    paths = paths_of(layout, algo).number
    passes = (1 + (opcode == ALL_REDUCE)) * (1 if opcode in ROOTED else 1 - 1 / layout.ranks)
    cap = math.inf
    if proto == LL and column:  # its buffers for the network are in the host's memory
        cap = generation.ll_cap[column]
    elif algo == TREE:
        cap = paths * (generation.tree_ll128_cap if proto == LL128 else generation.tree_cap)[column]
    elif algo == RING and proto == LL128:
        cap = paths * generation.ring_ll128_cap
    elif algo == NVLS_TREE:
        cap = paths * generation.nvls_tree_cap[column]
    return passes / min(rate, cap * 1e9)


def _hops_s(layout: Layout, opcode: str, method: Method) -> tuple[float, float]:
    """Inside a node and across."""
    algo, proto, _ = method
    across_s = 1e-6 * network_hop_us(layout, opcode, algo, proto)
    if _uses_sharp(layout, algo):
        # One trip through the switches, for all hops of the tree that stands for it.
        across_s /= 2 * (layout.nodes - 1).bit_length()
    if algo in NVLS_ALGOS:
        return 1e-6 * NVLS_US / (2 if opcode == ALL_REDUCE else 1), across_s
    return 0.0 if algo == PAT else nvlink_hop_s(layout, algo, proto), across_s
