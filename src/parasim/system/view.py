"""A system as algorithms see it."""

from functools import partial

from parasim.collectives.system_view import LinkView, SystemView, Viewer, ViewSource
from parasim.io.units import whole_number
from parasim.system.placement import place
from parasim.system.routing.following import Follower
from parasim.system.system import System


def view_of(system: System, seed: int) -> SystemView:
    """With an entry for every rank that a graph could have."""
    topology, placement = system.topology, system.placement
    ranks = len(placement) if isinstance(placement, list) else system.ranks
    position = place(placement, ranks, system.ranks, whole_number("seed", seed, least=0)).astype(int)
    server = topology.home_of_rank if topology.server_of_rank is None else topology.server_of_rank
    domain = server if topology.domain_of_rank is None else topology.domain_of_rank
    live = topology.links.bytes_per_s > 0 if topology.before_faults else slice(None)
    links = LinkView(*(getattr(topology.links, column)[live] for column in LinkView._fields))
    names, has_servers = tuple(topology.switch_names), topology.server_of_rank is not None
    hardware = system.cluster.as_nccl_finds_it() if system.cluster else None
    routing = Follower(system)
    return SystemView(
        position,
        server[position],
        domain[position],
        names,
        links,
        routing.follow,
        routing.passing_s,
        has_servers,
        hardware,
    )


def view_on_demand(system: System, seed: int) -> ViewSource:
    return partial(view_of, system, seed)


def looks_as_seen(system: System, seed: int, seen: str | None) -> bool:
    """Whether a program holds for this system and seed. `seen` is its `system_seen`."""
    return seen is None or seen == Viewer(view_on_demand(system, seed)).digest()
