"""An amount of computing."""

from __future__ import annotations

from typing import NamedTuple


class Work(NamedTuple):
    flops: float = 0.0
    transcendentals: float = 0.0
    bytes_accessed: float = 0.0

    def times(self, factor: float) -> Work:
        return Work(*(factor * amount for amount in self))

    def accessing(self, size: float) -> Work:
        """The same arithmetic with other memory traffic."""
        return Work(self.flops, self.transcendentals, size)


def total(parts: list[Work]) -> Work:
    return Work(*map(sum, zip(*parts, strict=True)))
