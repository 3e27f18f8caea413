"""The fabrics between a cluster's nodes: how many switches each takes, and which leaf each NIC is on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.system.cluster.nodes import Node
from parasim.system.links import Attachment, Channel
from parasim.system.topologies.clos import clos, most_leaves
from parasim.system.topologies.dragonfly import Tier, dragonfly
from parasim.system.topology import Topology

RAIL, RAIL_ONLY = "rail", "rail-only"
_RATIO_TOLERANCE = 0.005  # so that 1.33 is 4:3


class Wiring(NamedTuple):
    switches: Topology  # its ranks only mark the leaves, one on each
    leaf_of_rail: IntArray  # [node, rail]


class LeafPorts(NamedTuple):
    down: int
    up: int


@dataclass(frozen=True)
class Fabric(ABC):
    node: Node
    ports: int
    oversubscription: float

    @property
    @abstractmethod
    def most_nodes(self) -> int: ...

    @abstractmethod
    def wiring(self, nodes: int, channel: Channel) -> Wiring: ...

    def check_holds(self, nodes: int) -> None:
        if nodes <= self.most_nodes:
            return
        larger = range(self.ports + 1, limits.MAX_SWITCH_PORTS + 1)
        ports = next((each for each in larger if replace(self, ports=each).most_nodes >= nodes), None)
        fitting = [f"switch_ports={ports}"] if ports else []
        if self.most_nodes:
            fitting.append(f"nodes={self.most_nodes}")
            cause = f"holds at most {self.most_nodes:,} of these nodes, not {nodes:,}"
        else:
            ratios = sorted(range(1, self.ports), key=lambda ratio: abs(ratio - self.oversubscription))
            held = (each for each in ratios if replace(self, oversubscription=each).most_nodes >= nodes)
            fitting += [f"oversubscription={ratio}"] if (ratio := next(held, None)) else []
            whole = f", for GPUs of {self.node.nics_per_rail} NICs" * (self.node.nics_per_rail > 1)
            cause = f"cannot divide a leaf's ports in that ratio{whole}" if ratio else "has too few ports"
        raise InputError(
            f"a fabric of switches with {self.ports} ports, oversubscribed {self.oversubscription:g}:1, {cause}. "
            f"{' or '.join(fitting) or 'A lower oversubscription, with more ports,'} would fit"
        )

    def _in_order(self, nodes: int, per_leaf: int) -> IntArray:
        """The leaves fill up node by node."""
        return np.arange(nodes * self.node.rails).reshape(nodes, -1) // per_leaf


class _Tree(Fabric):
    """Only the leaves are oversubscribed."""

    @cached_property
    def leaf_ports(self) -> LeafPorts:
        """The most links down, in whole rails of a node, that leave room for the links up in that ratio."""
        step = self.node.nics_per_rail
        for down in range(self.ports // step * step, 0, -step):
            up = max(round(down / self.oversubscription), 1)
            if down + up <= self.ports and abs(down / up / self.oversubscription - 1) <= _RATIO_TOLERANCE:
                return LeafPorts(down, up)
        return LeafPorts(0, 0)

    @property
    def per_leaf(self) -> int:
        """The rails of nodes that end on one leaf."""
        return self.leaf_ports.down // self.node.nics_per_rail

    def _joined(self, leaf_of_rail: IntArray, channel: Channel, planes: int = 1) -> Wiring:
        """All leaves have the links up that the fullest needs, so that a small cluster keeps the ratio too."""
        down = np.bincount(leaf_of_rail.ravel()) * self.node.nics_per_rail
        uplinks = math.ceil(int(down.max()) * self.leaf_ports.up / self.leaf_ports.down)
        return Wiring(clos(planes, len(down) // planes, uplinks, self.ports, channel), leaf_of_rail)


class LeafSpine(_Tree):
    @property
    def most_nodes(self) -> int:
        return most_leaves(self.ports) * self.per_leaf // self.node.rails

    def wiring(self, nodes: int, channel: Channel) -> Wiring:
        return self._joined(self._in_order(nodes, self.per_leaf), channel)


class Rail(_Tree):
    """A block of nodes has a leaf for each rail, and the spines join them all."""

    @property
    def most_nodes(self) -> int:
        return most_leaves(self.ports) // self.node.rails * self.per_leaf

    def wiring(self, nodes: int, channel: Channel) -> Wiring:
        block = np.arange(nodes)[:, np.newaxis] // self.per_leaf
        return self._joined(block * self.node.rails + np.arange(self.node.rails), channel)


class RailOnly(_Tree):
    """Each rail is a network of its own: one switch, if that has the ports."""

    @property
    def most_nodes(self) -> int:
        return most_leaves(self.ports) * self.per_leaf

    def wiring(self, nodes: int, channel: Channel) -> Wiring:
        per_leaf = nodes if nodes * self.node.nics_per_rail <= self.ports else self.per_leaf
        block, rails = np.arange(nodes)[:, np.newaxis] // per_leaf, self.node.rails
        return self._joined(block + (block.max() + 1) * np.arange(rails), channel, planes=rails)


class Dragonfly(Fabric):
    """Balanced: a switch with p links to NICs is one of 2p in its group, and has p links to other groups."""

    @property
    def per_leaf(self) -> int:
        return (self.ports + 1) // 4 // self.node.nics_per_rail

    @property
    def members(self) -> int:
        return 2 * self.per_leaf * self.node.nics_per_rail

    @property
    def global_links(self) -> int:
        """Of a group."""
        return int(self.members * (self.members // 2) / self.oversubscription)

    @property
    def most_nodes(self) -> int:
        return (self.global_links + 1) * self.members * self.per_leaf // self.node.rails

    def wiring(self, nodes: int, channel: Channel) -> Wiring:
        leaf_of_rail = self._in_order(nodes, self.per_leaf)
        used = int(leaf_of_rail.max()) + 1
        groups, members = -(-used // self.members), min(used, self.members)
        switches = dragonfly(
            Tier(groups, max(self.global_links // max(groups - 1, 1), 1), lambda _: channel),
            Tier(members, (self.members - 1) // max(members - 1, 1), lambda _: channel),
            Attachment(1, 1, channel),
        )
        leaves = range(groups * members)
        names = [f"leaf{leaf}" for leaf in leaves]
        return Wiring(replace(switches, switch_names=names, tiers={"leaf": leaves}), leaf_of_rail)


FABRICS: dict[str, type[Fabric]] = {
    RAIL: Rail,
    "leaf-spine": LeafSpine,
    RAIL_ONLY: RailOnly,
    "dragonfly": Dragonfly,
}
