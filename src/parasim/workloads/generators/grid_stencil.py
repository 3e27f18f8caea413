"""The 27-point stencil: each rank of a 3-D grid exchanges a halo with its neighbours, up to 26."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import product

from parasim import limits
from parasim.errors import InputError
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.validate import validate
from parasim.io.units import parse_size, parse_time, whole_number
from parasim.workloads.generators.halo_matrix import HaloMatrix

# What a rank shares with a neighbour, and the axes along which they differ, in ParaGraph's order.
_AXES_OF = {"face": ("x", "y", "z"), "edge": ("xy", "yz", "zx"), "corner": ("xyz",)}
_STEP_OF = {"n": -1, "p": 1}


def stencil(
    grid: Sequence[int],
    iterations: int = 1,
    compute_s: float | str = 1e-6,
    face_size: float | str = 800,
    edge_size: float | str = 80,
    corner_size: float | str = 8,
    allreduce_size: float | str = 8,
    reduction_s: float | str = 0.0,
    condition_s: float | str = 0.0,
) -> Graph:
    """`iterations` times: compute, exchange halos, all-reduce over all ranks, and test the loop's condition.

    `grid` is the widths (X, Y, Z), and the rank at (x, y, z) is x + X·y + X·Y·z. The grid does not wrap
    round. Sizes are the bytes of one message.
    """
    widths, iterations = _widths(grid), whole_number("iterations", iterations)
    everyone = (tuple(range(math.prod(widths))),)

    # The order of these lines gives the instructions the ids that ParaGraph's generator gives them.
    build = Builder()
    loop = build.instruction("loop", "while")
    compute = build.instruction("compute", "delay", seconds=parse_time(compute_s, "compute_s"))
    exchange = build.instruction("exchange", "call", [compute])
    total = build.instruction("allreduce", "all-reduce", [exchange], groups=everyone)
    total.bytes_out = parse_size(allreduce_size)
    exchange.subroutines = (_exchange(build, widths, (face_size, edge_size, corner_size)),)
    reduction = build.instruction("reduction", "delay", seconds=parse_time(reduction_s, "reduction_s"))
    total.subroutines = (build.subroutine("reduction", [reduction]),)
    condition = build.instruction("loop_condition", "delay", seconds=parse_time(condition_s, "condition_s"))
    loop.subroutines = (
        build.subroutine("loop_body", [compute, exchange, total], count=iterations),
        build.subroutine("loop_cond", [condition], count=iterations),
    )
    graph = Graph("27-Point Stencil", build.subroutine("main", [loop]))
    validate(graph)
    return graph


def stencil_halo(
    grid: Sequence[int],
    face_size: float | str,
    edge_size: float | str,
    corner_size: float | str,
    bytes_per_flit: int,
) -> HaloMatrix:
    """The exchange of `stencil` as a matrix of flits."""
    widths, bytes_per_flit = _widths(grid), whole_number("bytes_per_flit", bytes_per_flit)
    matrix: HaloMatrix = [{} for _ in range(math.prod(widths))]
    for _, size, steps in _directions((face_size, edge_size, corner_size)):
        if size:
            for rank, neighbour in _neighbours(widths, steps):
                matrix[rank][neighbour] = math.ceil(size / bytes_per_flit)
    return matrix


def _widths(grid: Sequence[int]) -> list[int]:
    if (
        isinstance(grid, str | bytes | Mapping | Set)
        or not hasattr(grid, "__len__")
        or not 1 <= len(grid) <= 3
    ):
        raise InputError(f"a stencil's grid is one to three widths, such as (4, 4, 2), not {grid!r}")
    widths = [whole_number("a width of the grid", width) for width in grid]
    limits.check_limit("ranks", math.prod(widths), limits.MAX_RANKS)
    return widths + [1] * (3 - len(widths))


def _exchange(build: Builder, widths: list[int], sizes: Sequence[float | str]) -> Subroutine:
    swaps: list[Instruction] = []
    for name, size, steps in _directions(sizes):
        groups = tuple((neighbour, rank, neighbour) for rank, neighbour in _neighbours(widths, steps))
        swaps.append(build.instruction(name, "sendrecv", bytes_in=size, bytes_out=size, groups=groups))
    return build.subroutine("exchange", [*swaps, build.instruction("root", "null", swaps)])


def _directions(sizes: Sequence[float | str]) -> Iterator[tuple[str, float, list[int]]]:
    """The name, message size and steps along x, y and z of each of the 26."""
    for (shared, choices), size in zip(_AXES_OF.items(), sizes, strict=True):
        for axes in choices:
            for signs in product(_STEP_OF, repeat=len(axes)):
                sign_of = dict(zip(axes, signs, strict=True))
                name = "".join(axis + sign for axis, sign in sign_of.items())
                steps = [_STEP_OF[sign_of[axis]] if axis in axes else 0 for axis in "xyz"]
                yield f"{shared}_{name}", parse_size(size), steps


def _neighbours(widths: list[int], steps: list[int]) -> Iterator[tuple[int, int]]:
    """Each rank that has a neighbour in this direction, ascending, with that neighbour."""

    def rank_at(x: int, y: int, z: int) -> int:
        return x + widths[0] * (y + widths[1] * z)

    xs, ys, zs = (range(step < 0, width - (step > 0)) for width, step in zip(widths, steps, strict=True))
    distance = rank_at(*steps)
    for z, y, x in product(zs, ys, xs):
        rank = rank_at(x, y, z)
        yield rank, rank + distance
