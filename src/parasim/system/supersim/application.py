"""A settings file as SuperSim itself takes it: a system together with the applications to run on it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, read_rank_graphs
from parasim.io.rank_patterns import is_rank_pattern, named_file
from parasim.system.supersim.blast import packet_size, read_blast
from parasim.system.supersim.draws import draws_of_network
from parasim.system.supersim.loading import with_files_read
from parasim.system.supersim.reader import read_system
from parasim.system.supersim.settings import APPLICATION, END_POINT, Reader, read_settings, resolve
from parasim.system.supersim.sources import as_graph_application
from parasim.system.system import NotModelled, System
from parasim.workloads.blast.model import Workload, idle_graph
from parasim.workloads.generators.halo_matrix import read_halo_matrix
from parasim.workloads.generators.native_stencil import native_stencil

_APPLICATIONS = "/workload/applications"
_LOG_FILE, _MESSAGE_LOG = f"{END_POINT}/log_file", "/workload/message_log"
_STENCIL_OPCODES = {"exchange": "send", "collective": "sendrecv"}  # that carry each kind of its traffic
_KINDS = ("paragraph", "stencil", "blast")


class Logs(NamedTuple):
    instructions: str | None  # with %d for the rank
    info: str | None
    messages: str | None
    rates: list[str | None]  # by blast application


class Experiment(NamedTuple):
    system: System
    graph: Graph | RankGraphs
    blast: Workload | None
    seed: int
    logs: Logs
    is_timed: bool  # only a graph's settings state their unit of time


def read_experiment(path: Path, overrides: Mapping[str, Any], window: range | None = None) -> Experiment:
    """`window` is the cycles in which to measure blast."""
    document = read_settings(path)
    with located(path):
        settings = with_files_read(resolve(document, overrides), path.parent)
        seed = Reader(settings).integer("/simulator/random_seed", least=0, most=2**64 - 1)
        kinds = _kinds(Reader(settings))
        blasts = [number for number, kind in enumerate(kinds) if kind == "blast"]
        graphs = [number for number, kind in enumerate(kinds) if kind in ("paragraph", "stencil")]
        # The system has the end point of one application: the graph's, or the one with the largest packets.
        lead = graphs[0] if graphs else max(blasts, key=partial(packet_size, Reader(settings)), default=0)
        if window and (graphs or not blasts):
            raise InputError("--window is for settings whose applications are all blast")
        classes = {
            key: each for number in blasts + graphs for key, each in _protocol_classes(settings, number)
        }
    alone = settings["workload"] | {"applications": [Reader(settings).get(f"{_APPLICATIONS}/{lead}")]}
    for_graph = as_graph_application(settings | {"workload": alone})
    system = read_system(str(path), for_graph, overrides, protocol_classes=classes.values())
    if kinds[lead] == "stencil":
        own = tuple((opcode, classes[lead, key]) for key, opcode in _STENCIL_OPCODES.items())
        system = replace(system, end_point=replace(system.end_point, class_of_opcode=own))
    with located(path), _for_supersim_itself(), Reader(settings).collecting(system.not_modelled) as reader:
        for number in range(len(kinds)):
            reader.modelled(f"{_APPLICATIONS}/{number}/type", _KINDS)
        for number in graphs[1:]:
            reader.refuse(
                f"{_APPLICATIONS}/{number}/type", "one graph or stencil, beside any number of blast"
            )
        applications = tuple(read_blast(reader, number, system, path.parent) for number in blasts)

    earlier_draws = draws_of_network(system) if kinds[lead] == "stencil" else 0
    with located(path):
        logs, blast = _wanted_logs(Reader(settings), Reader(system.settings), blasts, graphs), None
        if applications and system.background:
            raise InputError("/parasim/background does not go with blast. Add another blast application")
        if applications:
            cycle = Reader(settings).integer("/simulator/terminal_cycle_time", most=10**9)
            name = f"the blast of {_APPLICATIONS}/{blasts[0]}"
            blast = Workload(name, applications, cycle, window, bool(graphs), bool(logs.messages))
        graph: Graph | RankGraphs = idle_graph()
        if kinds[lead] == "stencil":
            graph = _stencil(system, path.parent, seed, earlier_draws)
        elif graphs:
            graph = _rank_graphs(Reader(system.settings, END_POINT), path.parent)
    return Experiment(system, graph, blast, seed, logs, is_timed=kinds[lead] == "paragraph")


@contextmanager
def _for_supersim_itself() -> Iterator[None]:
    """The usual advice is the supersim engine, but that runs only graphs."""
    try:
        yield
    except NotModelled as error:
        raise InputError(
            f"ParaSim does not model {error.cause}. Run this file with SuperSim itself"
        ) from None


def _kinds(settings: Reader) -> list[Any]:
    if not isinstance(listed := settings.get(_APPLICATIONS), list) or not listed:
        raise settings.error(_APPLICATIONS, "must be a list of one application or more")
    return [settings.get(f"{_APPLICATIONS}/{number}/type") for number in range(len(listed))]


def _protocol_classes(settings: dict[str, Any], number: int) -> list[tuple[tuple[int, str], int]]:
    """Of a blast or a stencil, by its number and the kind of traffic."""
    application = Reader(settings, f"{_APPLICATIONS}/{number}")
    kind = application.get("/type")
    terminal = application.under(f"/{kind}_terminal")
    traffic = list(_STENCIL_OPCODES) if kind == "stencil" else []
    if kind == "blast":
        traffic = ["request", *["response"] * terminal.flag("/enable_responses")]
    return [
        ((number, key), terminal.integer(f"/{key}_protocol_class", least=0, most=limits.MAX_VCS))
        for key in traffic
    ]


def _wanted_logs(settings: Reader, of_graph: Reader, blasts: list[int], graphs: list[int]) -> Logs:
    def named(log: str, within: Reader = settings) -> str | None:
        return within.path(log) if within.get(log, None) else None

    if (log_file := named(_LOG_FILE, of_graph)) and not is_rank_pattern(log_file):
        raise of_graph.error(_LOG_FILE, "needs %d in its name, which stands for the rank")
    others = ["/network/channel_log", "/network/traffic_log"]
    if graphs:
        others += [_MESSAGE_LOG, f"{_APPLICATIONS}/{graphs[0]}/rate_log"]
    if unwritten := [log for log in others if named(f"{log}/file")]:
        warn(f"only SuperSim itself writes {', '.join(unwritten)}")
    return Logs(
        instructions=log_file,
        info=named("/simulator/info_log/file"),
        messages=None if graphs else named(f"{_MESSAGE_LOG}/file"),
        rates=[named(f"{_APPLICATIONS}/{number}/rate_log/file") for number in blasts],
    )


def _rank_graphs(end_point: Reader, folder: Path) -> RankGraphs:
    return read_rank_graphs(named_file(end_point.path("/graph_file"), folder))


def _stencil(system: System, folder: Path, seed: int, earlier_draws: int) -> Graph:
    settings, ranks = Reader(system.settings), system.ranks
    application, end_point = settings.under(APPLICATION), settings.under(END_POINT)
    terminal = application.under("/stencil_terminal")
    matrix_file = named_file(application.path("/exchange_messages"), folder)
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
