"""Sizes, rates, times and plain numbers, as people type them and as we show them."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

from parasim.errors import InputError, warn

_DECIMAL_UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
_BINARY_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
_PREFIXES = {name[:-1].lower(): size for name, size in (_DECIMAL_UNITS | _BINARY_UNITS).items()}
_SECONDS = {
    spelling: Decimal(seconds)
    for spellings, seconds in (
        ("s sec secs second seconds", "1"),
        ("ms msec millisecond milliseconds", "1e-3"),
        ("us μs usec μsec microsecond microseconds", "1e-6"),
        ("ns nsec nanosecond nanoseconds", "1e-9"),
        ("ps psec picosecond picoseconds", "1e-12"),
        ("min minute minutes", "60"),
        ("h hour hours", "3600"),
    )
    for spelling in spellings.split()
}
_QUANTITY = re.compile(r"\+?((?:\d{1,300}+(?:\.\d*+)?|\.\d++)(?:[eE][+-]?\d{1,3})?)\s*+(\D{0,20})")
_DATA_UNIT = re.compile(r"([kmgt]i?|)(?:(bit|byte|b)s?)?( ?/ ?s(?:ec)?|ps|)", re.IGNORECASE | re.ASCII)
_ETHERNET = re.compile(r"(?<=\d)\s?Gb?E\s*$", re.IGNORECASE)


class _Data(NamedTuple):
    """An amount of data as it was typed. `400 Gb/s` has the prefix `G`, the base `b` and the ending `/s`."""

    number: Decimal
    prefix: str
    base: str
    per_second: str

    @property
    def has_capital_prefix_and_small_b(self) -> bool:
        """As in `Mb`. Who types `mb` does not mind the letter case, so its `b` says nothing."""
        return self.base == "b" and self.prefix[:1].isupper()

    @property
    def spells_bits(self) -> bool:
        return self.base.lower() == "bit" or (self.base + self.per_second in ("bps", "bPS", "BPS"))

    def in_bytes(self, what: str, is_bits: bool) -> float:
        return non_negative(what, float(self.number * _PREFIXES[self.prefix.lower()] / (8 if is_bits else 1)))


def split_quantity(text: str) -> tuple[Decimal, str] | None:
    """The number and the unit, which may be empty. None if the text is not of that form."""
    match = _QUANTITY.fullmatch(re.sub(r"(?<=[a-zA-Z])_(?=[sS]$)", "/", text.strip()).replace("_", ""))
    return (Decimal(match[1]), match[2]) if match else None


def _data(text: str) -> _Data | None:
    quantity = split_quantity(text)
    unit = _DATA_UNIT.fullmatch(quantity[1]) if quantity else None
    if not quantity or not unit or (unit[3].lower() == "ps" and not unit[2]):
        return None
    return _Data(quantity[0], *unit.groups(""))


def parse_size(size: float | str) -> float:
    """Bytes, from a number or from text such as `10kB`, `1 MiB` or `1e6`."""
    if not isinstance(size, str):
        return non_negative("a size", size)
    data = _data(size)
    if not data or data.per_second:
        raise InputError(
            f"{size!r:.60} is not a size. Write a number of bytes such as 4096, 2.5 or 1e6, "
            f"with one of {', '.join(_DECIMAL_UNITS | _BINARY_UNITS)} if you like"
        )
    return _stored_bytes("a size", size, data)


def parse_read_rate(rate: float | str) -> float:
    """Bytes a second of a disk or a memory: a size with or without `/s`. `Gb/s` is bits, but `gb/s` is bytes."""
    if not isinstance(rate, str):
        return non_negative("a rate", rate)
    if not (data := _data(rate)):
        raise InputError(f"{rate!r:.60} is not a rate. Write one such as 2 GB/s, 10 Gb/s or 2e9 for bytes")
    if data.per_second and data.has_capital_prefix_and_small_b:
        return data.in_bytes("a rate", is_bits=True)
    if data.base + data.per_second in ("bps", "BPS") and data.prefix:
        raise _bits_or_bytes(rate, data)
    return _stored_bytes("a rate", rate, data)


def _stored_bytes(what: str, text: str, data: _Data) -> float:
    number, prefix = f"{data.number:g}", data.prefix.capitalize()
    if len(prefix) == 1 and not data.base:
        decimal, binary = (_PREFIXES[each.lower()] for each in (prefix, f"{prefix}i"))
        raise InputError(
            f"{text!r:.60} is not {what}, as {data.prefix} could be {decimal:,} or {binary:,}. Write "
            f"{number}{prefix.replace('K', 'k')}B{data.per_second} or {number}{prefix}iB{data.per_second}"
        )
    if data.has_capital_prefix_and_small_b:
        warn(
            f"{text!r:.60} is read as bytes, though a small b stands for bits. "
            f"Write {number}{prefix}B for bytes, or {number}{prefix}bit for bits"
        )
    return data.in_bytes(what, data.spells_bits)


def parse_rate(rate: float | str) -> float:
    """Bytes a second of a link, from a number of them or from text such as `400 Gb/s` or `450 GB/s`.

    Links are sold by the bit, so `gb/s`, `GBPS` and `400G` are bits too.
    """
    if not isinstance(rate, str):
        return non_negative("a rate", rate)
    data = _data(_ETHERNET.sub("Gb/s", rate))
    if not data:
        raise InputError(f"{rate!r:.60} is not a rate. Write one such as 400 Gb/s or 50 GB/s")
    is_bits = data.spells_bits or data.base == "b" or bool(data.prefix and not data.base)
    if data.base == "B" and not is_bits and data.per_second == data.per_second.upper():
        raise _bits_or_bytes(rate, data)
    return data.in_bytes("a rate", is_bits)


def _bits_or_bytes(text: str, data: _Data) -> InputError:
    start = f"{data.number:g} {data.prefix.capitalize()}"
    return InputError(f"{text!r:.60} could be bits or bytes a second. Write {start}b/s or {start}B/s")


def is_rate_unit(text: str) -> bool:
    """Whether the text, such as a column's title `Gbps`, is the unit of a rate and nothing else."""
    data = _data(f"1 {text}")
    return bool(data and data.base and data.per_second)


