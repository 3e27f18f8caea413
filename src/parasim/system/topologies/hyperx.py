"""HyperX: a grid whose switches are linked to all others in their row, in each dimension."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.system.links import Attachment, Channel, LinkList
from parasim.system.routing.candidates import Candidates, Rule, SetList, distances
from parasim.system.routing.shortest_paths import ShortestPaths
from parasim.system.topologies.grid import coordinates, names_of
from parasim.system.topology import Topology


def hyperx(
    widths: Sequence[int],
    weights: Sequence[int],
    attachment: Attachment,
    channel: Callable[[int, IntArray], Channel],
    in_dimension_order: bool = True,
) -> Topology:
    """`channel(dimension, distance)` is that of the links between switches so far apart in a row."""
    links = LinkList(switches := math.prod(widths))
    ranks = links.attach(switches, attachment)
    places, switch = coordinates(widths), np.arange(switches).reshape(-1, 1, 1)
    rows = []  # by dimension: [switch, steps ahead in the row - 1, parallel link] -> link
    for dimension, (width, weight) in enumerate(zip(widths, weights, strict=True)):
        links.check_room(switches * (width - 1) * weight)
        place = places[switch, dimension]
        step = (place + np.arange(1, width)[:, np.newaxis]) % width - place
        targets = np.repeat(switch + step * math.prod(widths[:dimension]), weight, axis=2)
        rows.append(links.add(switch, targets, channel(dimension, abs(step))))

    def dimension_order() -> Candidates:
        sets = SetList()
        rules = [
            Rule.by_distance(place, place, sets.add(row), distances(width) % width - 1)
            for place, width, row in zip(places.T, widths, rows, strict=True)
        ]
        return sets.candidates(rules, np.zeros((len(links), 1), np.int64))

    def any_order() -> Candidates:
        return ShortestPaths(topology).candidates(classes=len(widths))

    topology = Topology(
        kind="HyperX",
        switch_names=names_of(places),
        ranks=ranks,
        links=links.table(),
        own_routing=dimension_order if in_dimension_order else any_order,
        grid=Grid(tuple(widths), attachment.ranks),
        switch_places=places,
    )
    return topology
