"""Resources that serve one claim at a time: of those that are ready, the first in the program.

A claim is one ACQUIRE node, or one for each member of a group. The first of them is its leader, whose `tally`
counts those that are not yet ready; `next_queued` leads from it through the others.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.engines.jit import heap
from parasim.engines.jit.compiling import Records, compiled, inlined, records, wide
from parasim.translation.program import Kind, Program

_NO_MEMBER = -1


class Resources(NamedTuple):
    rows: Records
    waiting: Records  # a heap of leaders for each resource, side by side
    changed: IntArray  # how many resources this instant has asked for or given back, and then those


def new_resources(program: Program, nodes: Records) -> Resources:
    """Also links the members of each claim in `nodes`."""
    (acquires,) = np.nonzero(program.are(Kind.ACQUIRE))
    bounds = _link_claims(program, nodes, acquires) if len(acquires) else np.zeros(1, np.int64)
    rows = records(len(bounds) - 1, first=np.int64, end=np.int64, holders=np.int64, is_changed=np.bool_)
    rows.first, rows.end = bounds[:-1], bounds[1:]
    waiting = heap.new_heap(int(bounds[-1]))
    waiting.id[rows.first] = 0
    return Resources(rows, waiting, np.zeros(len(rows) + 1, np.int64))


def _link_claims(program: Program, nodes: Records, acquires: IntArray) -> IntArray:
    """Returns where the heap of each resource starts."""
    leader = program.partner[acquires]
    members = acquires[np.lexsort([acquires != leader, leader])]
    nodes.next_queued[members] = _NO_MEMBER
    follows = program.partner[members[1:]] == program.partner[members[:-1]]
    nodes.next_queued[members[:-1][follows]] = members[1:][follows]
    leaders, counts = np.unique(leader, return_counts=True)
    nodes.tally[leaders] = counts
    return offsets(np.bincount(program.parameter[leaders].astype(np.int64)) + heap.SPARE_ROWS)


@compiled
def ask(resources: Resources, nodes: Records, resource: int, leader: int) -> None:
    """One more member of the leader's claim is ready."""
    nodes[leader].tally -= 1
    if nodes[leader].tally == 0:
        row = resources.rows[resource]
        heap.push(resources.waiting[row.first : row.end], wide(0), leader)
        _note_change(resources, resource)


@compiled
def give_back(resources: Resources, resource: int) -> None:
    resources.rows[resource].holders -= 1
    _note_change(resources, resource)


@compiled
def grant(resources: Resources, nodes: Records, events: Records, now: int) -> None:
    """Hand out the free resources. Called when nothing else is left of an instant, so all that is ready has asked."""
    for place in range(resources.changed[0]):
        row = resources.rows[resources.changed[place + 1]]
        row.is_changed = False
        waiting = resources.waiting[row.first : row.end]
        if row.holders == 0 and heap.first_time(waiting) != heap.NEVER:
            member = heap.pop(waiting)
            while member != _NO_MEMBER:
                row.holders += 1
                heap.push(events, now, member)
                member = wide(nodes[member].next_queued)
    resources.changed[0] = 0


@inlined
def _note_change(resources: Resources, resource: int) -> None:
    if not resources.rows[resource].is_changed:
        resources.rows[resource].is_changed = True
        resources.changed[0] += 1
        resources.changed[resources.changed[0]] = resource
