"""The work of library calls, which XLA's own cost analysis does not know."""

import math
import re

from parasim.workloads.importers.hlo.convolution import convolution_flops
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.syntax import integers
from parasim.workloads.importers.hlo.work import Work

PARTITIONER_MARKS = ("Sharding", "SPMDFullToShardShape", "SPMDShardToFullShape", "xla.sdy.")
_NO_CODE = (
    *PARTITIONER_MARKS,
    "AllocateBuffer",
    "AssumeGatherIndicesInBound",
    "AsyncCollective",
    "ConcatBitcast",
    "LayoutConstraint",
    "annotate_device_placement",
)
_ONLY_COPYING = ("X64Combine", "X64Split")
_CAUSAL_MASK_TYPES = (2, 3, 4, 5)  # of Transformer Engine's NVTE_Mask_Type


def custom_call_work(op: Op) -> Work | None:
    """None if the call is not known."""
    target = op.target
    if target.startswith(_NO_CODE):
        return Work()
    if '"cost_estimate"' in op.backend_config:  # as the author of a Pallas kernel gave it
        estimate = op.backend_config.partition('"cost_estimate"')[2].partition("}")[0]
        return Work(*(_setting(estimate, name) or 0 for name in Work._fields))
    if target.startswith(_ONLY_COPYING):
        return Work(bytes_accessed=call_bytes(op))
    for prefixes, flops_of in _FLOPS.items():
        if target.startswith(prefixes) and (flops := flops_of(op)) is not None:
            return Work(flops, 0, call_bytes(op))
    return None


def call_bytes(op: Op) -> int:
    """Operands and results, without the scratch space that a library takes as a last result of bytes."""
    results = list(op.result.arrays())
    if len(results) > 1 and results[-1].dtype in ("u8", "s8") and len(results[-1].dims) == 1:
        results.pop()
    return sum(shape.size_bytes for shape in [*results, *(operand.shape for operand in op.operands)])


def _setting(config: str, name: str) -> int | None:
    """A whole number from JSON or from MLIR's attributes."""
    found = re.search(rf'\b{name}"?\s*[:=]\s*"?(-?\d+)', config)
    return integers(found[1])[0] if found else None


def _listed(config: str, name: str) -> list[int] | None:
    """The first list of numbers after the name."""
    found = re.search(rf'"{name}"[^\[]*\[([^\]]*)\]', config)
    return integers(found[1]) if found else None


def _matrix_product(op: Op) -> float | None:
    contracted = _listed(op.backend_config, "lhs_contracting_dimensions")
    if contracted is None:
        return None
    return 2.0 * op.result.first.elements * math.prod(op.operands[0].shape.dims[axis] for axis in contracted)


def _convolution(op: Op) -> float:
    """A backward call carries the window and labels of the forward convolution, and has as many products."""
    first, second, result = op.operands[0].shape, op.operands[1].shape, op.result.first
    if "BackwardInput" in op.target:
        return convolution_flops(op, image=result, kernel=second, output=first)
    if "BackwardFilter" in op.target:
        return convolution_flops(op, image=first, kernel=result, output=second)
    return convolution_flops(op, image=first, kernel=second, output=result)


def _attention(op: Op, scores: float, key_size: int, value_size: int) -> float:
    """Forward there are two matrix products. Backward there are five, as the scores are computed again."""
    if "backward" in op.target.lower():
        return 2.0 * scores * (3 * key_size + 2 * value_size)
    return 2.0 * scores * (key_size + value_size)


def _visible_keys(keys: int, is_causal: bool, window: int | None) -> float:
    """How many keys the mean query attends to. The kernels skip what is masked."""
    reach = min(keys, window) if window and window > 0 else keys
    return reach * (1 - reach / (2 * keys)) if is_causal else reach


def _cudnn_attention(op: Op) -> float | None:
    config = op.backend_config
    dims = _listed(config, "intermediate_tensor_shape")
    if not dims:
        return None
    queries, head_size = math.prod(dims[:-1]), op.operands[0].shape.dims[-1]
    keys = _visible_keys(dims[-1], "CAUSAL" in config, _setting(config, "sliding_window_length"))
    return _attention(op, queries * keys, head_size, op.operands[2].shape.dims[-1])


def _transformer_engine_attention(op: Op) -> float | None:
    config = op.backend_config
    names = ("input_batch", "attn_heads", "q_max_seqlen", "kv_max_seqlen", "qk_head_dim", "v_head_dim")
    sizes = [
        _setting(config, name) or _setting(config, "head_dim" if "dim" in name else name) for name in names
    ]
    if not all(sizes):
        return None
    batch, heads, queries, keys, key_size, value_size = filter(None, sizes)
    is_causal = _setting(config, "mask_type") in _CAUSAL_MASK_TYPES
    visible = _visible_keys(keys, is_causal, _setting(config, "window_size_left"))
    return _attention(op, batch * heads * queries * visible, key_size, value_size)


_FLOPS = {
    ("__cublas$gemm", "__cublas$lt$matmul"): _matrix_product,
    ("__cudnn$conv",): _convolution,
    ("__cudnn$fmha",): _cudnn_attention,
    ("te_fused_attn_forward", "te_fused_attn_backward"): _transformer_engine_attention,
}
