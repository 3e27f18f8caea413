"""A settings file as SuperSim itself takes it: a system together with the application to run on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, read_rank_graphs
from parasim.io.rank_patterns import is_rank_pattern, named_file
from parasim.system.supersim.loading import with_files_read
from parasim.system.supersim.reader import read_system
from parasim.system.supersim.settings import APPLICATION, END_POINT, Reader, read_settings, resolve
from parasim.system.supersim.sources import as_graph_application
from parasim.system.system import System
from parasim.workloads.generators.halo_matrix import read_halo_matrix
from parasim.workloads.generators.native_stencil import native_stencil

_LOG_FILE, _INFO_LOG = f"{END_POINT}/log_file", "/simulator/info_log/file"
_OTHER_LOGS = (
    "/network/channel_log",
    "/network/traffic_log",
    "/workload/message_log",
    f"{APPLICATION}/rate_log",
)


class Experiment(NamedTuple):
    system: System
    graph: Graph | RankGraphs
    seed: int
    log_file: str | None  # of instructions, with %d for the rank
    info_log: str | None
    is_timed: bool  # a stencil's unit of time is not stated


def read_experiment(path: Path, overrides: Mapping[str, Any]) -> Experiment:
    document = read_settings(path)
    with located(path):
        settings = with_files_read(resolve(document, overrides), path.parent)
        seed = Reader(settings).integer("/simulator/random_seed", least=0, most=2**64 - 1)
        application = Reader(settings, APPLICATION)
        kind = application.get("/type")
        if kind not in ("paragraph", "stencil"):
            raise Reader(settings).error(
                f"{APPLICATION}/type", "needs SuperSim itself: ParaSim runs paragraph and stencil"
            )
    system = read_system(str(path), as_graph_application(settings), overrides)
    is_stencil = kind == "stencil"
    earlier_draws = _draws_of_network(system) if is_stencil else 0
    with located(path):
        graph = (
            _stencil(system, path.parent, seed, earlier_draws)
            if is_stencil
            else _rank_graphs(Reader(settings, END_POINT), path.parent)
        )
        return Experiment(
            system, graph, seed, *_wanted_logs(Reader(system.settings)), is_timed=not is_stencil
        )


def _wanted_logs(settings: Reader) -> tuple[str | None, str | None]:
    log_file, info_log = settings.get(_LOG_FILE, None), settings.get(_INFO_LOG, None)
    if not isinstance(log_file or "", str) or not isinstance(info_log or "", str):
        raise InputError(f"{_LOG_FILE} and {_INFO_LOG} must each be a path or null")
    if log_file and not is_rank_pattern(log_file):
        raise settings.error(_LOG_FILE, "needs %d in its name, which stands for the rank")
    if unwritten := [log for log in _OTHER_LOGS if settings.get(f"{log}/file", None)]:
        warn(f"only SuperSim itself writes {', '.join(unwritten)}")
    return log_file, info_log


def _path(settings: Reader, pointer: str) -> str:
    name = settings.get(pointer)
    if not isinstance(name, str):
        raise settings.error(pointer, "must be a path")
    return name


def _rank_graphs(end_point: Reader, folder: Path) -> RankGraphs:
    return read_rank_graphs(named_file(_path(end_point, "/graph_file"), folder))


def _draws_of_network(system: System) -> int:
    """The random numbers that SuperSim uses up before its application: one for each port's first turn among VCs."""
    network, topology = Reader(system.settings, "/network"), system.topology
    kind, classes = network.get("/topology"), range(len(network.get("/protocol_classes")))
    with located(system.name):
        vcs = sum(
            network.integer(f"/protocol_classes/{each}/num_vcs", most=limits.MAX_VCS) for each in classes
        )
    radices = np.bincount(topology.links.source)[: topology.switches]
    if kind == "mesh":  # its routers, like a dragonfly's, keep the ports that lead nowhere
        radices[:] = network.get("/concentration") + 2 * sum(network.get("/dimension_weights"))
    elif kind == "dragonfly":
        radices[:] = radices.max()
    ports = int(radices.sum())
    for_routing = ports * vcs if kind == "fat_tree" else 0
    return (ports + int(topology.ports_of_rank.sum())) * (vcs > 1) + for_routing


def _stencil(system: System, folder: Path, seed: int, earlier_draws: int) -> Graph:
    settings, ranks = Reader(system.settings), system.ranks
    application, end_point = settings.under(APPLICATION), settings.under(END_POINT)
    terminal = application.under("/stencil_terminal")
    for traffic in ("exchange", "collective"):
        if terminal.integer(f"/{traffic}_protocol_class", least=0):
            raise terminal.error(
                f"/{traffic}_protocol_class", "needs SuperSim itself: ParaSim models class 0"
            )
    matrix_file = named_file(_path(application, "/exchange_messages"), folder)
    halo = read_halo_matrix(matrix_file)
    if len(halo) != ranks:
        raise InputError(f"{matrix_file} is for {len(halo)} ranks, but the network has {ranks}")
    # The engines round a delay down to whole units, so half a unit more keeps it exact.
    unit_s = 1 / end_point.number("/units_per_second")
    compute_units = terminal.integer("/compute_delay", most=10**15) + 0.5
    return native_stencil(
        halo,
        bytes_per_flit=end_point.integer("/bytes_per_flit"),
        iterations=terminal.integer("/num_iterations"),
        compute_s=compute_units * unit_s,
        collective_flits=terminal.integer("/collective_size", least=0),
        send_order=application.get("/send_order"),
        placement=application.get("/process_placement"),
        seed=seed,
        earlier_draws=earlier_draws,
        step_s=1.5 * unit_s,
    )
