"""`parasim simulate`."""

import os
from collections.abc import Callable, Sequence
from functools import reduce
from inspect import signature
from typing import Any

import click

from parasim.api import simulate
from parasim.cli.flags import Command, fault_option, import_options
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.cli.quantities import TIME
from parasim.engines import ENGINE_NAMES
from parasim.engines.result import STEP_FIELDS, CollectiveTime, JobResult, Result
from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.units import format_size, format_time
from parasim.study.results.columns import STEP_PARTS
from parasim.system.supersim.overrides import parse_override
from parasim.workloads.loading import load

_COLLECTIVES_SHOWN = 10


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
    print_result(simulate(graph, overrides=changes, progress=True, **settings), as_json)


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


def _about(result: Result) -> dict[str, Any]:
    return {
        "system": result.system,
        "ranks": len(result.finish_s),
        "engine": result.engine,
        "seed": result.seed,
    }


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
        **_about(result),
        "algorithms": result.algorithms,
        **step,
        **({"jobs": list(map(_job_as_json, result.jobs))} if result.jobs else {}),
        **statistics,
        **by_rank,
        "collectives": times,
    }


def _job_as_json(job: JobResult) -> dict[str, Any]:
    fields = {name: value for name, value in vars(job).items() if value is not None and name != "link_bytes"}
    return fields | {"first_rank": job.ranks.start, "ranks": len(job.ranks)}


def print_jobs(jobs: list[JobResult]) -> None:
    rows = [
        (
            job.name,
            f"{job.ranks[0]}-{job.ranks[-1]}",
            *map(format_time, (job.start_s, job.time_s, job.alone_s)),
            f"{job.slowdown:.3f}",
            f"{job.tokens_per_s:,.0f} tokens a second" + ", but does not fit" * (not job.fits)
            if job.step_s
            else "",
        )
        for job in jobs
    ]
    if rows:
        click.echo()
        print_table([("job", "ranks", "start", "time", "alone", "slowdown", ""), *rows])


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result_as_json(result))
        return
    finish = result.finish_s
    stall_s = result.input_s.mean()
    print_fields(
        {
            **_about(result),
            **result.algorithms,
            "finish": f"{format_time(finish.max())} (rank {finish.argmax()}); "
            f"mean {format_time(finish.mean())}, earliest {format_time(finish.min())}",
            "computation": f"{format_time(result.compute_s.mean())} a rank on average",
            **({"input": f"{format_time(stall_s)} a rank on average"} if stall_s else {}),
            "exposed communication": f"{format_time(result.exposed_communication_s.mean())} a rank on average",
            "sent": f"{format_size(result.bytes_sent.mean())} a rank on average",
        }
    )
    _print_step(result)
    print_jobs(result.jobs)
    if result.collectives:
        _print_collectives(result.collectives)


def _print_step(result: Result) -> None:
    if result.step_s is None or result.memory_bytes is None:
        return
    click.echo()
    print_fields(
        {
            "step": format_time(result.step_s),
            "tokens a second": f"{result.tokens_per_s:,.0f}",
            "MFU": f"{result.mfu:.1%}",
            "memory": f"{result.memory_bytes / 1e9:,.1f} GB on the fullest rank"
            + ", which does not fit" * (not result.fits),
        }
    )
    if result.step_split:
        rows = [
            (STEP_PARTS[part], format_time(seconds), f"{seconds / result.step_s:.1%}")
            for part, seconds in result.step_split.items()
            if seconds
        ]
        click.echo()
        print_table([(f"The step of rank {result.step_split_rank}", "time", "share"), *rows])


def _print_collectives(collectives: list[CollectiveTime]) -> None:
    longest = sorted(collectives, key=lambda collective: -collective.total_s)[:_COLLECTIVES_SHOWN]
    rows = [
        (each.name, each.opcode, f"{each.executions:g}", format_time(each.mean_s), format_time(each.total_s))
        for each in longest
    ]
    click.echo()
    print_table([("collective", "opcode", "runs", "each", "in all"), *rows])
    if len(collectives) > len(longest):
        click.echo(f"and {len(collectives) - len(longest)} shorter ones, which --json lists")
