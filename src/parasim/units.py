"""Sizes and numbers as people type them."""

import math
import re
from decimal import Decimal
from numbers import Real

from parasim.errors import InputError

_DECIMAL_UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
_BINARY_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
_BYTES_PER_UNIT = {"": 1} | {name.lower(): size for name, size in (_DECIMAL_UNITS | _BINARY_UNITS).items()}
_SIZE = re.compile(r"((?:\d{1,300}+(?:\.\d*+)?|\.\d++)(?:e[+-]?\d{1,3})?)\s*([a-z]*)")


def parse_size(size: float | str) -> float:
    """Bytes from a number or from text such as `10kB`, `1 MiB` or `1e6`."""
    if not isinstance(size, str):
        return non_negative("a size", size)
    match = _SIZE.fullmatch(size.strip().lower().replace("_", ""))
    if not match or match[2] not in _BYTES_PER_UNIT:
        units = ", ".join(_DECIMAL_UNITS | _BINARY_UNITS)
        raise InputError(
            f"{size!r} is not a size. Write a number of bytes such as 4096, 2.5 or 1e6, "
            f"with one of {units} if you like"
        )
    return non_negative("a size", float(Decimal(match[1]) * _BYTES_PER_UNIT[match[2]]))


def format_size(size: float) -> str:
    """`10 kB`, `1 MiB`: binary units for the multiples of 1,024 that are not round in decimal."""
    units = _BINARY_UNITS if size and size % 1024 == 0 and size % 1000 else _DECIMAL_UNITS
    name = max((name for name in units if units[name] <= size), key=units.__getitem__, default="B")
    return f"{size / units[name]:.4g} {name}"


def format_time(seconds: float) -> str:
    seconds = float(f"{seconds:.4g}")  # first, or just under 1 ms would read 1000 µs
    for name, unit in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= unit:
            return f"{seconds / unit:.4g} {name}"
    return f"{seconds / 1e-9:.4g} ns" if seconds else "0 s"


def _is_finite(value: Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an int beyond the floats
        return False


def non_negative(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not _is_finite(value) or float(value) < 0:
        raise InputError(f"{what} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def whole_number(what: str, value: object, least: int = 1) -> int:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and _is_finite(value)
    if is_number and (whole := int(value)) == value and whole >= least:  # type: ignore[call-overload]
        return whole
    raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}")
