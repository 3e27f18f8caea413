"""Dragonflies: fully linked groups of switches, with global links between each two groups."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.system.links import NO_LINK, Attachment, Channel, LinkList
from parasim.system.routing.candidates import NO_SETS, Candidates, Rule, SetList, distances
from parasim.system.topology import Topology

_INJECTED, _AFTER_LOCAL, _AFTER_GLOBAL = _PHASES = range(3)


class Tier(NamedTuple):
    """The groups, or the members of one group."""

    width: int
    weight: int  # parallel links between each two
    channel: Callable[[IntArray], Channel]  # for links between those so far apart


def dragonfly(groups: Tier, members: Tier, attachment: Attachment) -> Topology:
    return _Dragonfly(groups, members, attachment).topology


class _Dragonfly:
    """A group deals its global links to its members in runs: first one to each other group, then the next."""

    def __init__(self, groups: Tier, members: Tier, attachment: Attachment) -> None:
        self.groups, self.members = groups.width, members.width
        self.switches = self.groups * self.members
        self.links = LinkList(self.switches)
        ranks = self.links.attach(self.switches, attachment)
        self.group, self.member = np.divmod(np.arange(self.switches), self.members)
        self.local_links = self._join_members(members)
        self.links.check_room(self.groups * (self.groups - 1) * groups.weight)
        global_ports = np.arange((self.groups - 1) * groups.weight).reshape(groups.weight, -1).T
        # [groups ahead - 1, parallel link] -> the member that holds that link
        self.gateway = global_ports // max(-(-global_ports.size // self.members), 1)
        self.global_links = self._join_groups(groups)
        places = np.column_stack([self.member, self.group])
        self.topology = Topology(
            kind="dragonfly",
            switch_names=[f"group {group} router {member}" for member, group in places.tolist()],
            ranks=ranks,
            links=self.links.table(),
            own_routing=self.candidates,
            switch_places=places,
        )

    def _join_members(self, members: Tier) -> IntArray:
        """[switch, members ahead, parallel link] -> link."""
        self.links.check_room(self.switches * (self.members - 1) * members.weight)
        switch = np.arange(self.switches).reshape(-1, 1, 1)
        member = self.member[switch]
        step = (member + np.arange(1, self.members)[:, np.newaxis]) % self.members - member
        targets = np.repeat(switch + step, members.weight, axis=2)
        links = self.links.add(switch, targets, members.channel(abs(step)))
        return np.concatenate([np.full((self.switches, 1, members.weight), NO_LINK), links], axis=1)

    def _join_groups(self, groups: Tier) -> IntArray:
        """[group, groups ahead - 1, parallel link] -> link."""
        group = np.arange(self.groups).reshape(-1, 1, 1)
        other = (group + np.arange(1, self.groups)[:, np.newaxis]) % self.groups
        sources, targets = group * self.members + self.gateway, other * self.members + self.gateway[::-1]
        return self.links.add(sources, targets, groups.channel(abs(other - group)))

    def candidates(self) -> Candidates:
        """At most a local, a global and a local link. Only the last of those is in class 1."""
        entries = self.switches * self.gateway.size * (2 + self.local_links.shape[2])
        limits.check_limit("entries of the routing table", entries, limits.MAX_ROUTING_ENTRIES)
        sets = SetList()
        outward = [
            sets.add(self._towards_groups(group, may_detour=phase == _INJECTED))
            for phase in (_INJECTED, _AFTER_LOCAL)
            for group in range(self.groups)
        ]
        before, after = (sets.add(self.local_links[:, 1:], vc_class) for vc_class in (0, 1))
        digits = (
            (self.group, self.groups, [*outward, np.full(self.switches, NO_SETS)]),
            (self.member, self.members, [before, before, after]),
        )
        rules = [
            Rule.by_distance(
                own, np.tile(own, len(_PHASES)), np.concatenate(first), distances(width) % width - 1
            )
            for own, width, first in digits
        ]
        phase_after = np.zeros((len(self.links), 2), np.int64)
        phase_after[self.local_links[:, 1:]] = _AFTER_LOCAL
        phase_after[self.global_links] = _AFTER_GLOBAL
        return sets.candidates(rules, phase_after)

    def _towards_groups(self, group: int, may_detour: bool) -> IntArray:
        """[member, groups ahead - 1]: its own links to that group, and those to the members that have one."""
        member = np.arange(self.members).reshape(-1, 1, 1)
        links = np.where(self.gateway == member, self.global_links[group], NO_LINK)
        if not may_detour or self.groups == 1:
            return links
        local = self.local_links[group * self.members + member, (self.gateway - member) % self.members]
        local[:, np.diff(self.gateway, prepend=-1) == 0] = NO_LINK  # a member counts once, whatever it holds
        return np.concatenate([links, local.reshape(self.members, self.groups - 1, -1)], axis=2)
