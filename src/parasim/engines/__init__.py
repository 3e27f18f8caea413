"""The engines that run a program on a system. Each is a folder whose `ENGINE` says what it can do."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from parasim.engines.engine import Engine, RunOptions
from parasim.engines.features import Feature
from parasim.errors import InputError, unknown, warn
from parasim.io.units import whole_number

if TYPE_CHECKING:
    from collections.abc import Callable

    from parasim.arrays import IntArray
    from parasim.engines.result import Result
    from parasim.graph.facts import StepFacts
    from parasim.graph.rank_graphs import RankGraphs
    from parasim.io.files import PathLike
    from parasim.system.system import System
    from parasim.translation.classes import ClassPlan
    from parasim.translation.plan import Plan
    from parasim.translation.program import Program
    from parasim.workloads.blast.model import Workload

_FOLDERS = ("flit", "flow", "rate", "analytic", "supersim")

ENGINES: dict[str, Engine] = {name: import_module(f"{__name__}.{name}").ENGINE for name in _FOLDERS}
AUTO = "auto"
ENGINE_NAMES = (AUTO, *ENGINES)


def engine_name(engine: object) -> str:
    name = str(engine).strip().lower()
    if name not in ENGINE_NAMES:
        raise unknown("engine", engine, ENGINE_NAMES)
    return name


def default_engine(system: System) -> str:
    return "rate" if system.cluster else "flit"


def takes_compact(engine: str) -> bool:
    name = engine_name(engine)
    return name != AUTO and ENGINES[name].takes_compact


def takes_classes(engine: str) -> bool:
    name = engine_name(engine)
    return name != AUTO and ENGINES[name].class_module is not None


def program_for(plan: Plan, engine: str) -> Program:
    """For a caller that runs it several times, stores it, or wants the plan's memory back before the run."""
    if engine_name(engine) == AUTO and any(map(takes_compact, ENGINES)) and not plan.can_expand():
        return plan.compact()
    return plan.compact(only_if_large=True) if takes_compact(engine) else plan.expand()


def with_every_rank(program: ClassPlan | Plan | Program, engine: str) -> Program:
    from parasim.translation.classes import ClassPlan
    from parasim.translation.plan import Plan

    if isinstance(program, ClassPlan):
        program = program.whole()
    return program_for(program, engine) if isinstance(program, Plan) else program


def run_program(
    program: ClassPlan | Plan | Program,
    system: System,
    engine: str | None = None,
    seed: int = 1,
    progress: bool = False,
    *,
    trace: bool = False,
    time_limit_s: float | None = None,
    graphs: Callable[[], RankGraphs] | None = None,
    supersim: PathLike | None = None,
    facts: StepFacts | None = None,
    rank_cores: IntArray | None = None,
    blast: Workload | None = None,
) -> Result:
    """With the `facts` of a training step, the result tells of that step too."""
    from parasim.engines.cut_off import check_connected
    from parasim.engines.needs import check_engine
    from parasim.engines.together import run_together
    from parasim.engines.training_step import with_step
    from parasim.system.view import looks_as_seen
    from parasim.translation.classes import ClassPlan
    from parasim.translation.together import JointProgram

    name = default_engine(system) if engine is None else engine_name(engine)
    check_fits(program.ranks, system)
    if isinstance(program, JointProgram):
        if name != AUTO:
            check_engine(ENGINES[name], {Feature.JOBS: "`together`"}, system.name, ENGINES.values())
        run = partial(run_program, engine=name, seed=seed, progress=progress, time_limit_s=time_limit_s)
        return run_together(program, system, partial(run, trace=trace))
    if not looks_as_seen(system, seed, program.system_seen):
        raise InputError(f"the program was translated for another system or placement than {system.name} has")
    if facts and facts.ranks != program.ranks:  # a tool has changed the graph's ranks
        facts = None
    options = RunOptions(
        whole_number("seed", seed, least=0),
        progress,
        trace,
        time_limit_s,
        graphs,
        supersim,
        bool(facts),
        rank_cores,
        blast,
    )
    if isinstance(program, ClassPlan):
        merging = import_module(str(ENGINES[name].class_module)) if takes_classes(name) else None
        if merging and merging.can_merge(program, system, trace):
            check_connected(program.catalogue, system, seed)
            return with_step(merging.run(program, system.with_cores(program.cores), options), facts)
    return with_step(_run_every_rank(with_every_rank(program, name), system, name, options), facts)


def _run_every_rank(program: Program, system: System, name: str, options: RunOptions) -> Result:
    from parasim.engines.auto import choose_engine
    from parasim.engines.cut_off import check_connected
    from parasim.engines.needs import check_engine, lacking, needs_of

    chosen = ENGINES[choose_engine(program, system) if name == AUTO else name]
    if program.activities.shape.size and not chosen.takes_compact:
        raise InputError(f"the {chosen.name} engine cannot run a compact program: expand the plan for it")
    needs = {Feature.SYNTHETIC_TRAFFIC: options.blast.name} if options.blast else {}
    if lacking(chosen, needs | needs_of(program, system, options.trace, given=chosen.features)):
        # To name another engine, the error needs all features.
        check_engine(chosen, needs | needs_of(program, system, options.trace), system.name, ENGINES.values())
    check_connected(program, system, options.seed)
    if Feature.CORES in chosen.features:
        system = system.with_cores(program.cores)
    elif program.cores > 1:
        warn(
            f"the graph overlaps its work on {program.cores} cores a rank, but the {chosen.name} engine has one, "
            "on which computations and reductions wait for each other. For the overlap, use the flow engine"
        )
    return chosen.run(program, system, options)


def check_fits(ranks: int, system: System) -> None:
    if ranks > system.ranks:
        raise InputError(f"the graph has {ranks} ranks, but {system.name} has only {system.ranks}")


def compile_kernels(engine: str = "flit", system: System | None = None) -> None:
    """Fill the kernel cache with what the engine needs on `system`, by default a single router."""
    from parasim.engines.auto import USUAL_CHOICES
    from parasim.system.loading import load_system
    from parasim.translation.config import Translation
    from parasim.translation.lower import make_plan
    from parasim.workloads import allreduce

    plan = make_plan(allreduce(2, 1), Translation().with_defaults(None))
    for name in USUAL_CHOICES if engine == AUTO else [engine]:
        run_program(plan, system or load_system("singlerouter-2"), ENGINES[name].compiled_by or name)
