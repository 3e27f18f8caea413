"""Finding the ranks that behave alike, by colour refinement.

Ranks keep one colour while they have the same nodes, which take part in activities of the same colours. Activities keep
one while they have the same work, ends of the same colours, and the same weights on resources of the same colours.
Resources keep one while activities load them alike. Max-min sharing then gives all activities of a colour one rate,
and all ranks of a colour do the same at the same time.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from parasim.arrays import FloatArray, IntArray, occurrence, offsets
from parasim.engines.fabric.colours import Colours, distinct, mix, sums_by
from parasim.engines.rate.classes.survey import Survey
from parasim.translation.program import Kind

# Of a form's row: where its data lie, and the times that have no say in its rate. Any other field tells forms apart.
_PLACES = ("first_member", "first_pair", "first_kept", "kept", "like", "is_routed", "lane")
_UNCOLOURED = (*_PLACES, "latency", "backlog", "head_start")


class Likeness(NamedTuple):
    stand_in: IntArray  # by node of the catalogue: its counterpart on the representative of its rank
    of_activity: IntArray  # the number of its colour


class Colouring:
    def __init__(self, survey: Survey) -> None:
        self._survey, catalogue = survey, survey.catalogue
        self._by_rank = np.argsort(catalogue.rank, kind="stable")
        self._first_of_rank = offsets(np.bincount(catalogue.rank))
        self._slot = np.empty(len(catalogue), np.int64)  # a node's place among those of its rank
        self._slot[self._by_rank] = (
            np.arange(len(catalogue)) - self._first_of_rank[catalogue.rank[self._by_rank]]
        )
        self._ranks, self._activities = self._own_colours_of_ranks(), self._own_colours_of_activities()

    def likeness(
        self, is_tight: np.ndarray, with_delays: bool, most_ranks: float = np.inf
    ) -> Likeness | None:
        """Only the tight resources count, and latencies and lags only `with_delays`.

        None if that leaves more than `most_ranks` representatives.
        """
        survey, rank = self._survey, self._survey.catalogue.rank[self._survey.node]
        weights = hashed(survey.weights)
        ends = mix(self._slot[survey.node], _rounded(survey.lag * with_delays))
        activities = mix(self._activities, _rounded(survey.latency * with_delays))
        ranks, resources, count = self._ranks, capacity_colours(survey), 0
        while count < (count := sum(map(distinct, (ranks, activities, resources)))):
            members = sums_by(survey.activity, mix(ends, ranks[rank]), len(activities))
            activities = mix(activities, members, weights @ (resources * is_tight))
            resources = mix(resources, weights.T @ activities * is_tight)
            ranks = mix(ranks, sums_by(rank, mix(ends, activities[survey.activity]), len(ranks)))
            if distinct(ranks) > most_ranks:
                return None
        _, first, colour = np.unique(ranks, return_index=True, return_inverse=True)
        first_node = self._first_of_rank[first[colour]]
        stand_in = self._by_rank[first_node[survey.catalogue.rank] + self._slot]
        return Likeness(stand_in, np.unique(activities, return_inverse=True)[1])

    def _own_colours_of_ranks(self) -> Colours:
        """From their nodes and edges, and from which of their sends wait in one line."""
        survey, program, slot = self._survey, self._survey.catalogue, self._slot
        is_transfer = (program.kind == Kind.SEND) | (program.kind == Kind.RECV)
        nodes = mix(slot, program.origin, program.kind, program.turns_before, program.turns_after)
        nodes = mix(nodes, _rounded(program.seconds), _rounded(program.parameter * ~is_transfer))
        for line in (survey.sends.outbox, survey.sends.connection):
            nodes[survey.send_nodes] += mix(sums_by(line, nodes[survey.send_nodes], len(line))[line])
        edges = mix(slot[program.before], slot[program.after], occurrence(program.before))
        ranks = sums_by(program.rank, nodes, program.ranks) + sums_by(
            program.rank[program.after], edges, program.ranks
        )
        return mix(ranks, survey.class_of_rank)

    def _own_colours_of_activities(self) -> Colours:
        forms, sends = self._survey.forms.rows, self._survey.sends
        of_forms = mix(*(_rounded(forms[name]) for name in forms.dtype.names if name not in _UNCOLOURED))
        return np.concatenate([of_forms, mix(_rounded(sends.bytes), _rounded(sends.outbox_time))])


def capacity_colours(survey: Survey) -> Colours:
    return mix(_rounded(survey.resources.capacity))


def hashed(weights: sparse.csr_array) -> sparse.csr_array:
    """Its product with colours is a hash of the pairs of weight and colour."""
    odd = mix(_rounded(weights.data)) | np.uint64(1)
    return sparse.csr_array((odd, weights.indices, weights.indptr), weights.shape)


def _rounded(values: FloatArray) -> IntArray:
    """Sums that differ only in their order get one value."""
    return values.astype(np.float32).view(np.uint32)
