"""The types of HLO values, and their sizes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from parasim.errors import InputError
from parasim.workloads.importers.hlo.syntax import excerpt, integers, items

POINTER_BYTES = 8
_MAX_ELEMENTS = 2**63

_ARRAY = re.compile(r"(\w+)\[([0-9,<=\s]*)\](?: ?\{([0-9,\s]*)(?::(.*))?\})?", re.DOTALL)
_NUMBER_TYPE = re.compile(r"(?:[sufc]|bf)([0-9]{1,3})(?:e[0-9]\w*)?")
_OTHER_TYPE_BITS = {"pred": 8, "token": 0, "opaque": 8 * POINTER_BYTES}
_PACKED_BITS = re.compile(r"E\(([0-9]{1,3})\)")


@dataclass(frozen=True, slots=True)
class Shape:
    """An array, or a tuple of `members`. Sizes leave out the padding of tiles."""

    dtype: str
    elements: int  # of a tuple: over all its arrays
    size_bytes: int  # likewise
    dims: tuple[int, ...] = ()
    minor_to_major: tuple[int, ...] = ()
    members: tuple[Shape, ...] = ()

    @property
    def is_tuple(self) -> bool:
        return self.dtype == "tuple"

    @property
    def shallow_bytes(self) -> int:
        """The size of an array, or of a tuple's table of pointers."""
        return POINTER_BYTES * len(self.members) if self.is_tuple else self.size_bytes

    @property
    def first(self) -> Shape:
        """The array itself, or the first member of a tuple."""
        return self.members[0] if self.is_tuple else self

    def arrays(self) -> Iterator[Shape]:
        if not self.is_tuple:
            yield self
        for member in self.members:
            yield from member.arrays()


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape:
    if text.startswith("b("):  # a mutable buffer of that array
        return parse_shape(text[2:-1].strip())
    if not text.startswith("("):
        return _parse_array(text)
    return tuple_of(list(map(parse_shape, items(text[1:-1]))))


def tuple_of(members: list[Shape]) -> Shape:
    elements, size = sum(each.elements for each in members), sum(each.size_bytes for each in members)
    return Shape("tuple", elements, size, members=tuple(members))


def _parse_array(text: str) -> Shape:
    array = _ARRAY.fullmatch(text)
    if not array:
        raise InputError(f"{excerpt(text)} is not a shape with known dimensions, such as f32[8,128]")
    dtype, dims = array[1], tuple(integers(array[2]))  # a dynamic dimension, `<=8`, counts as its bound
    elements = 0 if dtype == "token" else math.prod(dims)
    if math.prod(filter(None, dims)) > _MAX_ELEMENTS:
        raise InputError(f"the shape {excerpt(text)} has more than 2^63 elements")
    packed = _PACKED_BITS.search(array[4] or "")
    bits = int(packed[1]) if packed else _unpacked_bits(dtype)
    order = integers(array[3]) if array[3] else reversed(range(len(dims)))
    return Shape(dtype, elements, -(-elements * bits // 8), dims, tuple(order))


def _unpacked_bits(dtype: str) -> int:
    if dtype in _OTHER_TYPE_BITS:
        return _OTHER_TYPE_BITS[dtype]
    if number := _NUMBER_TYPE.fullmatch(dtype):
        return max(8, int(number[1]))
    raise InputError(f"unknown element type {dtype!r}")
