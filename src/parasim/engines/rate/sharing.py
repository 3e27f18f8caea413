"""Max-min fair rates of activities on resources, kept up to date as activities come and go.

An activity at rate x takes weight * x of each of its resources. Rates are fair if each activity has a bottleneck:
a full resource on which none is faster. They follow from raising one level from 0, and fixing the activities of
each resource at the level at which it fills. On capacities of 10 and 4, with A on the first, C on the second and B
on both, the second fills at 2 and fixes B and C. The first then fills at 8.

A *round* raises the level again, but opens only the resources whose outcome may differ from the last one: those
that an event has touched, and from there those of each activity whose rate does change. A resource that is no
bottleneck is not even opened then. If that leaves it overloaded, another round opens it.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit import heap, slots
from parasim.engines.jit.compiling import Records, compiled, inlined, records, unsigned, wide
from parasim.engines.rate import lists
from parasim.engines.rate.weights import Weights

TOLERANCE = 1e-9  # rates and loads that differ by less than this share are equal
NONE = -1  # as a bottleneck: the activity runs as fast as it would alone

# What happens at a level: an open resource fills; one is not full at its former level; an activity is back at its rate.
_FILLS, _OUTGROWS, _RESUMES = range(3)
_EVENT_BITS = 2


class Sharing(NamedTuple):
    resources: Records
    activities: Records
    entries: Records  # each is one activity's weight on one resource, and is in a linked list of either
    activity_slots: IntArray
    entry_slots: IntArray
    added: IntArray  # a list of the activities that have come since the last solution
    unsettled: IntArray  # a list of the resources that the next round opens
    changed: IntArray  # a list of the activities with a new rate, for the caller to take
    levels: Records  # a heap of what happens in this round
    counts: Records


def new_sharing(capacities: FloatArray, activities: int, entries: int) -> Sharing:
    """With room for so many at once."""
    resources = records(
        len(capacities),
        capacity=np.float64,
        load=np.float64,
        level=np.float64,  # at which it last filled
        opened=np.int64,  # in this round. The next three hold only then
        spare=np.float64,  # the capacity that fixed activities leave
        rising_weight=np.float64,
        rising=np.int32,
        limits=np.int32,  # how many activities have their bottleneck here
        first_entry=np.int32,
        is_unsettled=np.bool_,
    )
    resources.capacity, resources.first_entry = capacities, NONE
    entry_numbers = ("resource", "activity", "next_of_activity", "next", "previous")
    return Sharing(
        resources=resources,
        activities=records(
            activities,
            rate=np.float64,
            met=np.int64,  # the latest round that has found it on an open resource
            fixed=np.int64,  # and the latest that has fixed its rate
            bottleneck=np.int32,
            first_entry=np.int32,
            is_changed=np.bool_,
        ),
        entries=records(entries, weight=np.float64, **dict.fromkeys(entry_numbers, np.int32)),
        activity_slots=slots.new_slots(activities),
        entry_slots=slots.new_slots(entries),
        added=lists.new_list(activities),
        unsettled=lists.new_list(len(capacities)),
        changed=lists.new_list(activities),
        levels=records(activities + 2 * len(capacities) + heap.SPARE_ROWS, time=np.float64, id=np.int64),
        counts=records(1, latest_round=np.int64, first_round=np.int64, steps=np.int64),
    )


@compiled
def add(sharing: Sharing, weights: Weights) -> int:
    """A new activity, which takes the weights out of `weights`. It loads nothing until the next `solve`."""
    number = slots.take(sharing.activity_slots)
    activity = sharing.activities[unsigned(number)]
    activity.rate, activity.bottleneck, activity.first_entry = np.inf, NONE, NONE
    for resource in weights.resources[: lists.clear(weights.resources)]:
        slot = slots.take(sharing.entry_slots)
        entry = sharing.entries[unsigned(slot)]
        entry.resource, entry.activity = resource, number
        entry.weight, weights.of_resource[unsigned(resource)] = weights.of_resource[unsigned(resource)], 0.0
        entry.next_of_activity, activity.first_entry = activity.first_entry, slot
        activity.rate = min(activity.rate, sharing.resources[unsigned(resource)].capacity / entry.weight)
        sharing.counts[0].steps += 1
    lists.append(sharing.added, number)
    return number


@compiled
def remove(sharing: Sharing, number: int) -> None:
    """The activity must have been through a `solve`."""
    activity = sharing.activities[unsigned(number)]
    _set_bottleneck(sharing, activity, wide(NONE))
    slot = wide(activity.first_entry)
    while slot != NONE:
        entry = sharing.entries[unsigned(slot)]
        resource = sharing.resources[unsigned(entry.resource)]
        if entry.previous == NONE:
            resource.first_entry = entry.next
        else:
            sharing.entries[unsigned(entry.previous)].next = entry.next
        if entry.next != NONE:
            sharing.entries[unsigned(entry.next)].previous = entry.previous
        resource.load = 0.0 if resource.first_entry == NONE else resource.load - entry.weight * activity.rate
        if resource.limits:
            _unsettle(sharing, wide(entry.resource))
        slots.give_back(sharing.entry_slots, slot)
        slot = wide(entry.next_of_activity)
    slots.give_back(sharing.activity_slots, number)


@compiled
def solve(sharing: Sharing) -> None:
    """Make the rates fair again. `changed` then lists the new activities, and those with another rate."""
    counts, levels = sharing.counts[0], sharing.levels
    counts.first_round = counts.latest_round + 1
    for number in sharing.added[: lists.clear(sharing.added)]:
        _join(sharing, number)
    while lists.count(sharing.unsettled):
        counts.latest_round += 1
        for number in sharing.unsettled[: lists.clear(sharing.unsettled)]:
            resource = sharing.resources[unsigned(number)]
            resource.is_unsettled = False
            if resource.limits or _is_overloaded(resource):
                _open(sharing, number, 0.0)
        while levels[0].id:
            level, item = levels[1].time, heap.pop(levels)
            number, event = item >> _EVENT_BITS, item & (1 << _EVENT_BITS) - 1
            if event == _FILLS:
                _fill(sharing, number, level)
            elif event == _OUTGROWS:
                _outgrow(sharing, number, level)
            else:
                _resume(sharing, number)


@inlined
def _join(sharing: Sharing, number: int) -> None:
    """Load the activity's resources with the rate that it would have alone."""
    activity = sharing.activities[unsigned(number)]
    _note_change(sharing, number)
    slot = wide(activity.first_entry)
    while slot != NONE:
        entry = sharing.entries[unsigned(slot)]
        resource = sharing.resources[unsigned(entry.resource)]
        entry.previous, entry.next, resource.first_entry = NONE, resource.first_entry, slot
        if entry.next != NONE:
            sharing.entries[unsigned(entry.next)].previous = slot
        resource.load += entry.weight * activity.rate
        if resource.limits or _is_overloaded(resource):
            _unsettle(sharing, wide(entry.resource))
        slot = wide(entry.next_of_activity)


