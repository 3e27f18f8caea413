"""Simulating what a benchmark ran. As a library would, each size takes the fastest of a few algorithms."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim import workloads
from parasim.analysis.compare.hosts import places_of, routers_of
from parasim.analysis.compare.runs import Run
from parasim.collectives.checking import usable_schedule
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.collectives.system_view import Viewer
from parasim.engines import program_for, run_program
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
        translation = translation.with_defaults(grid, on_cluster=bool(systems[0].cluster))
        graph, program, times = _graph(self.run.opcode, self.groups, self.size), None, []
        for system in systems:
            if program is None or not looks_as_seen(system, _SEED, program.system_seen):
                seeing = translation.seeing(view_on_demand(system, _SEED))
                program = program_for(make_plan(graph, seeing), engine)
            finishes = run_program(program, system, engine, _SEED).finish_s[ranks]
            times.append(float(finishes.mean() if self.run.is_mean_of_ranks else finishes.max()))
        return times


def cases_of(run: Run, system: System, algorithms: Sequence[str] = (), hold_out: bool = False) -> list[Case]:
    """With `hold_out`, the second size is held out, and every other one from there."""
    with located(run.source):
        routers = routers_of(system)
        places, width = places_of(run, system, routers), routers.node_width
        groups = tuple(tuple(sorted(places[rank] for rank in group)) for group in run.groups)
        asked = [label_text(label) for label in algorithms if run.opcode in covered_opcodes(label, system)]
        if len(asked) > 1:
            asked = [label for label in asked if _is_correct(label, run, groups[0], system)] or asked
        return [
            Case(
                run,
                size,
                time,
                groups,
                asked or _usual(run, groups[0], size, system, width),
                hold_out and index % 2 == 1,
            )
            for index, (size, time) in enumerate(run.times_by_size().items())
        ]


def _is_correct(label: str, run: Run, group: tuple[int, ...], system: System) -> bool:
    """One that skips work would be the fastest."""
    choice = choose(config_entry(label, system.grid), run.opcode, label)
    try:
        usable_schedule(
            choice, run.opcode, group, max(run.times_by_size()), Viewer(view_on_demand(system, _SEED))
        )
    except InputError as error:
        warn(f"{run.source}: {label} cannot count as the fastest: {error}")
        return False
    return True


def covered_opcodes(label: str, system: System) -> Sequence[str]:
    return choose(config_entry(label, system.grid)).opcodes


def _usual(run: Run, group: tuple[int, ...], size: int, system: System, width: int | None) -> list[str]:
    if run.opcode in ("send", "sendrecv"):
        return [""]
    labels = [default_label(run.opcode, group, size, system.grid), *_USUAL.get(run.opcode, ())]
    members = set(Counter(rank // (width or 1) for rank in group).values())
    if run.opcode in _BY_NODES and len(members) == 1 and 1 < min(members) < len(group):
        labels.append(f"hierarchical ranks_per_node={width} within=bruck")
    return list(dict.fromkeys(labels))


def _graph(opcode: str, groups: tuple[tuple[int, ...], ...], size: int) -> Graph:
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
