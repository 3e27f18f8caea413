"""One run of the representatives."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from parasim.arrays import FloatArray, IntArray, offsets
from parasim.engines.engine import RunOptions
from parasim.engines.fabric.colours import mix
from parasim.engines.jit.compiling import Records, records
from parasim.engines.rate.classes.colouring import Likeness, capacity_colours, hashed
from parasim.engines.rate.classes.survey import Survey
from parasim.engines.rate.form_table import Forms
from parasim.engines.rate.network import RateNetwork
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import run_embedded
from parasim.engines.runtime.switches import Work
from parasim.engines.runtime.traffic import Traffic
from parasim.system.system import System
from parasim.translation.activities import Activities, attach
from parasim.translation.classes import ClassPlan
from parasim.translation.program import Kind

_MARGIN = 1 + 1e-6  # so that a resource which is only just full does not count as a bottleneck
_BY_ACTIVITY = Activities._fields[: Activities._fields.index("send")]


class Delays(NamedTuple):
    """In time units."""

    lag: FloatArray  # by member of the survey's forms
    latency: FloatArray  # by colour of activity


class Reduced:
    """Each of its activities has the summed weights of all those of its colour."""

    def __init__(self, plan: ClassPlan, survey: Survey, likeness: Likeness, is_tight: np.ndarray) -> None:
        self._survey, self._likeness, self._is_tight = survey, likeness, is_tight
        self._weights = _summed_weights(survey, likeness.of_activity, is_tight)
        self.program, self._source, instance = plan.of_representatives(likeness.stand_in)
        program, table = self.program, survey.catalogue.activities
        self._number_of_rank = np.unique(likeness.stand_in[: plan.ranks], return_inverse=True)[1]
        self._end_of_node = np.zeros(len(survey.catalogue), np.int64)
        self._end_of_node[survey.node] = np.arange(len(survey.node))

        (members,) = np.nonzero((program.kind == Kind.SEND) & (program.parameter < 0))
        activity = survey.activity[self._ends(members)]
        key = instance[members] * len(likeness.of_activity) + likeness.of_activity[activity]
        _, first, counts = np.unique(key, return_index=True, return_counts=True)
        self._form = activity[first]  # of the survey, for each of the program's
        own = Activities()._replace(**{name: getattr(table, name)[self._form] for name in _BY_ACTIVITY})
        send = members[np.argsort(key, kind="stable")]
        attach(program, [own._replace(members=counts).copied(send, after_original=0)])

    def delays(self, extreme: np.ufunc) -> Delays:
        """The least or the most among all copies."""
        survey, likeness = self._survey, self._likeness
        lag, latency = survey.forms.members.lag.copy(), np.zeros(self._weights.shape[0])
        extreme.at(
            lag, self._end_of_node[likeness.stand_in[survey.forms.members.send]], survey.forms.members.lag
        )
        latency[likeness.of_activity] = survey.latency
        extreme.at(latency, likeness.of_activity, survey.latency)
        return Delays(lag, latency)

    def run(self, system: System, options: RunOptions, delays: Delays) -> Result:
        """The result for all ranks."""

        def new_network(work: Work, room: int) -> RateNetwork:
            self.network = self._new_network(work, system, options.seed, room, delays)
            return self.network

        result = run_embedded("rate", new_network, self.program, system, options, self._number_of_rank)
        return replace(
            result,
            finish_s=result.finish_s[self._number_of_rank],
            compute_s=result.compute_s[self._number_of_rank],
            input_s=result.input_s[self._number_of_rank],
            waits=result.waits and result.waits._replace(stand_in=self._number_of_rank),
            bytes_sent=self._survey.bytes_sent(),
            link_bytes=self._survey.link_bytes(),
            position=self._survey.position,
        )

    def loose_bottlenecks(self, has_run: bool) -> IntArray:
        """The resources that are not tight and yet hold an activity back: one by itself, or in the latest run."""
        if has_run:
            return np.flatnonzero(
                ~self._is_tight & (self.network.state.network.solver.sharing.resources.level > 0)
            )
        load = self._weights.tocoo()
        time, is_tight = load.data / self._survey.resources.capacity[load.col], self._is_tight[load.col]
        longest = np.zeros(load.shape[0])
        np.maximum.at(longest, load.row[is_tight], time[is_tight])
        return np.asarray(load.col[time > longest[load.row] * _MARGIN])

    def _ends(self, nodes: IntArray) -> IntArray:
        return self._end_of_node[self._source[nodes]]

    def _new_network(self, work: Work, system: System, seed: int, room: int, delays: Delays) -> RateNetwork:
        """Messages keep their true ends, which decide the lines in which they wait."""
        traffic = Traffic(*(column[self._source] for column in self._survey.traffic))
        network = RateNetwork(system, work._replace(traffic=traffic), Activities(), seed, room)
        network.state.network.solver.sharing.resources.capacity[~self._is_tight] *= _MARGIN
        ends = self._ends(np.flatnonzero((self.program.kind == Kind.SEND) & (self.program.parameter >= 0)))
        colour = self._likeness.of_activity[self._survey.activity[ends]]
        network.state.sends.rows.like = len(self._form) + colour
        network.state = network.state._replace(forms=self._forms(delays))
        return network

    def _forms(self, delays: Delays) -> Forms:
        """After the program's forms comes a row for each colour, which only holds its weights and its latency."""
        forms, table, weights = self._survey.forms, self.program.activities, self._weights
        rows: Records = np.zeros(len(self._form) + weights.shape[0], forms.rows.dtype).view(np.recarray)
        own, colours = rows[: len(self._form)], rows[len(self._form) :]
        own[:] = forms.rows[self._form]
        own.members, own.first_member = table.members, offsets(table.members)[:-1]
        colour = self._likeness.of_activity[self._form]
        own.like, own.latency, colours.latency = len(own) + colour, delays.latency[colour], delays.latency
        colours.first_kept = weights.indptr[:-1]
        colours.kept = np.diff(weights.indptr)
        colours.is_routed = True
        kept = records(weights.nnz, weight=np.float64, resource=np.int64)
        kept.weight, kept.resource = weights.data, weights.indices
        members = forms.members[self._ends(table.send)]
        members.send, members.lag = table.send, delays.lag[self._ends(table.send)]
        return forms._replace(rows=rows, members=members, kept=kept)


def _summed_weights(survey: Survey, colour: IntArray, is_tight: np.ndarray) -> sparse.csr_array:
    """[colour, resource]. Of resources with the same capacity and the same weights, one is enough."""
    of_colour = sparse.csr_array((np.ones(len(colour)), (colour, np.arange(len(colour)))))
    summed = of_colour @ survey.weights
    loads = hashed(summed).T @ mix(np.arange(summed.shape[0]))
    _, first = np.unique(mix(loads, capacity_colours(survey), is_tight), return_index=True)
    summed.data *= np.isin(summed.indices, first, kind="table")
    summed.eliminate_zeros()
    return summed