@compiled
def _open(sharing: Sharing, number: int, level: float) -> None:
    """Bring the resource into the round. What is slower than `level` and has not changed so far, will not."""
    resource, this_round = sharing.resources[unsigned(number)], sharing.counts[0].latest_round
    load = fixed_load = rising_weight = 0.0
    rising, slot = 0, wide(resource.first_entry)
    while slot != NONE:
        entry = sharing.entries[unsigned(slot)]
        activity = sharing.activities[unsigned(entry.activity)]
        if activity.met != this_round:
            activity.met = this_round
            if activity.rate < level:
                activity.fixed = this_round
            elif activity.bottleneck != number:
                _expect(sharing, activity.rate * (1 + TOLERANCE), wide(entry.activity), wide(_RESUMES))
        load += entry.weight * activity.rate
        if activity.fixed == this_round:
            fixed_load += entry.weight * activity.rate
        else:
            rising, rising_weight = rising + 1, rising_weight + entry.weight
        slot = wide(entry.next)
    resource.opened, resource.load, resource.spare = this_round, load, resource.capacity - fixed_load
    resource.rising, resource.rising_weight = rising, rising_weight
    if rising:
        _expect(sharing, _filling_level(resource, level * (1 - TOLERANCE)), number, wide(_FILLS))
        if resource.limits:
            _expect(sharing, resource.level * (1 + TOLERANCE), number, wide(_OUTGROWS))


@inlined
def _filling_level(resource: Records, least: float) -> float:
    """`least` keeps rounding from lowering the level, where the rising weight is a tiny part of the load."""
    return max(resource.spare / resource.rising_weight, least) if resource.rising_weight > 0 else least


