"""The System: a label or a settings file, read as far as an engine needs it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from parasim.collectives.grid import Grid
from parasim.errors import InputError, located, warn
from parasim.network.fabric import Fabric, compile_fabric
from parasim.network.hardware import EndPoint, Router, read_end_point, read_router
from parasim.network.labels import is_label
from parasim.network.placement import Placement, read_placement
from parasim.network.settings import END_POINT, Reader, is_overridden, resolve
from parasim.network.sources import SystemSource, for_a_graph, read_source, with_topology_file
from parasim.network.topologies import TOPOLOGIES
from parasim.network.topologies.custom import flits_in_flight
from parasim.network.topologies.unmodelled import ranks_if_unmodelled
from parasim.network.topology import Topology

_INPUT_DEPTH = "/network/router/input_queue_depth"


@dataclass(frozen=True, eq=False)
class System:
    """The parts are read on first use, since SuperSim itself takes settings that we do not model."""

    name: str
    settings: dict[str, Any]  # SuperSim's, with overrides applied and references replaced
    overridden: tuple[str, ...] = ()  # the pointers that the user changed
    from_template: bool = False  # as for a label, and not from the user's settings file

    @cached_property
    def topology(self) -> Topology:
        network = Reader(self.settings, "/network")
        with located(self.name):
            return TOPOLOGIES[network.modelled("/topology", TOPOLOGIES)](network)

    @cached_property
    def router(self) -> Router:
        with located(self.name):
            return read_router(Reader(self.settings))

    @cached_property
    def end_point(self) -> EndPoint:
        with located(self.name):
            return read_end_point(Reader(self.settings))

    @cached_property
    def fabric(self) -> Fabric:
        topology, router = self.topology, self.router
        with located(self.name):
            return compile_fabric(topology, router)

    @cached_property
    def _unmodelled_ranks(self) -> int | None:
        with located(self.name):
            return ranks_if_unmodelled(Reader(self.settings, "/network"))

    @property
    def ranks(self) -> int:
        return self._unmodelled_ranks or self.topology.ranks

    @property
    def grid(self) -> Grid | None:
        return None if self._unmodelled_ranks else self.topology.grid

    @property
    def placement(self) -> Placement:
        placement: Placement = self.settings["parasim"]["placement"]
        return placement

    def with_cores(self, needed: int) -> "System":
        """The system for a graph that needs so many cores a rank. What the user has set stays."""
        pointer = f"{END_POINT}/cores"
        with located(self.name):
            if needed == 1 or (cores := Reader(self.settings).integer(pointer)) >= needed:
                return self
        if self.from_template and not is_overridden(pointer, self.overridden):
            return replace(self, settings=resolve(self.settings, {pointer: needed}))
        warn(
            f"the graph overlaps its work on {needed} cores a rank, but {self.name} is set to {cores}, so "
            f"computation will hold up communication. For the overlap, override cores={needed}"
        )
        return self


def load_system(
    source: SystemSource,
    overrides: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    template: Path | None = None,
) -> System:
    """From a label, SuperSim's JSON or a topology of one's own. A family takes its shape from `ranks`."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides must map JSON pointers to values, not {overrides!r}")
    if "/simulator/random_seed" in (overrides or {}):
        raise InputError("override /simulator/random_seed: give the seed as the simulation's `seed` instead")
    name, document, folder, is_bare_topology = read_source(source, ranks, template)
    overrides = dict(overrides or {})
    with located(name):
        settings = resolve(for_a_graph(document, name), overrides)
        if is_bare_topology and (deeper := _deep_enough_queues(Reader(settings))):
            settings = resolve(document, deeper | overrides)
        from_template = is_bare_topology or is_label(source)
        return System(name, with_files_read(settings, folder), tuple(overrides), from_template)


def with_files_read(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with the content of their topology and placement files in place of the names."""
    with located("placement"):
        own = settings["parasim"] | {
            "placement": read_placement(settings["parasim"].get("placement"), folder)
        }
    return with_topology_file(settings, folder) | {"parasim": own}


def _deep_enough_queues(settings: Reader) -> dict[str, int]:
    """An override that lets long or fast links reach their speed, if the template's queues would not."""
    needed = flits_in_flight(settings.under("/network"))
    is_fixed = settings.get("/network/router/input_queue_mode", None) == "fixed"
    return {_INPUT_DEPTH: needed} if is_fixed and needed > settings.integer(_INPUT_DEPTH) else {}
