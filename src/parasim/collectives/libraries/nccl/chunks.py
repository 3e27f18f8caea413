"""The pieces in which a channel moves its part, as NCCL's enqueue.cc sizes them."""

import math

from parasim import limits
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import (
    LL,
    LL128,
    NVLS,
    NVLS_ALGOS,
    SIMPLE,
    TREE,
    Method,
)
from parasim.collectives.libraries.nccl.paths import paths_of

_KIB = 1024
_CHUNK_BYTES = {LL: 32 * _KIB, LL128: 576_000, SIMPLE: 512 * _KIB}


def rounds_of(layout: Layout, size: float, method: Method) -> int:
    """At least two, since a kernel starts to pass data on before it has all."""
    rounds = math.ceil(size / method.channels / round_bytes(layout, size, method))
    return min(max(rounds, 2), limits.MAX_CHUNKS)


def round_bytes(layout: Layout, size: float, method: Method) -> float:
    """What one channel moves at a time: a chunk, or with NVLS one for each head. A short pipeline has small ones."""
    chunk: float = _CHUNK_BYTES[method.proto]
    part, heads = size / method.channels, 1
    if method.algo == TREE and method.proto == LL128:
        steps = (layout.nodes.bit_length() + layout.gpus / 10) / layout.gpus
        for least_chunks, least_kib in ((64 * steps, 128), (16 * steps, 32)):
            while part / chunk < least_chunks and chunk > least_kib * _KIB:
                chunk /= 2
    elif method.algo in NVLS_ALGOS:
        heads = paths_of(layout, method.algo).number
        chunk = _KIB * (64 if layout.nodes >= 4 else 128)
        for least_chunks, kib in ((64, 64), (8, 32), (2, 16)) if method.algo == NVLS else ((4, 64), (1, 32)):
            chunk = kib * _KIB if part < least_chunks * heads * chunk else chunk
    return chunk * heads
