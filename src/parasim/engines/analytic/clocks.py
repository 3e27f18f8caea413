"""The analytic engine's kernel. A rank has three clocks: processor, transmitter and receiver.

Work is taken in the order in which it was released, whatever the time. It starts when it is ready and its clock
is free, and moves that clock on. All ranks share one queue, which keeps them in step.
"""

from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray
from parasim.engines.jit.compiling import Records, compiled, inlined, kernel, records, wide
from parasim.engines.result import Trace
from parasim.engines.runtime.scheduler import NO_NODE, Runtime, enqueue, signal_users
from parasim.translation.program import Kind, Program

_PROCESSOR, _TRANSMITTER, _RECEIVER, _INPUT = range(4)
_MERGE, _FIRST_QUEUED, _SEND, _RECV = int(Kind.MERGE), int(Kind.DELAY), int(Kind.SEND), int(Kind.RECV)
_NO_MESSAGE = 0  # the first row of the pool is never used
_STEPS_A_CALL = 1 << 22


class _Arrays(NamedTuple):
    work: Records  # by node
    free_at: FloatArray  # [rank, clock]
    busy: FloatArray  # the same, and the processor's time on input apart
    messages: Records  # a pool of those sent and not yet received, in a list for each RECV node
    state: Records
    trace: Records


class Clocks:
    def __init__(
        self, program: Program, runtime: Runtime, bytes_per_s: float, has_peers: bool, trace_rows: int
    ) -> None:
        self._program = program
        work = records(
            len(program),
            seconds=float,
            ready=float,
            first_message=np.int32,
            last_message=np.int32,
            clock=np.int8,
        )
        work.seconds = program.seconds + program.bytes / bytes_per_s
        work.clock = _clock_of_nodes(program)
        state = records(1, **dict.fromkeys(_STATE_FIELDS, np.int64))
        state.first_queued, state.has_peers = NO_NODE, has_peers
        # Every rank's entry is released at time 0, the lowest rank's first.
        self._signals = np.concatenate([program.entries[::-1].astype(np.int32), runtime.signals])
        state.pending = program.ranks
        self._arrays = _Arrays(
            work=work,
            free_at=np.zeros((program.ranks, 3)),
            busy=np.zeros((program.ranks, 4)),
            messages=records(1024, sent=float, next=np.int64),
            state=state,
            trace=records(
                trace_rows, node=np.int64, ready=float, started=float, finished=float, arrived=float
            ),
        )

    def advance(self, runtime: Runtime) -> bool:
        """Simulate for a moment. Returns whether all is over."""
        messages, trace, state = self._arrays.messages, self._arrays.trace, self._arrays.state[0]
        self._arrays = self._arrays._replace(
            messages=_with_room(messages, state.messages_made + 1, "messages on their way at once"),
            trace=_with_room(trace, state.traced, "executions of instructions to record"),
        )
        return _advance(runtime._replace(signals=self._signals), self._arrays)

    def finish_s(self) -> FloatArray:
        return self._arrays.free_at.max(axis=1)

    def compute_s(self) -> FloatArray:
        return self._arrays.busy[:, _PROCESSOR].copy()

    def input_s(self) -> FloatArray:
        return self._arrays.busy[:, _INPUT].copy()

    def trace(self) -> Trace:
        rows = self._arrays.trace[: self._arrays.state.traced[0]]
        receives = rows[self._program.kind[rows.node] == Kind.RECV]
        receives = receives[np.argsort(receives.arrived, kind="stable")]
        times = (rows.ready, rows.started, rows.finished)
        return Trace(self._program, 1.0, rows.node, *times, receives.node, receives.arrived)


_STATE_FIELDS = (
    "first_queued",
    "last_queued",
    "pending",
    "has_peers",
    "free_message",
    "messages_made",
    "traced",
)


def _with_room(pool: Records, used: int, what: str) -> Records:
    if used < len(pool):
        return pool
    limits.check_limit(what, used, limits.MAX_PROGRAM_NODES)
    return np.resize(pool, 2 * used).view(np.recarray)


