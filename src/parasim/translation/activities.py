"""The activities of a compact program: rings, pipelines and exchanges whose messages are not written out.

An activity is one line of a compact form, in one group: one ring, one exchange, or the trees of one pipeline. It can
start once all its members have reached it. In a loop it runs again each time. A member has these nodes:

    ──> SEND ──> RECV ────> JOIN ──>
          └────> REDUCE ─────┘

SEND    says that the member is ready. Its `parameter` is -1 - the number of the activity, its `bytes` are all that
        the member sends in it, its `partner` is the RECV, and it has no `peer`.
RECV    waits for the engine to end the activity. It has the SEND's `bytes`, and that for its `partner`.
REDUCE  holds a core for all the member's reductions, beside the transfer. It and the JOIN are there only if those
        take time. The reductions that hold up the messages are the engine's to add, from `reduction_s`.

All messages of an activity have one size. What waits for what depends on its shape:

RING      Pair i leads from member i to the next. In each of `repeats` turns, each pair carries a message, which waits
          for the one that its source received in the turn before. So a chain is `depth` pairs that follow each other
          round the ring, from any start.
PIPELINE  Each pair carries `repeats` chunks, one behind the other. A chunk waits for the same chunk on every earlier
          pair of its `tree` whose target is its source. So one pass over the pairs finds the longest chain.
EXCHANGE  Each member sends one message to every other, and none waits. Its pairs are not listed.

Under a library's protocol, a pair's messages take `weight` times `bytes` of each link, and `delay_s` more than its
path's latency. A ring then has one more pair for each member that relays a message, and rings that move in step
are one activity, with their pairs end to end. An exchange has its weight in
`bytes`, and its delay in the `seconds` of its RECV nodes, which the run time adds.

A collective that comes again on the same groups, as in each layer of a model, has *copies* of its first activities.
They differ from their *original* only in their nodes, and do not list its pairs again.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.collectives.forms import Shape

if TYPE_CHECKING:
    from parasim.translation.program import Program


class Activities(NamedTuple):
    """The members, and the pairs, of all activities lie end to end: `arrays.offsets` of the counts finds them."""

    # By activity.
    shape: IntArray = np.empty(0, np.int8)  # a `collectives.forms.Shape`
    repeats: IntArray = np.empty(0, np.int64)  # the messages that each pair carries
    depth: IntArray = np.empty(0, np.int64)  # the messages in the longest chain
    bytes: FloatArray = np.empty(0)  # of one message
    reduction_s: FloatArray = np.empty(0)  # of one message that is reduced: in an exchange, all or none
    members: IntArray = np.empty(0, np.int64)  # how many
    pairs: IntArray = np.empty(0, np.int64)  # how many are listed
    lanes: IntArray = np.empty(0, np.int32)  # the forms of its schedule that run side by side, with itself
    lane: IntArray = np.empty(0, np.int32)  # which of them it is
    channels: IntArray = np.empty(0, np.int32)  # the connections over which each pair deals its messages
    is_library: np.ndarray = np.empty(0, bool)  # whether it has a protocol
    after_original: IntArray = np.empty(0, np.int32)  # by so many activities. 0 if it is no copy
    # By member: its SEND node, which gives its rank.
    send: IntArray = np.empty(0, np.int32)
    # By pair. Its ends are the graph's ranks, before placement. Two pairs may have the same ends.
    source: IntArray = np.empty(0, np.int32)
    target: IntArray = np.empty(0, np.int32)
    tree: IntArray = np.empty(0, np.int32)  # from 0 within a pipeline, or among rings that move in step
    reduces: np.ndarray = np.empty(0, bool)  # whether the target reduces what it receives
    weight: FloatArray = np.empty(0)
    delay_s: FloatArray = np.empty(0)

    @classmethod
    def joined(cls, tables: Sequence[Activities]) -> Activities:
        columns = zip(cls(), *tables, strict=True)
        return cls(*(np.concatenate(parts, dtype=parts[0].dtype) for parts in columns))

    def stamped(self, first_nodes: IntArray, ranks: IntArray) -> Activities:
        """Those of a piece, for the copies that `ProgramBuilder.stamp` has made of it."""
        return Activities(*(np.tile(column, len(ranks)) for column in self))._replace(
            send=(first_nodes[:, np.newaxis] + self.send).ravel(),
            source=ranks[:, self.source].ravel(),
            target=ranks[:, self.target].ravel(),
        )

    def copied(self, send: IntArray, after_original: int) -> Activities:
        """Copies of all these, with other SEND nodes."""
        count = len(self.shape)
        by_activity = {name: getattr(self, name) for name in self._fields[: self._fields.index("send")]}
        return Activities(**by_activity)._replace(
            send=send,
            pairs=np.zeros(count, np.int64),
            after_original=np.full(count, after_original, np.int32),
        )

    def originals(self) -> IntArray:
        """The number of each one's, which may be its own."""
        return np.arange(len(self.shape)) - self.after_original


def activity_of(program: Program, node: int) -> int:
    """Of a SEND or a RECV. Negative if it is in none."""
    partner = program.partner[node]
    return -1 - int(min(program.parameter[node], program.parameter[partner])) if partner >= 0 else -1


def other_end(program: Program, node: int) -> str:
    """Of a SEND or a RECV, in words."""
    if program.peer[node] >= 0:
        return f"rank {program.peer[node]}"
    if (number := activity_of(program, node)) < 0:
        return "the switches"
    table = program.activities
    return f"the {Shape(table.shape[number]).name.lower()} of {table.members[number]:,} ranks"


def attach(program: Program, tables: Sequence[Activities]) -> None:
    """Give the program its table, and each SEND the number of its activity."""
    if not tables:
        return
    table = program.activities = Activities.joined(tables)
    program.parameter[table.send] = -1 - np.repeat(np.arange(len(table.members)), table.members)
