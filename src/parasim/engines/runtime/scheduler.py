"""The graph run time: cores, each rank's queue, loops, conditionals and the matching of messages.

A network kernel drives it. While `next_time` is early enough it calls `run_instant` and takes the sends in
`outbox`; when it knows a message's time of arrival, it calls `deliver`.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit import heap
from parasim.engines.jit.compiling import (
    OutOfRoom,
    Records,
    inlined,
    kernel,
    records,
    unsigned,
    wide,
)
from parasim.engines.jit.draws import first_state, keyed_fraction
from parasim.engines.jit.machine import prefetch
from parasim.engines.runtime import resources, send_order, timed_sends, waits
from parasim.engines.runtime.nodes import message_delays, new_nodes
from parasim.engines.runtime.pace import Pace, new_pace, paced_end
from parasim.system.faults.ranks import Paces
from parasim.system.hardware import EndPoint
from parasim.translation.program import Kind, Program

NO_NODE = -1
ARRIVAL = -1  # as the `ready` time of a trace row: the row is a message's arrival at its RECV node
_PAUSE_ITERATIONS = 1024  # a loop that takes no time must still let the kernel return
_PAUSE_EXECUTIONS = 1 << 22

_ENTER, _EXIT = int(Kind.ENTER), int(Kind.EXIT)
_MERGE, _LOOP_END, _BRANCH = int(Kind.MERGE), int(Kind.LOOP_END), int(Kind.BRANCH)
_ACQUIRE, _RELEASE = int(Kind.ACQUIRE), int(Kind.RELEASE)
_FIRST_QUEUED, _SEND, _RECV = int(Kind.DELAY), int(Kind.SEND), int(Kind.RECV)


class Runtime(NamedTuple):
    nodes: Records
    users: IntArray  # those of a node are users[node.first_user : next node's first_user]
    parameter: FloatArray
    message_delays: IntArray
    ranks: Records
    events: Records  # a heap of nodes whose delay ends or whose message arrives
    signals: IntArray  # a stack of nodes that have one predecessor fewer to wait for
    outbox: IntArray  # the SEND nodes of the latest instant
    ties: send_order.Ties
    resources: resources.Resources
    state: Records
    times: Records  # of each node's current execution, when tracing
    trace: Records
    waits: Records  # by node, on request
    pace: Pace
    timed: timed_sends.TimedSends


def new_runtime(
    program: Program,
    end_point: EndPoint,
    seed: int,
    trace_rows: int,
    room: int,
    interface_queues: int = 1,
    times_waits: bool = False,
    paces: Paces | None = None,
) -> Runtime:
    """`room` scales the pools whose need is not known beforehand."""
    nodes, users = new_nodes(program, end_point)
    ranks = records(program.ranks, **dict.fromkeys(_RANK_FIELDS, np.int64))
    ranks.first_queued, ranks.exit, ranks.finish = NO_NODE, program.exits, -1
    state = records(1, **dict.fromkeys(_STATE_FIELDS, np.int64))
    ranks.cores, state.shuffles_sends = end_point.cores, end_point.shuffles_sends
    state.branch_state, state.first_timed = first_state(seed, 1), len(nodes)
    capacity = room * (len(program) + 2 * _PAUSE_ITERATIONS)
    runtime = Runtime(
        nodes=nodes,
        users=users,
        parameter=np.ascontiguousarray(program.parameter),
        message_delays=message_delays(program, end_point),
        ranks=ranks,
        events=heap.new_heap(capacity),
        signals=np.empty(len(program.after) + 2, np.int32),
        outbox=np.empty(capacity, np.int32),
        ties=send_order.new_ties(len(program), capacity, program.ranks, interface_queues, seed),
        resources=resources.new_resources(program, nodes),
        state=state,
        times=records(len(program) if trace_rows else 0, ready=np.int64, started=np.int64),
        trace=records(trace_rows, node=np.int64, ready=np.int64, started=np.int64, finished=np.int64),
        waits=waits.new_waits(len(program) * times_waits),
        pace=new_pace(program, paces, end_point.units_per_second, seed),
        timed=timed_sends.new_timed_sends(),
    )
    wake(runtime.events, 0, program.entries.astype(np.int64))
    return runtime


_RANK_FIELDS = (
    "first_queued",
    "last_queued",
    "cores",
    "busy_cores",
    "input_cores",
    "busy_since",
    "busy",
    "stalled",
    "exit",
    "finish",
)
_STATE_FIELDS = (
    "shuffles_sends",
    "branch_state",
    "now",
    "sends",
    "executed",
    "traced",
    "first_timed",  # the node that stands for row 0 of the timed sends
    "terminal_cycle",
)


@kernel
def wake(events: Records, time: int, nodes: IntArray) -> None:
    for node in nodes:
        heap.push(events, time, node)


@inlined
def next_time(runtime: Runtime) -> int:
    """When a rank next has something to do, or heap.NEVER."""
    return heap.first_time(runtime.events)


@inlined
def deliver(runtime: Runtime, send: int, time: int) -> None:
    """The message of node `send` is whole at its destination at `time`. The receive ends a unit later."""
    deliver_to(runtime, receive_of(runtime, send), time)


@inlined
def receive_of(runtime: Runtime, send: int) -> int:
    """A timed send receives its own message."""
    return wide(send) if send >= runtime.state[0].first_timed else wide(runtime.nodes[unsigned(send)].partner)


@inlined
def deliver_to(runtime: Runtime, receive: int, time: int) -> None:
    """For a kernel that has noted `receive_of` the send, which spares it a read from memory."""
    if receive >= runtime.state[0].first_timed:
        timed_sends.note_arrival(runtime.timed.rows, runtime.events, runtime.state[0], receive, time)
    elif receive != NO_NODE:
        delay = runtime.message_delays[unsigned(receive)] if len(runtime.message_delays) else 0
        heap.push(runtime.events, time + delay + 1, receive)


@inlined
def deliver_packet(runtime: Runtime, send: int, flits: int, time: int) -> None:
    """A packet's tail arrives at `time`. A kernel that runs timed sends of several packets says so for each."""
    if send >= runtime.state[0].first_timed:
        timed_sends.note_packet(runtime.timed, send - runtime.state[0].first_timed, flits, time)


