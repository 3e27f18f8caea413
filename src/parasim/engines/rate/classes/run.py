"""Choosing how far to merge ranks.

Ranks that the colouring cannot tell apart give the same numbers as a run of all. If that leaves many, two guesses
merge more of them. Each is checked, and dropped if it does not hold:

- Links between switches are no bottleneck, so it does not matter which of them a rank uses. The run has them all the
  same, and those that do hold an activity back become *tight*: they count in the next colouring.
- Differences in latency do not matter. A run with the longest delays of all copies is compared with one with the
  shortest.
"""

import numpy as np

from parasim.engines.engine import RunOptions
from parasim.engines.features import Feature
from parasim.engines.needs import needs_of
from parasim.engines.rate import run as whole
from parasim.engines.rate.classes.colouring import Colouring
from parasim.engines.rate.classes.reduced import Reduced
from parasim.engines.rate.classes.survey import Survey
from parasim.engines.rate.resources import resources_of
from parasim.engines.result import Result
from parasim.system.routing.selection import ECMP
from parasim.system.system import System
from parasim.translation.classes import ClassPlan

TOLERANCE = 0.002  # of a rank's time, between the runs with the longest and the shortest delays
FEW_NODES = 300_000  # in the representatives' skeletons: up to a second, which is not worth a guess

# A run that needs any other, such as a path for each flow, has every rank.
_FEATURES = frozenset(
    {
        *(Feature.PLACEMENT, Feature.CORES, Feature.PROTOCOL, Feature.PROGRAM_ORDER, Feature.TUNED_NETWORK),
        *(Feature.CUSTOM_TOPOLOGY, Feature.UNEQUAL_RANK_LINKS, Feature.LINK_FAULTS, Feature.SLOW_RANKS),
    }
)


def can_merge(plan: ClassPlan, system: System, trace: bool) -> bool:
    if system.selection.rule == ECMP:  # which spares the catalogue
        return False
    needs = set(needs_of(plan.catalogue, system, trace))
    if needs - _FEATURES == {Feature.SPLIT_FLOWS} and not resources_of(system).offers_choice():
        needs.remove(Feature.SPLIT_FLOWS)
    return Feature.PROGRAM_ORDER in needs and needs <= _FEATURES and bool(plan.catalogue.bytes.any())


def run(plan: ClassPlan, system: System, options: RunOptions) -> Result:
    survey = Survey(plan, system, options.seed)
    colouring, capacity = Colouring(survey), survey.resources.capacity
    everything = np.ones(len(capacity), bool)
    exact = colouring.likeness(everything, True, most_ranks=FEW_NODES * plan.ranks / plan.nodes)
    is_tight, with_delays = (everything, True) if exact else (survey.is_at_rank, False)
    while True:
        likeness = exact or colouring.likeness(is_tight, with_delays)
        assert likeness
        reduced = Reduced(plan, survey, likeness, is_tight)
        if not len(bottlenecks := reduced.loose_bottlenecks(has_run=False)):
            longest = reduced.delays(np.maximum)
            result = reduced.run(system, options, longest)
            bottlenecks = reduced.loose_bottlenecks(has_run=True)
        if len(bottlenecks):
            is_tight = is_tight | np.isin(capacity, capacity[bottlenecks])  # as a rule, their whole tier
            continue
        lost_s = reduced.network.lost_units() / system.end_point.units_per_second
        shortest = reduced.delays(np.minimum)
        has_no_spread = with_delays or all(map(np.allclose, longest, shortest))
        if has_no_spread or _is_close(result, reduced.run(system, options, shortest)):
            whole.warn_of_waiting(reduced.program, lost_s[: len(reduced.program.activities.shape)], result)
            return result
        with_delays = True


def _is_close(result: Result, other: Result) -> bool:
    return bool(np.allclose(other.finish_s, result.finish_s, rtol=TOLERANCE, atol=0))
