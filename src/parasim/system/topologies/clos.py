"""Leaves under spines, and under cores if need be, with as few switches as their ports allow."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.system.links import NO_LINK, Attachment, Channel, LinkList
from parasim.system.routing.candidates import NEXT_DIGIT, Candidates, SetList
from parasim.system.routing.rule_table import RuleTable, within
from parasim.system.topology import Topology

_ABSENT = -1


class Joint(NamedTuple):
    """The links between two tiers."""

    up: IntArray  # [group, switch below, link]
    down: IntArray  # [group, switch above, switch below, parallel link]


def most_leaves(ports: int) -> int:
    """Of three tiers: a core has a port for each pod, and a spine turns half of its ports to the leaves."""
    return ports * (ports // 2)


def clos(planes: int, leaves: int, uplinks: int, ports: int, channel: Channel) -> Topology:
    """`planes` networks that do not touch, each of so many leaves. A leaf holds one rank."""
    return _Clos(planes, leaves, uplinks, ports, channel).topology


def _fewest_above(below: int, uplinks: int, ports: int) -> int:
    """Each switch below has equally many links to each one above, so that spraying loads them alike."""
    counts = range(1, uplinks + 1)
    return next(count for count in counts if uplinks % count == 0 and below * uplinks <= count * ports)


class _Clos:
    """A pod is the leaves under the same spines. Spine j of every pod leads to the j-th group of cores."""

    def __init__(self, planes: int, leaves: int, uplinks: int, ports: int, channel: Channel) -> None:
        self.leaves, self.channel = leaves, channel
        self.pod_leaves = leaves if leaves <= ports else ports // 2
        pods = -(-leaves // self.pod_leaves)
        pod_spines = uplinks if pods > 1 else _fewest_above(leaves, uplinks, ports) if leaves > 1 else 0
        group_cores = _fewest_above(pods, self.pod_leaves, ports) if pods > 1 else 0
        first_spine = planes * leaves
        first_core = first_spine + planes * pods * pod_spines
        self.switches = first_core + planes * pod_spines * group_cores
        self.links = LinkList(self.switches)
        self.links.attach(first_spine, Attachment(1, 1, channel))

        self.leaf = np.full((planes, pods * self.pod_leaves), _ABSENT)
        self.leaf[:, :leaves] = np.arange(first_spine).reshape(planes, leaves)
        self.leaf = self.leaf.reshape(planes * pods, self.pod_leaves)
        self.spine = np.arange(first_spine, first_core).reshape(planes * pods, pod_spines)
        self.core = np.arange(first_core, self.switches).reshape(planes * pod_spines, group_cores)
        self.spine_by_core = self.spine.reshape(planes, pods, pod_spines).transpose(0, 2, 1).reshape(-1, pods)
        self.lower = self._join(self.leaf, self.spine, uplinks) if pod_spines else None
        self.upper = self._join(self.spine_by_core, self.core, self.pod_leaves) if group_cores else None
        tiers = {
            "leaf": range(first_spine),
            "spine": range(first_spine, first_core),
            "core": range(first_core, self.switches),
        }
        self.topology = Topology(
            kind="Clos network",
            switch_names=[f"{tier}{index}" for tier, each in tiers.items() for index in range(len(each))],
            ranks=first_spine,
            links=self.links.table(),
            own_routing=self.candidates,
            tiers={tier: each for tier, each in tiers.items() if each},
        )

    def _join(self, below: IntArray, above: IntArray, uplinks: int) -> Joint:
        """Link each switch of a row of `below` to each of that row of `above`."""
        parallel = uplinks // above.shape[1]
        self.links.check_room(2 * int((below != _ABSENT).sum()) * uplinks)
        shape = (*below.shape, above.shape[1], parallel)
        lower = np.broadcast_to(below[:, :, np.newaxis, np.newaxis], shape)
        upper = np.broadcast_to(above[:, np.newaxis, :, np.newaxis], shape)
        is_link = lower != _ABSENT
        up, down = np.full((2, *shape), NO_LINK)
        up[is_link] = self.links.add(lower[is_link], upper[is_link], self.channel)
        down[is_link] = self.links.add(upper[is_link], lower[is_link], self.channel)
        return Joint(up.reshape(*below.shape, uplinks), down.transpose(0, 2, 1, 3))

    def candidates(self) -> Candidates:
        """Down if the destination's leaf lies below, and otherwise up by any link."""
        sets, leaves = SetList(), np.arange(self.topology.ranks)
        downward, upward = (RuleTable(leaves, len(leaves), self.switches) for _ in range(2))
        if self.lower:
            first_set = sets.add(np.concatenate(list(self.lower.down)))
            first_leaf = np.repeat(self.leaf[:, 0], self.spine.shape[1])
            downward.add(self.spine.ravel(), first_set, within(self.pod_leaves), own=first_leaf)
            first_set = sets.add(self.lower.up[self.leaf != _ABSENT][:, np.newaxis])
            upward.add(leaves, first_set, within(1, lambda _: NEXT_DIGIT, lambda _: 0), own=leaves)
        if self.upper:
            first_set = sets.add(np.concatenate(list(self.upper.down)))
            first_leaf = np.repeat(leaves[:: self.leaves], self.core.size * self.leaves // len(leaves))
            to_pod = within(self.leaves, lambda ahead: ahead // self.pod_leaves)
            downward.add(self.core.ravel(), first_set, to_pod, own=first_leaf)
            first_set = sets.add(np.concatenate(list(self.upper.up))[:, np.newaxis])
            upward.add(self.spine_by_core.ravel(), first_set, lambda _: 0)
        return sets.candidates([downward.rule(), upward.rule()], np.zeros((len(self.links), 1), np.int64))
