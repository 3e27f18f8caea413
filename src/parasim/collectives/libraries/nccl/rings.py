"""NCCL's rings. The channels on one path carry their parts side by side, as one ring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.collectives.algorithms.lines import phases
from parasim.collectives.forms import Form, Leg, Pairs, Pattern, Ring, Shape
from parasim.collectives.libraries.nccl.layout import Layout, zigzag
from parasim.collectives.libraries.nccl.options import RING
from parasim.collectives.libraries.nccl.paths import channels_by_path, paths_of
from parasim.collectives.parts import span
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After, Entry, Step, entries_of


def rings(schedule: Schedule, layout: Layout, opcode: str, channels: int, pxn: bool) -> None:
    relays = _relays(layout, pxn)
    orders = ring_orders(layout, turn_round=not relays)[:channels]
    via = _exits(layout, orders) if relays else orders
    counts, members = channels_by_path(channels, len(orders)), schedule.positions[np.newaxis]
    for count in np.unique(counts):
        alike = counts == count
        lanes = _Lanes(offsets(counts)[:-1][alike], int(count), channels)
        after: After = None
        for reduce in phases(opcode):
            after = schedule.add(_Rings(entries_of(after), members, orders[alike], via[alike], lanes, reduce))


def ring_orders(layout: Layout, turn_round: bool) -> IntArray:
    """A row for each distinct path. Across nodes, it enters each at the GPU beside its NIC."""
    if layout.nodes > 1:
        return layout.tours(layout.place_at_nic, step=-1, turn_round=turn_round)
    if not layout.hardware.is_mesh:
        return layout.members[np.newaxis]
    # Zigzags through all but the last GPU, and the same backwards, use each link of the mesh twice.
    others = np.arange(layout.ranks - 1)
    places = np.pad(
        (others[:, np.newaxis] + zigzag(others)) % len(others), ((0, 0), (0, 1)), constant_values=-1
    )
    return layout.members[np.stack([places, places[:, ::-1]], axis=1).reshape(-1, layout.ranks)]


def _relays(layout: Layout, pxn: bool) -> bool:
    """Whether a ring leaves a node by the NIC at which it came in. If not, it turns round on every other node."""
    generation = layout.hardware.generation
    if layout.nodes == 1 or layout.hardware.is_mesh:
        return False
    paths = paths_of(layout, RING)
    has_room = paths.number * paths.across <= generation.rate_inside  # for one more hop over NVLink
    return generation.pairs_share_pcie or (pxn and has_room)


def _exits(layout: Layout, orders: IntArray) -> IntArray:
    """For each entry of `orders`, the member that hands its messages to the network."""
    via, ends = orders.copy(), layout.firsts + layout.counts - 1
    first, last = orders[:, layout.firsts], orders[:, ends]
    via[:, ends] = np.where(layout.nic_of[first] == layout.nic_of[last], last, first)
    return via


class _Lanes(NamedTuple):
    """Each block is cut into `of` lanes, one a channel. A ring has `width` of them, from its `first` on."""

    first: IntArray
    width: int
    of: int


@dataclass(frozen=True, eq=False)
class _Rings(Form):
    """Rings through all members, which move in step: thread blocks start together and share each link evenly.

    So they are one activity, whose pairs are those of one ring after another.
    """

    orders: IntArray
    via: IntArray
    lanes: _Lanes
    reduce: bool

    @cached_property
    def pattern(self) -> Pattern:
        count, n = self.orders.shape
        stops = np.stack([self.orders, self.via, np.roll(self.orders, -1, axis=1)], axis=-1)
        # A member sends to its relay, if it has one, and that to the next.
        exists = np.stack([self.via != self.orders, np.ones(self.orders.shape, bool)], axis=-1)
        source, target = stops[..., :2][exists], stops[..., 1:][exists]
        pairs = Pairs(source, target, np.nonzero(exists)[0], np.zeros(len(source), bool))
        sent = np.full(n, count * (n - 1))
        return Pattern(
            Shape.RING, n - 1, (n - 1) * len(source) // (count * n), pairs, sent, sent * self.reduce
        )

    @property
    def shares(self) -> np.ndarray:
        return np.array(self.lanes.width / (self.lanes.of * self.members.size))

    @property
    def legs(self) -> list[Leg]:
        relayed = np.flatnonzero(self.via != self.orders)
        to_relays = relayed + np.arange(len(relayed))
        return [
            Leg(
                self.members, self.pattern, float(self.shares), to_relays=to_relays, channels=self.lanes.width
            )
        ]

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        n, steps = self.members.size, []
        for order, via, first in zip(self.orders, self.via, self.lanes.first, strict=True):
            start = (np.roll(order, 1) if self.reduce else order) * self.lanes.of + first
            part, waits = span(start, start + self.lanes.width, n * self.lanes.of), after
            for step in Ring((), order[np.newaxis], part, n - 1, self.reduce).written_out(()):
                steps.append(replace(step, after=waits, via=via if (via != order).any() else None))
                waits = (steps[-1],)
        return steps
