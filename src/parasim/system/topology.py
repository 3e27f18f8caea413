"""What every topology comes down to: switches, ranks, and one table of the links among them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from parasim.arrays import IntArray, are_equal
from parasim.collectives.grid import Grid
from parasim.system.links import Links
from parasim.system.routing.candidates import Candidates


@dataclass(frozen=True, eq=False)
class Topology:
    """Switch s is node s of the links, and rank r is node `switches + r`."""

    kind: str  # such as "torus" or "fat tree"
    switch_names: list[str]
    ranks: int
    links: Links
    own_routing: Callable[[], Candidates] | None = None  # without it, a packet takes any shortest path
    grid: Grid | None = None
    # [switch, axis]. Coordinates on a grid, (column, level) in a fat tree, (member, group) in a dragonfly.
    switch_places: IntArray | None = None
    # Where the system says so: each rank's server, and the scale-up network that it shares with other ranks.
    server_of_rank: IntArray | None = None
    domain_of_rank: IntArray | None = None
    rail_of_rank: IntArray | None = None  # which of its server's NICs it uses, or which set of them
    leaf_of_rank: IntArray | None = None  # the switch of a cluster's fabric that its NIC leads to
    # A cluster's switches by what they are: leaf, spine, core, nic or nvswitch. A tier's switch i is named tier + i.
    tiers: Mapping[str, range] = field(default_factory=dict)
    # Faults change only the speeds in the table, so links keep their numbers. A dead one has the speed 0.
    before_faults: "Topology | None" = None

    @property
    def intact(self) -> "Topology":
        return self.before_faults or self

    @property
    def switches(self) -> int:
        return len(self.switch_names)

    @property
    def nodes(self) -> int:
        return self.switches + self.ranks

    def node_names(self) -> list[str]:
        return [*self.switch_names, *(f"rank {rank}" for rank in range(self.ranks))]

    @cached_property
    def from_ranks(self) -> slice:
        """This and the next two are the three parts of the table of links."""
        return slice(0, int((self.links.source >= self.switches).sum()))

    @cached_property
    def to_ranks(self) -> slice:
        first = self.from_ranks.stop
        return slice(first, first + int((self.links.target[first:] >= self.switches).sum()))

    @property
    def between_switches(self) -> slice:
        return slice(self.to_ranks.stop, len(self.links))

    @cached_property
    def ports_of_rank(self) -> IntArray:
        """How many links leave it."""
        return np.bincount(self.links.source[self.from_ranks] - self.switches, minlength=self.ranks)

    @cached_property
    def home_of_rank(self) -> IntArray:
        """The switch at the end of its fastest link to one. A rank without any is its own home."""
        if self.before_faults:
            return self.before_faults.home_of_rank
        if self.is_single_homed and (self.links.target[self.from_ranks] < self.switches).all():
            return self.links.target[self.from_ranks][:: self.ports_of_rank[0]].astype(np.int64)
        links, homes = self.links, np.arange(self.switches, self.nodes)
        (upward,) = np.nonzero(links.target[self.from_ranks] < self.switches)
        fastest_first = upward[np.argsort(-links.bytes_per_s[upward], kind="stable")]
        nodes, first = np.unique(links.source[fastest_first], return_index=True)
        homes[nodes - self.switches] = links.target[fastest_first[first]]
        return homes

    @cached_property
    def is_single_homed(self) -> bool:
        """Whether each rank hangs on one switch, by equally many links, which are alike and go both ways."""
        if self.before_faults:  # a fault hits all links between two ends alike
            return self.before_faults.is_single_homed
        links, outward, inward = self.links, self.from_ranks, self.to_ranks
        if not are_equal(self.ports_of_rank) or not outward.stop or inward.stop != 2 * outward.stop:
            return False
        columns = (links.source, links.target, links.bytes_per_s, links.latency_s)
        ends = np.array([column[: inward.stop] for column in columns])
        one_way, back = ends[:, outward], ends[[1, 0, 2, 3], inward]
        by_rank = one_way.reshape(len(ends), self.ranks, -1)
        return bool((one_way == back).all() and (by_rank == by_rank[:, :, :1]).all())

    @property
    def routing_nodes(self) -> int:
        """Those that choose a packet's next link: the switches, and the ranks too unless they have no choice."""
        return self.switches if self.is_single_homed else self.nodes

    @property
    def destination_of_rank(self) -> IntArray:
        """The routing node at which a packet for the rank has arrived."""
        return self.home_of_rank if self.is_single_homed else np.arange(self.switches, self.nodes)
