"""A program as the run time reads it: a row for each node, and each node's users side by side."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit.compiling import Records, inlined, kernel, unset_records, unsigned
from parasim.engines.runtime.send_order import MOST_PACKETS_IN_FLIGHT
from parasim.system.hardware import EndPoint
from parasim.translation.program import Kind, Program

_FIRST_QUEUED, _SEND, _RECV = int(Kind.DELAY), int(Kind.SEND), int(Kind.RECV)


class _Columns(NamedTuple):
    kind: IntArray
    rank: IntArray
    partner: IntArray
    turns_before: IntArray
    turns_after: IntArray
    bytes: FloatArray
    seconds: FloatArray


class _Edges(NamedTuple):
    first_user: IntArray  # by node
    predecessors: IntArray
    users: IntArray


def new_nodes(program: Program, end_point: EndPoint) -> tuple[Records, IntArray]:
    """Returns the nodes and their users. A last, blank row marks the end of the users, and has node 0 for one."""
    first_user, predecessors = np.zeros((2, len(program) + 1), np.int32)
    edges = _Edges(first_user, predecessors, np.zeros(len(program.after) + 1, np.int32))
    _sort_edges(edges, program.before, program.after)
    nodes = unset_records(
        len(program) + 1,
        duration=np.int64,
        # A loop's iterations, a branch's draws, a send's messages, a receive's spare ones. Those of an
        # instruction's ENTER and EXIT add up to the time spent in it.
        tally=np.int64,
        kind=np.int8,
        turn=np.int8,  # how often the node has come to the head of the queue
        acting_turn=np.int8,
        last_turn=np.int8,
        rank=np.int32,
        partner=np.int32,
        first_user=np.int32,
        predecessors=np.int32,
        signalled=np.int32,
        next_queued=np.int32,  # an ENTER is never queued, and counts here how often it ran
        is_input=np.int16,
        packets=np.int16,  # that its message can have in flight
    )
    _fill_rows(
        nodes,
        _columns_of(program),
        edges,
        program.is_input(),
        float(end_point.bytes_per_flit * end_point.packet_flits),
        float(end_point.message_overhead_s),
        float(end_point.units_per_second),
    )
    nodes[-1] = (0,) * len(nodes.dtype)
    nodes.first_user[-1] = len(program.after)
    return nodes, edges.users


def message_delays(program: Program, end_point: EndPoint) -> IntArray:
    """By RECV node, what a protocol adds to its message's latency. Empty if there is none."""
    is_delayed = (program.kind == _RECV) & (program.seconds != 0)
    if not is_delayed.any():
        return np.empty(0, np.int64)
    return (program.seconds * is_delayed * end_point.units_per_second).astype(np.int64)


def sent_bytes(program: Program, nodes: Records) -> tuple[FloatArray, bool]:
    """After a run: what each rank has sent, and whether any message was never received."""
    sent = np.zeros(program.ranks)
    return sent, _add_up_sends(nodes, _columns_of(program), sent)


def _columns_of(program: Program) -> _Columns:
    return _Columns(*(getattr(program, name) for name in _Columns._fields))


@kernel
def count_flits(
    kinds: IntArray,
    partners: IntArray,
    payload: FloatArray,
    extra: FloatArray,
    flit_bytes: int,
    flits: IntArray,
) -> int:
    """Fill in those of each node's message. Returns the first send whose receive expects another number, or -1."""
    size, count = 0.0, 1
    for node, partner in enumerate(partners):
        if payload[node] + extra[node] != size:  # a division is slow, and neighbours are mostly alike
            size = payload[node] + extra[node]
            count = _flits_in(size, flit_bytes)
        flits[node] = count
        may_differ = kinds[node] == _SEND and partner >= 0 and payload[node] != payload[partner]
        if may_differ and _flits_in(payload[node], flit_bytes) != _flits_in(payload[partner], flit_bytes):
            return node
    return -1


@inlined
def _flits_in(size: float, flit_bytes: int) -> int:
    return max((int(size) + flit_bytes - 1) // flit_bytes, 1)


@kernel
def _add_up_sends(nodes: Records, columns: _Columns, sent: FloatArray) -> bool:
    has_strays = False
    for number, kind in enumerate(columns.kind):
        if kind == _SEND:
            sent[columns.rank[number]] += nodes[number].tally * columns.bytes[number]
        if kind == _RECV or (kind == _SEND and columns.partner[number] < 0):
            has_strays |= nodes[number].tally > 0
    return has_strays


@kernel
def _fill_rows(
    nodes: Records,
    columns: _Columns,
    edges: _Edges,
    is_input: np.ndarray,
    packet_bytes: float,
    overhead_s: float,
    units_per_second: float,
) -> None:
    """In one pass: NumPy would go through all the rows once for each field."""
    for number, kind in enumerate(columns.kind):
        node = nodes[number]
        node.kind, node.rank, node.partner = kind, columns.rank[number], columns.partner[number]
        node.first_user, node.predecessors = edges.first_user[number], edges.predecessors[number]
        node.is_input = is_input[number]
        node.tally = node.turn = node.signalled = node.next_queued = 0
        node.packets = min(max(np.ceil(columns.bytes[number] / packet_bytes), 1), MOST_PACKETS_IN_FLIGHT)
        node.acting_turn = columns.turns_before[number] + 1
        node.last_turn = (node.acting_turn + columns.turns_after[number]) * (kind >= _FIRST_QUEUED)
        seconds = overhead_s if overhead_s and kind == _SEND else columns.seconds[number]
        node.duration = 0 if kind == _RECV else seconds * units_per_second  # rounds down, as SuperSim does


@kernel
def _sort_edges(edges: _Edges, before: IntArray, after: IntArray) -> None:
    """By their first node, keeping their order."""
    first_user, predecessors, users = edges
    for edge in range(len(before)):
        first_user[unsigned(before[edge])] += 1
        predecessors[unsigned(after[edge])] += 1
    earlier = 0
    for index in range(len(first_user)):
        first_user[index] = earlier = earlier + first_user[index]
    for edge in range(len(before) - 1, -1, -1):
        node = unsigned(before[unsigned(edge)])
        first_user[node] -= 1
        users[unsigned(first_user[node])] = after[unsigned(edge)]
