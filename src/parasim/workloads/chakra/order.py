"""The order of a trace's nodes. They are numbered from 0 here, by ascending id."""

import heapq
from collections.abc import Hashable, Sequence
from graphlib import CycleError, TopologicalSorter

from parasim.errors import InputError
from parasim.workloads.chakra.records import Node

Waits = list[list[int]]  # for each node, those that it waits for


def dependencies(nodes: list[Node]) -> tuple[Waits, list[str]]:
    """What each node waits for, and what had to be ignored."""
    number_of: dict[int, int] = {}
    for number, node in enumerate(nodes):
        if number_of.setdefault(node.id, number) != number:
            raise InputError(f"{node}: another node has the same id")
    for node in nodes:
        if absent := [each for each in node.data_deps if each not in number_of]:
            raise InputError(
                f"{node} needs the data of node {absent[0]}, which is absent. Is the file cut short?"
            )
    data = [[number_of[each] for each in node.data_deps] for node in nodes]
    if cycle := _cycle(data):
        raise InputError("dependency cycle: " + " -> ".join(str(nodes[number]) for number in cycle[:12]))

    control = [[number_of[each] for each in node.ctrl_deps if each in number_of] for node in nodes]
    ignored = []
    if sum(map(len, control)) < sum(len(node.ctrl_deps) for node in nodes):
        ignored.append("control dependencies on nodes that are not in the file are ignored")
    both = [its_data + its_control for its_data, its_control in zip(data, control, strict=True)]
    if any(control) and _cycle(both):
        return data, [
            *ignored,
            "the control dependencies form a cycle, so only data dependencies are followed",
        ]
    return both, ignored


def in_order(waits: Waits, is_slow: Sequence[bool] | None = None) -> list[int]:
    """Each node after those that it waits for, the lowest first. A slow one ends only when no other can run."""
    slow = is_slow or [False] * len(waits)
    sorter, order = TopologicalSorter(dict(enumerate(waits))), []
    sorter.prepare()
    ready: list[tuple[bool, int]] = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, (slow[number], number))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order


def chain(waits: Waits, order: list[int], lanes: Sequence[Hashable]) -> None:
    """Make each node also wait for the one before it in its lane. None is no lane."""
    latest: dict[Hashable, int] = {}
    for number in order:
        if (lane := lanes[number]) is not None:
            if lane in latest:
                waits[number].append(latest[lane])
            latest[lane] = number


def _cycle(waits: Waits) -> list[int]:
    try:
        TopologicalSorter(dict(enumerate(waits))).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
