"""From sweep lists to points and series. All that can be checked without simulating is checked here."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from parasim import limits
from parasim.collectives.grid import Grid
from parasim.engines import check_fits, default_engine
from parasim.errors import InputError, collected_warnings, located, warn
from parasim.study.config.model import Study, Sweep
from parasim.study.config.systems import NamedSystem, family_count, takes_ranks
from parasim.study.config.workload_kinds import Workload
from parasim.study.digests import PLAN_SOURCES, RESULT_SOURCES, digest, file_digest, source_digest
from parasim.study.plan import rendering
from parasim.study.plan.cost_columns import CostColumns, Parts, parts_of
from parasim.study.plan.option_columns import OptionColumns
from parasim.study.plan.points import Point, Series, Setup, SystemRecipe, TranslationRecipe, WorkloadRecipe
from parasim.study.plots.checking import check_plots
from parasim.study.results.columns import POINT_COLUMNS
from parasim.study.run import stages
from parasim.system.cluster.loading import is_cluster
from parasim.system.cluster.options import Cluster
from parasim.system.faults.applying import with_faults
from parasim.system.faults.options import Fault, label_of
from parasim.system.faults.ranks import paces_of
from parasim.system.readers.labels import is_cluster_label, system_label
from parasim.system.supersim.writer import link_speed_overrides
from parasim.workloads.processors import Processor


@dataclass(frozen=True)
class _PlannedSystem:
    recipe: SystemRecipe
    label: str
    ranks: int  # that the workload is given, which need not fill a cluster's last node
    grid: Grid | None
    cluster: Cluster | None
    default_engine: str
    parts: Parts | None

    @property
    def processor(self) -> Processor | None:
        return self.cluster.hardware.processor if self.cluster else None


class _Member(NamedTuple):
    """One system of an entry."""

    entry: NamedSystem
    source: str
    ranks: int | None = None  # that size a cluster
    lacks_size: bool = False


class Planner:
    """It reads each file and template once, so use a new one after an edit."""

    def __init__(self) -> None:
        self._systems: dict[str, _PlannedSystem] = {}
        self._translations: dict[tuple[str, Grid | None, bool], TranslationRecipe] = {}
        self._fingerprints: dict[str, object] = {}
        self._own_ranks: dict[str, int | None] = {}
        self._sound_faults: set[tuple[str, str]] = set()

    def series(self, study: Study) -> list[Series]:
        """The study's points, each once."""
        with located(f"study {study.name!r}"):
            _check_count(*study.sweeps.values())
        options = OptionColumns(study.sweeps.values())
        setups: dict[str, Setup] = {}
        runs: dict[str, dict[tuple[float | None, int], dict[str, None]]] = {}
        for part, sweep in study.sweeps.items():
            with located(f"study {study.name!r}" + (f", sweep {part!r}" if part else "")):
                for point in self.points(sweep, options):
                    name = _claim(point.setup, setups)
                    runs.setdefault(name, {}).setdefault((point.size, point.seed), {})[part] = None
        with located(f"study {study.name!r}"):
            check_plots(study.plots, ((setups[name], runs[name]) for name in runs), options.lists)
        _warn_of_namesakes(setups.values())
        return [
            Series(setups[name], [(size, seed, list(asked[size, seed])) for size, seed in sorted(asked)])
            for name, asked in runs.items()
        ]

    def points(self, sweep: Sweep, options: OptionColumns | None = None) -> Iterator[Point]:
        """Every combination of the sweep's lists. `options` gives further columns."""
        _check_count(sweep)
        workloads = [(entry.name, workload) for entry in sweep.workloads for workload in entry]
        if sweep.sizes and not any(workload.takes_size for _, workload in workloads):
            warn(f"`sizes` does not apply to {workloads[0][1].label()}, whose sizes are its own")
        cost_columns = CostColumns(sweep.prices)
        processors: list[Processor | None] = [*sweep.processors] or [None]
        engines: list[str | None] = [*sweep.engine] or [None]
        lists = (workloads, processors, sweep.overrides, _systems_of(sweep), sweep.algorithms, engines)
        for *combination, faults in itertools.product(*lists, sweep.fault_choices):
            (name, workload), processor, overrides, member, algorithm, asked = combination
            entry, source, ranks, lacks_size = member
            if lacks_size and overrides.get("nodes") is None:
                ranks = self._ranks_of(workload, source, processor)
            system = self._system(source, ranks, overrides, processor)
            self._check_faults(system.recipe, faults)
            engine = asked or system.default_engine
            columns = {
                "workload": workload.label(),
                "system": system.label,
                "ranks": system.ranks,
                "algorithm": algorithm,
                "processor": processor.name if processor else "",
                "overrides": " ".join(f"{key}={_text_of(value)}" for key, value in overrides.items()),
                "system_family": entry.system,
                "engine_asked": engine,
                "faults": label_of(faults) if faults else "",
            }
            if options:
                columns |= options.cells(workload, name, entry, system.cluster, algorithm, overrides, faults)
                columns |= cost_columns.cells(system.label, system.parts)
            with located(system.label):
                translation = self._translation(algorithm, system.grid, bool(system.cluster))
            recipe = self._workload(workload, system.ranks, processor or system.processor)
            if recipe.options.get("plan"):
                runs_on = (system.recipe.key, system.recipe.source, translation.key, engine)
                key = digest(recipe.key, *runs_on, source_digest(PLAN_SOURCES))
                recipe = replace(recipe, key=key, own_key=recipe.key)
            setup = Setup(recipe, system.recipe, translation, engine, source_digest(RESULT_SOURCES), columns)
            setup = replace(setup, time_limit_s=sweep.time_limit_s, faults=[each.given() for each in faults])
            if engine == "supersim":
                setup = self._with_binary(setup, sweep.supersim)
            for size, seed in itertools.product(_sizes_of(workload, sweep), sweep.seeds):
                yield Point(setup, size, seed)

    def _check_faults(self, recipe: SystemRecipe, faults: tuple[Fault, ...]) -> None:
        """That the system has what they name, which no seed changes."""
        named = tuple(fault for fault in faults if not fault.is_drawn)
        if named and (asked := (recipe.key, label_of(named))) not in self._sound_faults:
            with collected_warnings([]):  # each point reports them
                system = with_faults(rendering.system_of(recipe), named, seed=1)
                paces_of(system, system.ranks, seed=1)
            self._sound_faults.add(asked)

    def _with_binary(self, setup: Setup, given: str | None) -> Setup:
        from parasim.engines.supersim.binary import find_binary

        binary = str(find_binary(given))
        if binary not in self._fingerprints:
            self._fingerprints[binary] = file_digest(binary)
        return replace(setup, supersim=binary, supersim_digest=str(self._fingerprints[binary]))

    def _workload(self, workload: Workload, ranks: int, processor: Processor | None) -> WorkloadRecipe:
        options = workload.written()
        if (written := json.dumps(options)) not in self._fingerprints:
            self._fingerprints[written] = stages.files_key(workload)
        rates = asdict(processor) if processor and workload.takes_processor else None
        key = stages.workload_key(options, ranks, rates, self._fingerprints[written])
        return WorkloadRecipe(options, ranks, rates, key)

    def _ranks_of(self, workload: Workload, family: str, processor: Processor | None) -> int:
        if (asked := workload.model_dump_json()) not in self._own_ranks:
            with collected_warnings([]):  # each point reports them
                self._own_ranks[asked] = workload.own_ranks(processor)
        if not (ranks := self._own_ranks[asked]):
            raise InputError(
                f"neither {family} nor the workload {workload.label()} has a size. "
                "Give the study `ranks`, such as [64, 512], or the cluster `nodes`"
            )
        return ranks

    def _system(
        self, source: str, ranks: int | None, overrides: dict[str, Any], processor: Processor | None
    ) -> _PlannedSystem:
        """`ranks` are given for a cluster that is a family."""
        asked = repr((source, ranks, overrides, processor))
        if asked not in self._systems:
            with collected_warnings([]) as messages:  # each point reports them
                system, label = rendering.open_system(source, overrides, ranks), source
                if system.cluster and ranks:
                    check_fits(ranks, system)
                    label = f"{source} nodes={system.cluster.nodes}"
                    if is_cluster_label(source):
                        source = label = rendering.check_system(label)
                    else:
                        overrides = overrides | {"nodes": system.cluster.nodes}
                if processor and processor.link_gbit_per_s and not system.cluster:
                    speed, whose = processor.link_gbit_per_s * 1e9 / 8, f"the processor {processor.name}"
                    overrides = link_speed_overrides(system, speed, whose, overrides)
                    system = rendering.open_system(source, overrides)
            recipe = SystemRecipe(source, overrides, rendering.system_key(source, system), digest(messages))
            self._systems[asked] = _PlannedSystem(
                recipe,
                label,
                ranks or system.ranks,
                system.grid,
                system.cluster,
                default_engine(system),
                parts_of(system),
            )
        return self._systems[asked]

    def _translation(self, source: str, grid: Grid | None, on_cluster: bool) -> TranslationRecipe:
        if (source, grid, on_cluster) not in self._translations:
            with collected_warnings([]):  # each point reports them
                config = rendering.translation_config(source, grid)
                key = rendering.translation_key(source, config, grid, on_cluster)
                has_policy = bool(rendering.open_translation(source, config).policies)
            self._translations[source, grid, on_cluster] = TranslationRecipe(
                source, asdict(grid) if grid else None, key, has_policy, on_cluster
            )
        return self._translations[source, grid, on_cluster]


