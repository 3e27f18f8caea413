"""How kernels are compiled, and the primitives that their hot loops need.

Kernels allocate nothing: they work in arrays that Python hands them, and raise `OutOfRoom` if one is too small.
That spares them reference counting, which would cost more than their work.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from parasim.engines.jit.cache import KernelCache
from parasim.engines.jit.optimising import CompactCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Records = Any  # a NumPy record array, or one of its rows

_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": PartCompiler}


class OutOfRoom(Exception):
    """A pool is full. The run starts again with larger ones, and gives the same numbers."""


def kernel(function: Function, **options: Any) -> Function:
    """A compiled function that Python calls. It may use code of the files in `cache.sources_of`."""
    dispatcher = numba.njit(function, no_cfunc_wrapper=True, **_OPTIONS, **options)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def compact_kernel(function: Function) -> Function:
    """A kernel whose many short loops would only be slower if they were unrolled or vectorised."""
    return kernel(function, pipeline_class=CompactCompiler)


def inlined(function: Function) -> Function:
    """A part of a kernel's hot path."""
    return cast(Function, numba.njit(function, forceinline=True, **_INTERNAL))


def compiled(function: Function) -> Function:
    """A part of a kernel that is large or seldom runs."""
    return cast(Function, numba.njit(function, **_INTERNAL))


class _Rows(np.recarray):
    """Its base class runs Python code for each attribute and each view, which adds up in a short run."""

    __getattribute__ = np.ndarray.__getattribute__
    __array_finalize__ = np.ndarray.__array_finalize__  # type: ignore[assignment]

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in (self.dtype.fields or ()):
            raise AttributeError(name)
        return np.asarray(self)[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in (self.dtype.fields or ()):
            np.asarray(self)[name] = value
        else:
            super().__setattr__(name, value)


def records(count: int, **fields: Any) -> Records:
    """Zeroed rows with named fields. A kernel's single values live in an array of one row.

    Without the JIT, an attribute of NumPy's own, such as `size`, would hide a field of that name.
    """
    return np.zeros(count, _row_type(*fields.items())).view(_Rows)


def unset_records(count: int, **fields: Any) -> Records:
    """For a large pool whose rows are written before they are read. Only those in use then cost time."""
    return np.empty(count, _row_type(*fields.items())).view(_Rows)


def aligned_records(count: int, row_bytes: int, **fields: Any) -> Records:
    """Zeroed rows of that size, which start at multiples of it."""
    memory = np.zeros((count + 1) * row_bytes, np.uint8)
    row_type = _row_type(*fields.items(), itemsize=row_bytes)
    return np.frombuffer(memory.data, row_type, count, -memory.ctypes.data % row_bytes).view(_Rows)


@cache
def _row_type(*fields: tuple[str, Any], **size: int) -> np.dtype:
    """Numba knows a type that it has seen at once, where it would have to study an equal one."""
    names, formats = zip(*fields, strict=True)
    return np.dtype((np.record, np.dtype({"names": names, "formats": formats, **size}, align=True)))  # type: ignore[call-overload]


# An index that cannot be negative spares the check for counting from the end.
unsigned: Callable[[Any], Any] = np.uint64
# Numba compiles a function once for each width of its arguments, so 32-bit fields are widened first.
# So are those that are shifted or multiplied: without the JIT, NumPy would keep the result to 32 bits.
wide: Callable[[Any], Any] = np.int64


def select(condition: Any, if_true: int, if_false: int) -> int:
    """A choice without a branch, for conditions that the processor cannot predict."""
    return wide(if_true if condition else if_false)


@intrinsic
def _unpredictable_select(_typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@overload(select, inline="always")
def _select_in_kernels(condition, if_true, if_false):  # type: ignore[no-untyped-def]
    return lambda condition, if_true, if_false: _unpredictable_select(condition, if_true, if_false)
