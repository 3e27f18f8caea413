"""An all-to-all with a size for each pair.

ParaGraph's format has no field for that. So the all-to-all holds a subroutine named `pair sizes v1`, with a null for
each member, whose name lists the bytes that the member sends to each. Every reader of the format keeps those.
"""

from __future__ import annotations

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import FloatArray
from parasim.errors import InputError
from parasim.graph.builder import Builder
from parasim.graph.ir import Instruction, Subroutine
from parasim.io.units import parse_size

_PREFIX = "pair sizes v"
_NAME = f"{_PREFIX}1"


@dataclass(frozen=True)
class PairSizes:
    """Equal sizes compare equal without being parsed."""

    rows: tuple[str, ...]

    @classmethod
    def of(cls, instruction: Instruction) -> PairSizes | None:
        if not instruction.subroutines or not instruction.subroutines[0].name.startswith(_PREFIX):
            return None
        held = instruction.subroutines[0]
        if held.name != _NAME:
            raise InputError(f"its subroutine is named {held.name!r}, and this ParaSim reads only {_NAME!r}")
        rows = (each for each in held.instructions if each.id != held.root_id)
        return cls(tuple(each.name for each in rows))

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> PairSizes:
        return cls(tuple(" ".join(f"{size:.17g}" for size in row) for row in _checked(matrix).tolist()))

    @cached_property
    def matrix(self) -> FloatArray:
        """[sender, receiver], by position in the group. What a member has for itself is not sent, and is 0 here."""
        _check_count(len(self.rows))
        try:
            rows = [np.array(row.split(), np.float64) for row in self.rows]
        except ValueError as error:
            raise InputError(f"the sizes of its pairs must be numbers of bytes: {error}") from None
        matrix = _checked(rows)
        np.fill_diagonal(matrix, 0)
        matrix.flags.writeable = False
        return matrix

    @property
    def equivalent_size(self) -> float:
        """The size of an ordinary all-to-all that moves as many bytes."""
        return float(self.matrix.sum()) / max(len(self.rows) - 1, 1)

    def subroutine(self, build: Builder) -> Subroutine:
        rows = [build.instruction(row, "null") for row in self.rows]
        return build.subroutine(_NAME, [*rows, build.instruction("pair sizes", "null", rows)])

    def check_fits(self, opcode: str, groups: Iterable[Sized]) -> None:
        if opcode != "all-to-all":
            raise InputError(f"only an all-to-all can have a size for each pair, not {opcode}")
        if misfits := {len(group) for group in groups} - {len(self.matrix)}:
            raise InputError(
                f"it has sizes for the pairs of {len(self.rows)} members, but a group of {min(misfits)}"
            )


def parse_collective_size(size: Any) -> tuple[float, PairSizes | None]:
    """From what a user gives: one size, or a matrix with one for each pair."""
    if isinstance(size, list | tuple) or getattr(size, "ndim", 0) > 0:
        pair_sizes = PairSizes.from_matrix(size)
        return pair_sizes.equivalent_size, pair_sizes
    return parse_size(size), None


def _check_count(members: int) -> None:
    limits.check_limit("pairs with a size of their own", members**2, limits.MAX_PAIR_SIZES)


def _checked(values: ArrayLike) -> FloatArray:
    _check_count(len(values))  # type: ignore[arg-type]
    try:
        matrix = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError("the sizes of pairs must be numbers of bytes, in a row and a column for each member")
    if (wrong := np.argwhere(~((matrix >= 0) & (matrix <= limits.MAX_BYTES)))).size:
        sender, receiver = wrong[0]
        raise InputError(
            f"the size from member {sender} to member {receiver} must be from 0 to {limits.MAX_BYTES:,} bytes, "
            f"not {matrix[sender, receiver]:g}"
        )
    return matrix
