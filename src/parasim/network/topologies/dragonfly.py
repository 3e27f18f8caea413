"""Dragonflies: fully linked groups of routers, with global links between each two groups."""

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.network.settings import ROUTING, Reader
from parasim.network.topology import (
    ARRIVED,
    Links,
    OptionSets,
    Routing,
    Topology,
    is_scaled,
    on_vcs,
    ranks_per_router,
    scaled_latency,
)

_INJECTED, _AFTER_LOCAL, _AFTER_GLOBAL = _PHASES = range(3)


def dragonfly(network: Reader) -> Topology:
    return _Dragonfly(network).topology()


class _Dragonfly:
    """A group deals its global links to its members in runs: first one to each other group, then the next."""

    def __init__(self, network: Reader) -> None:
        self.network = network
        self.groups, self.members = network.integer("/global_width"), network.integer("/local_width")
        self.routers, self.concentration = self.groups * self.members, ranks_per_router(network)
        limits.check_limit("routers", self.routers, limits.MAX_ROUTERS)
        limits.check_limit("ranks", self.routers * self.concentration, limits.MAX_RANKS)
        self.group, self.member = np.divmod(np.arange(self.routers), self.members)
        self.links = Links()
        self.local_links = self._join_members(
            network.integer("/local_weight", most=limits.MAX_PARALLEL_LINKS)
        )
        weight = network.integer("/global_weight", most=1024)
        self.links.check_room(self.groups * (self.groups - 1) * weight)
        global_ports = np.arange((self.groups - 1) * weight).reshape(weight, -1).T
        # [groups ahead - 1, parallel link] -> the member that holds that link
        self.gateway = global_ports // max(-(-global_ports.size // self.members), 1)
        self.global_links = self._join_groups()

    def topology(self) -> Topology:
        places = np.column_stack([self.member, self.group])
        return Topology(
            router_names=[f"group {group} router {member}" for member, group in places.tolist()],
            router_of_rank=np.repeat(np.arange(self.routers), self.concentration),
            interface_ports=self.network.integer("/interface_ports"),
            **self.links.columns(),
            route=self.route,
            router_places=places,
        )

    def _latency(self, reach: str, distance: IntArray) -> IntArray | int:
        if is_scaled(self.network):
            return scaled_latency(self.network, f"/{reach}_scalar", distance)
        return self.network.integer(f"/{reach}_channel/latency")

    def _join_members(self, weight: int) -> IntArray:
        """[router, members ahead, parallel link] -> link, or -1 for the router itself."""
        self.links.check_room(self.routers * (self.members - 1) * weight)
        routers = np.arange(self.routers).reshape(-1, 1, 1)
        member = self.member[routers]
        step = (member + np.arange(1, self.members)[:, np.newaxis]) % self.members - member
        links = self.links.add(
            routers, np.repeat(routers + step, weight, axis=2), self._latency("local", step)
        )
        return np.concatenate([np.full((self.routers, 1, weight), -1), links], axis=1)

    def _join_groups(self) -> IntArray:
        """[group, groups ahead - 1, parallel link] -> link."""
        group = np.arange(self.groups).reshape(-1, 1, 1)
        other = (group + np.arange(1, self.groups)[:, np.newaxis]) % self.groups
        sources, targets = group * self.members + self.gateway, other * self.members + self.gateway[::-1]
        return self.links.add(sources, targets, self._latency("global", other - group))

    def route(self, vcs: int) -> Routing:
        """At most a local, a global and a local link. Only the last of those takes the odd VCs."""
        self._check_routing(vcs)
        sets, table = OptionSets(), np.empty((len(_PHASES), self.routers, self.routers), np.int32)
        for group in range(self.groups):
            routers = slice(group * self.members, (group + 1) * self.members)
            for phase in _PHASES:
                table[phase, routers] = ARRIVED
                if phase != _AFTER_GLOBAL and self.groups > 1:
                    outward = self._outward_sets(sets, group, vcs, may_detour=phase == _INJECTED)
                    table[phase, routers] = outward[:, (self.group - group) % self.groups - 1]
                table[phase, routers, routers] = self._local_sets(sets, routers, vcs, phase == _AFTER_GLOBAL)
        phase_after = np.full((len(self.links), vcs), _AFTER_LOCAL)
        phase_after[self.global_links.ravel()] = _AFTER_GLOBAL
        return sets.routing(table, phase_after)

    def _check_routing(self, vcs: int) -> None:
        routing = self.network.under(ROUTING)
        routing.modelled("/algorithm", ["minimal"])
        if vcs < 2:
            raise self.network.error("/protocol_classes/0/num_vcs", "must be 2 or more on a dragonfly")
        has_choice = self.gateway.shape[1] > 1 or self.local_links.shape[2] > 1
        is_adaptive = routing.get("/reduction/algorithm", "all_minimal") != "all_minimal"
        if routing.flag("/randomized_global") and has_choice and is_adaptive:
            raise routing.refusal("/randomized_global", "false where routing looks at congestion")

    def _local_sets(self, sets: OptionSets, routers: slice, vcs: int, is_last: bool) -> IntArray:
        """[member, destination member] -> set."""
        links, member = self.local_links[routers], np.arange(self.members)
        numbers = sets.add(on_vcs(links.reshape(-1, links.shape[2]), vcs, int(is_last), 2))
        ahead = (member - member[:, np.newaxis]) % self.members
        return np.where(ahead, np.take_along_axis(numbers.reshape(self.members, -1), ahead, axis=1), ARRIVED)

    def _outward_sets(self, sets: OptionSets, group: int, vcs: int, may_detour: bool) -> IntArray:
        """[member, groups ahead - 1] -> set: its own links to that group, and those to members that have one."""
        member = np.arange(self.members).reshape(-1, 1, 1)
        links = np.where(self.gateway == member, self.global_links[group], -1)
        if may_detour:
            local = self.local_links[group * self.members + member, (self.gateway - member) % self.members]
            local[:, np.diff(self.gateway, prepend=-1) == 0] = -1  # a member counts once, whatever it holds
            links = np.concatenate([links, local.reshape(self.members, self.groups - 1, -1)], axis=2)
        return sets.add(on_vcs(links.reshape(-1, links.shape[2]), vcs, 0, 2)).reshape(self.members, -1)