def _check_count(*sweeps: Sweep) -> None:
    """From the lengths of the lists, before any combination is made."""
    count = 0
    for sweep in sweeps:
        sizes = len(sweep.sizes) or 1
        workloads = sum(
            len(entry) * (sizes if next(iter(entry)).takes_size else 1) for entry in sweep.workloads
        )
        further_counts = len(sweep.ranks[1:])
        systems = sum(len(entry) + family_count(entry) * further_counts for entry in sweep.systems) or 1
        others: tuple[Sized, ...] = (
            sweep.processors,
            sweep.overrides,
            sweep.algorithms,
            sweep.engine,
            sweep.seeds,
            sweep.fault_choices,
        )
        count += workloads * systems * math.prod(len(each) or 1 for each in others)
    limits.check_limit("points", count, limits.MAX_POINTS)


def _claim(setup: Setup, setups: dict[str, Setup]) -> str:
    """The name under which the table tells this setup from the others."""
    name = repr([setup.columns.get(column) for column in POINT_COLUMNS])
    first = setups.setdefault(name, setup)
    if first.key != setup.key:
        raise InputError(f"two different entries are both called {setup}. Give each a `name` of its own")
    if any(first.columns.get(total) != setup.columns.get(total) for total in ("cost", "power_w")):
        raise InputError(f"two sweeps run {setup}, but at different `prices`. Keep it in one of them")
    kept, other = first.columns["system_name"], setup.columns["system_name"]
    if other not in (kept, setup.columns["system_family"]):
        raise InputError(
            f"the systems {kept!r} and {other!r} are both {setup.columns['system']}. Keep one, or give both one name"
        )
    return name


