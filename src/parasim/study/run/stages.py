"""The stages from a recipe to a result: build the graph, translate, simulate."""

import gc
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from parasim import engines
from parasim.collectives.synthesis.kept import shared_through
from parasim.engines import ENGINES
from parasim.engines.lowering import lower_for_system, lower_jobs, warn_of_other_processor, with_jobs_placed
from parasim.engines.result import Result
from parasim.errors import ParaSimError, collected_warnings, warn
from parasim.graph.facts import StepFacts, facts_in, name_with
from parasim.graph.io import read_graph, write_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.together import Together
from parasim.io.files import read_json, write_file
from parasim.io.reads import Reads, collected_reads, note_reads
from parasim.study.digests import GRAPH_SOURCES, check_unchanged, digest, source_digest
from parasim.study.plan import rendering
from parasim.study.plan.points import Point, Setup, WorkloadRecipe
from parasim.study.results import seals
from parasim.system.faults.applying import with_faults
from parasim.system.placement import Placement
from parasim.system.system import System
from parasim.system.view import looks_as_seen, view_of
from parasim.translation.classes import ClassPlan
from parasim.translation.config import Translation
from parasim.translation.export import export
from parasim.translation.program import Kind, Program
from parasim.translation.together import JointProgram
from parasim.workloads.processors import Processor

if TYPE_CHECKING:
    from parasim.study.config.workload_kinds import Workload

Made = TypeVar("Made")
# From the options of `train` that are given, a system and a way to simulate on it, to the options of the best plan.
# The search lies in a layer above this one, so the command that starts a job hands it down.
PlanSearch = Callable[[dict[str, Any], System, Callable[[Graph | RankGraphs], Result]], dict[str, Any]]
_STEP = "step"
_SEED_OF_SEARCH = 1


def workload_key(options: dict[str, Any], ranks: int, processor: dict[str, Any] | None, files: object) -> str:
    return digest(json.dumps(options), ranks, processor, files, source_digest(GRAPH_SOURCES))


def files_key(workload: "Workload") -> str:
    """A file's name tells its rank."""
    return digest([path.name for path in workload.files()], workload.fingerprint())


def _key_of(recipe: WorkloadRecipe) -> str:
    from parasim.study.config.workload_kinds import workload_of

    return workload_key(
        recipe.options, recipe.ranks, recipe.processor, files_key(workload_of(recipe.options))
    )


def graph_of(recipe: WorkloadRecipe, size: float | None, folder: Path | None) -> Graph | RankGraphs:
    def build() -> Graph | RankGraphs:
        from parasim.study.config.workload_kinds import workload_of

        workload = workload_of(recipe.options)
        check_unchanged(workload.label(), recipe.key, _key_of(recipe))
        return workload.build(recipe.ranks, size, Processor(**recipe.processor) if recipe.processor else None)

    def save(graph: Graph | RankGraphs, path: Path) -> None:
        if isinstance(graph, Graph):  # a graph a rank comes from files already
            write_graph(graph, path)

    return _kept(_file_of(size, folder, ".pb"), build, save, read_graph)


def facts_of(recipe: WorkloadRecipe, size: float | None, folder: Path | None) -> dict[str, Any]:
    """The columns of results.csv that come from the workload alone, and under _STEP a training step's facts."""

    def find() -> dict[str, Any]:
        from parasim.study.config.workload_kinds import workload_of

        processor = Processor(**recipe.processor) if recipe.processor else None
        graph = graph_of(recipe, size, folder)
        return workload_of(recipe.options).facts(graph, processor) | {_STEP: name_with("", graph.facts)}

    if size is not None:
        return {}
    with collected_warnings([]):  # the graph gives the same ones
        path = _file_of(size, folder, ".facts.json")
        return _kept(path, find, lambda facts, path: write_file(path, json.dumps(facts)), read_json)


def graph_files(size: float | None, folder: Path) -> list[Path]:
    """Those that `graph_of` and `facts_of` keep."""
    extensions = [".pb", ".facts.json"] if size is None else [".pb"]
    return [folder / _name_of(size, extension) for extension in extensions]


@dataclass(frozen=True)
class StageFiles:
    """Where the jobs of earlier stages left their work. What is not there is made on the spot."""

    graphs: Path | None = None
    system: Path | None = None
    translation: Path | None = None
    programs: Path | None = None
    syntheses: Path | None = None


