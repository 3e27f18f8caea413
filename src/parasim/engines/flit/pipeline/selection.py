"""Which of its options a packet keeps: by the sensor's readings, and then a few of those."""

import numpy as np

from parasim.engines.flit.pipeline.arbiters import draw
from parasim.engines.flit.pipeline.sensor import Sensor, congestion
from parasim.engines.jit.compiling import Records, compiled, inlined, unsigned, wide

_TOLERANCE = 1e-6  # readings that differ by less are equal


@compiled
def select_options(
    sensor: Sensor, shared: Records, scheme: Records, entry: Records, options: Records, kept: Records
) -> int:
    """Fills `kept`, and returns how many it holds. A detour must score strictly lower than every direct option."""
    has_direct = has_detour = False
    for option in options:
        has_direct, has_detour = has_direct or not option.is_detour, has_detour or option.is_detour
    weighs = scheme.weighs_detours and (entry.is_first or not scheme.weighs_only_at_source)
    by_load = weighs or scheme.keeps_emptiest
    least, size = np.inf, 0
    for are_detours in (False, True):
        if are_detours and not (has_detour and (weighs or not has_direct)):
            break
        for option in options:
            vcs = option.vcs * (option.is_detour == are_detours)
            while vcs:
                part = vcs if scheme.by_port else vcs & -vcs
                vcs ^= part
                reading = (
                    congestion(sensor, wide(option.link), part, scheme.scope) if scheme.reads_load else 0.0
                )
                score = option.hops * reading if by_load and not scheme.keeps_earlier_best else 0.0
                if are_detours and has_direct:
                    score += option.hops * scheme.congestion_bias + scheme.independent_bias
                if score < least - _TOLERANCE:
                    least, size = score, 0
                if score <= least + _TOLERANCE and (size == 0 or kept[0].is_detour == are_detours):
                    _put(kept[unsigned(size)], wide(option.link), part, reading, are_detours)
                    size += 1
    if scheme.keeps_earlier_best:
        return _earlier_best(shared, kept, size)
    return _few(shared, scheme, kept, size) if 0 < scheme.most_options < size else size


@inlined
def _put(option: Records, link: int, vcs: int, reading: float, is_detour: bool) -> None:
    option.link, option.vcs, option.reading, option.is_detour = link, vcs, reading, is_detour


@inlined
def _move(kept: Records, source: int, target: int) -> None:
    option = kept[unsigned(source)]
    _put(kept[unsigned(target)], wide(option.link), option.vcs, option.reading, option.is_detour)


@inlined
def _few(shared: Records, scheme: Records, kept: Records, size: int) -> int:
    """Among equally empty options, SuperSim takes the first."""
    for place in range(scheme.most_options):
        chosen = place
        if scheme.ranks_options:
            for index in range(place + 1, size):
                chosen = index if kept[index].reading < kept[chosen].reading else chosen
        else:
            chosen += draw(shared, size - place)
        _move(kept, chosen, size)
        for index in range(chosen, place, -1):
            _move(kept, index - 1, index)
        _move(kept, size, place)
    return scheme.most_options


@inlined
def _earlier_best(shared: Records, kept: Records, size: int) -> int:
    """The emptiest of the first option, of the first two, and so on. A router that draws one counts repeats."""
    least, count, ties, tickets, drawn = np.inf, 0, 0, 0, 0
    for index in range(size):
        if kept[index].reading <= least:
            ties, least = 1 if kept[index].reading < least else ties + 1, kept[index].reading
            _move(kept, index, count)
            count += 1
        tickets += ties
        ticket = draw(shared, tickets)
        drawn = count - 1 - ticket if ticket < ties else drawn
    if shared.has_input_side:
        return count
    _move(kept, drawn, 0)
    return 1
