"""How long one communication takes with the network to itself."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from parasim.engines.result import Result
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, SharedGroups
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.stream import Stream
from parasim.system.bound import bandwidth_bound
from parasim.system.placement import place
from parasim.system.system import System
from parasim.workloads.training.actions import Action, Communicate
from parasim.workloads.training.parallel.mesh import NEXT, Mesh
from parasim.workloads.training.writing import write

Simulate = Callable[[Graph | RankGraphs], Result]
Seconds = Callable[[Communicate, Mesh], float]


class Timing:
    """`least_s` follows from the links' rates, and `alone_s` from a simulation. Both remember their answers."""

    def __init__(self, system: System, ranks: int, simulate: Simulate, seed: int) -> None:
        self._system, self._simulate = system, simulate
        self._position = place(system.placement, ranks, system.ranks, seed)
        self._seconds_a_byte: dict[object, float] = {}
        self._simulated: dict[object, float] = {}

    def least_s(self, action: Communicate, mesh: Mesh) -> float:
        if (key := (action.opcode, mesh.axes[action.axis])) not in self._seconds_a_byte:
            groups = [self._position[np.array(group)] for group in _groups(action, mesh)]
            bound = bandwidth_bound(self._system, action.opcode, groups, 1.0, in_switches=True)
            self._seconds_a_byte[key] = bound.seconds
        return self._seconds_a_byte[key] * action.bytes

    def alone_s(self, action: Communicate, mesh: Mesh) -> float:
        members = mesh.axes.get(action.axis) or mesh.stage_ranks
        if (key := (action.opcode, members, action.bytes, bool(action.pair_sizes))) not in self._simulated:
            actions: list[Action] = [action]
            if action.opcode == "send":
                actions.append(replace(action, opcode="recv"))
            main, groups = Stream(Builder()), SharedGroups(_groups(action, mesh))
            write(actions, main, lambda *_: groups)
            self._simulated[key] = float(
                self._simulate(Graph("alone", main.subroutine("main"))).finish_s.max()
            )
        return self._simulated[key]


def _groups(action: Communicate, mesh: Mesh) -> tuple[Group, ...]:
    """The first group of the axis, and those that are interleaved with it."""
    groups = mesh.groups(NEXT if action.opcode == "send" else action.axis, action.opcode, 0)
    return groups[: mesh.axes[action.axis].stride] if action.axis in mesh.axes else groups