class Bench:
    """Takes the points of one setup through the stages."""

    def __init__(
        self,
        setup: Setup,
        files: StageFiles | None = None,
        after: "Bench | None" = None,
        search: PlanSearch | None = None,
    ) -> None:
        """It takes over the system of the bench that it comes `after`, if that is the same."""
        self.setup, self._search = setup, search
        self._files = files or StageFiles()
        self.reads: Reads = {}  # of users' algorithms, which no key can know before they run
        self._setup_warnings: list[str] = []
        # The seeds of a size share its program, and its result too if no seed can change that.
        self._latest: dict[float | None, tuple[ClassPlan | Program, list[str]]] = {}
        self._of_any_seed: dict[float | None, tuple[Result, list[str]]] = {}
        self._faulty: tuple[object, System] | None = None  # the latest, with what it was made for
        self._fault_warnings: list[str] = []
        if after and after.setup.system == setup.system and "system" in vars(after):
            self.system, self._setup_warnings = after.system, after._setup_warnings

    @cached_property
    def system(self) -> System:
        with collected_warnings(self._setup_warnings):
            system = rendering.system_of(self.setup.system, self._files.system)
            _ = system.ranks  # the topology warns when it is first read, and every row must tell
        return system

    def system_for(self, seed: int, placement: Placement | None = None) -> System:
        """With the faults as this seed draws them. They find a rank by the placement, which jobs bring along."""
        if not self._faulty or self._faulty[0] != (seed, placement):
            placed = self.system if placement is None else replace(self.system, placement=placement)
            with collected_warnings([]) as self._fault_warnings:
                self._faulty = (seed, placement), with_faults(placed, self.setup.faults, seed)
        return self._faulty[1]

    @property
    def translation(self) -> Translation:
        """A new one each time: it remembers which schedules it has checked, and each size needs its own check."""
        return rendering.translation_of(self.setup.translation, self.setup.system, self._files.translation)

    def translation_for(self, seed: int) -> Translation:
        """With the system for algorithms to look at, as this seed places the ranks."""
        return self.translation.seeing(lambda: view_of(self.system_for(seed), seed))

    @cached_property
    def plan(self) -> dict[str, Any]:
        """The options that the search chose, if the workload has `plan: best`."""
        if not self.setup.workload.own_key:
            return {}
        path = _file_of(None, self._files.graphs, ".plan.json")
        with collected_warnings([]), collected_reads(self.reads):  # the plan's own run warns again
            return _kept(
                path, self._best_plan, lambda plan, path: write_file(path, json.dumps(plan)), read_json
            )

    @cached_property
    def workload(self) -> WorkloadRecipe:
        """With its plan chosen."""
        recipe = self.setup.workload
        if not self.plan:
            return recipe
        options = recipe.options | self.plan | {"plan": None}
        return WorkloadRecipe(
            options, recipe.ranks, recipe.processor, _key_of(replace(recipe, options=options))
        )

    def _best_plan(self) -> dict[str, Any]:
        setup, recipe = self.setup, self.setup.workload
        if not self._search:
            raise ParaSimError("its plan is searched when the study runs")
        check_unchanged(setup.columns["workload"], recipe.own_key or "", _key_of(recipe))

        def simulate(graph: Graph | RankGraphs) -> Result:
            """Without the faults: a job's plan is chosen before they strike."""
            translation = self.translation.seeing(lambda: view_of(self.system, _SEED_OF_SEARCH))
            program = lower_for_system(graph, translation, "", setup.engine)
            return engines.run_program(
                program,
                self.system,
                setup.engine,
                _SEED_OF_SEARCH,
                time_limit_s=setup.time_limit_s,
                facts=graph.facts,
            )

        given = {name: value for name, value in recipe.options.items() if name not in ("kind", "plan")}
        given |= {"ranks": recipe.ranks, "processor": recipe.processor and Processor(**recipe.processor)}
        return self._search(given, self.system, simulate)

    def graph(self, size: float | None) -> Graph | RankGraphs:
        return graph_of(self.workload, size, self._files.graphs)

    def facts(self, size: float | None) -> dict[str, Any]:
        facts = facts_of(self.workload, size, self._files.graphs)
        if self.plan:
            facts["plan_used"] = " ".join(f"{name}={value}" for name, value in self.plan.items())
        return {column: value for column, value in facts.items() if column != _STEP}

    def step_facts(self, size: float | None) -> StepFacts | None:
        return facts_in(facts_of(self.workload, size, self._files.graphs).get(_STEP, ""))[1]

    def program(self, size: float | None, seed: int = 1) -> ClassPlan | Program:
        """Its file serves all setups with the same `program_key`."""

        def make() -> ClassPlan | Program:
            graph, setup = self.graph(size), self.setup
            how = self.translation_for(seed), setup.translation.source, setup.engine
            if isinstance(graph, Together):
                system = self.system_for(seed, with_jobs_placed(self.system, graph, seed).placement)
                return lower_jobs(
                    graph, *how, system, seed, lambda label: rendering.translation_of_job(label, system)
                )
            return lower_for_system(graph, *how)

        def save(program: ClassPlan | Program, path: Path) -> None:
            # A file may serve other seeds and systems.
            if type(program) is Program and program.system_seen is None:
                program.save(path)

        with collected_reads(self.reads), shared_through(self._files.syntheses):
            return _kept(_file_of(size, self._files.programs, ".npz"), make, save, Program.load)

    def system_under(self, program: ClassPlan | Program, seed: int) -> System:
        return self.system_for(seed, program.placement if isinstance(program, JointProgram) else None)

    def _holds_for(self, program: ClassPlan | Program, seed: int) -> bool:
        """Whether the program of another seed does. A seed places jobs before they are lowered."""
        if isinstance(program, JointProgram):
            return False
        return looks_as_seen(self.system_for(seed), seed, program.system_seen)

    def simulate(self, point: Point) -> tuple[Result, list[str]]:
        """The result, and what any stage warned of."""
        if point.size in self._of_any_seed:
            result, messages = self._of_any_seed[point.size]
            return replace(result, seed=point.seed), messages
        system = self.system  # read here, so that its files do not pass for those of an algorithm that looks
        if point.size not in self._latest or not self._holds_for(self._latest[point.size][0], point.seed):
            self._latest.clear()
            gc.collect(1)  # jobs seldom collect, and a program is large
            with collected_warnings([]) as earlier_warnings:
                self._latest[point.size] = self.program(point.size, point.seed), earlier_warnings
        program, earlier_warnings = self._latest[point.size]
        with collected_warnings([]) as run_warnings:
            facts = self.step_facts(point.size)
            warn_of_other_processor(facts, system)
            result = engines.run_program(
                program,
                self.system_under(program, point.seed),
                self.setup.engine,
                point.seed,
                time_limit_s=self.setup.time_limit_s,
                graphs=lambda: export(
                    self.graph(point.size), self.translation_for(point.seed), every_rank=True
                ),
                supersim=self.setup.supersim,
                facts=facts,
            )
        of_system = [*self._setup_warnings, *self._fault_warnings]
        messages = list(dict.fromkeys([*of_system, *earlier_warnings, *run_warnings]))
        if isinstance(program, Program) and not _draws_at_random(program, result.engine):
            self._of_any_seed = {point.size: (result, messages)}
        return result, messages


