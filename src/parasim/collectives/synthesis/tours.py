"""Short tours through all members. Where a rank's own ports are the bottleneck, rings on them keep those ports full."""

import random

import numpy as np

from parasim.arrays import FloatArray, IntArray

_NEAR_PEERS = 12
_PATIENCE = 60  # rotations for each member that may pass without a shorter tour
_TURNS = 0.05  # the share of rotations after which the path's other end takes over
_SHORTEST, _COST_OF_REUSE = 1000, 100  # costs are whole numbers, so that ties are exact


def find_tours(length: FloatArray, count: int, seed: int) -> IntArray:
    """[tour, place]. `length` is [source, target]. Each tour avoids the pairs of those before it, if it can."""
    rng, cost = random.Random(seed), length + length.T
    np.fill_diagonal(cost, np.inf)
    cost = np.round(_SHORTEST * cost / cost.min())
    tours = []
    for _ in range(count):
        tours.append(tour := _TourSearch(cost, rng).shortest())
        cost[tour, np.roll(tour, 1)] += _COST_OF_REUSE
        cost[np.roll(tour, 1), tour] += _COST_OF_REUSE
    return np.array(tours)


class _TourSearch:
    """A tour is opened at one of its longest pairs. The path is then rotated until its ends are at least as near."""

    def __init__(self, cost: FloatArray, rng: random.Random) -> None:
        self.table, self.cost, self.rng, self.n = cost, cost.tolist(), rng, len(cost)
        tie_breaks = np.random.default_rng(rng.getrandbits(64)).random(cost.shape)
        self.by_nearness: list[list[int]] = np.argsort(cost + tie_breaks, axis=1)[:, :-1].tolist()

    def shortest(self) -> IntArray:
        best = tour = self._by_nearest_peer()
        least, patience = np.inf, 1
        while patience > 0:
            lengths = self.table[np.roll(tour, 1), tour]
            if lengths.sum() < least:
                best, least, patience = tour, lengths.sum(), _PATIENCE * self.n
            path = np.roll(tour, -self.rng.choice(np.flatnonzero(lengths == lengths.max()).tolist())).tolist()
            patience -= self._close(path, lengths.max(), patience)
            tour = np.array(path)
        return best

    def _by_nearest_peer(self) -> IntArray:
        visited = {0: None}
        for _ in range(self.n - 1):
            peers = self.by_nearness[next(reversed(visited))]
            visited[next(peer for peer in peers if peer not in visited)] = None
        return np.array(list(visited))

    def _close(self, path: list[int], longest: float, most_rotations: int) -> int:
        """Returns how many rotations it tried. None of them lengthens the path.

        In one of Pósa's rotations the path's end joins a near peer, and the member after that peer becomes the end.
        """
        cost = self.cost
        for rotations in range(1, most_rotations):
            if self.rng.random() < _TURNS:
                path.reverse()
            end = path[-1]
            peers = [peer for peer in self.by_nearness[end][:_NEAR_PEERS] if cost[end][peer] <= longest]
            peer = self.rng.choice(peers) if peers else path[0]
            after = path.index(peer) + 1
            if cost[end][peer] <= cost[peer][path[after]]:
                path[after:] = reversed(path[after:])
            if cost[path[-1]][path[0]] <= longest:
                return rotations
        return most_rotations
