"""One run of SuperSim, in a folder of its own that is kept only if the run fails."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from parasim.engines.analytic.run import run_at_bandwidth
from parasim.engines.engine import RunOptions
from parasim.engines.result import Result
from parasim.engines.runtime.embedded import checked_traffic
from parasim.engines.supersim import scope
from parasim.engines.supersim.binary import find_binary, run_binary
from parasim.engines.supersim.failures import failure
from parasim.engines.supersim.logs import RankLog, read_log
from parasim.errors import InputError, ParaSimError, located
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.files import replacing, write_file
from parasim.io.rank_patterns import is_rank_pattern, rank_path
from parasim.system.supersim.settings import END_POINT, Reader
from parasim.system.supersim.writer import settings_of
from parasim.system.system import System
from parasim.translation.program import Kind, Program

_LOG_FILE = f"{END_POINT}/log_file"


def run(program: Program, system: System, options: RunOptions) -> Result:
    if options.graphs is None:
        raise InputError(
            "the supersim engine runs a graph, and cannot take a program that is translated already"
        )
    binary = find_binary(options.supersim)
    _check(program, system)
    # A run without a network names the ranks and instructions of a deadlock, which SuperSim would not.
    rehearsal = run_at_bandwidth(program, np.inf, options, system.name)
    folder, is_needed = Path(tempfile.mkdtemp(prefix="parasim-supersim-")), False
    try:
        _with_idle_ranks(options.graphs(), system.ranks).write(folder, progress=options.progress)
        write_file(folder / "settings.json", json.dumps(_settings(system, options.seed, folder), indent=2))
        try:
            logs = _execute(binary, folder, program, options.time_limit_s)
        except ParaSimError:
            is_needed = True
            raise
        _keep_logs(folder, Reader(system.settings).get(_LOG_FILE, None), program.ranks)
    finally:
        if not is_needed:
            shutil.rmtree(folder, ignore_errors=True)
    finish_s, compute_s, _, input_s = np.array(logs).T.copy()
    return replace(rehearsal, finish_s=finish_s, compute_s=compute_s, input_s=input_s, engine="supersim")


def _check(program: Program, system: System) -> None:
    settings = Reader(system.settings)
    with located(system.name):
        if settings.get("/no_sim", False):
            raise settings.error("/no_sim", "would leave no result")
        log_file = settings.get(_LOG_FILE, "%d")
        if not isinstance(log_file, str) or not is_rank_pattern(log_file):
            raise settings.error(_LOG_FILE, "must be a path with %d, which stands for the rank")
    scope.check_program(program, system.end_point)
    checked_traffic(program, system.end_point)


def _with_idle_ranks(graphs: RankGraphs, terminals: int) -> RankGraphs:
    """SuperSim wants a graph for every terminal."""
    present = set(graphs)

    def graph_of(rank: int) -> Graph:
        if rank not in present:
            build = Builder()
            return Graph("idle", build.subroutine("main", [build.instruction("idle", "delay")]), rank)
        graph = graphs[rank]
        scope.check_graph(graph)
        return graph

    return RankGraphs(range(terminals), graph_of)


def _settings(system: System, seed: int, folder: Path) -> dict[str, Any]:
    settings = {key: value for key, value in settings_of(system).items() if key != "parasim"}
    reader, prefix = Reader(settings), str(folder).replace("%", "%%")
    if not isinstance(reader.get("/simulator"), dict) or seed >= 2**64:
        raise InputError(f"{system.name}: SuperSim needs the section /simulator, and a seed below 2^64")
    settings["simulator"]["random_seed"] = seed
    reader.get(END_POINT).update(graph_file=f"{prefix}/graph.%d.pb", log_file=f"{prefix}/log.%d.csv")
    return settings


def _execute(binary: Path, folder: Path, program: Program, time_limit_s: float | None) -> list[RankLog]:
    output = folder / "output.txt"
    status = run_binary(binary, folder / "settings.json", output, time_limit_s)
    if status is None:
        raise ParaSimError(f"SuperSim was stopped at the time limit of {time_limit_s:g} s. See {output}")
    if status:
        raise failure(status, output)
    try:
        logs = [read_log(folder / f"log.{rank}.csv") for rank in range(program.ranks)]
        _check_complete(logs, program)
    except ParaSimError as error:
        raise ParaSimError(f"{error}. See {output}") from None
    return logs


def _check_complete(logs: list[RankLog], program: Program) -> None:
    if (program.kind == Kind.BRANCH).any():  # the program then tells only how often a node may run
        return
    due = np.bincount(program.rank, program.executions() * (program.kind == Kind.RECV), program.ranks)
    for rank, log in enumerate(logs):
        if log.receives < due[rank]:
            raise ParaSimError(f"in SuperSim rank {rank} got {log.receives} of its {due[rank]:.0f} messages")


def _keep_logs(folder: Path, pattern: str | None, ranks: int) -> None:
    for rank in range(ranks if pattern else 0):
        with replacing(rank_path(str(pattern), rank)) as scratch:
            shutil.copyfile(folder / f"log.{rank}.csv", scratch)