@inlined
def _fill(sharing: Sharing, number: int, expected: float) -> None:
    """Activities that were fixed since the level was worked out can only have put it off."""
    resource, this_round = sharing.resources[unsigned(number)], sharing.counts[0].latest_round
    if not resource.rising:
        return
    level = _filling_level(resource, expected)
    if sharing.levels[0].id and level > sharing.levels[1].time:
        _expect(sharing, level, number, wide(_FILLS))
        return
    resource.level, slot = level, wide(resource.first_entry)
    while resource.rising:
        entry = sharing.entries[unsigned(slot)]
        activity = sharing.activities[unsigned(entry.activity)]
        if activity.fixed != this_round:
            is_same = abs(level - activity.rate) <= TOLERANCE * level
            if not is_same or _has_open_bottleneck(sharing, activity):
                _set_bottleneck(sharing, activity, number)
            _fix(sharing, wide(entry.activity), activity.rate if is_same else level)
        slot = wide(entry.next)


@inlined
def _outgrow(sharing: Sharing, number: int, level: float) -> None:
    """The activities that the resource has held back get faster, so their other resources must be opened."""
    resource, this_round = sharing.resources[unsigned(number)], sharing.counts[0].latest_round
    slot = wide(resource.first_entry) if resource.rising else NONE
    while slot != NONE:
        activity = sharing.activities[unsigned(sharing.entries[unsigned(slot)].activity)]
        is_freed = activity.bottleneck == number and activity.fixed != this_round
        other = wide(activity.first_entry) if is_freed else NONE
        while other != NONE:
            entry = sharing.entries[unsigned(other)]
            if _awaits_opening(sharing, sharing.resources[unsigned(entry.resource)]):
                _open(sharing, wide(entry.resource), level)
            other = wide(entry.next_of_activity)
        slot = wide(sharing.entries[unsigned(slot)].next)


@inlined
def _resume(sharing: Sharing, number: int) -> None:
    """The level has passed the activity's rate. It keeps that, unless its bottleneck has been touched."""
    activity = sharing.activities[unsigned(number)]
    if activity.fixed != sharing.counts[0].latest_round and not _has_open_bottleneck(sharing, activity):
        _fix(sharing, number, activity.rate)


@compiled
def _fix(sharing: Sharing, number: int, rate: float) -> None:
    activity, counts = sharing.activities[unsigned(number)], sharing.counts[0]
    gain, activity.rate, activity.fixed = rate - activity.rate, rate, counts.latest_round
    if gain:
        _note_change(sharing, number)
    slot = wide(activity.first_entry)
    while slot != NONE:
        entry = sharing.entries[unsigned(slot)]
        resource = sharing.resources[unsigned(entry.resource)]
        resource.load += entry.weight * gain
        if resource.opened == counts.latest_round:
            resource.spare -= entry.weight * rate
            resource.rising_weight -= entry.weight
            resource.rising -= 1
        elif gain and _awaits_opening(sharing, resource):
            _open(sharing, wide(entry.resource), rate)
        elif gain > 0 and _is_overloaded(resource):
            _unsettle(sharing, wide(entry.resource))
        counts.steps += 1
        slot = wide(entry.next_of_activity)


@inlined
def _awaits_opening(sharing: Sharing, resource: Records) -> bool:
    """A resource that was open in an earlier round of this solution counts too, so that the rounds come to an end."""
    counts = sharing.counts[0]
    return resource.opened != counts.latest_round and (
        resource.limits > 0 or resource.opened >= counts.first_round
    )


@inlined
def _has_open_bottleneck(sharing: Sharing, activity: Records) -> bool:
    if activity.bottleneck == NONE:
        return False
    return sharing.resources[unsigned(activity.bottleneck)].opened == sharing.counts[0].latest_round


@inlined
def _is_overloaded(resource: Records) -> bool:
    return resource.load > resource.capacity * (1 + TOLERANCE)


@inlined
def _set_bottleneck(sharing: Sharing, activity: Records, resource: int) -> None:
    if activity.bottleneck != NONE:
        sharing.resources[unsigned(activity.bottleneck)].limits -= 1
    if resource != NONE:
        sharing.resources[unsigned(resource)].limits += 1
    activity.bottleneck = resource


@inlined
def _expect(sharing: Sharing, level: float, number: int, event: int) -> None:
    heap.push(sharing.levels, level, number << _EVENT_BITS | event)  # type: ignore[arg-type]


@inlined
def _unsettle(sharing: Sharing, number: int) -> None:
    if not sharing.resources[unsigned(number)].is_unsettled:
        sharing.resources[unsigned(number)].is_unsettled = True
        lists.append(sharing.unsettled, number)


@inlined
def _note_change(sharing: Sharing, number: int) -> None:
    if not sharing.activities[unsigned(number)].is_changed:
        sharing.activities[unsigned(number)].is_changed = True
        lists.append(sharing.changed, number)
