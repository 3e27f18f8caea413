"""A catalogue of communications, routed: the weights and the times of each of its forms and messages."""

from itertools import count

import numpy as np
from scipy import sparse

from parasim.arrays import FloatArray
from parasim.engines.jit.compiling import OutOfRoom
from parasim.engines.rate.network import RateNetwork
from parasim.engines.rate.weighing import Weighed, weigh_all
from parasim.engines.runtime.embedded import checked_traffic
from parasim.engines.runtime.switches import Work
from parasim.engines.runtime.traffic import Traffic
from parasim.system.faults.ranks import paces_of
from parasim.system.placement import place
from parasim.system.system import System
from parasim.translation.classes import ClassPlan
from parasim.translation.program import Kind

_WEIGHTS_PER_NODE = 16  # at first. Memory that is never touched costs nothing
_GROWTH = 8


class Survey:
    """Its *activities* are the forms and then the messages.

    An *end* is a node that takes part in one: the SEND of a form's member, or either node of a message.
    """

    def __init__(self, plan: ClassPlan, system: System, seed: int) -> None:
        self.catalogue = catalogue = plan.catalogue
        self.class_of_rank = plan.class_of_rank
        if paces := paces_of(system, plan.ranks, seed):  # a slow rank is in a class of its own
            self.class_of_rank = plan.class_of_rank + len(plan.members) * paces.timeline_of_rank
        self.position = place(system.placement, catalogue.ranks, system.ranks, seed)
        source, destination, *others = checked_traffic(catalogue, system.end_point)
        self.traffic = Traffic(self.position.take(source), self.position.take(destination), *others)
        network, weighed = _weighed(Work(catalogue, self.traffic, catalogue.executions()), system, seed)
        self.resources = network.resources
        self.forms = network.state.forms
        self.sends = network.state.sends.rows
        size, shape = weighed.row_start[-1], (len(weighed.row_start) - 1, len(self.resources.capacity))
        self.weights = sparse.csr_array(
            (weighed.weight[:size], weighed.resource[:size], weighed.row_start), shape
        )

        table, forms = catalogue.activities, len(self.forms.rows)
        (self.send_nodes,) = np.nonzero((catalogue.kind == Kind.SEND) & (catalogue.parameter >= 0))
        messages = forms + np.arange(len(self.sends))
        # By end.
        self.node = np.concatenate([table.send, self.send_nodes, catalogue.partner[self.send_nodes]])
        self.activity = np.concatenate([np.repeat(np.arange(forms), table.members), messages, messages])
        self.lag = np.pad(self.forms.members.lag, (0, 2 * len(messages)))

        self.latency = np.concatenate([self.forms.rows.latency, weighed.latency])  # by activity
        self.is_at_rank = np.zeros(shape[1], bool)  # by resource
        self.is_at_rank[self.resources.symmetry.of_port[: system.topology.between_switches.start]] = True

    def bytes_sent(self) -> FloatArray:
        catalogue = self.catalogue
        sent = np.where(catalogue.kind == Kind.SEND, catalogue.bytes * catalogue.executions(), 0.0)
        return np.bincount(catalogue.rank, sent, catalogue.ranks).astype(np.float64)

    def link_bytes(self) -> FloatArray:
        executions = np.zeros(self.weights.shape[0])
        executions[self.activity] = self.catalogue.executions()[self.node]
        work = np.concatenate([self.forms.rows.work, self.sends.bytes])
        return self.resources.by_link(self.weights.T @ (work * executions))


def _weighed(work: Work, system: System, seed: int) -> tuple[RateNetwork, Weighed]:
    for attempt in count():
        room = _GROWTH**attempt
        network = RateNetwork(system, work, work.program.activities, seed, room)
        sends, size = len(network.state.sends.rows), room * _WEIGHTS_PER_NODE * len(work.program)
        rows = np.zeros(len(network.state.forms.rows) + sends + 1, np.int64)
        weighed = Weighed(rows, np.zeros(size, np.int64), np.zeros(size), np.zeros(sends, np.int64))
        try:
            weigh_all(network.state, weighed)
        except OutOfRoom:
            continue
        break
    return network, weighed
