"""The 27-point stencil: each rank of a 3-D grid exchanges a halo with its neighbours, up to 26."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Annotated, Any, Self

from pydantic import model_validator

from parasim import limits
from parasim.errors import InputError
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.validate import validate
from parasim.io.units import whole_number
from parasim.options import Count, Flag, Ranks, Size, Time, listed, number, one_of, read_by
from parasim.workloads.generators.base import Generator
from parasim.workloads.generators.halo_matrix import HaloMatrix
from parasim.workloads.generators.native_stencil import native_stencil

# What a rank shares with a neighbour, and the axes along which they differ, in ParaGraph's order.
_AXES_OF = {"face": ("x", "y", "z"), "edge": ("xy", "yz", "zx"), "corner": ("xyz",)}
_STEP_OF = {"n": -1, "p": 1}


def _grid(grid: Any) -> list[int]:
    given = listed(re.sub("[xX×]", ",", grid) if isinstance(grid, str) else grid)
    if not 1 <= len(given) <= 3 or any(isinstance(number(width), str) for width in given):
        raise InputError(f"a stencil's grid is one to three widths, such as 4x4x2, not {grid!r:.60}")
    widths = [whole_number("a width of the grid", number(width)) for width in given]
    limits.check_limit("ranks", math.prod(widths), limits.MAX_RANKS)
    return widths


_Grid = Annotated[list[int], read_by(_grid, Sequence[int] | int | str), Flag("XxYxZ")]


class Stencil(Generator):
    """A 27-point stencil: iterations of computation, a halo exchange and an all-reduce.

    The rank at (x, y, z) is x + X·y + X·Y·z. The grid does not wrap round.
    """

    positional = (
        "grid",
        "iterations",
        "compute_s",
        "face_size",
        "edge_size",
        "corner_size",
        "allreduce_size",
        "reduction_s",
        "condition_s",
    )
    instead_of_ranks = "grid"

    model: Annotated[str, one_of("paragraph", "native")] = "paragraph"
    """`native` is SuperSim's application: sends in random order, then a dissemination without reduction."""
    grid: _Grid | None = None
    """The ranks along one to three axes, such as 4x4x2."""
    ranks: Ranks | None = None
    """In place of a grid: so many ranks, as near a cube as they allow."""
    iterations: Count = 1
    """How often it all runs."""
    compute_s: Time = 1e-6
    """The time of the computation in each iteration."""
    face_size: Size = 800
    """Bytes to each neighbour across a face."""
    edge_size: Size = 80
    """Bytes to each neighbour across an edge."""
    corner_size: Size = 8
    """Bytes to each neighbour across a corner."""
    allreduce_size: Size = 8
    """Bytes of the all-reduce that ends an iteration."""
    reduction_s: Time = 0.0
    """The time to combine two full vectors."""
    condition_s: Time = 0.0
    """The time to test the loop's condition."""

    @model_validator(mode="after")
    def _fits_model(self) -> Self:
        if self.model == "native" and (self.reduction_s or self.condition_s):
            raise InputError(
                "the native stencil has no reduction and no condition, so reduction_s and condition_s must be 0"
            )
        return self

    def graph(self) -> Graph:
        return self._native() if self.model == "native" else self._paragraph()

    def halo(self, bytes_per_flit: int) -> HaloMatrix:
        """The exchange as a matrix of flits."""
        widths, bytes_per_flit = self._widths(), whole_number("bytes_per_flit", bytes_per_flit)
        matrix: HaloMatrix = [{} for _ in range(math.prod(widths))]
        for _, size, steps in _directions(self._sizes()):
            if size:
                for rank, neighbour in _neighbours(widths, steps):
                    matrix[rank][neighbour] = math.ceil(size / bytes_per_flit)
        return matrix

    def _paragraph(self) -> Graph:
        widths = self._widths()
        everyone = (tuple(range(math.prod(widths))),)

        # The order of these lines gives the instructions the ids that ParaGraph's generator gives them.
        build = Builder()
        loop = build.instruction("loop", "while")
        compute = build.instruction("compute", "delay", seconds=self.compute_s)
        exchange = build.instruction("exchange", "call", [compute])
        total = build.instruction("allreduce", "all-reduce", [exchange], groups=everyone)
        total.bytes_out = self.allreduce_size
        exchange.subroutines = (_exchange(build, widths, self._sizes()),)
        reduction = build.instruction("reduction", "delay", seconds=self.reduction_s)
        total.subroutines = (build.subroutine("reduction", [reduction]),)
        condition = build.instruction("loop_condition", "delay", seconds=self.condition_s)
        loop.subroutines = (
            build.subroutine("loop_body", [compute, exchange, total], count=self.iterations),
            build.subroutine("loop_cond", [condition], count=self.iterations),
        )
        graph = Graph("27-Point Stencil", build.subroutine("main", [loop]))
        validate(graph)
        return graph

    def _native(self) -> Graph:
        return native_stencil(
            self.halo(bytes_per_flit=1),  # in bytes, which the system rounds up to its flits
            bytes_per_flit=1,
            iterations=self.iterations,
            compute_s=self.compute_s,
            collective_flits=math.ceil(self.allreduce_size),
            send_order="random",
        )

    def _widths(self) -> list[int]:
        return [*(self.grid or _nearest_cube(self.ranks or 1)), 1, 1][:3]

    def _sizes(self) -> tuple[float, ...]:
        return self.face_size, self.edge_size, self.corner_size


def _nearest_cube(ranks: int) -> list[int]:
    divisors = [width for width in range(1, ranks + 1) if ranks % width == 0]
    grids = ([ranks // (y * z), y, z] for z in divisors for y in divisors if ranks % (y * z) == 0)
    return sorted(min(grids, key=sum), reverse=True)


def _exchange(build: Builder, widths: list[int], sizes: Sequence[float]) -> Subroutine:
    swaps: list[Instruction] = []
    for name, size, steps in _directions(sizes):
        groups = tuple((neighbour, rank, neighbour) for rank, neighbour in _neighbours(widths, steps))
        swaps.append(build.instruction(name, "sendrecv", bytes_in=size, bytes_out=size, groups=groups))
    return build.subroutine("exchange", [*swaps, build.instruction("root", "null", swaps)])


def _directions(sizes: Sequence[float]) -> Iterator[tuple[str, float, list[int]]]:
    """The name, message size and steps along x, y and z of each of the 26."""
    for (shared, choices), size in zip(_AXES_OF.items(), sizes, strict=True):
        for axes in choices:
            for signs in product(_STEP_OF, repeat=len(axes)):
                sign_of = dict(zip(axes, signs, strict=True))
                name = "".join(axis + sign for axis, sign in sign_of.items())
                steps = [_STEP_OF[sign_of[axis]] if axis in axes else 0 for axis in "xyz"]
                yield f"{shared}_{name}", size, steps


def _neighbours(widths: list[int], steps: list[int]) -> Iterator[tuple[int, int]]:
    """Each rank that has a neighbour in this direction, ascending, with that neighbour."""

    def rank_at(x: int, y: int, z: int) -> int:
        return x + widths[0] * (y + widths[1] * z)

    xs, ys, zs = (range(step < 0, width - (step > 0)) for width, step in zip(widths, steps, strict=True))
    distance = rank_at(*steps)
    for z, y, x in product(zs, ys, xs):
        rank = rank_at(x, y, z)
        yield rank, rank + distance
