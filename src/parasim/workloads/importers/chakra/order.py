"""The order of a trace's nodes. They are numbered from 0 here, by ascending id."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from parasim.errors import InputError
from parasim.workloads.importers.chakra.records import Node, NodeType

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


def in_order(waits: Waits, wanted: Iterable[int]) -> list[int]:
    """The wanted nodes in their order, except that each follows all that it waits for, which is listed too."""
    order, seen = [], [False] * len(waits)
    stack = [(-1, iter(wanted))]
    while stack:
        number = next((number for number in stack[-1][1] if not seen[number]), None)
        if number is None:
            order.append(stack.pop()[0])
        else:
            seen[number] = True
            stack.append((number, iter(sorted(waits[number]))))
    return order[:-1]


def with_streams(nodes: list[Node], waits: Waits) -> tuple[Waits, list[str]]:
    """Each node of a stream also waits for the one launched before it. With what had to be ignored."""
    if not (streams := _streams(nodes)):
        return waits, []
    place = {number: place for place, number in enumerate(in_order(waits, range(len(nodes))))}

    def as_launched(stream: list[int]) -> list[int]:
        launch = {
            number: max((place[each] for each in waits[number] if nodes[each].is_on_host), default=-1)
            for number in stream
        }
        return stream if -1 in launch.values() else sorted(stream, key=launch.__getitem__)

    chained = _chained(waits, map(as_launched, streams))
    if not _cycle(chained):
        return chained, []
    return _chained(waits, (sorted(stream, key=place.__getitem__) for stream in streams)), [
        "a node waits for a later one of its stream, so streams run in the order of their dependencies"
    ]


def reaches(waits: Waits, later: Sequence[bool]) -> list[bool]:
    """Which nodes some of the `later` ones wait for, directly or not."""
    starts = (earlier for number, is_later in enumerate(later) if is_later for earlier in waits[number])
    reached = set(in_order(waits, starts))
    return [number in reached for number in range(len(waits))]


def _streams(nodes: list[Node]) -> list[list[int]]:
    """Older converters give a kernel's stream as its `tid`. Some give it the host's thread there."""
    threads = {str(node.attributes.get("tid")) for node in nodes if node.is_on_host}
    streams: defaultdict[Hashable, list[int]] = defaultdict(list)
    for number, node in enumerate(nodes):
        if node.is_on_host or node.type <= NodeType.METADATA:
            continue
        if "stream" in node.attributes:
            streams[str(node.attributes["stream"])].append(number)
        elif threads and "tid" in node.attributes and (thread := str(node.attributes["tid"])) not in threads:
            streams[thread].append(number)
    return list(streams.values())


def _chained(waits: Waits, chains: Iterable[list[int]]) -> Waits:
    chained = list(waits)
    for chain in chains:
        for earlier, later in pairwise(chain):
            chained[later] = [*waits[later], earlier]
    return chained


def _cycle(waits: Waits) -> list[int]:
    if all(earlier < number for number, its_waits in enumerate(waits) for earlier in its_waits):
        return []  # the usual case, and far quicker to see
    try:
        TopologicalSorter(dict(enumerate(waits))).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
