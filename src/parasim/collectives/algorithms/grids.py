"""Algorithms that work along the axes of a torus or mesh, one stream of the data for each dimension."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.algorithms import lines
from parasim.collectives.algorithms.options import Count, widths
from parasim.collectives.algorithms.rings import Barrier, mesh_phase
from parasim.collectives.grid import Grid
from parasim.collectives.parts import Part, block
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After
from parasim.errors import InputError

Widths = Annotated[
    tuple[Count, ...], Field(min_length=1, max_length=limits.MAX_DIMENSIONS), BeforeValidator(widths)
]
_LOCAL = 0  # the axis of the ranks on one router


def torus(
    schedule: Schedule,
    dimension_widths: Widths,
    concentration: Count = 1,
    integrated_local_exchange: bool = False,
    barrier: Barrier | None = None,
) -> None:
    stages = _Stages(schedule, Grid(dimension_widths, concentration), lines.bidir_ring, barrier)
    stages.run(lines.phases(schedule.opcode), integrated_local_exchange)


def mesh(
    schedule: Schedule,
    dimension_widths: Widths,
    concentration: Count = 1,
    integrated_local_exchange: bool = False,
    as_published: bool = False,
    barrier: Barrier | None = None,
) -> None:
    stages = _Stages(schedule, Grid(dimension_widths, concentration), mesh_phase(as_published), barrier)
    stages.run(lines.phases(schedule.opcode), integrated_local_exchange)


def torus_scatter_allgather(schedule: Schedule, dimension_widths: Widths, concentration: Count = 1) -> None:
    _scatter_allgather(schedule, Grid(dimension_widths, concentration), lines.bidir_ring)


def mesh_scatter_allgather(schedule: Schedule, dimension_widths: Widths, concentration: Count = 1) -> None:
    _scatter_allgather(schedule, Grid(dimension_widths, concentration), lines.mesh)


def _scatter_allgather(schedule: Schedule, grid: Grid, phase: lines.Phase) -> None:
    """A broadcast that leaves the root on all of its links, and goes on along the axes. A reduce mirrors it."""
    stages, others = _Stages(schedule, grid, phase, barrier=None), schedule.positions[1:]
    shares = block(others, schedule.n)
    if schedule.opcode == "broadcast":
        stages.run([False], integrated=True, after=schedule.send(0, others, shares))
    else:
        schedule.send(others, 0, shares, after=stages.run([True], integrated=True))


class _Stages:
    def __init__(self, schedule: Schedule, grid: Grid, phase: lines.Phase, barrier: Barrier | None) -> None:
        self.schedule, self.phase, self.barrier = schedule, phase, barrier
        self.coordinates = grid.coordinates(schedule.ranks)
        self.axes = set(range(len(self.coordinates)))
        if not grid.holds_as_block(schedule.ranks):
            raise InputError(
                f"the group does not fit the {grid}: it must be every combination of some places on a "
                "router, some columns and some rows. A ring algorithm takes any group"
            )

    def run(self, phases: list[bool], integrated: bool, after: After = None) -> After:
        if not lines.is_a_ring(self.phase):
            self.schedule.expect(len(phases) * self.steps_of_a_phase(integrated) * self.schedule.n)
        for reduce in phases:
            if reduce and not integrated:
                after = self.stage({_LOCAL}, set(), reduce, (0, 1), after)
            after = [self.stream(index, reduce, integrated, after) for index in range(len(self.axes) - 1)]
            if not reduce and not integrated:
                after = self.stage({_LOCAL}, self.axes - {_LOCAL}, reduce, (0, 1), after)
        return after

    def steps_of_a_phase(self, integrated: bool) -> int:
        """Over all streams. Each dimension takes in the local exchange in one of them, if that is integrated."""
        local, *lengths = (len(np.unique(along)) for along in self.coordinates)
        return len(lengths) * (sum(lengths) - len(lengths)) + (local - 1) * (
            sum(lengths) if integrated else 1
        )

    def stream(self, index: int, reduce: bool, integrated: bool, after: After) -> After:
        """Stream `index` starts on that dimension, so that the streams keep to different links."""
        dimensions = len(self.axes) - 1
        order = [{1 + (index + turn) % dimensions} for turn in range(dimensions)]
        if integrated:
            order[0 if reduce else -1].add(_LOCAL)
        done = {_LOCAL} if reduce and not integrated else set()
        for axes in order:
            after = self.stage(axes, done, reduce, (index, dimensions), after)
            done = done | axes
        return after

    def stage(
        self, axes: set[int], done: set[int], reduce: bool, lane: tuple[int, int], after: After
    ) -> After:
        line_of = self.classes(self.axes - axes)
        members = np.argsort(line_of, kind="stable").reshape(line_of.max() + 1, -1)
        if members.shape[1] == 1:
            return after
        if self.barrier:
            after = lines.centralized_barrier(self.schedule, members, after)
        share_of = self.classes(done | axes if reduce else self.axes - done)
        return self.phase(self.schedule, lines.Lines(members, Part(share_of, 0).lane(*lane)), reduce, after)

    def classes(self, axes: Iterable[int]) -> IntArray:
        """Numbers from 0 for the positions, equal where they agree on all of `axes`."""
        code = np.zeros(self.schedule.n, np.int64)
        for axis in axes:
            code = code * (self.coordinates[axis].max() + 1) + self.coordinates[axis]
        return np.unique(code, return_inverse=True)[1]