@inlined
def prefetch_first_user(runtime: Runtime, number: int) -> None:
    """Its row tells `prefetch_wake` which others to fetch."""
    prefetch(runtime.nodes, _first_user(runtime, number))
    prefetch(runtime.nodes, _first_user(runtime, number) + 1)


@inlined
def prefetch_wake(runtime: Runtime, number: int) -> int:
    """Fetch the rows that the node's event is likely to need. Returns its first user, which may be a send."""
    nodes = runtime.nodes
    user = _first_user(runtime, number)
    for node in (number, _first_user(runtime, user), wide(nodes[unsigned(user)].partner)):
        prefetch(nodes, node)
        prefetch(nodes, node + 1)  # a row can lie across two cache lines
    return user


@inlined
def _first_user(runtime: Runtime, number: int) -> int:
    """Some other node, if it has none or is a timed send."""
    node = runtime.nodes[unsigned(min(number, len(runtime.nodes) - 1))]
    return wide(runtime.users[unsigned(node.first_user)])


@inlined
def run_instant(runtime: Runtime) -> int:
    """Do all that happens at `next_time`. Returns how many sends that put into the outbox, in their order."""
    state = runtime.state[0]
    state.now, state.sends = next_time(runtime), 0
    if not _is_graph_due(runtime):
        return timed_sends.run_timed_sends(runtime.timed.rows, runtime.events, runtime.outbox, state)
    pause = state.executed + _PAUSE_EXECUTIONS
    while _is_graph_due(runtime) and state.executed < pause:
        number = heap.pop(runtime.events)
        prefetch(runtime.nodes, runtime.events[1].id)  # the next to wake
        woken = runtime.nodes[unsigned(number)]
        rank = runtime.ranks[unsigned(woken.rank)]
        finished = _handle_event(runtime, rank, number)
        while True:
            if finished != NO_NODE:
                node = runtime.nodes[unsigned(finished)]
                if node.turn < node.last_turn:
                    enqueue(runtime.nodes, rank, finished)
                else:
                    node.turn = 0
                    _finish(runtime, rank, finished)
            if rank.first_queued == NO_NODE or rank.busy_cores == rank.cores:
                break
            finished = _start_next(runtime, rank)
        if state.shuffles_sends:
            received = woken.packets * (woken.kind == _RECV)
            send_order.end_wake(runtime.ties, runtime.outbox[: state.sends], received)
        if runtime.resources.changed[0] and not _is_graph_due(runtime):
            resources.grant(runtime.resources, runtime.nodes, runtime.events, state.now)
    if state.shuffles_sends:
        sends = runtime.outbox[: state.sends]
        send_order.end_instant(runtime.ties, runtime.nodes, sends, state.now, runtime.events[0].id)
    return state.sends


