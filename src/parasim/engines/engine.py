"""What an engine is: one record of what it can do, and of how to run it."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

    from parasim.arrays import IntArray
    from parasim.engines.features import Feature
    from parasim.engines.result import Result
    from parasim.graph.rank_graphs import RankGraphs
    from parasim.io.files import PathLike
    from parasim.system.system import System
    from parasim.translation.program import Program
    from parasim.workloads.blast.model import Workload


@dataclass(frozen=True)
class RunOptions:
    seed: int = 1
    progress: bool = False  # show a bar on a terminal, once the run has taken a while
    trace: bool = False
    time_limit_s: float | None = None  # of real time
    # For the supersim engine: the program as a graph a rank, and the binary if the user named one.
    graphs: Callable[[], RankGraphs] | None = None
    supersim: PathLike | None = None
    times_waits: bool = False  # fill in `Result.waits`, if the engine can
    rank_cores: IntArray | None = None  # of each rank, where jobs differ in them
    blast: Workload | None = None  # synthetic traffic, beside the program


class Rates(NamedTuple):
    """Round figures for one core, which scripts/benchmarks/estimates.py sets beside measurements."""

    execution_s: float  # CPU time for each execution of a node of the program
    flit_s: float = 0.0
    node_bytes: float = 250  # memory for each node


@dataclass(frozen=True)
class Engine:
    name: str
    module: str  # has `run(program, system, options)`, and is imported on first use
    features: frozenset[Feature]  # a run that asks for any other is refused
    rates: Callable[[System, float], Rates]  # on this system, for a run of so many flits
    # Features of a system that it leaves out of its model, as its manual page says.
    ignores: frozenset[Feature] = field(default_factory=frozenset)
    has_network: bool = True  # without one there are no links, and only a conditional draws at random
    takes_compact: bool = False  # a program with activities, in place of the messages that they stand for
    # If it can run one of the ranks that behave alike, the module with `can_merge` and `run` for a ClassPlan.
    class_module: str | None = None
    compiled_by: str | None = None  # the engine whose run compiles its kernels, if that is not itself

    def run(self, program: Program, system: System, options: RunOptions) -> Result:
        result: Result = import_module(self.module).run(program, system, options)
        return result
