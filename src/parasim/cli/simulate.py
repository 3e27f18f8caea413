"""`parasim simulate`."""

from inspect import signature
from typing import Any

import click

from parasim.api import simulate
from parasim.cli.import_options import import_options
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.engines import ENGINES
from parasim.engines.result import CollectiveTime, Result
from parasim.loading import load
from parasim.network.settings import parse_override
from parasim.units import format_size, format_time

_COLLECTIVES_SHOWN = 10


@click.command()
@click.argument("source")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@click.option(
    "--system", required=True, metavar="LABEL|FILE", help="Such as torus-4x4c2b4, or SuperSim's JSON."
)
@click.option("--algorithm", metavar="LABEL", help="Such as bidir-ring or torus-ile.")
@click.option("--translation", metavar="FILE", help="A config in ParaGraph's JSON, in place of --algorithm.")
@click.option("--engine", default="flit", help=f"One of {', '.join(ENGINES)}.")
@click.option("--seed", default=1)
@click.option("--log", metavar="FILE", help="Log each instruction to a CSV file; with %d, to one a rank.")
@click.option("--time-limit", "time_limit_s", type=float, metavar="SECONDS", help="Stop a longer run.")
@click.option("--supersim", metavar="FILE", help="The binary for --engine supersim.")
@import_options
@json_option
def command(source: str, overrides: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Simulate the workload in SOURCE on a system.

    An OVERRIDE changes one of the system's settings: /network/router/transfer_latency=10, or with a type as
    SuperSim has it, /network/router/transfer_latency=uint=10.

    The options from --processor on say how to read SOURCE. The links stay those of the system.
    """
    changes = dict(map(parse_override, overrides))
    for_import = [name for name in settings if name not in signature(simulate).parameters]
    graph = load(source, **{name: settings.pop(name) for name in for_import})
    print_result(simulate(graph, overrides=changes, progress=True, **settings), as_json)


def print_result(result: Result, as_json: bool) -> None:
    finish = result.finish_s
    about = {"system": result.system, "ranks": len(finish), "engine": result.engine, "seed": result.seed}
    if as_json:
        statistics = {f"finish_{name}_s": getattr(finish, name)() for name in ("mean", "std", "min", "max")}
        arrays = ("finish_s", "compute_s", "input_s", "exposed_communication_s", "bytes_sent", "position")
        by_rank = {name: getattr(result, name) for name in arrays}
        times = None if result.collectives is None else [each._asdict() for each in result.collectives]
        print_json({**about, "algorithms": result.algorithms, **statistics, **by_rank, "collectives": times})
        return
    stall_s = result.input_s.mean()
    print_fields(
        {
            **about,
            **result.algorithms,
            "finish": f"{format_time(finish.max())} (rank {finish.argmax()}); "
            f"mean {format_time(finish.mean())}, earliest {format_time(finish.min())}",
            "computation": f"{format_time(result.compute_s.mean())} a rank on average",
            **({"input": f"{format_time(stall_s)} a rank on average"} if stall_s else {}),
            "exposed communication": f"{format_time(result.exposed_communication_s.mean())} a rank on average",
            "sent": f"{format_size(result.bytes_sent.mean())} a rank on average",
        }
    )
    if result.collectives:
        _print_collectives(result.collectives)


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