@inlined
def _is_graph_due(runtime: Runtime) -> bool:
    """Within an instant, the graph's events come before those of timed sends."""
    state = runtime.state[0]
    return (next_time(runtime) == state.now) & (runtime.events[1].id < state.first_timed)


@inlined
def _handle_event(runtime: Runtime, rank: Records, number: int) -> int:
    """Returns the node if this ends its turn."""
    node, now = runtime.nodes[unsigned(number)], runtime.state[0].now
    if node.kind == _RECV:
        if len(runtime.trace):
            _record(runtime, number, ARRIVAL, now)
        node.tally += 1
        if len(runtime.waits):
            waits.note_arrival(runtime.waits[number], node.tally == 0, now)
        return number if node.tally == 0 else NO_NODE
    if node.kind >= _FIRST_QUEUED:
        _take_cores(rank, node, -1, now)
        if node.kind == _SEND:
            _post(runtime, number)
    return number


@inlined
def _start_next(runtime: Runtime, rank: Records) -> int:
    """Start the node at the head of the rank's queue. Returns it if its turn is over at once."""
    number, now = rank.first_queued, runtime.state[0].now
    node = runtime.nodes[unsigned(number)]
    rank.first_queued = node.next_queued
    node.turn += 1
    if node.turn != node.acting_turn:
        return number
    if len(runtime.trace):
        runtime.times[number].started = now
    if node.duration:
        _take_cores(rank, node, 1, now)
        end = (
            paced_end(runtime.pace, number, node.duration, now)
            if len(runtime.pace.nodes)
            else now + node.duration
        )
        heap.push(runtime.events, end, number)
        if not now:
            runtime.ties.delays_before[runtime.state[0].sends] += 1
        return NO_NODE
    if node.kind == _SEND:
        _post(runtime, number)
    elif node.kind == _RECV:
        node.tally -= 1
        if node.tally < 0:
            if len(runtime.waits):
                runtime.waits[number].since = now
            return NO_NODE
    return number


@inlined
def _take_cores(rank: Records, node: Records, cores: int, now: int) -> None:
    """Book the time since the rank's cores last changed hands, then take one for the node or give it back."""
    if rank.busy_cores > rank.input_cores:
        rank.busy += now - rank.busy_since
    elif rank.input_cores:
        rank.stalled += now - rank.busy_since
    rank.busy_since = now
    rank.busy_cores += cores
    rank.input_cores += cores * node.is_input


@inlined
def _post(runtime: Runtime, send: int) -> None:
    state = runtime.state[0]
    if state.sends == len(runtime.outbox):
        raise OutOfRoom
    runtime.outbox[unsigned(state.sends)] = send
    runtime.nodes[unsigned(send)].tally += 1
    prefetch(runtime.nodes, wide(runtime.nodes[unsigned(send)].partner))  # for `end_instant`
    state.sends += 1
    if len(runtime.waits) and runtime.nodes[send].partner != NO_NODE:
        waits.note_departure(runtime.waits[runtime.nodes[send].partner], state.now)


