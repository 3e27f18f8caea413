"""Max-min sharing as the textbook has it: from nothing at each event, in exact fractions. And the engine's answer."""

from fractions import Fraction

import parasim
from parasim.engines import run_program
from parasim.translation.config import Translation
from parasim.translation.lower import lower


def fair_rates(capacities, weights):
    """`weights` maps each activity to its weight on each resource."""
    rates, spare = {}, {resource: Fraction(each) for resource, each in capacities.items()}
    while rising := [activity for activity in weights if activity not in rates]:
        demand = {each: sum(weights[activity].get(each, 0) for activity in rising) for each in spare}
        level, fullest = min((spare[each] / demand[each], each) for each in spare if demand[each])
        for activity in rising:
            if fullest in weights[activity]:
                rates[activity] = level
                for resource, weight in weights[activity].items():
                    spare[resource] -= level * weight
    return rates


def end_times(capacities, activities):
    """Each activity is its weights, its work and its start."""
    now, ends = Fraction(0), {}
    left = {number: Fraction(work) for number, (_, work, _) in enumerate(activities)}
    starts = [Fraction(start) for _, _, start in activities]
    while left:
        rates = fair_rates(capacities, {each: activities[each][0] for each in left if starts[each] <= now})
        step = min(left[each] / rates[each] if each in rates else starts[each] - now for each in left)
        now += step
        for each, rate in rates.items():
            left[each] -= rate * step
            if not left[each]:
                del left[each]
                ends[each] = float(now)
    return [ends[number] for number in range(len(activities))]


def program_of(transfers):
    return lower(parasim.workloads.transfers(transfers), Translation().with_defaults(None))


def arrivals(transfers, system):
    """The rate engine's (source, target, seconds) of each, sorted, and its Result."""
    program = program_of(transfers)
    result = run_program(program, system, "rate", trace=True)
    nodes, times = result.trace.arrival_node, result.trace.arrival_time / result.trace.units_per_second
    return sorted(zip(program.peer[nodes].tolist(), program.rank[nodes].tolist(), times, strict=True)), result
