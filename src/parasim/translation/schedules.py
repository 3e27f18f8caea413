"""Lowering a schedule to nodes: each message becomes a send, a receive and perhaps a reduction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim.arrays import FloatArray, IntArray, occurrence, offsets
from parasim.collectives.forms import Form, Shape
from parasim.collectives.protocol import Protocol
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Entry, Step, last_of
from parasim.translation.program import Kind, Program, ProgramBuilder
from parasim.translation.reduction import Reduction, SimpleReduction


def lower_schedule(schedule: Schedule, reduction: Reduction) -> Program:
    """The piece of program for one group, with positions for ranks."""
    builder = ProgramBuilder()
    return builder.finish(*add_schedule(builder, schedule, reduction))


def add_schedule(
    builder: ProgramBuilder, schedule: Schedule, reduction: Reduction
) -> tuple[IntArray, IntArray]:
    """The same nodes, in a builder that has others. Returns the first and the last at each position."""
    lowering, steps = StepLowering(schedule, reduction, builder), schedule.as_steps(folded=True)
    last_user = {earlier: step for step in steps for earlier in step.after}
    for step in steps:
        lowering.add_step(step)
        lowering.forget(earlier for earlier in step.after if last_user[earlier] is step)
    return lowering.ends(steps)


def nodes_of_messages(entries: Iterable[Entry], reduction: Reduction) -> int:
    """The nodes that `lower_schedule` makes, other than joins: sends, receives and reductions."""
    reducing = len(reduction) if isinstance(reduction, Program) else int(bool(reduction.seconds))
    return sum(2 * entry.messages + reducing * entry.reductions for entry in entries)


def nodes_of_joins(schedule: Schedule) -> int:
    """Those at the start, and those that end a step. It takes longer to count them: up to two a message."""
    joins = schedule.n
    for entry in schedule.entries:
        if isinstance(entry, Form) and entry.pattern.shape != Shape.PIPELINE:
            joins += entry.members.size if entry.pattern.shape == Shape.EXCHANGE else 0
        else:
            joins += sum(_joins_of(step) for step in entry.written_out(()) if step.messages)
    return joins


def _joins_of(step: Step) -> int:
    has_several = max(np.bincount(step.source).max(), np.bincount(step.target).max()) > 1
    taking_part = np.bincount(np.concatenate([step.source, step.target]))
    return int(np.count_nonzero(taking_part)) if has_several else 0


class _Pairing(NamedTuple):
    """Which of a step's sends and receives make a sendrecv. The arrays go by message."""

    own_send: IntArray  # the message that its receiver sends in the same sendrecv, or -1
    follows_send: np.ndarray
    exchanges: np.ndarray  # whether its send is in a sendrecv
    to_join: IntArray | None  # the positions that take part, if any of them sends or receives several


class _Cost(NamedTuple):
    """Of each message of a step, or one number for all."""

    bytes: FloatArray | float
    extra_bytes: FloatArray | float = 0.0
    delay_s: FloatArray | float = 0.0


def _cost_under(protocol: Protocol, step: Step, size: FloatArray) -> _Cost:
    weight, delay_s = protocol.hops(step.source, step.target)
    return _Cost(size, size * (weight - 1), delay_s)


