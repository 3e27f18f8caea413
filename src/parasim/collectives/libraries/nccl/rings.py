"""NCCL's rings. The channels on one path move as one ring, with their parts side by side."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.collectives.forms import Leg, Pairs, Ring
from parasim.collectives.libraries.nccl.layout import Layout, zigzag
from parasim.collectives.libraries.nccl.options import RING
from parasim.collectives.libraries.nccl.paths import channels_by_path, paths_of
from parasim.collectives.parts import span
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After, Entry, Step, entries_of


def rings(schedule: Schedule, layout: Layout, opcode: str, channels: int, pxn: bool) -> None:
    relays = _relays(layout, pxn)
    orders, n = ring_orders(layout, turn_round=not relays), schedule.n
    bounds = offsets(channels_by_path(channels, len(orders)))
    for order, start, stop in zip(orders, bounds, bounds[1:], strict=False):
        via = _exits(layout, order) if relays else np.arange(n)
        after: After = None
        for reduce in {"all-reduce": (True, False), "reduce-scatter": (True,)}.get(opcode, (False,)):
            first_block = (np.roll(order, 1) if reduce else order) * channels
            part = span(first_block + start, first_block + stop, n * channels)
            after = schedule.add(_RelayedRing(entries_of(after), order[np.newaxis], part, n - 1, reduce, via))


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


def _exits(layout: Layout, order: IntArray) -> IntArray:
    """For each place of the ring, the place that hands its messages to the network."""
    via, first, last = np.arange(layout.ranks), layout.firsts, layout.firsts + layout.counts - 1
    via[last] = np.where(layout.nic_of[order[first]] == layout.nic_of[order[last]], last, first)
    return via


@dataclass(frozen=True, eq=False)
class _RelayedRing(Ring):
    """It has one line."""

    via: IntArray  # by place

    @cached_property
    def legs(self) -> list[Leg]:
        places = np.arange(len(self.via))
        (relayed,) = np.nonzero(self.via != places)
        source = np.insert(places, relayed + 1, self.via[relayed])
        pairs = Pairs(source, np.roll(source, -1), np.zeros_like(source), np.zeros(len(source), bool))
        pattern = self.pattern._replace(pairs=pairs, depth=self.turns * len(source) // len(places))
        return [
            Leg(self.members, pattern, float(np.max(self.shares)), 1.0, relayed + np.arange(len(relayed)))
        ]

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        steps = []
        via = self.members[0, self.via] if len(self.legs[0].to_relays) else None
        for step in super().written_out(()):
            steps.append(replace(step, after=after, via=via))
            after = (steps[-1],)
        return steps
