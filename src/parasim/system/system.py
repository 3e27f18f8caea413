"""The System: all that an engine knows of the machine, whatever it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from parasim.arrays import IntArray
from parasim.collectives.grid import Grid
from parasim.errors import InputError, warn
from parasim.io.overview import as_html
from parasim.system.hardware import EndPoint, Router
from parasim.system.placement import LINEAR, Placement
from parasim.system.routing.selection import Selection
from parasim.system.topology import Topology

if TYPE_CHECKING:
    from parasim.system.cluster.options import Cluster
    from parasim.system.faults.options import Fault
    from parasim.workloads.blast.generator import Traffic

Part = TypeVar("Part")


class NotModelled(InputError):
    """Sound settings that only SuperSim itself simulates, each with the values that are modelled."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self.settings = dict(settings)
        self.cause = "; ".join(f"{setting} (it takes {modelled})" for setting, modelled in settings.items())
        setting, modelled = next(iter(settings.items()))
        super().__init__(
            f"{setting} is not modelled by this engine, which takes {modelled}. For other values use `engine: supersim`"
            if len(settings) == 1
            else f"this engine does not model {self.cause}. For these use `engine: supersim`"
        )


class Damage(NamedTuple):
    """A fault on one system."""

    fault: "Fault"
    links: IntArray  # that it hits
    earlier_draws: int  # how many faults before it draw at random


@dataclass(frozen=True, eq=False)
class System:
    """Not every engine needs every part. So one that cannot be read is an error only for those that ask for it."""

    name: str
    ranks: int
    end_point: EndPoint
    topology_or_error: Topology | InputError
    router_or_error: Router | InputError
    grid: Grid | None = None
    placement: Placement = LINEAR
    selection: Selection = field(default_factory=Selection)
    gains_cores: bool = True  # as many as a graph needs, since the user has not set them
    tuned: tuple[str, ...] = ()  # the settings of routers, latencies and packets that the user has overridden
    # By field of a part: the user's name for it.
    setting_names: Mapping[str, str] = field(default_factory=dict)
    background: "tuple[Traffic, ...]" = ()  # what all ranks send beside the workload
    cluster: "Cluster | None" = None  # what it was built from, with its `nodes`
    faults: tuple[Damage, ...] = ()  # the topology has those of links that last the whole run
    settings: object = None  # what it was read from, in JSON's types. Only system/supersim/ looks inside

    @property
    def topology(self) -> Topology:
        return self._read(self.topology_or_error)

    @property
    def router(self) -> Router:
        return self._read(self.router_or_error)

    def _read(self, part: Part | InputError) -> Part:
        if isinstance(part, InputError):
            raise InputError(f"{self.name}: {part}")
        return part

    @property
    def not_modelled(self) -> dict[str, str]:
        """All its settings that only SuperSim itself simulates."""
        refusals = (
            each for each in (self.topology_or_error, self.router_or_error) if isinstance(each, NotModelled)
        )
        return {setting: modelled for each in refusals for setting, modelled in each.settings.items()}

    def setting(self, field_name: str) -> str:
        """For messages: where the user has set a field of the system or of one of its parts."""
        return self.setting_names.get(field_name, field_name)

    def with_cores(self, needed: int) -> "System":
        """The system for a graph that needs so many cores a rank. What the user has set stays."""
        if self.end_point.cores >= needed:
            return self
        if self.gains_cores:
            return replace(self, end_point=replace(self.end_point, cores=needed))
        warn(
            f"the graph overlaps its work on {needed} cores a rank, but {self.name} is set to "
            f"{self.end_point.cores}, so computation will hold up communication. "
            f"For the overlap, override cores={needed}"
        )
        return self

    def _repr_html_(self) -> str:
        from parasim.system.summary import summarise, system_overview

        return as_html("System", system_overview(summarise(self, with_bisection=False)))
