"""Lowering a schedule so that each line of a compact form becomes an activity. Its steps are lowered as ever."""

from collections import defaultdict

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.forms import Form, Leg, Shape
from parasim.collectives.protocol import Hop
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Entry, Step
from parasim.translation.activities import Activities
from parasim.translation.program import Kind, Program, ProgramBuilder
from parasim.translation.reduction import Reduction, SimpleReduction
from parasim.translation.schedules import StepLowering, nodes_of_messages


def can_stay_compact(schedule: Schedule, reduction: Reduction) -> bool:
    """A reduction that is a program of its own has no one time, so its messages are written out."""
    return bool(schedule.forms) and isinstance(reduction, SimpleReduction)


def lower_compact(schedule: Schedule, reduction: Reduction) -> Program:
    """The piece of program for one group, with positions for ranks."""
    lowering = _CompactLowering(schedule, reduction, ProgramBuilder())
    stage_of: dict[Entry, int] = {}  # the most entries that lie before it, one behind the other
    side_by_side: defaultdict[int, list[Activities]] = defaultdict(list)
    for entry in schedule.entries:
        stage_of[entry] = max((stage_of[earlier] + 1 for earlier in entry.after), default=0)
        if isinstance(entry, Step):
            lowering.add_step(entry)
        elif isinstance(entry, Form):
            side_by_side[stage_of[entry]] += lowering.add_form(entry)
    piece = lowering.builder.finish(*lowering.ends(schedule.entries))
    piece.activities = Activities.joined(
        [
            table._replace(lane=table.lane + lane, lanes=table.lanes * len(tables))
            for tables in side_by_side.values()
            for lane, table in enumerate(tables)
        ]
    )
    return piece


def nodes_of_compact(schedule: Schedule, reduction: Reduction) -> int:
    """The nodes that `lower_compact` makes, other than the joins of steps."""
    nodes = nodes_of_messages((entry for entry in schedule.entries if isinstance(entry, Step)), reduction)
    for leg in (leg for form in schedule.forms for leg in form.legs):
        reducing = len(leg.members) * np.count_nonzero(leg.pattern.reduced * _seconds_of(reduction))
        nodes += 2 * (leg.members.size + int(reducing))
    return schedule.n + nodes


def _seconds_of(reduction: Reduction) -> float:
    assert isinstance(reduction, SimpleReduction)
    return reduction.seconds


class _CompactLowering(StepLowering):
    def add_form(self, form: Form) -> list[Activities]:
        start = self.finished(form.after)
        tables, ends = zip(*(self._add_leg(leg, start) for leg in form.legs), strict=True)
        self._finished[form,] = self._joined(ends)
        return list(tables)

    def _add_leg(self, leg: Leg, start: IntArray) -> tuple[Activities, IntArray]:
        """Also returns the node at each position that finishes with it."""
        builder, pattern, members, share = self.builder, leg.pattern, leg.members.ravel(), leg.share
        lines, length = leg.members.shape
        size, reduction_s = share * self.schedule.size, share * _seconds_of(self.reduction)
        latest = start.copy()
        source, target = leg.members[:, pattern.pairs.source], leg.members[:, pattern.pairs.target]
        weight, delay_s, every_hop = np.ones(source.shape), np.zeros(source.shape), Hop(1.0, 0.0)
        if (protocol := self.schedule.protocol) and pattern.shape == Shape.EXCHANGE:
            every_hop = protocol.across if np.ptp(protocol.domain[leg.members[0]]) else protocol.inside
        elif protocol:
            weight, delay_s = protocol.hops(source, target)
            delay_s[:, leg.to_relays] = 0.0

        sent = size * leg.own * np.tile(pattern.sent, lines)
        partners = builder.size + len(members) + np.arange(len(members))
        sends = builder.add(Kind.SEND, members, bytes=sent, partner=partners)
        receives = latest[members] = builder.add(
            Kind.RECV, members, bytes=sent, seconds=every_hop.delay_s, partner=sends
        )
        builder.link(start[members], sends)
        builder.link(sends, receives)

        reduced = np.tile(pattern.reduced, lines)
        (busy,) = np.nonzero(reduced * reduction_s)
        sums = builder.add(
            Kind.REDUCE, members[busy], seconds=reduced[busy] * reduction_s, parameter=reduced[busy] * share
        )
        joins = latest[members[busy]] = builder.add(Kind.JOIN, members[busy])
        builder.link(sends[busy], sums)
        builder.link(np.array([receives[busy], sums]), np.tile(joins, 2))

        table = Activities(
            shape=np.full(lines, pattern.shape),
            repeats=np.full(lines, pattern.repeats),
            depth=np.full(lines, pattern.depth),
            bytes=np.full(lines, size * every_hop.weight),
            reduction_s=np.full(lines, reduction_s if pattern.reduced.any() else 0.0),
            members=np.full(lines, length),
            pairs=np.full(lines, len(pattern.pairs.source)),
            lanes=np.ones(lines, np.int32),
            lane=np.zeros(lines, np.int32),
            channels=np.full(lines, leg.channels),
            is_library=np.full(lines, protocol is not None),
            after_original=np.zeros(lines, np.int32),
            send=sends,
            source=source.ravel(),
            target=target.ravel(),
            tree=np.tile(pattern.pairs.tree, lines),
            reduces=np.tile(pattern.pairs.reduces, lines),
            weight=weight.ravel(),
            delay_s=delay_s.ravel(),
        )
        return table, latest
