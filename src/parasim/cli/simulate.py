"""`parasim simulate`."""

import os
from collections.abc import Callable, Sequence
from functools import reduce
from inspect import signature
from typing import Any

import click

from parasim.api import simulate
from parasim.cli.flags import Command, fault_option, import_options
from parasim.cli.output import json_option, print_json, print_overview
from parasim.cli.quantities import TIME
from parasim.engines import ENGINE_NAMES
from parasim.engines.overview import about, overview_of
from parasim.engines.result import STEP_FIELDS, JobResult, Result
from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.system.supersim.overrides import parse_override
from parasim.workloads.loading import load


def simulation_options(needs_system: bool) -> Callable[[Command], Command]:
    """The flags that arrive as the keywords of `parasim.simulate` and of `parasim.load`."""
    flags: list[Callable[[Any], Any]] = [
        click.option(
            "--system",
            required=needs_system,
            metavar="LABEL|FILE",
            help="Such as torus-4x4c2b4 or dgx-h100, a cluster's YAML, or SuperSim's JSON.",
        ),
        click.option("--algorithm", metavar="LABEL", help="Such as bidir-ring or torus-ile."),
        click.option(
            "--translation", metavar="FILE", help="A config in ParaGraph's JSON, in place of --algorithm."
        ),
        click.option(
            "--engine", help=f"One of {', '.join(ENGINE_NAMES)}. Default: rate on a cluster, else flit."
        ),
        click.option("--seed", default=1),
        fault_option,
        click.option(
            "--log", metavar="FILE", help="Log each instruction to a CSV file; with %d, to one a rank."
        ),
        click.option("--time-limit", "time_limit_s", type=TIME, metavar="SECONDS", help="Stop a longer run."),
        click.option("--supersim", metavar="FILE", help="The binary for --engine supersim."),
        import_options,
    ]
    return lambda command: reduce(lambda flagged, flag: flag(flagged), reversed(flags), command)


@click.command()
@click.argument("source")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@simulation_options(needs_system=True)
@json_option
def command(source: str, overrides: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Simulate the workload in SOURCE on a system.

    An OVERRIDE changes one of the system's settings: /network/router/transfer_latency=10, or with a type as
    SuperSim has it, /network/router/transfer_latency=uint=10.

    The options from --processor on say how to read SOURCE. The links stay those of the system.
    """
    graph, changes = read_workload(source, overrides, settings)
    result = simulate(graph, overrides=changes, progress=True, **settings)
    if as_json:
        print_json(result_as_json(result))
    else:
        print_overview(overview_of(result))


def read_workload(
    source: str, overrides: Sequence[str], settings: dict[str, Any]
) -> tuple[Graph | RankGraphs, dict[str, Any]]:
    """The graph and the overrides. Takes the flags that say how to read the graph out of `settings`."""
    _check_log_is_no_input(
        settings["log"], [source, settings["system"], settings["translation"], settings["profile"]]
    )
    changes = dict(map(parse_override, overrides))
    for_import = [name for name in settings if name not in signature(simulate).parameters]
    graph = load(source, **{name: settings.pop(name) for name in for_import})
    return graph, changes


def _check_log_is_no_input(log: str | None, inputs: Sequence[str | None]) -> None:
    """Profiles and edge lists are CSV files too."""
    if log and os.path.realpath(log) in map(os.path.realpath, filter(None, inputs)):
        raise InputError(f"--log {log} would overwrite an input of this run")


def result_as_json(result: Result) -> dict[str, Any]:
    statistics = {
        f"finish_{name}_s": getattr(result.finish_s, name)() for name in ("mean", "std", "min", "max")
    }
    arrays = ("finish_s", "compute_s", "input_s", "exposed_communication_s", "bytes_sent", "position")
    by_rank = {name: getattr(result, name) for name in arrays}
    times = None if result.collectives is None else [each._asdict() for each in result.collectives]
    step = {
        name: getattr(result, name)
        for name in (*STEP_FIELDS, "step_split", "step_split_rank")
        if result.step_s
    }
    return {
        **about(result),
        "algorithms": result.algorithms,
        **step,
        **({"jobs": list(map(_job_as_json, result.jobs))} if result.jobs else {}),
        **({"traffic": [each.figures() for each in result.traffic.applications]} if result.traffic else {}),
        **statistics,
        **by_rank,
        "collectives": times,
    }


def _job_as_json(job: JobResult) -> dict[str, Any]:
    fields = {name: value for name, value in vars(job).items() if value is not None and name != "link_bytes"}
    return fields | {"first_rank": job.ranks.start, "ranks": len(job.ranks)}
