"""A kernel's look-up of where a packet may go next."""

from parasim.engines.fabric.tables import Fabric, Routes
from parasim.engines.jit.compiling import inlined, unsigned, wide
from parasim.system.routing.candidates import ARRIVED, NEXT_DIGIT


@inlined
def next_set(routes: Routes, station: int, router: int) -> int:
    """The set of options on the way to that router, or ARRIVED."""
    if routes.listed:
        return wide(routes.choices[unsigned(station * routes.listed + router)])
    here, there = unsigned(station), unsigned(router)
    for rule in range(routes.digits.shape[1]):
        choice = routes.choices[unsigned(routes.rows[here, rule] + routes.digits[there, rule])]
        if choice != NEXT_DIGIT:
            return wide(routes.first_sets[here, rule] + choice)
    return ARRIVED


@inlined
def first_set(fabric: Fabric, source: int, destination: int) -> int:
    """The set of queues in which a message from one rank to another may start."""
    if fabric.ranks_route:
        return next_set(fabric.routes, fabric.router_of_rank[source], fabric.router_of_rank[destination])
    return fabric.first_injection_set + source
