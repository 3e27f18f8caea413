"""XLA's ops on small arrays, for all ranks at once.

An array's first axis is the rank. Its length is 1 where all ranks hold the same.
"""

import re
from collections.abc import Callable

import numpy as np

from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.syntax import integers

DTYPES = {
    "pred": np.dtype(bool),
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
_NUMBER = re.compile(r"[^\s,{}]+")
_COMPARISONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def _remainder(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where((right == 0) & (left.dtype.kind != "f"), left, np.fmod(left, right))


def _divide(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Whole numbers round towards zero, and a division by zero sets every bit."""
    if left.dtype.kind == "f":
        return np.divide(left, right)
    return np.where(right == 0, ~np.zeros_like(left), (left - np.fmod(left, right)) // right)


def _as_kind(kind: str, array: np.ndarray) -> np.ndarray:
    return array.astype(f"{kind}{array.itemsize}")


_ELEMENTWISE: dict[str, Callable[..., np.ndarray]] = {
    "abs": np.abs,
    "add": np.add,
    "and": np.bitwise_and,
    "ceil": np.ceil,
    "clamp": lambda least, value, most: np.minimum(np.maximum(value, least), most),
    "divide": _divide,
    "floor": np.floor,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "popcnt": lambda value: np.bitwise_count(_as_kind("u", value)),
    "power": np.power,
    "remainder": _remainder,
    "round-nearest-even": np.rint,
    "select": np.where,
    "shift-left": np.left_shift,
    "shift-right-arithmetic": lambda value, bits: _as_kind("i", value) >> _as_kind("i", bits),
    "shift-right-logical": lambda value, bits: _as_kind("u", value) >> _as_kind("u", bits),
    "sign": np.sign,
    "subtract": np.subtract,
    "xor": np.bitwise_xor,
}


def computed(op: Op, operands: list[np.ndarray]) -> np.ndarray | None:
    """The op's result, or None if no rule here gives it."""
    try:
        with np.errstate(all="ignore"):
            result = _apply(op, operands)
            if result is None:
                return None
            return result.astype(DTYPES[op.result.dtype], copy=False).reshape(len(result), *op.result.dims)
    except (ValueError, LookupError, TypeError, OverflowError):  # such as a constant printed as `{...}`
        return None


def _apply(op: Op, operands: list[np.ndarray]) -> np.ndarray | None:
    dims, dtype = op.result.dims, DTYPES[op.result.dtype]
    match op.action, operands:
        case action, _ if action in _ELEMENTWISE:  # a select's predicate and a clamp's bounds may be scalars
            return _ELEMENTWISE[action](*(each.reshape(len(each), -1) for each in operands))
        case "compare", [left, right]:
            return _COMPARISONS[op.attributes["direction"]](left, right)
        case "constant", []:
            words = _NUMBER.findall(op.literal.replace("true", "1").replace("false", "0"))
            return np.array([list(map(float if dtype.kind == "f" else int, words))], dtype)
        case "iota", []:
            (axis,) = op.integers("iota_dimension")
            return _broadcast(np.arange(dims[axis])[np.newaxis], [axis], dims)
        case "convert", [value] if value.dtype.kind == "f" and dtype.kind in "iu":
            return np.clip(np.nan_to_num(value.astype(float)), np.iinfo(dtype).min, np.iinfo(dtype).max)
        case "convert" | "reshape", [value]:
            return value
        case "bitcast-convert", [value]:
            return np.ascontiguousarray(value).view(dtype)
        case "bitcast", [value] if _is_row_major(op.result) and _is_row_major(op.operands[0].shape):
            return np.ascontiguousarray(value).view(dtype)
    return _rearranged(op, operands)


def _rearranged(op: Op, operands: list[np.ndarray]) -> np.ndarray | None:
    axes = [1 + axis for axis in op.integers("dimensions")]
    match op.action, operands:
        case "broadcast", [value]:
            return _broadcast(value, op.integers("dimensions"), op.result.dims)
        case "transpose", [value]:
            return value.transpose(0, *axes)
        case "reverse", [value]:
            return np.flip(value, tuple(axes))
        case "concatenate", _:
            return np.concatenate(_for_each_rank(operands), axes[0])
        case "slice", [value]:
            spans = re.findall(r"\[(.*?)\]", op.attributes["slice"])
            return value[:, *(slice(*integers(span)) for span in spans)]
        case "dynamic-slice", [table, *starts]:
            for axis, (start, size) in enumerate(zip(starts, op.result.dims, strict=True), start=1):
                table = _window(table, axis, start.reshape(-1, 1), size)
            return table
        case "gather", [table, starts] if table.ndim == 2 and op.integers("slice_sizes") == [1]:
            return _window(table, 1, starts.reshape(len(starts), -1), 1)
        case "reduce", [value, initial] if len(op.callees[0].ops) == 3:
            combine = _ELEMENTWISE[op.callees[0].root.opcode]
            if isinstance(combine, np.ufunc):
                return combine(combine.reduce(value, tuple(axes)).reshape(len(value), -1), initial[:, None])
    return None


def _broadcast(value: np.ndarray, axes: list[int], dims: tuple[int, ...]) -> np.ndarray:
    ordered = value.transpose(0, *(1 + np.argsort(axes)))
    spread = ordered.reshape(len(value), *(size if axis in axes else 1 for axis, size in enumerate(dims)))
    return np.broadcast_to(spread, (len(value), *dims))


def _for_each_rank(arrays: list[np.ndarray]) -> list[np.ndarray]:
    ranks = max(map(len, arrays))
    return [np.broadcast_to(each, (ranks, *each.shape[1:])) for each in arrays]


def _window(table: np.ndarray, axis: int, starts: np.ndarray, size: int) -> np.ndarray:
    """`size` entries along the axis from each start, which XLA moves so that they lie within the table."""
    places = np.clip(starts.astype(float), 0, table.shape[axis] - size).astype(np.int64) + np.arange(size)
    shape = [len(places), *(-1 if each == axis else 1 for each in range(1, table.ndim))]
    return np.take_along_axis(table, places.reshape(shape), axis)


def _is_row_major(shape: Shape) -> bool:
    order = [axis for axis in shape.minor_to_major if shape.dims[axis] != 1]
    return order == sorted(order, reverse=True)
