"""Loading a system. Labels and bare topologies go through the template, so that overrides reach all alike."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from parasim.errors import InputError, located, warn
from parasim.system.placement import read_placement
from parasim.system.readers import label_options
from parasim.system.readers.labels import is_label, parse_label, with_options
from parasim.system.routing.selection import SELECTION_RULES
from parasim.system.supersim.custom import flits_in_flight
from parasim.system.supersim.reader import read_system
from parasim.system.supersim.settings import CAVEAT, Reader, read_settings, resolve
from parasim.system.supersim.sources import SystemSource, for_a_graph, read_source, with_topology_file
from parasim.system.system import System

_INPUT_DEPTH = "/network/router/input_queue_depth"


def load_through_settings(
    source: SystemSource, overrides: dict[str, Any], ranks: int | None, template: Path | None
) -> System:
    if "/simulator/random_seed" in overrides:
        raise InputError("override /simulator/random_seed: give the seed as the simulation's `seed` instead")
    from_label = is_label(source)
    if from_label and (options := _label_options(str(source), overrides)):
        source = with_options(str(source), options)
        overrides = {key: value for key, value in overrides.items() if key not in options}
    name, document, folder, is_bare_topology = read_source(source, ranks, template)
    with located(name):
        with_graph = for_a_graph(document, name)
        settings = resolve(with_graph, overrides)
        if is_bare_topology and (deeper := _deep_enough_queues(Reader(settings))):
            settings = resolve(document, deeper | overrides)
        settings = with_files_read(settings, folder)
    if caveat := settings.get(CAVEAT):
        warn(f"{name}: {caveat!s:.500}")
    return read_system(
        name,
        settings,
        overrides,
        from_template=is_bare_topology or from_label,
        lends_network=with_graph is not document,
    )


def load_rendered(path: Path, overridden: Collection[str]) -> System:
    """From a label's settings, as they were written out with the overrides of these pointers in place."""
    with located(path):
        settings = with_files_read(resolve(read_settings(path), {}), path.parent)
    pointers = [key for key in overridden if key not in label_options.KEYS]
    return read_system(str(path), settings, pointers, from_template=True)


def _label_options(label: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The overrides that are options of a label.

    Any system takes a rule of selection for its `routing`, so that is one only in place of the label's own.
    """
    own = dict(parse_label(label).options)
    return {
        key: value
        for key, value in overrides.items()
        if key in label_options.KEYS and (key in own or str(value).strip().lower() not in SELECTION_RULES)
    }


def with_files_read(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with the content of their topology and placement files in place of the names."""
    with located("placement"):
        placement = read_placement(settings["parasim"].get("placement"), folder)
    return with_topology_file(settings, folder) | {"parasim": settings["parasim"] | {"placement": placement}}


def _deep_enough_queues(settings: Reader) -> dict[str, int]:
    """An override that lets long or fast links reach their speed, if the template's queues would not."""
    needed = flits_in_flight(settings.under("/network"))
    is_fixed = settings.get("/network/router/input_queue_mode", None) == "fixed"
    return {_INPUT_DEPTH: needed} if is_fixed and needed > settings.integer(_INPUT_DEPTH) else {}
