"""All-to-all, gather and scatter, which NCCL makes of sends. With PXN, a send stays on its receiver's rail."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.collectives.forms import Exchange, Leg
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.parts import block
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Entry, Step

OPCODES = ("all-to-all", "gather", "scatter")


def sends(schedule: Schedule, layout: Layout, pxn: bool) -> None:
    me, n, others = schedule.positions, schedule.n, schedule.positions[1:]
    relays = pxn and layout.nodes > 1 and layout.gpus > 1
    if schedule.opcode != "all-to-all":
        source, target = (others, 0 * others) if schedule.opcode == "gather" else (0 * others, others)
        via = _relays(layout, source, target) if relays else None
        schedule.add(Step((), source, target, block(others, n), False, via=via))
    elif schedule.pair_bytes is None and not relays:
        schedule.exchange(me, block(me, n), "distance")
    elif schedule.pair_bytes is None and _has_like_nodes(layout):
        schedule.add(_RelayedExchange((), me[np.newaxis], block(me, n), "distance", False, layout))
    else:
        schedule.expect(n * (n - 1))
        schedule.add(_all_to_all(layout, relays, schedule.pair_bytes, ()))


def _has_like_nodes(layout: Layout) -> bool:
    slots = layout.slot_of[layout.members]
    return not np.ptp(layout.counts) and not np.ptp(slots.reshape(layout.nodes, -1), axis=0).any()


def _relays(layout: Layout, source: IntArray, target: IntArray) -> IntArray:
    """The member of the source's node in the target's slot, if there is one and it has another NIC."""
    member_at = np.full((layout.nodes, layout.hardware.gpus_per_domain), -1)
    member_at[layout.node_of, layout.slot_of] = np.arange(layout.ranks)
    relay = member_at[layout.node_of[source], layout.slot_of[target]]
    helps = (relay >= 0) & (relay != target) & (layout.nic_of[source] != layout.nic_of[target])
    return np.where(helps, relay, source)


def _all_to_all(
    layout: Layout, relays: bool, pair_bytes: FloatArray | None, after: tuple[Entry, ...]
) -> Step:
    """Each member starts with the next node and the GPU in its own slot, so that none is swamped."""
    n, node, slot = layout.ranks, layout.node_of, layout.slot_of
    source, target = np.nonzero(~np.eye(n, dtype=bool) & (True if pair_bytes is None else pair_bytes > 0))
    slots_ahead = (slot[target] - slot[source]) % layout.hardware.gpus_per_domain
    order = np.lexsort([slots_ahead, (node[target] - node[source] - 1) % layout.nodes])
    source, target = source[order], target[order]
    sizes = None if pair_bytes is None else pair_bytes[source, target]
    via = _relays(layout, source, target) if relays else None
    return Step(after, source, target, block((target - source) % n, n), False, stated_sizes=sizes, via=via)


@dataclass(frozen=True, eq=False)
class _RelayedExchange(Exchange):
    """On the links it is an exchange within each node, and beside that one along each rail."""

    layout: Layout

    @cached_property
    def legs(self) -> list[Leg]:
        by_node = self.layout.members.reshape(self.layout.nodes, -1)
        return [self._leg(by_node, own=1.0), self._leg(by_node.T, own=1 / self.layout.gpus)]

    def _leg(self, lines: IntArray, own: float) -> Leg:
        pattern = Exchange((), lines, self.part, self.whose, False).pattern
        return Leg(lines, pattern, 1 / lines.shape[1], own)

    def written_out(self, after: tuple[Entry, ...]) -> list[Step]:
        return [_all_to_all(self.layout, True, None, after)]
