"""What kernels need of the processor that Numba has no name for."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from parasim.engines.jit.compiling import Records

_CACHE_LINE = 64  # bytes
WORDS_PER_LINE = _CACHE_LINE // 8


def cache_lines(count: int, **fields: Any) -> Records:
    """Zeroed rows with named fields, each row in a cache line of its own."""
    layout = {"names": list(fields), "formats": list(fields.values()), "itemsize": _CACHE_LINE}
    memory = np.zeros((count + 1) * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + count * _CACHE_LINE].view(np.dtype(layout, align=True)).view(np.recarray)  # type: ignore[call-overload]


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return int(bits & -bits).bit_length() - 1


def prefetch(array: Any, index: int) -> None:
    """Have the processor bring an element into its cache, for a read that will come later."""


@overload(lowest_bit, inline="always")
def _lowest_bit_in_kernels(bits):  # type: ignore[no-untyped-def]
    return lambda bits: trailing_zeros(bits)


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
