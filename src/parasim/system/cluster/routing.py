"""Routing on a cluster: within a domain by its scale-up links, and otherwise by the rank's NIC and the fabric.

On `rail-only`, a packet for another rail first goes to the GPU of its own node that has the destination's place
in the node. Where a domain has several nodes, the packet's phase tells the domain's switch which node that is.
"""

from dataclasses import replace

import numpy as np

from parasim import limits
from parasim.arrays import IntArray, occurrence
from parasim.system.cluster.fabrics import RAIL_ONLY
from parasim.system.cluster.wiring import ClusterLinks
from parasim.system.links import NO_LINK
from parasim.system.routing.candidates import ANY_CLASS, NEXT_DIGIT, NO_SETS, Candidates, Rule, SetList
from parasim.system.routing.rule_table import RuleTable, within
from parasim.system.routing.shortest_paths import candidates_of


def cluster_candidates(built: ClusterLinks) -> Candidates:
    assert built.fabric
    inner = candidates_of(built.fabric)
    phase_after = np.zeros((len(built.links), inner.classes), np.int64)
    between = built.fabric.between_switches
    phase_after[between.start + built.fabric_offset :] = inner.phase_after[between]
    inner = replace(inner, links=inner.links + built.fabric_offset, phase_after=phase_after)
    # With one GPU in a domain, ranks have no choice and packets have arrived at their leaves.
    return _Routing(built, inner).candidates() if built.has_scale_up else inner


def _padded(*parts: IntArray) -> IntArray:
    """Arrays of [station, choice, link] joined along their choices."""
    links = max(part.shape[2] for part in parts)
    widths = [((0, 0), (0, 0), (0, links - part.shape[2])) for part in parts]
    return np.hstack([np.pad(*each, constant_values=NO_LINK) for each in zip(parts, widths, strict=True)])


