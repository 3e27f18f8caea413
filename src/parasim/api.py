"""Translating and simulating: the functions of the public interface."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from parasim.collectives.labels import label_text
from parasim.collectives.system_view import SystemView, view_source
from parasim.engines import (
    check_fits,
    default_engine,
    engine_name,
    run_program,
)
from parasim.engines.lowering import lower_for_system, lower_jobs, warn_of_other_processor, with_jobs_placed
from parasim.engines.result import Result
from parasim.engines.runtime.instruction_log import write_log
from parasim.errors import InputError, located
from parasim.graph.io import GRAPH_EXTENSIONS
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, check_graph
from parasim.graph.together import Together
from parasim.io.files import PathLike, check_path
from parasim.io.units import parse_time
from parasim.system.bill import Prices, bill_of
from parasim.system.faults.applying import with_faults
from parasim.system.loading import SystemSource, load_system
from parasim.system.system import System
from parasim.system.view import view_of, view_on_demand
from parasim.translation.classes import ClassPlan
from parasim.translation.config import Label, Translation, chosen_translation, load_translation
from parasim.translation.export import export
from parasim.translation.program import Program

Faults = Sequence[Mapping[str, Any] | str] | None


def save(graph: Graph | RankGraphs, path: PathLike) -> None:
    """Write `graph` to a file that `load`, the commands and a study's `workloads` take.

    `path` ends in `.pb` or `.textproto`, or in `.et` for Chakra. With `%d` in it, each rank gets a file, which
    Chakra needs.
    """
    from parasim.workloads import saving

    check_graph(graph)
    check_path("path", path)
    saving.save(graph, path, may_pack=True)


def translate(
    graph: Graph | RankGraphs, translation: Mapping[str, Any] | PathLike, *, view: SystemView | None = None
) -> RankGraphs:
    """Give the graph of each rank, with its collectives written out as messages. `simulate` does not need this.

    - `graph`: as for `simulate`.
    - `translation`: a config in ParaGraph's JSON, as a dict or a path, which names the algorithms.
    - `view`: what `view_system` gives, for an algorithm that looks at the system.

    The result maps each rank to its graph. Its `write(directory, ext=".pb")` writes a file for each.
    """
    check_graph(graph)
    return export(graph, load_translation(translation).seeing(view_source(view)))


def view_system(
    system: SystemSource,
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 1,
    ranks: int | None = None,
    faults: Faults = None,
) -> SystemView:
    """Give what an algorithm sees of `system`, for the `view` of `translate` and of `collectives.check`.

    `ranks` sizes a family, or a cluster without `nodes`. The other arguments are those of `simulate`.

    The view has arrays with an entry for each rank: its `position` on the system, its `server`, its scale-up `domain`,
    and its `end` of the links. `links` has the arrays `source`, `target`, `bytes_per_s` and `latency_s`, with an entry
    for each one-way link. Switches are the ends from 0, and `switch_names` names them.
    """
    return view_of(with_faults(load_system(system, overrides, ranks), faults, seed), seed)


def bill(
    system: SystemSource,
    prices: Mapping[str, Any] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    ranks: int | None = None,
) -> dict[str, float]:
    """How many `devices`, `switches`, `ports`, `nics`, `copper_links` and `optical_links` the system has.

    `prices` such as `{"switch": 9000, "nic": {"cost": 900, "power_w": 20}}` add its `cost` and `power_w`.
    `ranks` sizes a family.
    """
    parts = bill_of(load_system(system, overrides, ranks))
    if prices is None:
        return parts._asdict()
    if not isinstance(prices, Mapping):
        raise InputError(f"prices must map parts to their prices, not {prices!r:.60}")
    with located("prices"):
        return parts._asdict() | Prices(**{str(part): each for part, each in prices.items()}).totals(parts)


def simulate(
    graph: Graph | RankGraphs,
    system: SystemSource,
    algorithm: Label | None = None,
    *,
    translation: Mapping[str, Any] | PathLike | None = None,
    engine: str | None = None,
    seed: int = 1,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = False,
    log: PathLike | None = None,
    time_limit_s: float | str | None = None,
    supersim: PathLike | None = None,
    faults: Faults = None,
) -> Result:
    """Run `graph` on `system`, and give a `Result`. The same inputs and `seed` give the same numbers.

    - `graph`: from `load`, a function of `workloads` or a `GraphBuilder`.
    - `system`: a label such as "torus-4x4c2b4" or "dgx-h100 nodes=128", a `Cluster` or its file, the path of
      SuperSim's settings, or a topology of your own: an edge list, a GraphML file or a networkx graph.
    - `algorithm`: how the collectives run. It is a label, which may carry options ("sra-knomial radix=2"), your
      own function, or `{"algorithm": label or function, option: value}`. With "auto policy=FILE", a tuned policy
      chooses. A collective that it does not cover gets a default that suits the system, which is "nccl" on a
      cluster. `Result.algorithms` says what ran.
    - `translation`: a config in ParaGraph's JSON, as a dict or a path, in place of `algorithm`.
    - `engine`: "flit", "flow", "rate", "analytic", "supersim" or "auto". By default "rate" on a cluster, and else
      "flit". docs/engines.md compares them.
    - `seed`: for all that is random, such as routes and placement.
    - `overrides`: a dict of new values for a cluster's options, or by JSON pointer into SuperSim's settings.
    - `progress`: whether a long run shows a bar in a terminal.
    - `log`: a CSV file for the times of every instruction. With `%d` in its name, each rank gets one.
    - `time_limit_s`: a run that takes more real time is stopped with an error.
    - `supersim`: the binary of that engine.
    - `faults`: a list of slow ranks and slow or dead links, such as `[{"switch": "spine1", "share": 0}]`.
    """
    check_log(log)
    if supersim is not None:
        check_path("supersim", supersim)
    engine = None if engine is None else engine_name(engine)
    target, chosen, program = prepare(graph, system, algorithm, translation, overrides, seed, engine, faults)
    result = run_program(
        program,
        target,
        engine,
        seed,
        progress,
        trace=log is not None,
        time_limit_s=real_time_limit(time_limit_s),
        graphs=lambda: export(graph, chosen, every_rank=True),
        supersim=supersim,
        facts=graph.facts,
    )
    if log is not None:
        if result.trace is None:
            raise InputError(f"the {result.engine} engine cannot write a `log`")
        write_log(result.trace, log)
    return result


def prepare(
    graph: Graph | RankGraphs,
    system: SystemSource,
    algorithm: Label | None,
    translation: Mapping[str, Any] | PathLike | None,
    overrides: Mapping[str, Any] | None,
    seed: int = 1,
    engine: str | None = None,
    faults: Faults = None,
) -> tuple[System, Translation, ClassPlan | Program]:
    """All that comes before the engine, from the arguments of `simulate`."""
    check_graph(graph)
    ranks = graph.ranks  # which takes a walk through the graph
    target = with_jobs_placed(load_system(system, overrides, ranks), graph, seed)
    target = with_faults(target, faults, seed)
    check_fits(ranks, target)
    warn_of_other_processor(graph.facts, target)
    chosen = translation_for(target, algorithm, translation, seed)
    name = "the translation" if algorithm is None else label_text(algorithm)
    engine = engine or default_engine(target)
    if isinstance(graph, Together):
        of_label = partial(translation_for, target, translation=None, seed=seed)
        return target, chosen, lower_jobs(graph, chosen, name, engine, target, seed, of_label)
    return target, chosen, lower_for_system(graph, chosen, name, engine)


def simulator_of(
    system: System, algorithm: Label | None, engine: str, seed: int
) -> Callable[[Graph | RankGraphs], Result]:
    """`simulate` for many graphs on one system."""

    def run(graph: Graph | RankGraphs) -> Result:
        warn_of_other_processor(graph.facts, system)
        chosen = translation_for(system, algorithm, None, seed)
        program = lower_for_system(graph, chosen, label_text(algorithm) if algorithm else "", engine)
        return run_program(program, system, engine, seed, facts=graph.facts)

    return run


def translation_for(
    system: System, algorithm: Label | None, translation: Mapping[str, Any] | PathLike | None, seed: int
) -> Translation:
    chosen = chosen_translation(algorithm, translation, system.grid)
    chosen = chosen.with_defaults(system.grid, system.name, bool(system.cluster))
    return chosen.seeing(view_on_demand(system, seed))


def check_log(log: PathLike | None) -> None:
    if log is not None:
        check_path("log", log)
        if Path(log).suffix.lower() in GRAPH_EXTENSIONS:
            raise InputError(f"{log}: the log is a CSV file, and would overwrite a graph of that name")


def real_time_limit(time_limit_s: float | str | None) -> float | None:
    """None for no limit, which 0 means too."""
    return None if time_limit_s is None else parse_time(time_limit_s, "time_limit_s") or None