def _clock_of_nodes(program: Program) -> np.ndarray:
    is_send_done = np.array([origin.opcode == "send-done" for origin in program.origins] + [False])
    is_pass = program.kind == Kind.PASS
    transmits = (program.kind == Kind.SEND) | (is_pass & is_send_done[program.origin])
    return np.select(
        [transmits, is_pass | (program.kind == Kind.RECV)], [_TRANSMITTER, _RECEIVER], _PROCESSOR
    )


@kernel
def _advance(runtime: Runtime, arrays: _Arrays) -> bool:
    state = arrays.state[0]
    for _ in range(_STEPS_A_CALL):
        if state.messages_made + 1 == len(arrays.messages) or 0 < state.traced == len(arrays.trace):
            return False  # for more room
        if state.pending:
            state.pending -= 1
            _signal(runtime, arrays, wide(runtime.signals[state.pending]))
        elif state.first_queued != NO_NODE:
            number = state.first_queued
            state.first_queued = runtime.nodes[number].next_queued
            _execute(runtime, arrays, number)
        else:
            return True
    return False


@inlined
def _signal(runtime: Runtime, arrays: _Arrays, number: int) -> None:
    """One more of the node's predecessors has finished."""
    node = runtime.nodes[number]
    node.signalled += 1
    if node.signalled < node.predecessors and node.kind != _MERGE:
        return
    node.signalled = 0
    if node.kind >= _FIRST_QUEUED:
        enqueue(runtime.nodes, arrays.state[0], number)
    else:
        now = arrays.work[number].ready
        _finish(runtime, arrays, number, now, now, now)


@inlined
def _execute(runtime: Runtime, arrays: _Arrays, number: int) -> None:
    node, work = runtime.nodes[number], arrays.work[number]
    arrived = 0.0
    if node.kind == _RECV and arrays.state[0].has_peers:
        node.tally -= 1
        if node.tally < 0:
            return  # the send puts it back in the queue
        arrived = _take_message(arrays, work)
    started = max(work.ready, arrays.free_at[node.rank, work.clock])
    finished = max(started + work.seconds, arrived)
    arrays.free_at[node.rank, work.clock] = finished
    arrays.busy[node.rank, _INPUT if node.is_input else work.clock] += work.seconds
    if node.kind == _SEND:
        node.tally += 1
        if node.partner != NO_NODE:
            _post_message(runtime, arrays, wide(node.partner), finished)
    _finish(runtime, arrays, number, started, finished, arrived)


@inlined
def _post_message(runtime: Runtime, arrays: _Arrays, receive: int, sent: float) -> None:
    state, node, work = arrays.state[0], runtime.nodes[receive], arrays.work[receive]
    message = state.free_message
    if message == _NO_MESSAGE:
        state.messages_made += 1
        message = state.messages_made
    else:
        state.free_message = arrays.messages[message].next
    arrays.messages[message].sent = sent
    if node.tally > 0:
        arrays.messages[work.last_message].next = message
    else:
        work.first_message = message
    work.last_message = message
    if node.tally < 0:
        node.tally = 0
        enqueue(runtime.nodes, state, receive)
    node.tally += 1


@inlined
def _take_message(arrays: _Arrays, work: Records) -> float:
    """Returns when the oldest message for this receive was sent in full."""
    state, number = arrays.state[0], work.first_message
    message = arrays.messages[number]
    work.first_message = message.next
    message.next, state.free_message = state.free_message, number
    return message.sent


@compiled
def _finish(
    runtime: Runtime, arrays: _Arrays, number: int, started: float, finished: float, arrived: float
) -> None:
    state = arrays.state[0]
    if len(arrays.trace):
        row = arrays.trace[state.traced]
        row.node, row.ready = number, arrays.work[number].ready
        row.started, row.finished, row.arrived = started, finished, arrived
        state.traced += 1
    first = state.pending
    state.pending = signal_users(runtime, runtime.ranks[runtime.nodes[number].rank], number, first)
    for signal in range(first, state.pending):
        user = arrays.work[runtime.signals[signal]]
        user.ready = max(user.ready, finished)
