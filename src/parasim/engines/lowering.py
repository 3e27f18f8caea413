"""From a graph, or from several jobs, to the program in the form that an engine takes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from parasim.collectives.labels import label_text
from parasim.engines import (
    check_fits,
    program_for,
    takes_classes,
    takes_compact,
    with_every_rank,
)
from parasim.errors import located, warn
from parasim.graph.facts import StepFacts
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.together import Together
from parasim.io.reads import note_reads, reads_of
from parasim.io.units import whole_number
from parasim.system.placement import place_jobs, read_placement
from parasim.system.system import System
from parasim.system.view import view_on_demand
from parasim.translation.classes import ClassPlan, classes_of
from parasim.translation.config import Translation
from parasim.translation.lower import make_plan
from parasim.translation.program import Program
from parasim.translation.together import JointProgram, joined


def lower_for_system(
    graph: Graph | RankGraphs, translation: Translation, name: str, engine: str
) -> ClassPlan | Program:
    """The program as the engine takes it, with a warning if the translation called `name` had no say in it."""
    program: ClassPlan | Program
    if takes_classes(engine) and (classes := classes_of(graph, translation)):
        program = ClassPlan(classes, translation, takes_compact(engine))
    else:
        program = program_for(make_plan(graph, translation, stays_compact=takes_compact(engine)), engine)
    chosen = translation.choices.keys() | translation.policies.keys()
    if chosen and program.algorithms and not chosen & program.algorithms.keys():
        used = ", ".join(f"{algorithm} for {opcode}" for opcode, algorithm in program.algorithms.items())
        warn(f"{name} covers none of the graph's collectives; using {used}")
    elif unused := (chosen - program.algorithms.keys()) & {origin.opcode for origin in program.origins}:
        warn(f"{name} has no effect on the graph's {min(unused)}: is that already translated?")
    return program


def warn_of_other_processor(facts: StepFacts | None, system: System) -> None:
    if facts and system.cluster and facts.processor != (own := system.cluster.hardware.processor.name):
        warn(
            f"the graph's computation was timed for {facts.processor}, but the cluster has {own}: "
            f"build it with processor={own!r}"
        )


def with_jobs_placed(system: System, graph: Graph | RankGraphs, seed: int) -> System:
    """This comes before any faults, which find a rank by the system's placement."""
    if not isinstance(graph, Together):
        return system
    check_fits(graph.ranks, system)
    node_size, wishes = system.cluster.hardware.gpus_per_node if system.cluster else None, []
    for job in graph.jobs:
        with located(f"{job.name}: placement"):
            own = None if job.placement is None else read_placement(job.placement, Path(), node_size)
        if isinstance(job.placement, str) and isinstance(own, list):
            note_reads(reads_of([Path(job.placement).expanduser()]))
        wishes.append((job.name, job.graph.ranks, own))
    position = place_jobs(wishes, system.placement, system.ranks, whole_number("seed", seed, least=0))
    return replace(system, placement=position.tolist())


def lower_jobs(
    together: Together,
    translation: Translation,
    name: str,
    engine: str,
    system: System,
    seed: int,
    translation_of: Callable[[Any], Translation],
) -> JointProgram:
    """The system has the jobs placed. Each sees it from its own positions. `translation_of` reads a job's algorithm."""
    assert isinstance(system.placement, list)
    programs = []
    for job, ranks in zip(together.jobs, together.job_ranks, strict=True):
        view = view_on_demand(replace(system, placement=system.placement[ranks.start : ranks.stop]), seed)
        with located(job.name):
            warn_of_other_processor(job.graph.facts, system)
            chosen = translation if job.algorithm is None else translation_of(job.algorithm)
            label = name if job.algorithm is None else label_text(job.algorithm)
            programs.append(
                with_every_rank(lower_for_system(job.graph, chosen.seeing(view), label, engine), engine)
            )
    return joined(together, programs, system.placement)
