"""Simulating what a benchmark ran. As a library would, each size takes the fastest of a few algorithms."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim import workloads
from parasim.analysis.compare.hosts import places_of, routers_of
from parasim.analysis.compare.runs import Run
from parasim.collectives.checking import usable_schedule
from parasim.collectives.grid import Grid
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.collectives.system_view import Viewer
from parasim.engines import program_for, run_program, takes_compact
from parasim.errors import InputError, located, warn
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.system.system import System
from parasim.system.view import looks_as_seen, view_on_demand
from parasim.translation.config import chosen_translation
from parasim.translation.defaults import default_label
from parasim.translation.lower import make_plan

_SEED = 1
_PIPELINE = "chain chunks=64"
# One algorithm with few steps and one with few bytes, where no single one has both.
_USUAL = {
    "all-reduce": ("recursive-doubling",),
    "all-to-all": ("bruck", "direct"),
    "broadcast": ("binomial-tree", _PIPELINE),
    "reduce": ("binomial-tree", _PIPELINE),
}
_BY_NODES = ("all-reduce", "all-gather", "reduce-scatter")


class Case(NamedTuple):
    """One size of a run, and the algorithms that may serve it."""

    run: Run
    size: int
    measured_s: float
    groups: tuple[tuple[int, ...], ...]  # of the system's ranks
    algorithms: list[str]
    is_held_out: bool

    def simulate(self, systems: Sequence[System], engine: str) -> list[list[float]]:
        """The time as the benchmark takes it, by algorithm and by system. The systems share one topology."""
        with located(self.run.source):
            return [self._times(label, systems, engine) for label in self.algorithms]

    def _times(self, label: str, systems: Sequence[System], engine: str) -> list[float]:
        """The program lives only here: those of all sizes would not fit in memory."""
        grid, ranks = systems[0].grid, np.ravel(self.groups)
        translation = chosen_translation(label or None, None, grid)
        translation = translation.with_defaults(grid)
        graph, program, times = graph_of(self.run.opcode, self.groups, self.size), None, []
        for system in systems:
            if program is None or not looks_as_seen(system, _SEED, program.system_seen):
                seeing = translation.seeing(view_on_demand(system, _SEED))
                program = program_for(make_plan(graph, seeing, stays_compact=takes_compact(engine)), engine)
            times.append(self.run.time_of(run_program(program, system, engine, _SEED).finish_s[ranks]))
        return times


def cases_of(run: Run, system: System, algorithms: Sequence[str] = (), hold_out: bool = False) -> list[Case]:
    fitted = set(run.sizes_to_fit(hold_out))
    with located(run.source):
        routers = routers_of(system)
        places, width = places_of(run, system, routers), routers.node_width
        groups = tuple(tuple(sorted(places[rank] for rank in group)) for group in run.groups)
        asked = asked_labels(algorithms, run, groups[0], system)
        return [
            Case(
                run,
                size,
                time,
                groups,
                asked or _usual(run, groups[0], size, system, width),
                size not in fitted,
            )
            for size, time in run.times_by_size().items()
        ]


def asked_labels(algorithms: Sequence[str], run: Run, group: tuple[int, ...], system: System) -> list[str]:
    """Those of the user's algorithms that may serve the run."""
    asked = [label_text(label) for label in algorithms if run.opcode in covered_opcodes(label, system.grid)]
    if len(asked) > 1:
        return [label for label in asked if _is_correct(label, run, group, system)] or asked
    return asked


def check_each_serves(algorithms: Sequence[str], runs: Sequence[Run], grid: Grid | None) -> None:
    for label in algorithms:
        if not any(run.opcode in covered_opcodes(label, grid) for run in runs):
            timed = ", ".join(dict.fromkeys(run.opcode for run in runs))
            raise InputError(f"the algorithm {label} does none of what was measured: {timed}")


def _is_correct(label: str, run: Run, group: tuple[int, ...], system: System) -> bool:
    """One that skips work would be the fastest."""
    choice = choose(config_entry(label, system.grid), run.opcode, label)
    size, look = max(run.times_by_size()), Viewer(view_on_demand(system, _SEED))
    try:
        usable_schedule(choice, run.opcode, group, size, look, stays_compact=bool(system.cluster))
    except InputError as error:
        warn(f"{run.source}: {label} cannot count as the fastest: {error}")
        return False
    return True


def covered_opcodes(label: str, grid: Grid | None) -> Sequence[str]:
    return choose(config_entry(label, grid)).opcodes


def _usual(run: Run, group: tuple[int, ...], size: int, system: System, width: int | None) -> list[str]:
    if run.opcode in ("send", "sendrecv"):
        return [""]
    labels = [default_label(run.opcode, group, size, system.grid), *_USUAL.get(run.opcode, ())]
    members = set(Counter(rank // (width or 1) for rank in group).values())
    if run.opcode in _BY_NODES and len(members) == 1 and 1 < min(members) < len(group):
        labels.append(f"hierarchical ranks_per_node={width} within=bruck")
    return list(dict.fromkeys(labels))


def graph_of(opcode: str, groups: tuple[tuple[int, ...], ...], size: int) -> Graph:
    if opcode == "send":
        return workloads.collective("broadcast", groups, size)  # between two ranks that is one message
    if opcode != "sendrecv":
        return workloads.collective(opcode, groups, size)
    build = Builder()
    triples = tuple(
        (group[index - 1], rank, group[(index + 1) % len(group)])
        for group in groups
        for index, rank in enumerate(group)
    )
    shift = build.instruction(opcode, opcode, bytes_in=float(size), bytes_out=float(size), groups=triples)
    return Graph(opcode, build.subroutine("main", [shift]))
