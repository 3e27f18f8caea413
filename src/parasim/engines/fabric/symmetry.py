"""Finding the ports that routing cannot tell apart, so that a message sprayed over them is followed only once.

Ports form a group if every pair of ranks loads them alike, and alike is also what lies beyond them: the ports
of an interface, parallel links, all links between two stages of a fat tree. They are found by colour refinement.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray, offsets, ranges
from parasim.engines.fabric.colours import Colours, distinct, mix, sums_by
from parasim.engines.fabric.tables import NO_RANK, NO_ROUTER, Fabric
from parasim.system.routing.candidates import NEXT_DIGIT, Rule

_CHOICES_AT_ONCE = 1 << 22


class Symmetry(NamedTuple):
    """The number of each one's group. A group of ports has a merged queue for each kind of VC that is told apart."""

    of_port: IntArray
    of_queue: IntArray
    of_station: IntArray


class _Uses(NamedTuple):
    """Which stations use which sets of options, and for which destinations."""

    station: IntArray
    set: IntArray
    destinations: Colours


def find_symmetry(fabric: Fabric, fixes_message_queue: bool = False) -> Symmetry:
    queues, stations = _refine(fabric, _first_colours(fabric, fixes_message_queue))
    of_port = _numbered(queues.reshape(-1, fabric.vcs).sum(axis=1))
    of_queue = _numbered(np.repeat(of_port, fabric.vcs) * len(queues) + _numbered(queues))
    return Symmetry(of_port, of_queue, _numbered(stations))


def merged_sets(set_start: IntArray, merged: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
    """From each option's merged queue: where each set starts, its distinct queues, and their shares of it."""
    sizes, queues = np.diff(set_start), int(merged.max()) + 1
    pairs, counts = np.unique(np.repeat(np.arange(len(sizes)), sizes) * queues + merged, return_counts=True)
    sets, queue = np.divmod(pairs, queues)
    return offsets(np.bincount(sets, minlength=len(sizes))), queue, counts / sizes[sets]


def _first_colours(fabric: Fabric, fixes_message_queue: bool) -> Colours:
    """By queue. A queue that takes whole messages is like no other."""
    ranks, injection_sets = len(fabric.router_of_rank), fabric.set_start[fabric.first_injection_set :]
    interface = np.where(fabric.port_rank == NO_RANK, -1, ranks + fabric.port_rank)
    interface[: fabric.first_ejection_port] = np.repeat(
        np.arange(ranks), np.diff(injection_sets) // fabric.vcs
    )
    colours = np.repeat(mix(interface, _numbered(fabric.port_speed), fabric.port_delay), fabric.vcs)
    if fixes_message_queue:
        injecting = np.arange(fabric.first_ejection_port * fabric.vcs)
        colours[injecting] = mix(colours[injecting], injecting)
    return colours


def _refine(fabric: Fabric, queues: Colours) -> tuple[Colours, Colours]:
    """Recolour queues and stations by their neighbours, until no more colours appear."""
    stations, routers = len(fabric.routes.rows), len(fabric.router_port_start) - 1
    router = np.arange(stations) % routers
    station_colours = mix(np.where(np.isin(router, fabric.router_of_rank), router, -1))
    uses, set_sizes = _uses(fabric), np.diff(fabric.set_start)
    set_of_option = np.repeat(np.arange(len(set_sizes)), set_sizes)
    feeds = np.repeat(fabric.port_target != NO_ROUTER, fabric.vcs)
    fed = fabric.queue_station[feeds]
    count = 0
    while count < (count := distinct(queues) + distinct(station_colours)):
        users = mix(station_colours[uses.station], uses.destinations, set_sizes[uses.set])
        load = sums_by(fabric.options, sums_by(uses.set, users, len(set_sizes))[set_of_option], len(queues))
        queues = mix(queues, load)
        queues[feeds] = mix(queues[feeds], station_colours[fed])
        queues = mix(queues, np.repeat(queues.reshape(-1, fabric.vcs).sum(axis=1), fabric.vcs))
        offers = sums_by(set_of_option, queues[fabric.options], len(set_sizes))
        outgoing = sums_by(uses.station, mix(offers[uses.set], uses.destinations), stations)
        station_colours = mix(station_colours, sums_by(fed, queues[feeds], stations), outgoing)
    return queues, station_colours


def _uses(fabric: Fabric) -> _Uses:
    """The destinations of a set are those with the station's own earlier digits, and with some values of the next."""
    stations = len(fabric.routes.rows)
    found, earlier, is_open = [], np.zeros(stations, np.uint64), np.ones(stations, np.bool_)
    for rule in fabric.routes.rules():
        digits = np.unique(rule.digit[fabric.router_of_rank])
        rows, row_of_station = np.unique(rule.row, return_inverse=True)
        batches = np.split(rows, np.flatnonzero(np.diff(rows // _CHOICES_AT_ONCE)) + 1)
        sizes, choices, sums = zip(*(_choices_of(rule, batch, digits) for batch in batches), strict=True)
        starts = offsets(np.concatenate(sizes))
        counts = np.diff(starts)[row_of_station] * is_open
        station, taken = np.repeat(np.arange(stations), counts), ranges(starts[row_of_station], counts)
        choice, destinations = np.concatenate(choices)[taken], earlier[station] + np.concatenate(sums)[taken]
        sets, goes_on = rule.first_set[station] + choice, choice == NEXT_DIGIT
        found.append([column[~goes_on & (sets >= 0)] for column in (station, sets, destinations)])
        earlier[station[goes_on]] = mix(destinations[goes_on])
        is_open = np.isin(np.arange(stations), station[goes_on])
    return _Uses(*map(np.concatenate, zip(*found, strict=True)))


def _choices_of(rule: Rule, rows: IntArray, digits: IntArray) -> tuple[IntArray, IntArray, Colours]:
    """How many distinct choices each row has for these digits, the choices, and the digits that lead to each.

    It goes by runs of equal choices, since thousands of rows may each be as long as there are ranks.
    """
    rows, first_digit, end_digit = rows.astype(np.int64), int(digits[0]), int(digits[-1]) + 1
    first, end = rows[0] + first_digit, rows[-1] + end_digit
    bounds = np.r_[first, first + 1 + np.flatnonzero(np.diff(rule.choices[first:end])), end]
    first_run = np.searchsorted(bounds, rows + first_digit, "right") - 1
    runs = np.searchsorted(bounds, rows + end_digit) - first_run
    row, run = np.repeat(np.arange(len(rows)), runs), ranges(first_run, runs)
    lower, upper = (np.searchsorted(digits, bounds[each] - rows[row]) for each in (run, run + 1))
    row, run, lower, upper = (each[upper > lower] for each in (row, run, lower, upper))
    choice = rule.choices[bounds[run]] - NEXT_DIGIT
    width = int(choice.max()) + 1
    pairs, pair_of_run = np.unique(row * width + choice, return_inverse=True)
    running = np.cumsum(np.append(np.uint64(0), mix(digits)))
    sums = sums_by(pair_of_run, running[upper] - running[lower], len(pairs))
    return np.bincount(pairs // width, minlength=len(rows)), pairs % width + NEXT_DIGIT, sums


def _numbered(values: np.ndarray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]