def _warn_of_namesakes(setups: Iterable[Setup]) -> None:
    """Findings take the points that differ only in `algorithm` for rivals on the same work."""
    first_of: dict[str, Setup] = {}
    for setup in setups:
        setting = [setup.columns.get(column) for column in POINT_COLUMNS if column != "algorithm"]
        first = first_of.setdefault(repr(setting), setup)
        if (
            len({(each.workload.own_key or each.workload.key, each.system.key) for each in (first, setup)})
            > 1
        ):
            warn(
                f"{first} and {setup} are compared as rivals, but their workloads or processors share only a name. "
                "Give each a `name` of its own"
            )


def _systems_of(sweep: Sweep) -> list[_Member]:
    if not sweep.systems:
        raise InputError("it needs `systems`, such as [torus-4x4c2b4]")
    overridden = {key for overrides in sweep.overrides for key in overrides}
    if both := [key for entry in sweep.systems for key in entry.swept if key in overridden]:
        raise InputError(f"a cluster sweeps {both[0]}, but `overrides` sets it too. Keep one of them")
    members = [member for entry in sweep.systems for each in entry for member in _members(each, sweep.ranks)]
    if sweep.ranks and not any(map(family_count, sweep.systems)):
        warn(f"`ranks` sizes only families such as torus-c2b4, and {members[0].source} has a size of its own")
    return members


def _members(entry: NamedSystem, rank_counts: list[int]) -> list[_Member]:
    source = entry.system
    if not takes_ranks(source):
        return [_Member(entry, source)]
    if is_cluster(source):  # its overrides have a say in how many nodes the ranks need
        sized = [_Member(entry, source, ranks) for ranks in rank_counts]
        return sized or [_Member(entry, source, lacks_size=True)]
    if not rank_counts:
        raise InputError(f"{source} is a family of systems, so it needs `ranks`, such as [32, 128]")
    return [_Member(entry, system_label(source, ranks)) for ranks in rank_counts]


def _sizes_of(workload: Workload, sweep: Sweep) -> list[float | None]:
    if workload.takes_size and not sweep.sizes:
        raise InputError(f"the workload {workload.label()} needs `sizes`, such as [10kB, 1MB]")
    return [*sweep.sizes] if workload.takes_size else [None]


def _text_of(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
