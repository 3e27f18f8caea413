"""Following many messages through a system's routing at once, a link at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from parasim.arrays import IntArray, offsets, ranges
from parasim.collectives.system_view import Hops
from parasim.system.hardware import Router
from parasim.system.routing.candidates import ARRIVED, Candidates
from parasim.system.routing.shortest_paths import candidates_of
from parasim.system.system import System


class Follower:
    """It works out the routing only once it is asked to follow, which few algorithms do."""

    def __init__(self, system: System) -> None:
        self._topology, router = system.topology, system.router_or_error
        self.passing_s = (
            router.routing_s + router.transfer_s + router.crossbar_s if isinstance(router, Router) else 0.0
        )

    @cached_property
    def _candidates(self) -> Candidates:
        """After the routing's own sets come the links out of each rank, and then those into each."""
        topology, own = self._topology, candidates_of(self._topology)
        ends = topology.links.source[topology.from_ranks], topology.links.target[topology.to_ranks]
        sizes = [np.bincount(each - topology.switches, minlength=topology.ranks) for each in ends]
        return Candidates(
            own.rules,
            offsets(np.concatenate([np.diff(own.set_start), *sizes])),
            np.append(own.links, np.arange(topology.to_ranks.stop)),
            np.append(np.maximum(own.vc_class, 0), np.zeros(topology.to_ranks.stop, np.int64)),
            own.phase_after,
        )

    def follow(self, source: IntArray, target: IntArray, one_path: bool) -> Iterator[Hops]:
        """Messages between these ranks are sprayed over their candidates, or with `one_path` take the first."""
        topology, links, candidates = self._topology, self._topology.links, self._candidates
        set_start, destination = candidates.set_start, topology.destination_of_rank
        inward = len(set_start) - 1 - topology.ranks
        message: IntArray = np.arange(len(source))
        share: np.ndarray = np.ones(len(source))
        if topology.is_single_homed:
            sets = inward - topology.ranks + source
        else:
            sets = candidates.set_for(destination[source], destination[target])
        while len(message):
            counts = np.ones_like(sets) if one_path else set_start[sets + 1] - set_start[sets]
            taken = ranges(set_start[sets], counts)
            message, share = np.repeat(message, counts), np.repeat(share / counts, counts)
            link = candidates.links[taken]
            goes_on = links.target[link] != topology.switches + target[message]
            yield Hops(
                message,
                link,
                share,
                links.bytes_per_s[link],
                links.latency_s[link] + self.passing_s * goes_on,
            )

            phase = candidates.phase_after[link, candidates.vc_class[taken]]
            station = (phase * topology.routing_nodes + links.target[link])[goes_on]
            message, share = message[goes_on], share[goes_on]
            if not one_path:  # paths that meet go on as one
                _, first, which = np.unique(
                    station * len(source) + message, return_index=True, return_inverse=True
                )
                message, station, share = message[first], station[first], np.bincount(which, share)
            sets = candidates.set_for(station, destination[target[message]])
            sets = np.where(sets == ARRIVED, inward + target[message], sets)
