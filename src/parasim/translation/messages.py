"""Matching the graph's own sends and receives across ranks."""

from collections import defaultdict

from parasim.graph.ir import Group
from parasim.translation.program import Kind, Program
from parasim.translation.skeleton import MessageEnd


class Messages:
    """Those of one source, destination and tag match in order."""

    def __init__(self) -> None:
        self._channels: dict[tuple[int, int, int], tuple[list[int], list[int]]] = defaultdict(
            lambda: ([], [])
        )
        self.unowned: list[int] = []

    def add(self, end: MessageEnd, first_node: int, rank: int, group: Group) -> None:
        """In every form of group the source comes first and the destination last."""
        if end.kind == Kind.SEND:
            self._channels[rank, group[-1], end.instruction.tag][0].append(first_node + end.node)
        else:
            self._channels[group[0], rank, end.instruction.tag][1].append(first_node + end.node)

    def connect(self, program: Program) -> None:
        program.kind[self.unowned] = Kind.JOIN
        program.bytes[self.unowned] = 0
        for (source, destination, _), (sends, receives) in self._channels.items():
            for node in sends:
                program.peer[node] = destination
            for node in receives:
                program.peer[node] = source
            for send, receive in zip(sends, receives, strict=False):
                program.partner[send], program.partner[receive] = receive, send
