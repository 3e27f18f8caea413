"""The pairs of members between which a synthesised schedule may send, and the links that their messages load."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from parasim.arrays import FloatArray, IntArray, occurrence
from parasim.collectives.system_view import SystemView

# How many peers a member draws of those at the least distance, of those at the next, and so on.
_PEERS_BY_DISTANCE = np.array([12, 8, 2, 2, 0])


class Pairs(NamedTuple):
    """Sorted by source and then by target. With each pair, its reverse is there too."""

    source: IntArray
    target: IntArray
    links: IntArray  # on its path
    latency_s: FloatArray
    load: csr_array  # [link, pair]: the seconds for which a byte keeps the link busy

    @property
    def members(self) -> int:
        return int(self.source[-1]) + 1

    @property
    def reverse(self) -> IntArray:
        return np.lexsort([self.source, self.target])


class Forest(NamedTuple):
    """Spanning trees whose edges are pairs. Each table is [tree, member]. At a root the step is 0."""

    pair: IntArray  # from the member's parent to it
    step: IntArray  # in which it receives, from 1. Its parent's is earlier


class Paths:
    """One path from each member to each other. The tables are [source, target]."""

    def __init__(self, view: SystemView) -> None:
        self._view, n = view, len(view.position)
        source, target = np.nonzero(~np.eye(n, dtype=bool))
        self.links = np.zeros((n, n), np.int64)
        self.latency_s, self.seconds_a_byte = np.zeros((2, n, n))  # summed over the links
        for hops in view.follow(view.position[source], view.position[target], True):
            ends = source[hops.message], target[hops.message]
            self.links[ends] += 1
            self.latency_s[ends] += hops.latency_s
            self.seconds_a_byte[ends] += _seconds_a_byte(hops.bytes_per_s)

    def near_pairs(self, seed: int) -> Pairs:
        """Peers in the same scale-up domain are drawn apart from others that are as near."""
        distance, domain, n = self.links, self._view.domain, len(self.links)
        rng, joining = np.random.default_rng(seed), minimum_spanning_tree(distance).toarray()
        # Where all links are alike, a member that passes data on does as well as a longer path.
        first_link = self.seconds_a_byte[0, 1] / distance[0, 1]
        are_alike = np.allclose(self.seconds_a_byte, distance * first_link, atol=0)
        is_within_reach = distance <= (joining.max() if are_alike else np.inf)
        is_chosen = joining > 0
        for member in range(n):
            peers = rng.permutation(np.flatnonzero(is_within_reach[member] & (distance[member] > 0)))
            _, nearness = np.unique(distance[member, peers], return_inverse=True)
            drawn_before = occurrence(2 * nearness + (domain[peers] == domain[member]))
            is_chosen[member, peers[drawn_before < _PEERS_BY_DISTANCE.take(nearness, mode="clip")]] = True
        return self.pairs(is_chosen)

    def pairs(self, is_chosen: np.ndarray) -> Pairs:
        """These, and their reverses."""
        ends = np.nonzero(is_chosen | is_chosen.T)
        return Pairs(ends[0], ends[1], self.links[ends], self.latency_s[ends], self._load(*ends))

    def _load(self, source: IntArray, target: IntArray) -> csr_array:
        """Of links that all pairs load alike, one stands for all. Their order does not depend on their numbers."""
        hops = self._view.follow(self._view.position[source], self._view.position[target], False)
        pair, link, share, bytes_per_s, _ = map(np.concatenate, zip(*hops, strict=True))
        used, row = np.unique(link, return_inverse=True)
        load = csr_array((share * _seconds_a_byte(bytes_per_s), (row, pair)), (len(used), len(source)))
        fingerprint = load @ np.random.default_rng(0).random(len(source))
        return load[np.unique(fingerprint, return_index=True)[1]]


def _seconds_a_byte(bytes_per_s: FloatArray) -> FloatArray:
    """A path has a dead link only if members are cut off. The engine then says which, and by what fault."""
    return 1 / np.where(bytes_per_s > 0, bytes_per_s, 1.0)
