"""Errors for numbers that do not divide, with the nearest that would."""

from collections.abc import Iterable
from math import isqrt

from parasim.errors import InputError


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def nearest(given: int, allowed: Iterable[int]) -> str:
    """The next below and the next above, in words."""
    ordered = sorted(allowed)
    below, above = [each for each in ordered if each < given], [each for each in ordered if each > given]
    return " or ".join(map(str, below[-1:] + above[:1]))


def nearest_multiples(given: int, unit: int) -> str:
    return nearest(given, {max(given // unit, 1) * unit, (given // unit + 1) * unit})


def check_divides(option: str, given: int, whole: int, what: str) -> None:
    if whole % given:
        raise InputError(
            f"{option} ({given}) must divide the {whole} {what}; {nearest(given, divisors(whole))} would"
        )