def _draws_at_random(program: Program, engine: str) -> bool:
    """A network draws ports and orders of sends. Without one, only a conditional or a placement draws."""
    may_follow_placement = program.system_seen is not None
    return ENGINES[engine].has_network or may_follow_placement or bool((program.kind == Kind.BRANCH).any())


def _kept(
    path: Path | None,
    make: Callable[[], Made],
    save: Callable[[Made, Path], None],
    load: Callable[[Path], Made],
) -> Made:
    """What `path` holds, made first unless it is current. Either way it warns and reads as its making did."""
    if path is None:
        return make()
    if found := seals.current_seal(path, recipe=path.parent.name):
        made, messages = load(path), found.warnings
        note_reads(found.reads)
    else:
        path.unlink(missing_ok=True)
        seals.unseal(path)
        with collected_warnings([]) as messages, collected_reads({}) as reads:
            made = make()
        save(made, path)
        if path.exists():
            seals.seal(path, path.parent.name, reads, messages)
    for message in messages:
        warn(message)
    return made


def _file_of(size: float | None, folder: Path | None, extension: str) -> Path | None:
    return folder / _name_of(size, extension) if folder else None


def _name_of(size: float | None, extension: str) -> str:
    return ("whole" if size is None else f"{size:.17g}B") + extension
