"""The System: a label or a settings file, read as far as an engine needs it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from parasim.collectives.grid import Grid
from parasim.errors import InputError, located
from parasim.files import PathLike
from parasim.network.fabric import Fabric, compile_fabric
from parasim.network.hardware import EndPoint, Router, read_end_point, read_router
from parasim.network.labels import is_label, render_settings, system_label
from parasim.network.settings import Reader, read_settings, resolve
from parasim.network.topologies import TOPOLOGIES
from parasim.network.topology import Topology


@dataclass(frozen=True, eq=False)
class System:
    """The parts are read on first use, since SuperSim itself takes settings that we do not model."""

    name: str
    settings: dict[str, Any]  # SuperSim's, with overrides applied and references replaced
    overridden: tuple[str, ...] = ()  # the pointers that the user changed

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

    @property
    def ranks(self) -> int:
        return self.topology.ranks

    @property
    def grid(self) -> Grid | None:
        return self.topology.grid


def load_system(
    source: PathLike,
    overrides: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    template: Path | None = None,
) -> System:
    """From a label or the path of SuperSim's JSON. A family of labels takes its shape from `ranks`."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a system is a label such as 'torus-4x4c2b4' or the path of a JSON file, not {source!r}"
        )
    if not isinstance(overrides or {}, Mapping):
        raise InputError(f"overrides must map JSON pointers to values, not {overrides!r}")
    if "/simulator/random_seed" in (overrides or {}):
        raise InputError("override /simulator/random_seed: give the seed as the simulation's `seed` instead")
    if is_label(source):
        name = system_label(str(source), ranks)
        try:
            document = json.loads(render_settings(name, template))
        except json.JSONDecodeError as error:
            raise InputError(f"{template}: what it gives for {name} is not JSON: {error}") from None
    else:
        name, document = str(source), read_settings(Path(source))
    with located(name):
        return System(name, resolve(document, overrides or {}), tuple(overrides or ()))
