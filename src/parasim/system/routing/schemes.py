"""How a pipelined router routes one protocol class: which paths are on offer, and which of them a packet keeps."""

from dataclasses import dataclass
from enum import Enum, auto

from parasim.system.routing.selection import Scope


class Paths(Enum):
    MINIMAL = auto()
    VALIANT = auto()  # by way of a random router
    UGAL = auto()  # the minimal path or a longer one, whichever looks faster
    DAL = auto()  # on a HyperX: at each router, a direct link or a step aside


@dataclass(frozen=True)
class Scheme:
    """A packet's *options* are the links and VCs on offer. Each has a reading of the congestion sensor."""

    latency: int  # in router cycles
    paths: Paths = Paths.MINIMAL

    # Which options are on offer.
    stays_near: bool = False  # the random router is in the packet's own group, or its own rows of a HyperX
    takes_short_cut: bool = False  # a packet that passes its destination's router leaves there
    in_any_order: bool = False  # of a HyperX's dimensions
    minimal_in_both_legs: bool = False  # a minimal packet may start in the class of VCs of either leg
    spare_hops: int = 0  # DAL's steps aside
    repeats_steps_aside: bool = False  # in the dimension of the hop before
    is_progressive: bool = False  # a dragonfly's second router may still choose a detour
    visits_router: bool = False  # and not only a group, on a dragonfly's detour
    climbs_to_top: bool = False  # of a fat tree
    fixes_flow: bool = False  # a fat tree's link up, by a hash of the source and the destination
    draws_gateway: bool = False  # one of a dragonfly's links towards the destination's group

    # Which of them are kept.
    scope: Scope = Scope.VC  # any other makes one option of all the VCs of a port
    keeps_emptiest: bool = False
    keeps_earlier_best: bool = False  # see Balancing
    weighs_detours: bool = False  # hops * (reading + congestion_bias) + independent_bias
    congestion_bias: float = 0.0
    independent_bias: float = 0.0
    doubles_hops: bool = False  # a detour counts as twice the minimal path, whatever its length
    most_options: int = 0  # a random few are kept, unless this is 0
    ranks_options: bool = False  # those few are the emptiest

    @property
    def reads_load(self) -> bool:
        return self.keeps_emptiest or self.weighs_detours or self.ranks_options

    def vc_classes(self, kind: str, dimensions: int, of_minimal_paths: int) -> int:
        """How many it needs on a topology of this kind, so that packets cannot wait in a circle."""
        if self.paths is Paths.DAL:
            return dimensions + self.spare_hops
        if kind == "dragonfly" and self.paths is Paths.UGAL:
            return 3 + self.is_progressive + self.visits_router
        if kind == "HyperX":
            of_minimal_paths = dimensions if self.in_any_order else 1
        return of_minimal_paths * (1 if self.paths is Paths.MINIMAL else 2)
