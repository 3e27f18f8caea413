"""Simulating what a benchmark ran. As a library would, each size takes the fastest of a few algorithms."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim import workloads
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.compare.runs import Run
from parasim.engines import run_program
from parasim.errors import InputError, located
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.network.system import System
from parasim.translation.config import chosen_translation
from parasim.translation.defaults import default_label
from parasim.translation.lower import lower
from parasim.translation.program import Program

NODE_PREFIX = "inside"  # a router of such a name is the inside of a node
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
    """One size of a run, lowered by each algorithm that may serve it."""

    run: Run
    size: int
    measured_s: float
    programs: dict[str, Program]  # by the algorithm's label
    is_held_out: bool

    def simulate(self, system: System, engine: str) -> list[float]:
        """For each algorithm: when the last rank has finished."""
        return [float(run_program(each, system, engine).finish_s.max()) for each in self.programs.values()]


def cases_of(run: Run, system: System, algorithms: Sequence[str] = (), hold_out: bool = False) -> list[Case]:
    """With `hold_out`, the second size is held out, and every other one from there."""
    with located(run.source):
        width = node_width(system)
        places = _places(run, system, width)
        groups = tuple(tuple(sorted(places[rank] for rank in group)) for group in run.groups)
        asked = [label_text(label) for label in algorithms if run.opcode in covered_opcodes(label, system)]
        if asked:
            labels = dict.fromkeys(run.times_by_size(), asked)
        else:
            labels = {size: _usual(run, groups[0], size, system, width) for size in run.times_by_size()}
        return [
            Case(
                run,
                size,
                time,
                _programs(_graph(run.opcode, groups, size), labels[size], system),
                hold_out and index % 2 == 1,
            )
            for index, (size, time) in enumerate(run.times_by_size().items())
        ]


def covered_opcodes(label: str, system: System) -> Sequence[str]:
    return choose(config_entry(label, system.grid)).opcodes


def node_width(system: System) -> int | None:
    """The ranks of a node, if the system has routers that stand for nodes, all alike."""
    topology = system.topology
    counts = Counter(topology.router_names[router] for router in topology.router_of_rank)
    are_nodes = all(name.lower().startswith(NODE_PREFIX) for name in counts)
    is_regular = len(set(counts.values())) == 1 and (np.diff(topology.router_of_rank) >= 0).all()
    return max(counts.values()) if are_nodes and is_regular else None


def _places(run: Run, system: System, width: int | None) -> list[int]:
    """The system's rank for each of the run's: node by node, as libraries order them."""
    if len(run.node_of_rank) > system.ranks:
        raise InputError(
            f"it ran on {len(run.node_of_rank)} ranks, but {system.name} has only {system.ranks}"
        )
    if not width or run.ranks_per_node > width or run.nodes * width > system.ranks:
        return list(map(int, np.argsort(np.argsort(run.node_of_rank, kind="stable"))))
    taken: Counter[int] = Counter()
    places = []
    for node in run.node_of_rank:
        places.append(node * width + taken[node])
        taken[node] += 1
    return places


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


def _programs(graph: Graph, labels: list[str], system: System) -> dict[str, Program]:
    grid = system.grid
    return {
        label: lower(graph, chosen_translation(label or None, None, grid).with_defaults(grid))
        for label in labels
    }
