"""The work of each op, by the rules of XLA's cost analysis."""

import math

from parasim.workloads.importers.hlo.convolution import convolution_flops, window_field
from parasim.workloads.importers.hlo.custom_calls import call_bytes, custom_call_work
from parasim.workloads.importers.hlo.fusion import fusion_bytes
from parasim.workloads.importers.hlo.module import Computation, Module, Op
from parasim.workloads.importers.hlo.transfers import is_transfer
from parasim.workloads.importers.hlo.work import Work, total


def _opcodes(names: str) -> frozenset[str]:
    return frozenset(names.split())


NO_CODE = _opcodes("parameter constant get-tuple-element bitcast after-all add-dependency domain")
ELEMENTWISE = _opcodes(
    """abs add and bitcast-convert ceil clamp compare complex convert count-leading-zeros divide floor imag
    is-finite maximum minimum mulhi multiply negate not or popcnt real reduce-precision remainder
    round-nearest-afz round-nearest-even select shift-left shift-right-arithmetic shift-right-logical sign
    stochastic-convert subtract xor"""
)
TRANSCENDENTAL = _opcodes(
    """acos acosh asin asinh atan2 atanh cbrt cosh cosine erf exponential exponential-minus-one log
    log-plus-one logistic power rng rng-bit-generator rsqrt sine sinh sqrt tan tanh"""
)
_OWN_STARTS = _opcodes("all-gather-start all-reduce-start collective-permute-start copy-start")
_NO_ARITHMETIC = _opcodes(
    """broadcast concatenate copy dynamic-reshape dynamic-slice dynamic-update-slice gather get-dimension-size
    infeed iota opt-barrier outfeed pad partition-id replica-id reshape reverse rng-get-and-update-state
    set-dimension-size slice transpose tuple tuple-select"""
)


class Costs:
    """The work of every op. As in XLA, a loop counts once and a conditional as its worst branch."""

    def __init__(self, module: Module) -> None:
        self.of_op: dict[Op, Work] = {}
        self.of_computation: dict[Computation, Work] = {}
        self.unknown: set[Op] = set()  # whose arithmetic is not known: only their memory traffic counts
        for computation in module.computations:
            for op in computation.ops:
                with op.blamed():
                    self.of_op[op] = self._work(op)
            self.of_computation[computation] = total([self.of_op[op] for op in computation.ops])

    def _work(self, op: Op) -> Work:
        if op.opcode in NO_CODE or _keeps_memory_order(op):
            return Work()
        callees = [self.of_computation[callee] for callee in op.callees]
        if op.action in ("call", "async", "while"):
            return total(callees)
        if op.action == "conditional":
            return Work(*map(max, zip(*callees, strict=True)))
        if op.action == "fusion":
            return self._fusion_work(op)
        work = custom_call_work(op) if op.action == "custom-call" else _plain_work(op, callees)
        if work is None:
            self.unknown.add(op)
            return Work(bytes_accessed=call_bytes(op))
        return work

    def _fusion_work(self, fusion: Op) -> Work:
        fused = fusion.callees[0]
        if fusion.attributes.get("kind") == "kCustom":
            for op in fused.ops:
                if op.opcode in ("gather", "scatter"):
                    return self.of_op[op]
        return self.of_computation[fused].accessing(fusion_bytes(fused))


def _keeps_memory_order(op: Op) -> bool:
    """Whether the op is a transpose that its layouts undo, so that no element moves."""
    if op.opcode != "transpose":
        return False
    source, source_axes = op.operands[0].shape, op.integers("dimensions")
    return tuple(source_axes[axis] for axis in op.shape.minor_to_major) == source.minor_to_major


def _plain_work(op: Op, callees: list[Work]) -> Work | None:
    arithmetic = _applied_work(op, callees)
    if arithmetic is None and (flops := _flops(op)) is not None:
        arithmetic = Work(flops)
    return None if arithmetic is None else arithmetic.accessing(_bytes_accessed(op))


def _applied_work(op: Op, callees: list[Work]) -> Work | None:
    """The arithmetic of an op that applies a scalar function many times."""
    outputs = op.result.elements
    match op.action:
        case action if action in TRANSCENDENTAL:
            return Work(transcendentals=outputs)
        case "map":
            return callees[0].times(outputs)
        case "reduce":
            return callees[0].times(max(0, op.operands[0].shape.elements - op.result.first.elements))
        case "reduce-window":
            return callees[0].times(_window_reductions(op))
        case "select-and-scatter":
            select, scatter = callees
            each_source = total([select.times(_other_window_positions(op)), scatter])
            return each_source.times(op.operands[1].shape.elements)
        case "scatter":
            return callees[0].times(op.operands[-1].shape.elements)
    return None


def _window_reductions(op: Op) -> int:
    outputs, sizes, pads = op.result.first, window_field(op, "size"), window_field(op, "pad")
    reduced = [axis for axis, size in enumerate(sizes) if size != 1]
    if len(reduced) == 1 and not op.result.is_tuple:
        axis = reduced[0]
        reach = outputs.dims[axis] - 1
        if sizes[axis] == 2 * reach + 1 and pads[2 * axis : 2 * axis + 2] == [reach, reach]:
            return outputs.elements // outputs.dims[axis] + reach  # every window holds the whole axis
    return outputs.elements * _other_window_positions(op)


def _other_window_positions(op: Op) -> int:
    return max(0, math.prod(window_field(op, "size")) - 1)


def _flops(op: Op) -> float | None:
    shapes = [operand.shape for operand in op.operands]
    match op.action:
        case action if action in ELEMENTWISE or action == "all-reduce":
            return op.result.elements
        case action if action in _NO_ARITHMETIC or op.is_follow_up or is_transfer(op):
            return 0
        case "dot" | "ragged-dot" | "scaled-dot":
            contracted = math.prod(shapes[0].dims[axis] for axis in op.integers("lhs_contracting_dims"))
            is_ragged_sum = op.integers("lhs_ragged_dims") == op.integers("lhs_contracting_dims") != []
            return 2.0 * op.result.elements * contracted / (op.result.dims[0] if is_ragged_sum else 1)
        case "convolution":
            return convolution_flops(op, shapes[0], shapes[1], op.result)
        case "sort":
            return shapes[0].elements * max(0, shapes[0].elements - 1).bit_length()
        case "fft":
            stages = math.prod(length.bit_length() - 1 for length in op.integers("fft_length"))
            return 8.0 * stages * shapes[0].elements
        case "triangular-solve":
            return 2.0 * shapes[0].dims[-1] * shapes[1].elements
        case "cholesky":
            return shapes[0].dims[-1] * shapes[0].elements // 3
    return None


def _bytes_accessed(op: Op) -> int:
    sizes = [operand.shape.shallow_bytes for operand in op.operands]
    match op.action:
        case "tuple":
            return op.shape.shallow_bytes
        case "slice" | "dynamic-slice" | "gather":
            return 2 * op.result.size_bytes + sum(sizes[1:2])
        case "dynamic-update-slice":
            return 2 * sizes[1] + sum(sizes[2:3])
        case "scatter":
            indices, *updates = sizes[len(sizes) // 2 :]
            return 3 * sum(updates) + indices
        case "outfeed":
            return op.operands[0].shape.size_bytes
        case "triangular-solve":
            return sizes[0] // 2 + sizes[1] + op.result.size_bytes
        case "cholesky":
            return sizes[0]
    is_shorthand = op.opcode.endswith("-start") and op.opcode not in _OWN_STARTS  # for a wrapped op
    return sum(sizes) + (op.result if is_shorthand else op.shape).size_bytes
