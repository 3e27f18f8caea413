"""How long after its last byte a form ends: the part of its longest chain of messages that its bytes do not cover.

Each function reads `forms.hops`, which has for each pair the time of one message, `alone` and `shared` with the other
pairs, and its latency. The slowest pair sets the *pace*, and the bytes take that for each repeat. They give each member
its `lag`, and the form its `head_start`.
"""

import numpy as np

from parasim.engines.jit.compiling import Records, compiled, inlined
from parasim.engines.rate.form_table import Forms


@compiled
def time_ring(forms: Forms, form: Records) -> None:
    """A chain goes on round the ring, or waits behind the message before it on the slowest pair.

    So each hop of the chain takes the place of one message at the pace, and a faster hop hides some latency.
    """
    hops, overhead = forms.hops[: form.pairs], forms.common[0].overhead
    pace = form.alone / form.depth  # relays make a chain longer than the repeats
    for index, hop in enumerate(hops):
        on_core = overhead + form.reduction * forms.pairs.reduces[form.first_pair + index]
        hop.gain = hop.shared + hop.latency + on_core - pace
    lag = _longest_run(forms, hops, form.depth) - overhead  # the SEND node has paid for the first
    for member in forms.members[form.first_member : form.first_member + form.members]:
        member.lag = max(lag, 0.0)
    for hop in hops:
        hop.gain = form.alone / form.repeats - hop.shared
    # Members far behind the slowest pair need few of its messages, and it needs few of theirs.
    form.head_start = max(_longest_run(forms, hops, form.depth), 0.0)


@compiled
def _longest_run(forms: Forms, hops: Records, most: int) -> float:
    """The largest sum of the gains of 1 to `most` hops that follow each other round the ring."""
    lap = 0.0
    for hop in hops:
        lap += hop.gain
    laps = (most - 1) // len(hops)
    if lap > 0 and laps:  # a run to which a whole lap can be added is not the longest
        return max(
            laps * lap + _longest_within_a_lap(forms, hops, most - laps * len(hops)),
            (laps - 1) * lap + _longest_within_a_lap(forms, hops, len(hops)),
        )
    return _longest_within_a_lap(forms, hops, min(most, len(hops)))


@compiled
def _longest_within_a_lap(forms: Forms, hops: Records, most: int) -> float:
    """`window` holds the rising running totals from which a run may still start."""
    window, first, end, total, longest = forms.window, 0, 0, 0.0, -np.inf
    for count in range(len(hops) + most - 1):
        while end > first and window[end - 1].total >= total:
            end -= 1
        window[end].hops, window[end].total = count, total
        end += 1
        first += window[first].hops <= count - most
        total += hops[count % len(hops)].gain
        longest = max(longest, total - window[first].total)
    return longest


@compiled
def time_pipeline(forms: Forms, form: Records) -> None:
    """The first chunk finds its way to each member, and the others follow at the pace."""
    members, pairs = forms.members[form.first_member : form.first_member + form.members], forms.pairs
    for member in members:
        forms.ranks[member.rank].latest = 0.0
    first = end = form.first_pair
    fill = on_core = 0.0
    while first < form.first_pair + form.pairs:
        while end < form.first_pair + form.pairs and pairs.tree[end] == pairs.tree[first]:
            end += 1
        tree_fill, tree_on_core = _fill_tree(forms, form, first, end)
        fill, on_core, first = max(fill, tree_fill), max(on_core, tree_on_core), end
    following = (form.repeats - 1) * max(form.alone / form.repeats, on_core)
    form.head_start = fill + following
    for member in members:
        latest = forms.ranks[member.rank].latest
        member.lag = max(latest + following - form.alone - forms.common[0].overhead, 0.0)


@inlined
def _fill_tree(forms: Forms, form: Records, first: int, end: int) -> tuple[float, float]:
    """Note when the first chunk reaches each member. Returns the latest, and the most that a chunk takes of a core.

    A parent serves its children in turn.
    """
    pairs, ranks, overhead = forms.pairs, forms.ranks, forms.common[0].overhead
    fill = most_on_core = 0.0
    for pair in range(first, end):
        for rank in (pairs.source[pair], pairs.target[pair]):
            ranks[rank].arrival, ranks[rank].fan_in, ranks[rank].fan_out = 0.0, 0, 0
    for pair in range(first, end):
        ranks[pairs.target[pair]].fan_in += pairs.reduces[pair]
        ranks[pairs.source[pair]].fan_out += not pairs.reduces[pair]
    for pair in range(first, end):
        source, target = ranks[pairs.source[pair]], ranks[pairs.target[pair]]
        if pairs.reduces[pair]:
            fan, on_core = target.fan_in, overhead + target.fan_in * form.reduction
        else:
            fan, on_core = source.fan_out, source.fan_out * overhead
        hop, most_on_core = forms.hops[pair - form.first_pair], max(most_on_core, on_core)
        time = min(fan * hop.alone, hop.shared) + hop.latency + on_core
        target.arrival = max(target.arrival, source.arrival + time)
        target.latest, fill = max(target.latest, target.arrival), max(fill, target.arrival)
    return fill, most_on_core


@compiled
def time_exchange(forms: Forms, form: Records) -> None:
    """The last message is reduced when it has arrived, unless the member's core is behind."""
    overhead, messages = forms.common[0].overhead, form.members - 1
    on_core = messages * (overhead + form.reduction) - overhead + form.alone / messages
    for member in forms.members[form.first_member : form.first_member + form.members]:
        member.lag = form.latency + max(form.work * form.backlog + form.reduction, on_core - form.alone)
