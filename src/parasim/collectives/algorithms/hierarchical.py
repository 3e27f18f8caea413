"""One algorithm within each node, and another across the nodes."""

import math

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.algorithm import Choice
from parasim.collectives.algorithms.nodes import Nodes
from parasim.collectives.algorithms.options import Count
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After
from parasim.errors import warn

OPCODES = ("all-reduce", "reduce-scatter", "all-gather", "broadcast", "reduce")
# What the nodes do before and after the collective across them: with a lane for each member, or by leaders.
_BY_LANES = {
    "all-reduce": ("reduce-scatter", "all-gather"),
    "reduce-scatter": ("reduce-scatter", None),
    "all-gather": (None, "all-gather"),
}
_BY_LEADERS = {
    "all-reduce": ("reduce", "broadcast"),
    "reduce": ("reduce", None),
    "broadcast": (None, "broadcast"),
}


def opcodes_with(within: Choice, across: Choice, ranks_per_node: int | None = None) -> tuple[str, ...]:
    possible = [each for each in OPCODES if _can(within, _BY_LANES, each) or _can(within, _BY_LEADERS, each)]
    return tuple(each for each in possible if each in across.opcodes)


def _can(within: Choice, stages: dict, opcode: str) -> bool:
    return opcode in stages and all(stage in (None, *within.opcodes) for stage in stages[opcode])


def hierarchical(
    schedule: Schedule, within: Choice, across: Choice, ranks_per_node: Count | None = None
) -> None:
    levels = _Levels(schedule, within, across, Nodes(schedule, ranks_per_node))
    sizes = {len(node) for node in levels.nodes}
    by_lanes, by_leaders = (_can(within, stages, schedule.opcode) for stages in (_BY_LANES, _BY_LEADERS))
    if by_lanes and len(sizes) == 1:
        levels.by_lanes(np.array(levels.nodes))
    elif by_leaders:
        levels.by_leaders()
    else:
        lanes = math.gcd(*sizes)
        warn(
            f"a hierarchical {schedule.opcode} with {within.name} needs equally many members on each node, "
            f"but they have {min(sizes)} to {max(sizes)}: it takes them as nodes of {lanes}"
        )
        levels.by_lanes(np.concatenate(levels.nodes).reshape(-1, lanes))


class _Levels:
    def __init__(self, schedule: Schedule, within: Choice, across: Choice, nodes: Nodes) -> None:
        self.schedule, self.within, self.across = schedule, within, across
        self.node_of, self.place_of, self.nodes = nodes.node_of, nodes.place_of, nodes.members

    def by_lanes(self, members: IntArray) -> None:
        """A row a node. Each column takes its own members' blocks across the nodes."""
        first, last = _BY_LANES[self.schedule.opcode]
        blocks = np.broadcast_to(members.T.ravel(), (len(members), members.size))
        after = self._within(first, members, blocks, None)
        after = self._across(members.T, members.T, after)
        self._within(last, members, blocks, after)

    def by_leaders(self) -> None:
        """The first member of each node takes the whole vector across."""
        first, last = _BY_LEADERS[self.schedule.opcode]
        sizes = sorted({len(node) for node in self.nodes})
        alike = [np.array([node for node in self.nodes if len(node) == size]) for size in sizes]
        whole = np.broadcast_to(self.schedule.positions, (len(self.nodes), self.schedule.n))
        reduced = [self._within(first, members, whole[: len(members)], None) for members in alike]
        after = self._across(np.array([[node[0] for node in self.nodes]]), whole[:1], reduced)
        for members in alike:
            self._within(last, members, whole[: len(members)], after)

    def _within(self, opcode: str | None, members: IntArray, blocks: IntArray, after: After) -> After:
        if opcode is None:
            return after
        return self._embed(self.within, opcode, self.place_of, members, blocks, after)

    def _across(self, members: IntArray, blocks: IntArray, after: After) -> After:
        return self._embed(self.across, self.schedule.opcode, self.node_of, members, blocks, after)

    def _embed(
        self, level: Choice, opcode: str, rank_of: IntArray, members: IntArray, blocks: IntArray, after: After
    ) -> After:
        """All rows run the schedule of the first, unless the level's algorithm looks at the system."""
        outer = self.schedule
        size = outer.size if blocks.shape[1] == outer.n else outer.size * blocks.shape[1] / outer.n

        def schedule_of(row: IntArray) -> Schedule:
            return level.schedule(opcode, rank_of[row].tolist(), size, lambda _: outer.system.of(row))

        first = schedule_of(members[0])
        if not first.uses_system:
            return outer.embed(first, members, blocks, after)
        return [
            outer.embed(inner, members[row : row + 1], blocks[row : row + 1], after)
            for row, inner in enumerate([first, *map(schedule_of, members[1:])])
        ]
