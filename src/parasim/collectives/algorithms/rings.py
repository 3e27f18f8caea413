"""Algorithms that treat the whole group as one ring or line."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.algorithms.options import Count, widths
from parasim.collectives.grid import Grid
from parasim.collectives.parts import NOTHING, WHOLE
from parasim.collectives.schedule import Schedule
from parasim.errors import warn

TwoWidths = Annotated[tuple[Count, ...], Field(min_length=2, max_length=2), BeforeValidator(widths)]


class Barrier(TypedDict):
    algorithm: Literal["centralized"]


def unidir_ring(schedule: Schedule, barrier: Barrier | None = None) -> None:
    _along(schedule, schedule.positions, lines.unidir_ring, barrier)


def bidir_ring(schedule: Schedule, barrier: Barrier | None = None) -> None:
    _along(schedule, schedule.positions, lines.bidir_ring, barrier)


def mesh_1d(schedule: Schedule, as_published: bool = False, barrier: Barrier | None = None) -> None:
    _along(schedule, schedule.positions, mesh_phase(as_published), barrier)


def ring_2d_grid(
    schedule: Schedule,
    dimension_widths: TwoWidths,
    concentration: Count = 1,
    barrier: Barrier | None = None,
) -> None:
    """A bidirectional ring that passes only between neighbouring routers."""
    place, x, y = Grid(dimension_widths, concentration).coordinates(schedule.ranks)
    columns, rows = dimension_widths
    if columns % 2 and not rows % 2:
        x, y, columns, rows = y, x, rows, columns
    # Snake through the columns above row 0, then come home along it. With two odd widths the snake
    # ends at the top, and reaches row 0 over a wrap-around link.
    snake = x * (rows - 1) + np.where(x % 2, rows - y, y)
    homeward = np.where(x, columns * rows - x, 0)
    _along(schedule, np.lexsort([place, np.where(y, snake, homeward)]), lines.bidir_ring, barrier)


def dissemination(schedule: Schedule) -> None:
    me, n = schedule.positions, schedule.n
    part, reduce = (NOTHING, False) if schedule.opcode == "barrier" else (WHOLE, True)
    if reduce and n & (n - 1):
        warn(
            f"dissemination on {n} ranks counts some contributions twice: right for a maximum, not for a sum"
        )
    step = None
    for distance in lines.powers_of_two_below(n):
        step = schedule.send(me, (me - distance) % n, part, reduce=reduce, after=step)


def centralized(schedule: Schedule) -> None:
    lines.centralized_barrier(schedule, schedule.positions[np.newaxis], None)


def null(schedule: Schedule) -> None:
    """No messages: the program's time if the collective were free."""
    warn("null is not a correct all-reduce: it sends nothing, to show the time if the collective were free")


def mesh_phase(as_published: bool) -> lines.Phase:
    return lines.published_mesh if as_published else lines.mesh


def _along(schedule: Schedule, members: IntArray, phase: lines.Phase, barrier: Barrier | None) -> None:
    line = lines.Lines.single(members)
    after = lines.centralized_barrier(schedule, line.members, None) if barrier else None
    phases = lines.phases(schedule.opcode)
    if not lines.is_a_ring(phase):
        schedule.expect(len(phases) * line.length * (line.length - 1))
    for reduce in phases:
        after = phase(schedule, line, reduce, after)