@inlined
def _finish(runtime: Runtime, rank: Records, number: int) -> None:
    """Release the node's users in order, and at once those of any user that takes no turn in the queue."""
    now, pending = runtime.state[0].now, 0
    while True:
        pending = signal_users(runtime, rank, number, pending)
        while True:
            if not pending:
                return
            pending -= 1
            number = wide(runtime.signals[unsigned(pending)])
            node = runtime.nodes[unsigned(number)]
            node.signalled += 1
            if node.signalled < node.predecessors and node.kind != _MERGE:
                continue
            node.signalled = 0  # ready for the next iteration of a loop
            if len(runtime.trace):
                runtime.times[number].ready = runtime.times[number].started = now
            if node.kind >= _FIRST_QUEUED:
                enqueue(runtime.nodes, rank, number)
            elif node.duration:
                heap.push(runtime.events, now + node.duration, number)
            elif node.kind == _LOOP_END and (node.tally + 1) % _PAUSE_ITERATIONS == 0:
                heap.push(runtime.events, now, number)
            elif node.kind == _ACQUIRE:
                resource = int(runtime.parameter[number])
                resources.ask(runtime.resources, runtime.nodes, resource, wide(node.partner))
            else:
                if node.kind == _RELEASE:
                    resources.give_back(runtime.resources, int(runtime.parameter[number]))
                break


@inlined
def signal_users(runtime: Runtime, rank: Records, number: int, pending: int) -> int:
    """Count the node as finished and stack the users that it releases. Returns the height of the stack."""
    node, state = runtime.nodes[unsigned(number)], runtime.state[0]
    state.executed += 1
    if len(runtime.trace):
        _record(runtime, number, runtime.times[number].ready, runtime.times[number].started)
    if number == rank.exit:
        rank.finish = state.now
    first, end = wide(node.first_user), wide(runtime.nodes[unsigned(number + 1)].first_user)
    if node.kind == _LOOP_END:
        node.tally += 1
        if node.tally < runtime.parameter[number]:
            runtime.signals[pending] = node.partner
            return pending + 1
        node.tally = 0
    elif node.kind == _BRANCH:
        # Every rank draws the same, as the ranks of one program take the same branch.
        chance = keyed_fraction(state.branch_state, int(runtime.parameter[number]), node.tally)
        node.tally += 1
        while first < end - 1 and chance >= runtime.parameter[runtime.users[first]]:
            chance -= runtime.parameter[runtime.users[first]]
            first += 1
        end = first + 1
    elif node.kind == _ENTER:
        node.tally -= state.now
        node.next_queued += 1
        if len(runtime.waits):
            runtime.waits[number].total -= waits.idle_so_far(rank, state.now)
    elif node.kind == _EXIT:
        node.tally += state.now
        if len(runtime.waits):
            runtime.waits[number].total += waits.idle_so_far(rank, state.now)
    while end > first:
        end -= 1
        runtime.signals[unsigned(pending)] = runtime.users[unsigned(end)]
        pending += 1
    return pending


@inlined
def enqueue(nodes: Records, rank: Records, number: int) -> None:
    nodes[unsigned(number)].next_queued = NO_NODE
    if rank.first_queued == NO_NODE:
        rank.first_queued = number
    else:
        nodes[unsigned(rank.last_queued)].next_queued = number
    rank.last_queued = number


@inlined
def _record(runtime: Runtime, number: int, ready: int, started: int) -> None:
    state = runtime.state[0]
    if state.traced == len(runtime.trace):
        raise OutOfRoom
    row = runtime.trace[state.traced]
    row.node, row.ready, row.started, row.finished = number, ready, started, state.now
    state.traced += 1
