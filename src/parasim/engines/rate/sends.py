"""A program's sends as the kernel reads them, with the two lines in which each one waits.

The messages of one collective keep their order, as a library's do. Those from one rank to one peer form a
*connection*, and go one after the other. Those that leave a rank by the same links form an *outbox*, which lets a
message start once those links could have sent all before it. Any other send is a flow of its own.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, occurrence
from parasim.engines.jit.compiling import Records, records
from parasim.engines.rate.resources import Resources
from parasim.engines.runtime.collective_times import outermost_collectives
from parasim.engines.runtime.switches import Work
from parasim.system.routing.candidates import ARRIVED
from parasim.system.system import System
from parasim.translation.program import Kind, Program

OWN_ROUTE = -1


class Sends(NamedTuple):
    row_of_node: IntArray  # or, for a member of a form, -1 - the form's number
    rows: Records
    last_message: IntArray  # by connection: 1 more than its slot, or 0 if none is under way
    free_from: IntArray  # by outbox


def new_sends(system: System, work: Work, resources: Resources) -> Sends:
    is_send = work.program.kind == Kind.SEND
    is_member = is_send & (work.program.parameter < 0)
    (nodes,) = np.nonzero(is_send & ~is_member)
    source, target, flits = (column[nodes].astype(np.int64) for column in work.traffic[:3])
    is_relayed = work.program.peer[nodes] < 0  # to or from switches that reduce, in segments of whole flits
    first_set = resources.first_sets(source, target)
    first_set[flits == 0] = ARRIVED
    stream, is_plain = _streams(work.program, nodes)
    pair = source * (system.ranks + 1) + target + 1

    rows = records(
        len(nodes),
        bytes=np.float64,
        outbox_time=np.float64,  # that its first links need for it
        flow=np.int64,  # what is hashed
        first_set=np.int32,
        target=np.int32,
        connection=np.int32,
        outbox=np.int32,
        like=np.int32,  # if it stands for many messages, the row of the forms that has their weights and latency
    )
    rows.like = OWN_ROUTE
    size = np.where(
        is_relayed, flits * float(system.end_point.bytes_per_flit), work.program.wire_bytes(nodes)
    )
    rows.bytes, rows.first_set, rows.target = size, first_set, np.where(is_relayed, -1, target)
    rows.outbox_time = np.where(first_set == ARRIVED, 0, size / resources.set_speed[first_set])
    rows.connection, rows.outbox = _numbered(stream, pair), _numbered(stream, first_set + 1)
    # All collectives between two ranks use the same queue pairs. Each plain send has its own.
    rows.flow = pair
    rows.flow[is_plain] += (system.ranks + 1) ** 2 * occurrence(pair[is_plain])
    row_of_node = np.zeros(len(work.program), np.int32)
    row_of_node[nodes], row_of_node[is_member] = np.arange(len(nodes)), work.program.parameter[is_member]
    return Sends(row_of_node, rows, np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.int64))


def _streams(program: Program, sends: IntArray) -> tuple[IntArray, np.ndarray]:
    """A number that the sends of one collective share, and whether a send is part of none."""
    collectives, collective_of_origin = outermost_collectives(program.origins)
    stream = np.append(collective_of_origin, -1)[program.origin[sends]]
    is_plain = stream < 0
    stream[is_plain] = len(collectives) + np.arange(is_plain.sum())
    return stream, is_plain


def _numbered(stream: IntArray, part: IntArray) -> IntArray:
    return np.unique(stream * (part.max(initial=0) + 1) + part, return_inverse=True)[1]