def rate_in(unit: str, rate: float | str, read: Callable[[str], float] = parse_rate) -> float:
    """For a key that names its unit, such as `link_gbit_per_s`: a bare number is in `unit` already."""
    if not isinstance(rate, str):
        return non_negative("a rate", rate)
    quantity = split_quantity(rate)
    if quantity and not quantity[1]:
        return non_negative("a rate", float(quantity[0]))
    return read(rate) / read(f"1 {unit}")


def parse_time(time: float | str, what: str = "a time") -> float:
    """Seconds, from a number of them or from text such as `1us`, `2.5 ms` or `10 min`."""
    if not isinstance(time, str):
        return non_negative(what, time)
    quantity = split_quantity(time)
    if not quantity or (unit := quantity[1].casefold() or "s") not in _SECONDS:
        raise InputError(
            f"{what} must be a finite number of seconds, 0 or more, or a time such as 1us, not {time!r:.60}. "
            "The units are ps, ns, us, ms, s, min and h"
        )
    return non_negative(what, float(quantity[0] * _SECONDS[unit]))


def significant(value: float, digits: int) -> float:
    """Rounded to so many digits."""
    return float(f"{value:.{digits}g}")


def format_size(size: float) -> str:
    """`10 kB`, `1 MiB`: binary units for the multiples of 1,024 that are not round in decimal."""
    units = _BINARY_UNITS if size and size % 1024 == 0 and size % 1000 else _DECIMAL_UNITS
    name = max((name for name in units if units[name] <= size), key=units.__getitem__, default="B")
    return f"{size / units[name]:.4g} {name}"


def format_rate(bytes_per_s: float) -> str:
    """`50 GB/s (400 Gb/s)`."""

    def decimal(amount: float) -> str:
        name = max(
            (name for name, unit in _DECIMAL_UNITS.items() if unit <= amount),
            key=_DECIMAL_UNITS.__getitem__,
            default="B",
        )
        return f"{amount / _DECIMAL_UNITS[name]:,.4g} {name[:-1]}"

    return f"{decimal(bytes_per_s)}B/s ({decimal(8 * bytes_per_s)}b/s)"


def format_time(seconds: float) -> str:
    seconds = significant(seconds, 4)  # first, or just under 1 ms would read 1000 µs
    for name, unit in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= unit:
            return f"{seconds / unit:.4g} {name}"
    return f"{seconds / 1e-9:.4g} ns" if seconds else "0 s"


def _is_finite(value: Real | int) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an int beyond the floats
        return False


def non_negative(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not _is_finite(value) or float(value) < 0:
        raise InputError(f"{what} must be a finite number, 0 or more, not {value!r}")
    return float(value)


def whole_number(what: str, value: object, least: int = 1) -> int:
    is_number = isinstance(value, (int, Real)) and not isinstance(value, bool) and _is_finite(value)
    if is_number and (whole := int(value)) == value and whole >= least:  # type: ignore[call-overload]
        return whole
    raise InputError(f"{what} must be a whole number, {least} or more, not {value!r}")