class StepLowering:
    def __init__(self, schedule: Schedule, reduction: Reduction, builder: ProgramBuilder) -> None:
        self.schedule, self.reduction, self.builder = schedule, reduction, builder
        launch_s = schedule.protocol.launch_s if schedule.protocol else 0.0
        # For some steps, the node at each position that finishes when the position has finished them all.
        self._finished: dict[tuple[Entry, ...], IntArray] = {
            (): self.builder.add(Kind.JOIN, schedule.positions, seconds=launch_s)
        }
        self._latest_pairing: dict[tuple[bytes, ...], _Pairing] = {}
        self._forwards: list[tuple[IntArray, IntArray]] = []  # relays and their sends

    def ends(self, added: Sequence[Entry]) -> tuple[IntArray, IntArray]:
        exits = self.finished(last_of(added))
        if self._forwards:
            exits = self._also_after(exits, *map(np.concatenate, zip(*self._forwards, strict=True)))
        return self.finished(()), exits

    def forget(self, steps: Iterable[Entry]) -> None:
        """Those that nothing more waits for. Each holds a node for every position, and a chain has a step for each."""
        for step in steps:
            del self._finished[step,]

    def finished(self, steps: tuple[Entry, ...]) -> IntArray:
        if steps not in self._finished:
            self._finished[steps] = self._joined([self._finished[step,] for step in steps])
        return self._finished[steps]

    def _joined(self, nodes: Sequence[IntArray]) -> IntArray:
        """Each array has a node at each position."""
        ends = np.array(nodes)
        (positions,) = np.nonzero((ends != ends[0]).any(axis=0))
        joined = ends[0].copy()
        joined[positions] = self.builder.add(Kind.JOIN, positions)
        for end in ends:
            self.builder.link(end[positions], joined[positions])
        return joined

    def add_step(self, step: Step) -> None:
        start, size = self.finished(step.after), step.sizes(self.schedule.size)
        mark = self.builder.mark()
        if not (protocol := self.schedule.protocol):
            end = self._add_messages(step, start, _Cost(size))
        elif step.via is None:
            end = self._add_messages(step, start, _cost_under(protocol, step, size))
        else:
            end = self._add_relayed(step, step.via, start, protocol)
        if step.further_turns:
            end[step.target] += self.builder.repeat(mark, step.further_turns, start, end)
        self._finished[step,] = end

    def _add_relayed(self, step: Step, via: IntArray, start: IntArray, protocol: Protocol) -> IntArray:
        """A message counts as its source's payload alone, and pays the protocol's delay once.

        A relay only lends its NIC. It passes a message on at once, and its own steps do not wait for that.
        """
        builder, is_relayed = self.builder, via != step.source
        size = np.broadcast_to(step.sizes(self.schedule.size), via.shape)
        first = replace(step, target=np.where(is_relayed, via, step.target))
        cost = _cost_under(protocol, first, size)
        sends, arrivals = self._add_bare(first, cost._replace(delay_s=cost.delay_s * ~is_relayed))
        builder.link(start[step.source], sends)
        builder.link(np.where(is_relayed, self.finished(())[via], start[step.target]), arrivals)

        onward, size = replace(step, source=via[is_relayed], target=step.target[is_relayed]), size[is_relayed]
        cost = _cost_under(protocol, onward, size)
        forwards, deliveries = self._add_bare(onward, _Cost(0.0, size + cost.extra_bytes, cost.delay_s))
        builder.link(arrivals[is_relayed], forwards)
        builder.link(start[onward.target], deliveries)
        self._forwards.append((onward.source, forwards))

        positions = np.concatenate([step.source, step.target[~is_relayed], onward.target])
        return self._also_after(start, positions, np.concatenate([sends, arrivals[~is_relayed], deliveries]))

    def _add_bare(self, step: Step, cost: _Cost) -> tuple[IntArray, IntArray]:
        """Sends and receives that wait for nothing yet."""
        builder, count = self.builder, len(step.source)
        sends = builder.add(
            Kind.SEND,
            step.source,
            peer=step.target,
            bytes=cost.bytes,
            extra_bytes=cost.extra_bytes,
            partner=np.arange(builder.size + count, builder.size + 2 * count),
        )
        receives = builder.add(
            Kind.RECV, step.target, peer=step.source, bytes=cost.bytes, seconds=cost.delay_s, partner=sends
        )
        return sends, receives

    def _also_after(self, latest: IntArray, positions: IntArray, nodes: IntArray) -> IntArray:
        """`latest` has a node at each position. So has the result, which waits for `nodes` at `positions` too."""
        joining, joined = np.unique(positions), latest.copy()
        joined[joining] = self.builder.add(Kind.JOIN, joining)
        self.builder.link(np.append(latest[joining], nodes), joined[np.append(joining, positions)])
        return joined

    def _add_messages(self, step: Step, start: IntArray, cost: _Cost) -> IntArray:
        """Returns the node at each position that finishes with them."""
        builder, source, target, count = self.builder, step.source, step.target, len(step.source)
        latest, size = start.copy(), cost.bytes
        if not count:
            return latest
        own_send, follows_send, exchanges, to_join = self._pairing(step)
        # In a sendrecv the recv-start takes a turn in the queue before the send, and the send-done none of its own.
        sends = builder.add(
            Kind.SEND,
            source,
            peer=target,
            bytes=size,
            extra_bytes=cost.extra_bytes,
            partner=np.arange(builder.size + count, builder.size + 2 * count),
            turns_before=exchanges,
            turns_after=~exchanges,
        )
        ends: dict[str, ArrayLike] = {
            "peer": source,
            "bytes": size,
            "seconds": cost.delay_s,
            "partner": sends,
            "turns_before": ~follows_send,
        }
        receives, reduced = self._receive(step, ends)
        builder.link(start[source], sends)
        builder.link(np.where(follows_send, sends[own_send], start[target]), receives)

        if to_join is None:
            latest[source] = sends
            latest[target] = reduced
            return latest
        latest[to_join] = builder.add(Kind.JOIN, to_join)
        # ParaGraph's mesh waits for its messages in the opposite order. That shows in a graph's post-order.
        order = slice(None, None, 1 if step.emptied is None else -1)
        builder.link(sends[order], latest[source[order]])
        builder.link(reduced[order], latest[target[order]])
        return latest

    def _pairing(self, step: Step) -> _Pairing:
        """The steps of a ring all have the same."""
        key = tuple(ends.astype(np.int64, copy=False).tobytes() for ends in (step.source, step.target))
        if key not in self._latest_pairing:
            self._latest_pairing = {key: _pair(step, self.schedule.n)}
        return self._latest_pairing[key]

    def _receive(self, step: Step, columns: dict[str, ArrayLike]) -> tuple[IntArray, IntArray]:
        """Returns the receives, and the nodes at which their data is reduced in."""
        builder, reduction = self.builder, self.reduction if step.reduce else SimpleReduction()
        if isinstance(reduction, SimpleReduction) and not reduction.seconds:
            receives = builder.add(Kind.RECV, step.target, turns_after=reduction.turns_after, **columns)
            return receives, receives
        receives, share = builder.add(Kind.RECV, step.target, **columns), step.part.amount(1.0)
        if isinstance(reduction, Program):
            seconds = np.multiply.outer(np.broadcast_to(share, receives.shape), reduction.seconds)
            copies = builder.stamp(reduction, step.target[:, np.newaxis], seconds=seconds)
            builder.link(receives, copies.entries)
            return receives, copies.exits.ravel()
        scaled = reduction._asdict() | {"seconds": reduction.seconds * share, "parameter": share}
        sums = builder.add(Kind.REDUCE, step.target, **scaled)
        builder.link(receives, sums)
        return receives, sums


def _pair(step: Step, positions: int) -> _Pairing:
    sent, received = (np.bincount(ends, minlength=positions) for ends in (step.source, step.target))
    one_each = np.count_nonzero(sent) == np.count_nonzero(received) == len(step.source)
    own_send = _own_sends(step, sent, one_each)
    follows_send = own_send >= 0
    exchanges = np.zeros(len(step.source), bool)
    exchanges[own_send[follows_send]] = True
    return _Pairing(own_send, follows_send, exchanges, None if one_each else np.flatnonzero(sent + received))


def _own_sends(step: Step, sent: IntArray, one_each: bool) -> IntArray:
    """For each message, the one with which its receiver makes a sendrecv, or -1: the k-th with the k-th."""
    if one_each:  # the usual case, without sorting
        message_from = np.full(len(sent), -1)
        message_from[step.source] = np.arange(len(step.source))
        return message_from[step.target]
    turn = occurrence(step.target)
    by_source = np.argsort(step.source, kind="stable")
    place = np.minimum(offsets(sent)[step.target] + turn, len(by_source) - 1)
    return np.where(turn < sent[step.target], by_source[place], -1)
