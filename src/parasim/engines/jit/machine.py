"""What kernels need of the processor that Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, overload

from parasim.engines.jit.compiling import Records, aligned_records

_CACHE_LINE = 64  # bytes
WORDS_PER_LINE = _CACHE_LINE // 8
BLOCK = 32  # words that `matches` compares at once


def cache_lines(count: int, **fields: Any) -> Records:
    """Zeroed rows with named fields, each row in a cache line of its own."""
    return aligned_records(count, _CACHE_LINE, **fields)


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return int(bits & -bits).bit_length() - 1


def highest_bit(bits: int) -> int:
    """The place of the highest bit that is set."""
    return int(bits).bit_length() - 1


def matches(words: Any, first: int, mask: int, value: int) -> int:
    """A bit for each word of the block that starts at `first`: whether `word & mask` is `value`."""
    return sum(1 << place for place in range(BLOCK) if words[first + place] & mask == value)


def prefetch(array: Any, index: int) -> None:
    """Have the processor bring an element into its cache, for a read that will come later."""


@overload(lowest_bit, inline="always")
def _lowest_bit_in_kernels(bits):  # type: ignore[no-untyped-def]
    return lambda bits: trailing_zeros(bits)


@overload(highest_bit, inline="always")
def _highest_bit_in_kernels(bits):  # type: ignore[no-untyped-def]
    return lambda bits: 63 - leading_zeros(bits)


@overload(matches, inline="always")
def _matches_in_kernels(words, first, mask, value):  # type: ignore[no-untyped-def]
    return lambda words, first, mask, value: _matches(words, first, mask, value)


@intrinsic
def _matches(_typing: Any, words: Any, first: Any, mask: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block, lanes = (ir.VectorType(ir.IntType(bits), BLOCK) for bits in (64, 32))

        def repeated(word: Any) -> Any:
            single = builder.insert_element(block(None), word, lanes.element(0))
            return builder.shuffle_vector(single, single, lanes(None))

        start = builder.gep(context.make_array(words)(context, builder, arguments[0]).data, [arguments[1]])
        loaded = builder.load(builder.bitcast(start, block.as_pointer()), align=8)
        equal = builder.icmp_signed(
            "==", builder.and_(loaded, repeated(arguments[2])), repeated(arguments[3])
        )
        return builder.zext(builder.bitcast(equal, ir.IntType(BLOCK)), block.element)

    return types.int64(words, types.int64, types.int64, types.int64), generate


@overload(prefetch, inline="always")
def _prefetch_in_kernels(array, index):  # type: ignore[no-untyped-def]
    return lambda array, index: _prefetch(array, index)


@intrinsic
def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = (
            builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer()),
            ir.IntType(32),
        )
        signature = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, and to keep; it is data
        return context.get_dummy_value()

    return types.none(array, types.int64), generate
