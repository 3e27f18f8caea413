"""A flit's way into the next router: it is routed as it leaves, and waits in that router's inbox.

An inbox has a tray for each window to come, which lists its flits as they were filed. A flit there is
`queue << QUEUE_SHIFT | entry`, with the stamp of that entry counted from the start of the window.
"""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows.queues import FLIT_BITS, LONGEST_WINDOW, MESSAGE_BITS
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide

QUEUE_SHIFT = 32
ENTRY_MASK = (1 << QUEUE_SHIFT) - 1


class Inboxes(NamedTuple):
    addresses: IntArray  # by option of the fabric: the bits of a flit that name that queue and its VC
    flits: IntArray  # the trays side by side, each with room for `capacity`
    filed: IntArray  # by tray
    routers: int
    trays: int  # of each router, which are used in turn. A power of two
    capacity: int
    in_order: IntArray  # the flits of the tray last taken
    places: IntArray  # by cycle of a window, for sorting them


class Tray(NamedTuple):
    router: int
    window: int  # its number
    start: int  # its first cycle


def new_inboxes(fabric: Fabric, routers: int, trays: int, inputs: int, window: int) -> Inboxes:
    queues = fabric.options.astype(np.int64)
    capacity = inputs * window + 1  # a burst may write a flit too many
    return Inboxes(
        addresses=queues << QUEUE_SHIFT | (queues & 1) << MESSAGE_BITS,
        flits=np.empty(trays * routers * capacity, np.int64),
        filed=np.zeros(trays * routers, np.int64),
        routers=routers,
        trays=trays,
        capacity=capacity,
        in_order=np.empty(capacity, np.int64),
        places=np.zeros(window, np.int32),
    )


@inlined
def options_at(fabric: Fabric, station: int, message: Records) -> tuple[int, int]:
    """Where the message's choices of a queue start in `addresses`, and how many there are."""
    options = next_set(fabric.routes, station, wide(message.router))
    options = select(options < 0, message.ejection_set, options)
    first = wide(fabric.set_start[unsigned(options)])
    return first, fabric.set_start[unsigned(options + 1)] - first


@inlined
def tray_for(inboxes: Inboxes, router: int, cycle: int) -> Tray:
    window = wide(unsigned(cycle) // unsigned(len(inboxes.places)))
    return Tray(router, window, window * len(inboxes.places))


@inlined
def _number(inboxes: Inboxes, tray: Tray) -> int:
    return (tray.window & (inboxes.trays - 1)) * inboxes.routers + tray.router


@inlined
def is_empty(inboxes: Inboxes, tray: Tray) -> bool:
    return inboxes.filed[unsigned(_number(inboxes, tray))] == 0


@inlined
def reserve(inboxes: Inboxes, tray: Tray, count: int) -> int:
    """Room for so many more flits. Returns where in `flits` the first goes."""
    number = _number(inboxes, tray)
    filed = inboxes.filed[unsigned(number)]
    inboxes.filed[unsigned(number)] = filed + count
    return number * inboxes.capacity + filed


@inlined
def take(inboxes: Inboxes, tray: Tray) -> int:
    """Move its flits to `in_order`, in a counting sort by their cycles. Returns how many they are."""
    number, places = _number(inboxes, tray), inboxes.places
    bottom, count = number * inboxes.capacity, inboxes.filed[unsigned(number)]
    inboxes.filed[unsigned(number)] = 0
    for index in range(bottom, bottom + count):
        places[_cycle_of(inboxes.flits[unsigned(index)])] += 1
    earlier = 0
    for cycle in range(len(places)):
        places[cycle], earlier = earlier, earlier + places[cycle]
    for index in range(bottom, bottom + count):
        flit = inboxes.flits[unsigned(index)]
        place = places[_cycle_of(flit)]
        places[_cycle_of(flit)] = place + 1
        inboxes.in_order[unsigned(place)] = flit
    for cycle in range(len(places)):
        places[cycle] = 0
    return count


@inlined
def _cycle_of(flit: int) -> int:
    return unsigned(flit >> FLIT_BITS & (LONGEST_WINDOW - 1))
