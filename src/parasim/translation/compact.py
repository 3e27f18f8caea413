"""Lowering a schedule so that each line of a compact form becomes an activity. Its steps are lowered as ever."""

import numpy as np

from parasim.collectives.forms import Form
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Step
from parasim.translation.activities import Activities
from parasim.translation.program import Kind, Program
from parasim.translation.reduction import Reduction, SimpleReduction
from parasim.translation.schedules import StepLowering, nodes_of_messages


def can_stay_compact(schedule: Schedule, reduction: Reduction) -> bool:
    """A reduction that is a program of its own has no one time, so its messages are written out."""
    return bool(schedule.forms) and isinstance(reduction, SimpleReduction)


def lower_compact(schedule: Schedule, reduction: Reduction) -> Program:
    """The piece of program for one group, with positions for ranks."""
    lowering = _CompactLowering(schedule, reduction)
    tables = []
    for entry in schedule.entries:
        if isinstance(entry, Step):
            lowering.add_step(entry)
        elif isinstance(entry, Form):
            tables.append(lowering.add_form(entry))
    piece = lowering.piece(schedule.entries)
    piece.activities = Activities.joined(tables)
    return piece


def nodes_of_compact(schedule: Schedule, reduction: Reduction) -> int:
    """The nodes that `lower_compact` makes, other than the joins of steps."""
    nodes = nodes_of_messages((entry for entry in schedule.entries if isinstance(entry, Step)), reduction)
    for form in schedule.forms:
        reducing = len(form.members) * np.count_nonzero(form.pattern.reduced * _seconds_of(reduction))
        nodes += 2 * (form.members.size + int(reducing))
    return schedule.n + nodes


def _seconds_of(reduction: Reduction) -> float:
    assert isinstance(reduction, SimpleReduction)
    return reduction.seconds


class _CompactLowering(StepLowering):
    def add_form(self, form: Form) -> Activities:
        builder, pattern, members = self.builder, form.pattern, form.members.ravel()
        lines, length = form.members.shape
        share = float(np.max(form.shares))
        size, reduction_s = share * self.schedule.size, share * _seconds_of(self.reduction)
        start = self.finished(form.after)
        latest = self._finished[form,] = start.copy()

        sent = size * np.tile(pattern.sent, lines)
        partners = builder.size + len(members) + np.arange(len(members))
        sends = builder.add(Kind.SEND, members, bytes=sent, partner=partners)
        receives = latest[members] = builder.add(Kind.RECV, members, bytes=sent, partner=sends)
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

        return Activities(
            shape=np.full(lines, pattern.shape),
            repeats=np.full(lines, pattern.repeats),
            depth=np.full(lines, pattern.depth),
            bytes=np.full(lines, size),
            reduction_s=np.full(lines, reduction_s if form.reductions else 0.0),
            members=np.full(lines, length),
            pairs=np.full(lines, len(pattern.pairs.source)),
            send=sends,
            source=form.members[:, pattern.pairs.source].ravel(),
            target=form.members[:, pattern.pairs.target].ravel(),
            tree=np.tile(pattern.pairs.tree, lines),
            reduces=np.tile(pattern.pairs.reduces, lines),
        )
