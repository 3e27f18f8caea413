"""One run of the representatives."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from parasim.arrays import FloatArray, IntArray, offsets
from parasim.engines.engine import RunOptions
from parasim.engines.fabric.symmetry import _mix
from parasim.engines.jit.compiling import records
from parasim.engines.rate.classes.colouring import Likeness, capacity_colours, hashed
from parasim.engines.rate.classes.survey import Survey
from parasim.engines.rate.form_table import Forms
from parasim.engines.rate.network import RateNetwork
from parasim.engines.result import CollectiveTime, Result
from parasim.engines.runtime.collective_times import collective_times, outermost_collectives
from parasim.engines.runtime.embedded import run_embedded
from parasim.engines.runtime.scheduler import Runtime
from parasim.engines.runtime.switches import Work
from parasim.engines.runtime.traffic import Traffic
from parasim.system.system import System
from parasim.translation.activities import Activities, attach
from parasim.translation.classes import ClassPlan
from parasim.translation.program import Kind

_MARGIN = 1 + 1e-6  # so that a resource which is only just full does not count as a bottleneck
_BY_ACTIVITY = Activities._fields[: Activities._fields.index("send")]


class _Network(RateNetwork):
    runtime: Runtime

    def advance(self, runtime: Runtime) -> bool:
        self.runtime = runtime
        return super().advance(runtime)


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
        attach(program, [own._replace(members=counts, pairs=0 * counts, send=send)])

    def delays(self, extreme: np.ufunc) -> FloatArray:
        """By end of the survey: the least or the most among all those that it stands for."""
        survey, delay = self._survey, self._survey.delay.copy()
        extreme.at(delay, self._end_of_node[self._likeness.stand_in[survey.node]], survey.delay)
        return delay

    def run(self, system: System, options: RunOptions, delays: FloatArray) -> Result:
        """The result for all ranks."""

        def new_network(work: Work, room: int) -> RateNetwork:
            self.network = self._new_network(work, system, options.seed, room, delays)
            return self.network

        result = run_embedded("rate", new_network, self.program, system, options)
        return replace(
            result,
            finish_s=result.finish_s[self._number_of_rank],
            compute_s=result.compute_s[self._number_of_rank],
            input_s=result.input_s[self._number_of_rank],
            waits=result.waits and result.waits._replace(stand_in=self._number_of_rank),
            bytes_sent=self._survey.bytes_sent(),
            link_bytes=self._survey.link_bytes(),
            position=self._survey.position,
            collectives=self._collective_times(system.end_point.units_per_second),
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

    def _new_network(self, work: Work, system: System, seed: int, room: int, delays: FloatArray) -> _Network:
        """Messages keep their true ends, which decide the lines in which they wait."""
        traffic = Traffic(*(column[self._source] for column in self._survey.traffic))
        network = _Network(system, work._replace(traffic=traffic), Activities(), seed, room)
        network.state.network.solver.sharing.resources.capacity[~self._is_tight] *= _MARGIN
        ends = self._ends(np.flatnonzero((self.program.kind == Kind.SEND) & (self.program.parameter >= 0)))
        colour = self._likeness.of_activity[self._survey.activity[ends]]
        forms = self._forms(delays)
        network.state.sends.rows.like = len(self._form) + colour
        forms.rows.latency[len(self._form) + colour] = delays[ends]
        network.state = network.state._replace(forms=forms)
        return network

    def _forms(self, delays: FloatArray) -> Forms:
        """After the program's forms comes a row for each colour, which only holds its weights."""
        forms, table, weights = self._survey.forms, self.program.activities, self._weights
        rows = np.zeros(len(self._form) + weights.shape[0], forms.rows.dtype).view(np.recarray)
        own, colours = rows[: len(self._form)], rows[len(self._form) :]
        own[:] = forms.rows[self._form]
        own.members, own.first_member = table.members, offsets(table.members)[:-1]
        own.like = len(own) + self._likeness.of_activity[self._form]
        colours.first_kept, colours.kept, colours.is_routed = (
            weights.indptr[:-1],
            np.diff(weights.indptr),
            True,
        )
        kept = records(weights.nnz, weight=np.float64, resource=np.int64)
        kept.weight, kept.resource = weights.data, weights.indices
        members = forms.members[self._ends(table.send)]
        members.send, members.lag = table.send, delays[self._ends(table.send)]
        return forms._replace(rows=rows, members=members, kept=kept)

    def _collective_times(self, units_per_second: float) -> list[CollectiveTime]:
        """Each representative counts for all its ranks."""
        program, nodes = self.program, self.network.runtime.nodes[:-1]
        copies = np.bincount(self._number_of_rank)
        totals = {name: np.zeros(3) for name in outermost_collectives(program.origins)[0]}
        for count in np.unique(copies):
            times = np.rec.fromarrays(
                [nodes.tally * (copies == count)[program.rank], nodes.entries], names="tally,entries"
            )
            for each in collective_times(program, times, units_per_second):
                totals[each.name, each.opcode] += (
                    count * each.ranks * np.array([1, each.executions, each.total_s])
                )
        return [
            CollectiveTime(
                *name, int(ranks), float(runs / ranks), float(seconds / runs), float(seconds / ranks)
            )
            for name, (ranks, runs, seconds) in totals.items()
            if ranks
        ]


def _summed_weights(survey: Survey, colour: IntArray, is_tight: np.ndarray) -> sparse.csr_array:
    """[colour, resource]. Of resources with the same capacity and the same weights, one is enough."""
    of_colour = sparse.csr_array((np.ones(len(colour)), (colour, np.arange(len(colour)))))
    summed = of_colour @ survey.weights
    loads = hashed(summed).T @ _mix(np.arange(summed.shape[0]))
    _, first = np.unique(_mix(loads, capacity_colours(survey), is_tight), return_index=True)
    summed.data *= np.isin(summed.indices, first, kind="table")
    summed.eliminate_zeros()
    return summed
