"""Matching the graph's own sends and receives across ranks."""

import numpy as np

from parasim.arrays import IntArray
from parasim.graph.ir import Group
from parasim.translation.program import Kind, Program
from parasim.translation.skeleton import MessageEnd


class Messages:
    """Those of one source, destination and tag match in order."""

    def __init__(self) -> None:
        # An end is its source, its destination, its tag's number and its node.
        self._single: list[int] = []
        self._blocks: list[IntArray] = []
        self._tags: dict[int, int] = {}
        self.unowned: list[int] = []

    def add(self, end: MessageEnd, first_node: int, rank: int, group: Group) -> None:
        """In every form of group the source comes first and the destination last."""
        pair = (rank, group[-1]) if end.kind == Kind.SEND else (group[0], rank)
        self._single += *pair, self._tag_of(end), first_node + end.node

    def add_pairs(self, end: MessageEnd, first_nodes: IntArray, pairs: IntArray) -> None:
        """For each row of a source and a destination. `first_nodes` go by rank."""
        block = np.empty((len(pairs), 4), np.int32)
        block[:, :2], block[:, 2] = pairs, self._tag_of(end)
        block[:, 3] = first_nodes[pairs[:, 0 if end.kind == Kind.SEND else 1]] + end.node
        self._blocks.append(block)

    def connect(self, program: Program) -> None:
        if not (self._single or self._blocks or self.unowned):
            return
        program.kind[self.unowned] = Kind.JOIN
        program.bytes[self.unowned] = 0
        ends = np.concatenate([np.array(self._single, np.int32).reshape(-1, 4), *self._blocks])
        source, destination, tag, node = ends.T
        is_send = program.kind[node] == Kind.SEND
        program.peer[node] = np.where(is_send, destination, source)

        # Each channel has its sends and then its receives.
        order = np.lexsort([~is_send, tag, destination, source])
        ends, is_send = ends[order], is_send[order]
        channel = np.diff(ends[:, :3], axis=0, prepend=ends[:1, :3]).any(axis=1).cumsum()
        (sends,) = np.nonzero(is_send)
        receives = sends + np.bincount(channel[sends])[channel[sends]]
        is_matched = np.append(channel, -1).take(receives, mode="clip") == channel[sends]
        sends, receives = ends[sends[is_matched], 3], ends[receives[is_matched], 3]
        program.partner[sends], program.partner[receives] = receives, sends

    def _tag_of(self, end: MessageEnd) -> int:
        return self._tags.setdefault(end.instruction.tag, len(self._tags))
