"""Where the members of a group are. As in NCCL, a *node* is a scale-up domain, even one of several servers."""

from collections.abc import Hashable

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.collectives.libraries.nccl.hardware import Hardware
from parasim.collectives.system_view import SystemView
from parasim.errors import InputError

_MOST_NICS = 16  # that a node's rings use: more would overfill a GPU's links


def hardware_of(view: SystemView) -> Hardware:
    if view.hardware is None:
        raise InputError("it needs a GPU cluster, such as dgx-h100")
    return view.hardware


def _nodes_and_slots(view: SystemView) -> tuple[IntArray, IntArray]:
    """Nodes are numbered in the order of their first members. A slot is a GPU's place in its domain."""
    _, first, domain = np.unique(view.domain, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[domain], view.position % hardware_of(view).gpus_per_domain


def layout_key(view: SystemView) -> Hashable:
    """Groups of one system with the same key have the same schedules."""
    return np.concatenate(_nodes_and_slots(view)).tobytes()


class Layout:
    """`members` lists the positions node by node, and within a node by slot. A member's *place* counts there."""

    def __init__(self, view: SystemView) -> None:
        self.hardware = hardware_of(view)
        self.node_of, self.slot_of = _nodes_and_slots(view)
        self.nic_of = np.array(self.hardware.nic_of_gpu)[self.slot_of]
        self.members = np.lexsort([self.slot_of, self.node_of])
        self.counts = np.bincount(self.node_of)
        self.firsts = offsets(self.counts)[:-1]
        self.ranks, self.nodes, self.gpus = len(self.members), len(self.counts), int(self.counts.max())

        node, nic = self.node_of[self.members], self.nic_of[self.members]
        (leaders,) = np.nonzero(np.diff(node, prepend=-1) | np.diff(nic, prepend=-1))  # the first at each NIC
        nics_of_node = np.bincount(node[leaders])
        self.nics = min(int(nics_of_node.min()), _MOST_NICS)  # in use on each node
        self.most_nics = min(int(nics_of_node.max()), _MOST_NICS)  # that the fullest node could use
        chosen = offsets(nics_of_node)[:-1] + np.arange(self.nics)[:, np.newaxis]
        self.place_at_nic = leaders[chosen] - self.firsts  # [NIC, node]

    @property
    def by_nodes(self) -> int:
        """The index into NCCL's figures for one node, for two and for more."""
        return min(self.nodes, 3) - 1

    def tours(self, start: IntArray, step: int = 1, turn_round: bool = False) -> IntArray:
        """A row for each row of `start` [path, node]: all members, node by node, each node's from that place on.

        On a mesh they zigzag, so that paths with different starts use different links. With `turn_round`, odd
        nodes run backwards: they are entered on the rail by which the node before is left.
        """
        node = self.node_of[self.members]
        count, turn = self.counts[node], np.arange(self.ranks) - self.firsts[node]
        if turn_round:
            turn = np.where(node % 2, count - 1 - turn, turn)
        ahead = zigzag(turn) if self.hardware.is_mesh else step * turn
        return self.members[self.firsts[node] + (start[:, node] + ahead) % count]


def zigzag(turn: IntArray) -> IntArray:
    """0, 1, -1, 2, -2 and so on."""
    return (turn + 1) // 2 * np.where(turn % 2, 1, -1)
