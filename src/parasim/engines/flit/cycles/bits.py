"""Finding a set bit in one machine instruction."""

from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return int(bits & -bits).bit_length() - 1


@overload(lowest_bit, inline="always")
def _lowest_bit_in_kernels(bits):  # type: ignore[no-untyped-def]
    return lambda bits: trailing_zeros(bits)
