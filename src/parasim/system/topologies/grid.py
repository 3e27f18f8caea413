"""Tori and meshes of any number of dimensions, with dimension-order routing."""

import math
from collections.abc import Sequence

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.system.links import NO_LINK, Attachment, Channel, LinkList
from parasim.system.routing.candidates import NEXT_DIGIT, Candidates, Rule, SetList, distances
from parasim.system.topology import Topology

_UP, _DOWN, _EITHER = range(3)


def grid(
    widths: Sequence[int], weights: Sequence[int], attachment: Attachment, channel: Channel, wraps: bool
) -> Topology:
    """`weights` are the parallel links between two neighbours, by dimension."""
    return _Grid(tuple(widths), weights, attachment, channel, wraps).topology


def coordinates(widths: Sequence[int]) -> IntArray:
    """[switch, dimension], with the first dimension running fastest."""
    return np.column_stack(np.unravel_index(np.arange(math.prod(widths)), widths, order="F"))


def names_of(places: IntArray) -> list[str]:
    name = f"router ({', '.join(['{}'] * places.shape[1])})"
    return list(map(name.format, *places.T.tolist()))


class _Grid:
    def __init__(
        self,
        widths: tuple[int, ...],
        weights: Sequence[int],
        attachment: Attachment,
        channel: Channel,
        wraps: bool,
    ) -> None:
        self.widths, self.wraps = widths, wraps
        self.links = LinkList(switches := math.prod(widths))
        ranks = self.links.attach(switches, attachment)
        self.places = coordinates(widths)
        self.dimensions = [dimension for dimension, width in enumerate(widths) if width > 1]
        self.along = {
            (dimension, way): self._join(dimension, way, weights[dimension], channel)
            for dimension in self.dimensions
            for way in (_UP, _DOWN)
        }
        self.topology = Topology(
            kind="torus" if wraps else "mesh",
            switch_names=names_of(self.places),
            ranks=ranks,
            links=self.links.table(),
            own_routing=self.candidates,
            grid=Grid(widths, attachment.ranks, wraps),
            switch_places=self.places,
        )

    def _is_at_edge(self, dimension: int, way: int) -> np.ndarray:
        return self.places[:, dimension] == (self.widths[dimension] - 1 if way == _UP else 0)

    def _join(self, dimension: int, way: int, weight: int, channel: Channel) -> IntArray:
        """[switch, parallel link] -> link."""
        width, place = self.widths[dimension], self.places[:, dimension]
        switches, stride = np.arange(len(place)), math.prod(self.widths[:dimension])
        targets = switches + ((place + (1 if way == _UP else -1)) % width - place) * stride
        linked = slice(None) if self.wraps else ~self._is_at_edge(dimension, way)
        links = np.full((len(targets), weight), NO_LINK)
        sources = switches[linked, np.newaxis].repeat(weight, axis=1)
        links[linked] = self.links.add(sources, targets[linked, np.newaxis], channel, direction=way)
        return links

    def candidates(self) -> Candidates:
        """On a torus, phase 1 + i means in class 1, past the wrap-around link of the i-th dimension."""
        sets, rules = SetList(), []
        phases = 1 + len(self.dimensions) * self.wraps
        phase_after = np.zeros((len(self.links), 1 + self.wraps), np.int64)
        for phase, dimension in enumerate(self.dimensions, start=1):
            links, is_wrapping = self._choices(dimension)
            first_set = np.empty((phases, len(links)), np.int64)
            first_set[:] = sets.add(links, is_wrapping)
            if self.wraps:
                first_set[phase] = sets.add(links, vc_class=1)
                phase_after[[self.along[dimension, _UP], self.along[dimension, _DOWN]], 1] = phase
            place = self.places[:, dimension]
            ways = self._shorter_way(self.widths[dimension])
            rules.append(Rule.by_distance(place, np.concatenate([place] * phases), first_set.ravel(), ways))
        return sets.candidates(rules, phase_after)

    def _shorter_way(self, width: int) -> IntArray:
        ahead = distances(width)
        lead = width - 2 * (ahead % width) if self.wraps else ahead
        return np.where(ahead, np.array([_DOWN, _EITHER, _UP])[np.sign(lead) + 1], NEXT_DIGIT)

    def _choices(self, dimension: int) -> tuple[IntArray, np.ndarray]:
        """By [switch, choice], the links, and whether each wraps around."""
        up, down = self.along[dimension, _UP], self.along[dimension, _DOWN]
        by_way = np.full((len(up), 3, 2, up.shape[1]), NO_LINK)  # [switch, choice, way, parallel link]
        by_way[:, _UP, _UP] = by_way[:, _EITHER, _UP] = up
        by_way[:, _DOWN, _DOWN] = by_way[:, _EITHER, _DOWN] = down
        is_wrapping = np.zeros(by_way.shape, bool)
        if self.wraps:
            for way in (_UP, _DOWN):
                is_wrapping.T[:, way] = self._is_at_edge(dimension, way)
        return by_way.reshape(len(up), 3, -1), is_wrapping.reshape(len(up), 3, -1)
