"""The engines that run a program on a system. Each is a module with `run(program, system, options)`."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from parasim.errors import InputError, unknown, warn
from parasim.units import whole_number

if TYPE_CHECKING:
    from collections.abc import Callable

    from parasim.engines.result import Result
    from parasim.files import PathLike
    from parasim.graph.rank_graphs import RankGraphs
    from parasim.network.system import System
    from parasim.translation.program import Program

ENGINES = ("auto", "flit", "flow", "analytic", "supersim")
_PLACING_ENGINES = ("flit", "flow")


@dataclass(frozen=True)
class RunOptions:
    seed: int = 1
    progress: bool = False  # show a bar on a terminal, once the run has taken a while
    trace: bool = False
    time_limit_s: float | None = None  # of real time
    # For the supersim engine: the program as a graph a rank, and the binary if the user named one.
    graphs: Callable[[], RankGraphs] | None = None
    supersim: PathLike | None = None


def engine_name(engine: object) -> str:
    name = str(engine).strip().lower()
    if name not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    return name


def run_program(
    program: Program,
    system: System,
    engine: str = "flit",
    seed: int = 1,
    progress: bool = False,
    *,
    trace: bool = False,
    time_limit_s: float | None = None,
    graphs: Callable[[], RankGraphs] | None = None,
    supersim: PathLike | None = None,
) -> Result:
    engine = engine_name(engine)
    check_fits(program.ranks, system)
    if engine == "auto":
        from parasim.engines.auto import choose_engine

        engine = choose_engine(program, system)
    system = _prepared(system, program, engine)
    module = import_module(f"parasim.engines.{engine}")
    options = RunOptions(whole_number("seed", seed, least=0), progress, trace, time_limit_s, graphs, supersim)
    result: Result = module.run(program, system, options)
    return result


def _prepared(system: System, program: Program, engine: str) -> System:
    """The system with the cores that the program needs. Tells of what the engine cannot do."""
    from parasim.translation.in_network import handovers

    if engine not in _PLACING_ENGINES and system.placement != "linear":
        raise InputError(
            f"{system.name}: the {engine} engine cannot honour /parasim/placement. "
            f"Use {' or '.join(_PLACING_ENGINES)}"
        )
    if engine not in _PLACING_ENGINES and len(handovers(program)):
        raise InputError(
            f"the {engine} engine has no switches that reduce, as in-network needs. "
            f"Use {' or '.join(_PLACING_ENGINES)}"
        )
    if engine != "analytic":
        return system.with_cores(program.cores)
    if program.cores > 1:
        warn(
            f"the graph overlaps its work on {program.cores} cores a rank, but the analytic engine has one, "
            "on which computations and reductions wait for each other. For the overlap, use the flow engine"
        )
    return system


def check_fits(ranks: int, system: System) -> None:
    if ranks > system.ranks:
        raise InputError(f"the graph has {ranks} ranks, but {system.name} has only {system.ranks}")


def compile_kernels(engine: str = "flit") -> None:
    """Fill the kernel cache, so that jobs that start together do not each compile."""
    from parasim.network.system import load_system
    from parasim.translation.config import Translation
    from parasim.translation.lower import lower
    from parasim.workloads import allreduce

    program = lower(allreduce(2, 1), Translation().with_defaults(None))
    for name in {"auto": ("flit", "flow"), "supersim": ("analytic",)}.get(engine, (engine,)):
        run_program(program, load_system("singlerouter-2"), name)
