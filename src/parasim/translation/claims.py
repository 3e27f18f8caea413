"""Telling a program's ACQUIRE and RELEASE nodes which resource they stand for, and who acquires it with whom."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from parasim.arrays import IntArray
from parasim.graph.ir import Group
from parasim.translation.program import Program
from parasim.translation.skeleton import Claim


class Claims:
    """A computation's resource is its rank's own. A collective's belongs to the group, which takes it together."""

    def __init__(self) -> None:
        self._resources = 0
        self._first_resource: dict[Hashable, int] = {}
        self._leaders: dict[Hashable, int] = {}
        # The nodes that acquire and those that release, their resources and their leaders.
        self._rows: list[tuple[IntArray | int, ...]] = []

    def add_rank(self, claims: list[Claim], rank: int, first_node: int) -> None:
        met: Counter[Hashable] = Counter()
        for instruction, name, acquire, release in claims:
            resource = self._number((name, instruction.groups or rank))
            leader = first_node + acquire
            if instruction.groups:
                met[resource, instruction.tag] += 1
                meeting = (resource, instruction.tag, met[resource, instruction.tag])
                leader = self._leaders.setdefault(meeting, leader)
            self._rows.append((first_node + acquire, first_node + release, resource, leader))

    def add_composite(self, claims: list[Claim], first_nodes: IntArray) -> None:
        ranks = np.arange(len(first_nodes))
        owners: dict[tuple[Group, ...], IntArray] = {}
        for instruction, name, acquire, release in claims:
            if instruction.groups not in owners:
                owners[instruction.groups] = ranks.copy()
                for group in instruction.groups:
                    owners[instruction.groups][list(group)] = group[0]
            owner = owners[instruction.groups]
            resource = self._number((name, instruction.groups), count=len(ranks)) + owner
            leader = first_nodes[owner] + acquire
            self._rows.append((first_nodes + acquire, first_nodes + release, resource, leader))

    def connect(self, program: Program) -> None:
        if self._rows:
            acquires, releases, resources, leaders = np.array(self._rows).swapaxes(0, 1)
            program.parameter[acquires] = program.parameter[releases] = resources
            program.partner[acquires] = leaders

    def _number(self, key: Hashable, count: int = 1) -> int:
        """The first of `count` resources that go by this key."""
        if key not in self._first_resource:
            self._first_resource[key] = self._resources
            self._resources += count
        return self._first_resource[key]
