"""Resources, such as a device or a process group, which serve one instruction at a time.

A delay or a collective of the entry subroutine asks for one by being bonded to a null named `resource NAME`.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from parasim.errors import DeadlockError
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Instruction

_PREFIX = "resource "
_USERS = ir.TIMED_OPCODES | ir.COLLECTIVE_OPCODES
_STEPS_SHOWN = 8

Place = tuple[int, Instruction]  # with its graph's processor id


def bond_to_resources(build: Builder, users: Iterable[tuple[Instruction, str]]) -> list[Instruction]:
    """Bond each instruction to the resource of that name. Returns the nulls that stand for them."""
    nulls: dict[str, Instruction] = {}
    for instruction, name in users:
        if name not in nulls:
            nulls[name] = build.instruction(_PREFIX + name, "null")
        instruction.bonded_id = nulls[name].id
    return list(nulls.values())


def resource_names(graph: Graph) -> dict[int, str]:
    """The resource of each instruction that has one, by id."""
    instructions = graph.entry.instructions
    names = {
        each.id: each.name.removeprefix(_PREFIX)
        for each in instructions
        if each.opcode == "null" and each.name.startswith(_PREFIX)
    }
    return {
        each.id: names[each.bonded_id]
        for each in instructions
        if each.bonded_id in names and each.opcode in _USERS
    }


class JointOrder:
    """What waits for what in the entry subroutines of all ranks. A collective is one step for all its members."""

    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._steps: list[list[Place]] = []
        self._sorter: TopologicalSorter[int] = TopologicalSorter()
        self._collectives: dict[Hashable, int] = {}
        self._messages: defaultdict[Hashable, dict[str, int]] = defaultdict(dict)
        for graph in graphs:
            self._add(graph)
        for ends in self._messages.values():
            if len(ends) == 2:
                self._sorter.add(ends["recv"], ends["send"])
        try:
            self._sorter.prepare()
        except CycleError as error:
            raise DeadlockError(self._described(error.args[1][::-1])) from None

    def by_earliest_start(self) -> list[Place]:
        """As they would start if communication took no time and no resource were ever busy."""
        ordered, now = [], 0.0
        running: list[tuple[float, int]] = []
        while self._sorter.is_active():
            for step in sorted(self._sorter.get_ready()):
                ordered += self._steps[step]
                heapq.heappush(running, (now + self._steps[step][0][1].seconds, step))
            now, step = heapq.heappop(running)
            self._sorter.done(step)
        return ordered

    def _add(self, graph: Graph) -> None:
        rank, step_of = graph.processor_id, {}
        met: Counter[Hashable] = Counter()
        for each in graph.entry.instructions:
            step = len(self._steps)
            if each.groups:
                channel = (each.opcode, each.groups, each.tag)
                met[channel] += 1
                if each.opcode in ir.COLLECTIVE_OPCODES:
                    step = self._collectives.setdefault((channel, met[channel]), step)
                elif each.opcode in ("send", "recv"):
                    ends = (rank, each.groups[0][0])[:: 1 if each.opcode == "send" else -1]
                    self._messages[ends, each.tag, met[channel]][each.opcode] = step
            if step == len(self._steps):
                self._steps.append([])
            self._steps[step].append((rank, each))
            step_of[each.id] = step
        for each in graph.entry.instructions:
            self._sorter.add(step_of[each.id], *(step_of[operand] for operand in each.operand_ids))

    def _described(self, cycle: list[int]) -> str:
        places = [self._steps[step][0] for step in cycle[1:]]
        names = [f"{each.name!r:.60} ({each.opcode} of rank {rank})" for rank, each in places if each.groups]
        shown = [*names, *names[:1]][:_STEPS_SHOWN]
        return "the ranks wait for each other in a cycle: " + " waits for ".join(shown)


def with_fixed_order(graphs: Mapping[int, Graph]) -> dict[int, Graph]:
    """Copies without resources, in which the users of each wait for each other in one order."""
    names = {graph.processor_id: resource_names(graph) for graph in graphs.values()}
    copies = {
        rank: replace(
            graph, entry=replace(graph.entry, instructions=[*map(replace, graph.entry.instructions)])
        )
        for rank, graph in graphs.items()
    }
    latest: dict[Hashable, int] = {}
    for rank, each in JointOrder(copies.values()).by_earliest_start():
        if each.id in names[rank]:
            resource = (rank, names[rank][each.id], each.groups)
            if resource in latest and latest[resource] not in each.operand_ids:
                each.operand_ids += (latest[resource],)
            latest[resource], each.bonded_id = each.id, 0
    return copies
