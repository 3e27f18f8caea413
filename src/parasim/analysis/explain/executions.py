"""A trace with what it leaves implicit: when each execution's own work ended, and which send a receive got."""

import numpy as np

from parasim.arrays import IntArray, occurrence
from parasim.engines.result import Result
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.system.faults.ranks import paces_of
from parasim.system.system import System
from parasim.translation.in_network import handovers
from parasim.translation.program import Kind
from parasim.translation.together import START

NONE = -1


class Executions:
    """Each array has an entry for each row of the trace. Times are in the trace's units.

    An execution is `ready`, waits for its turn until `started`, does its work until `acted`, and may then wait
    for more turns until `finished`. A receive's work is to wait for its message.
    """

    def __init__(self, result: Result, system: System) -> None:
        assert result.trace is not None
        self.trace = trace = result.trace
        self.program = program = trace.program
        self.ranks = len(result.finish_s)
        self.has_network = result.link_bytes is not None
        self.node, self.ready, self.started, self.finished = (
            np.ascontiguousarray(column)
            for column in (trace.node, trace.ready, trace.started, trace.finished)
        )
        self.kind, self.rank = program.kind[self.node], program.rank[self.node]
        self.origin = program.origin[self.node]
        self._by_node = np.argsort(self.node, kind="stable")
        self._first_of_node = np.searchsorted(self.node[self._by_node], np.arange(len(program) + 1))
        self.send, self.arrived = self._messages()
        if self.has_network:
            self.acted = np.maximum(self.started + self._durations(system, result.seed), self.arrived)
            takes_core = (self.kind != Kind.RECV) & (self.kind != Kind.JOIN)
            self.holds = (self.acted > self.started) & takes_core  # keeps other work waiting
            self.departed = self.acted  # of a send: when its message set out
        else:
            self.acted, self.departed = self.finished, self.started
            self.holds = self.acted > self.started
        self.awaited_send = self._awaited_sends()

    def rows_of(self, node: int) -> IntArray:
        """In rising order."""
        return self._by_node[self._first_of_node[node] : self._first_of_node[node + 1]]

    def name(self, row: int) -> tuple[str, str]:
        """The name and the opcode of the graph's instruction."""
        origin = self.program.origins[self.origin[row]]
        return origin.name, origin.opcode

    def activity(self, row: int) -> str:
        """What the execution's own work is."""
        if int(self.kind[row]) == Kind.DELAY:
            opcode = self.name(row)[1]
            if opcode == "infeed":
                return "input"
            return "send overhead" if opcode in COLLECTIVE_OPCODES else "compute"
        if int(self.kind[row]) == Kind.REDUCE:
            return "reduction"
        if int(self.kind[row]) == Kind.JOIN:
            return "wait for the start" if self.name(row)[1] == START else "launch"
        return "send overhead" if self.has_network else "message"

    def _durations(self, system: System, seed: int) -> IntArray:
        overhead_s = system.end_point.message_overhead_s
        seconds = np.where(self.kind == Kind.SEND, overhead_s, self.program.seconds[self.node])
        seconds[self.kind == Kind.RECV] = 0.0  # they are part of its message's flight
        durations = (seconds * self.trace.units_per_second).astype(np.int64)
        if paces := paces_of(system, self.program.ranks, seed):
            from parasim.engines.paced_trace import paced_durations

            return paced_durations(self.trace, durations, paces, seed)
        return durations

    def _messages(self) -> tuple[IntArray, IntArray]:
        """For each receive, the row of its send and the time of arrival. In a loop they match in order."""
        (receives,) = np.nonzero(self.kind == Kind.RECV)
        nodes = self.node[receives]
        turn = occurrence(nodes)
        send, arrived = np.full(len(self.node), NONE), np.zeros_like(self.started)
        send[receives] = self._by_node[self._first_of_node[self.program.partner[nodes]] + turn]
        by_node = np.argsort(self.trace.arrival_node, kind="stable")
        first = np.searchsorted(self.trace.arrival_node[by_node], nodes)
        arrived[receives] = self.trace.arrival_time[by_node[first + turn]]
        return send, arrived

    def _awaited_sends(self) -> IntArray:
        """For each receive, its send. Where switches reduce, and in an activity, it is that of the last member."""
        program = self.program
        meetings = np.append(handovers(program), program.activities.send)
        (receives,) = np.nonzero(np.isin(self.node, program.partner[meetings]))
        sends = self.send[receives]
        collective = program.parameter[self.node[sends]].astype(np.int64)  # an activity's is negative
        meeting = occurrence(self.node[receives]) * 2 * (len(program) + 1) + collective
        order = np.lexsort([self.departed[sends], meeting])
        awaited = self.send.copy()
        awaited[receives] = sends[order[meeting[order].searchsorted(meeting, "right") - 1]]
        return awaited
