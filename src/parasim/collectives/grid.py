"""Where ranks sit on a grid of routers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parasim.arrays import IntArray
from parasim.errors import InputError


@dataclass(frozen=True)
class Grid:
    """Rank = c + concentration * (x + X * (y + Y * ...)), with c the rank's place on its router."""

    widths: tuple[int, ...]
    concentration: int = 1
    wraps: bool = True  # a torus, not a mesh

    @property
    def ranks(self) -> int:
        return self.concentration * math.prod(self.widths)

    def coordinates(self, ranks: IntArray) -> IntArray:
        """A row an axis and a column a rank. Axis 0 is the place on the router."""
        if ranks.max() >= self.ranks:
            raise InputError(f"rank {ranks.max()} is outside the {self} of {self.ranks} ranks")
        rows = []
        for width in (self.concentration, *self.widths):
            ranks, place = np.divmod(ranks, width)
            rows.append(place)
        return np.array(rows)

    def holds_as_block(self, ranks: Sequence[int] | IntArray) -> bool:
        """Whether the ranks are every combination of some values on each axis."""
        if max(ranks) >= self.ranks:
            return False
        return math.prod(len(set(axis)) for axis in self.coordinates(np.array(ranks)).tolist()) == len(ranks)

    def __str__(self) -> str:
        return f"{'x'.join(map(str, self.widths))} grid with concentration {self.concentration}"