class _Routing:
    def __init__(self, built: ClusterLinks, inner: Candidates) -> None:
        assert built.fabric
        self.built, self.inner, self.sets = built, inner, SetList()
        self.fabric_switches, self.leaves = built.fabric.switches, built.fabric.ranks
        self.nodes = built.switches + built.ranks
        self.gpus, self.domain_gpus = built.node.gpus_per_node, built.node.gpus_per_domain
        self.relays = built.cluster.fabric == RAIL_ONLY and built.node.rails > 1
        self.relay_phases = self.domain_gpus // self.gpus if self.relays else 1
        self.stations = self.nodes * max(len(inner.rules[0].row) // self.fabric_switches, self.relay_phases)
        limits.check_limit("entries of the routing table", 10 * self.stations, limits.MAX_ROUTING_ENTRIES)

    def candidates(self) -> Candidates:
        built, inner = self.built, self.inner
        in_nodes = self._table(np.arange(built.ranks))
        to_domain = self._add_ranks(in_nodes)
        by_place = self._table(built.gpu)
        if len(built.nvswitches):
            self._add_nvswitches(in_nodes, by_place)
        if len(built.shared_nics):
            self._add_shared_nics(in_nodes)
        rules = [self._to_other_rails(to_domain)] if self.relays else []
        rules += [in_nodes.rule(), *([by_place.rule()] if self.relays else [])]
        rules += [*map(self._of_fabric, inner.rules), self._down_from_leaves()]
        own = self.sets.candidates(rules, inner.phase_after)
        if self.relay_phases > 1:
            own.phase_after[built.to_domain] = (built.server % self.relay_phases).reshape(-1, 1, 1)
        return replace(
            own,
            set_start=np.append(inner.set_start[:-1], inner.set_start[-1] + own.set_start),
            links=np.append(inner.links, own.links),
            vc_class=np.append(inner.vc_class, own.vc_class),
        )

    def _table(self, digit_of_rank: IntArray) -> RuleTable:
        return RuleTable(self._by_node(digit_of_rank), int(digit_of_rank.max()) + 1, self.stations)

    def _by_node(self, of_rank: IntArray) -> IntArray:
        return np.append(np.zeros(self.built.switches, np.int64), of_rank)

    def _add_sets(self, links: IntArray) -> IntArray:
        """They follow those of the fabric."""
        return len(self.inner.set_start) - 1 + self.sets.add(links, ANY_CLASS)

    def _add_ranks(self, table: RuleTable) -> IntArray:
        """Returns each rank's first set. A message to itself goes out to a neighbour and comes back."""
        built = self.built
        inward = np.where(built.to_domain == NO_LINK, np.roll(built.to_domain, -1, axis=1), built.to_domain)
        first_set = self._add_sets(_padded(inward[..., np.newaxis], built.to_nic[:, np.newaxis]))
        ways = inward.shape[1]
        choice = within(self.domain_gpus, lambda ahead: ahead % ways, lambda _: ways)
        table.add(built.rank_nodes, first_set, choice, own=built.domain * self.domain_gpus)
        return first_set

    def _to_other_rails(self, to_domain: IntArray) -> Rule:
        """A row of choices for each rail, by the destination's place in its node, and one for the switches."""
        built, rails = self.built, self.built.node.rails
        is_own = built.node.rail_of_gpu == np.arange(rails)[:, np.newaxis]
        choices = np.where(is_own, NEXT_DIGIT, np.arange(self.gpus) % built.to_domain.shape[1])
        row = np.full(self.stations, rails * self.gpus, np.int32)
        first_set = np.full(self.stations, NO_SETS, np.int32)
        row[built.rank_nodes], first_set[built.rank_nodes] = built.rail * self.gpus, to_domain
        return Rule(self._by_node(built.gpu), row, first_set, np.append(choices, [NEXT_DIGIT] * self.gpus))

    def _add_nvswitches(self, table: RuleTable, by_place: RuleTable) -> None:
        """The sets of a station are one for each GPU of the domain, then one for each GPU of its phase's node."""
        built, width = self.built, self.domain_gpus
        down = np.full((len(built.nvswitches), width, 1), NO_LINK)
        down.ravel()[: built.ranks] = built.from_domain.ravel()
        first_set = [
            self._add_sets(np.hstack([down, down[:, phase * self.gpus : (phase + 1) * self.gpus]]))
            for phase in range(self.relay_phases)
        ]
        stations = built.nvswitches + self.nodes * np.arange(self.relay_phases)[:, np.newaxis]
        table.add(stations, np.array(first_set), within(width), own=np.arange(len(built.nvswitches)) * width)
        by_place.add(stations, np.array(first_set) + width, within(self.gpus))

    def _add_shared_nics(self, table: RuleTable) -> None:
        built, nics = self.built, np.arange(len(self.built.shared_nics))
        links = np.full((len(nics), self.gpus + 1, 1), NO_LINK)
        links[built.server * built.node.rails + built.rail, built.gpu] = built.from_nic
        links[:, -1, 0] = built.nic_to_leaf
        choice = within(self.gpus, outside=lambda _: self.gpus)
        table.add(built.shared_nics, self._add_sets(links), choice, own=nics // built.node.rails * self.gpus)

    def _of_fabric(self, rule: Rule) -> Rule:
        """The same rule among all stations, for ranks as destinations."""
        phase, switch = np.divmod(np.arange(len(rule.row)), self.fabric_switches)
        row = np.full(self.stations, len(rule.choices), np.int32)
        first_set = np.full(self.stations, NO_SETS, np.int32)
        row[phase * self.nodes + switch], first_set[phase * self.nodes + switch] = rule.row, rule.first_set
        choices = np.append(rule.choices, np.full(rule.digit.max() + 1, NEXT_DIGIT))
        return Rule(self._by_node(rule.digit[self.built.leaf_of_rank]), row, first_set, choices)

    def _down_from_leaves(self) -> Rule:
        built, leaf = self.built, self.built.leaf_of_rail.ravel()
        place = occurrence(leaf)
        links = np.full((self.leaves, place.max() + 1, built.node.nics_per_rail), NO_LINK)
        links[leaf, place] = built.leaf_to_nic[:, np.newaxis] if built.node.shares_nics else built.from_nic
        table = self._table(place[built.server * built.node.rails + built.rail])
        stations = np.arange(self.leaves) + np.arange(0, self.stations, self.nodes)[:, np.newaxis]
        table.add(stations, self._add_sets(links), within(links.shape[1]))
        return table.rule()
