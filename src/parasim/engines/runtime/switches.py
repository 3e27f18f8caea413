"""In-network reduction: the switches' work, as one more end point of the program.

That end point runs relays, each an endless loop that receives from all its inputs and then sends to all its
outputs. A member has a relay that cuts its vector into segments, and one that collects those of the sum. A pod
has one for the way up and one for the way down; the topmost has one for both. Relays take no time.

Their messages extend `Traffic` in three ways, which all kernels know but the fast one of flit:
- One of no flits arrives at once. It passes between a rank and its own relays.
- One with a negative destination ends after its first link.
- A source from the system's rank count up is that count plus an outlet, over which the flits are dealt evenly.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.engines.fabric.switch_tree import NO_OUTLETS, Outlets, switch_tree
from parasim.engines.runtime.traffic import Traffic
from parasim.system.system import System
from parasim.translation.in_network import handovers
from parasim.translation.program import Kind, Program, ProgramBuilder

_NEXT_SWITCH = -1


class Work(NamedTuple):
    """All that a kernel runs. The nodes and ranks of the graph's own program come first."""

    program: Program
    traffic: Traffic
    executions: FloatArray  # by node
    outlets: Outlets = NO_OUTLETS


def with_switches(work: Work, system: System) -> Work:
    sends = handovers(work.program)
    if not len(sends):
        return work
    tree, relays = switch_tree(system), _Relays(work, sends, system.ranks)
    relays.climb(tree.parent)
    return relays.finish()._replace(outlets=tree.outlets)


class _Relays:
    """Builds the relays of all collectives at once, a level of the tree at a time."""

    def __init__(self, work: Work, sends: IntArray, positions: int) -> None:
        self.work, self.sends, self.positions = work, sends, positions
        program = work.program
        _, first, self.collective_of_send = np.unique(
            program.parameter[sends], return_index=True, return_inverse=True
        )
        # By collective. Equal segments of whole flits add less than a segment to the vector.
        flits = work.traffic.flits[sends[first]]
        self.flits = -(-flits // program.parameter[program.partner[sends[first]]].astype(np.int64))
        self.segments = -(-flits // self.flits)
        self.runs = self.segments * work.executions[sends[first]]

        self.builder = ProgramBuilder()
        self.builder.stamp(program, np.arange(program.ranks)[np.newaxis])
        self._executions = [work.executions]
        self._messages: list[tuple[IntArray, IntArray, IntArray, IntArray]] = []
        self.start = self._add(Kind.JOIN, np.ones(1))

    def climb(self, parent: IntArray) -> None:
        """`up` and `down` are the relays of each node of the tree that has members of `collective` below it."""
        collective, node = self.collective_of_send, self.work.traffic.source[self.sends].astype(np.int64)
        segments, calls = self.segments[collective], self.work.executions[self.sends]
        up = self._relays(self.runs[collective], sendings=segments)
        down = self._relays(self.runs[collective], receipts=segments)
        self._connect(self.sends, self._input(up, calls), node, 0)
        self._connect(self._output(down, calls), self.work.program.partner[self.sends], node, 0)
        source = node  # a rank's interface queues its segments as it does any message
        while len(node):
            pairs, pod = np.unique(collective * len(parent) + parent[node], return_inverse=True)
            above, pods = np.divmod(pairs, len(parent))
            goes_on = np.bincount(above)[above] > 1
            pod_up = self._relays(self.runs[above])
            pod_down = pod_up.copy()
            pod_down[goes_on] = self._relays(self.runs[above[goes_on]])

            runs, flits = self.runs[collective], self.flits[collective]
            self._connect(self._output(up, runs), self._input(pod_up[pod], runs), source, flits)
            downward = self.positions + 2 * node + 1
            self._connect(self._output(pod_down[pod], runs), self._input(down, runs), downward, flits)
            collective, node, up, down = above[goes_on], pods[goes_on], pod_up[goes_on], pod_down[goes_on]
            source = self.positions + 2 * node

    def finish(self) -> Work:
        own, executions = self.work.program, np.concatenate(self._executions)
        limits.check_limit("executions of instructions", executions.sum(), limits.MAX_EXECUTIONS)
        program = self.builder.finish(np.append(own.entries, self.start), np.append(own.exits, self.start))
        traffic = Traffic(*(np.pad(column, (0, len(program) - len(own))) for column in self.work.traffic))
        for sends, receives, source, flits in self._messages:
            program.partner[sends], program.partner[receives] = receives, sends
            traffic.source[sends], traffic.flits[sends] = source, flits
            traffic.destination[sends] = _NEXT_SWITCH
        return Work(replace(program, origins=own.origins), traffic, executions)

    def _relays(
        self, runs: FloatArray, receipts: IntArray | int = 1, sendings: IntArray | int = 1
    ) -> IntArray:
        """A row a relay: the nodes before and after its inputs, and those before and after its outputs."""
        head, fan = self._add(Kind.JOIN, runs), self._add(Kind.JOIN, runs)
        received = self._add(Kind.LOOP_END, runs, partner=head, parameter=receipts)
        sent = self._add(Kind.LOOP_END, runs, partner=fan, parameter=sendings)
        again = self._add(Kind.LOOP_END, runs, partner=head, parameter=np.inf)
        for before, after in ((np.repeat(self.start, len(runs)), head), (received, fan), (sent, again)):
            self.builder.link(before, after)
        return np.column_stack([head, received, fan, sent])

    def _input(self, relays: IntArray, runs: FloatArray) -> IntArray:
        return self._between(Kind.RECV, relays[:, 0], relays[:, 1], runs)

    def _output(self, relays: IntArray, runs: FloatArray) -> IntArray:
        return self._between(Kind.SEND, relays[:, 2], relays[:, 3], runs)

    def _between(self, kind: Kind, before: IntArray, after: IntArray, runs: FloatArray) -> IntArray:
        nodes = self._add(kind, runs)
        self.builder.link(before, nodes)
        self.builder.link(nodes, after)
        return nodes

    def _add(self, kind: Kind, runs: FloatArray, **columns: IntArray | float) -> IntArray:
        self._executions.append(runs)
        return self.builder.add(kind, np.full(len(runs), self.work.program.ranks), **columns)

    def _connect(self, sends: IntArray, receives: IntArray, source: IntArray, flits: IntArray | int) -> None:
        self._messages.append((sends, receives, source, np.broadcast_to(flits, len(sends))))
