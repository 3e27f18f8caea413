"""`parasim simulate`."""

from typing import Any

import click

from parasim.api import simulate
from parasim.cli.output import json_option, print_fields, print_json
from parasim.engines import ENGINES
from parasim.engines.result import Result
from parasim.loading import load
from parasim.network.settings import parse_override
from parasim.units import format_size, format_time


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
@json_option
def command(source: str, overrides: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Simulate the workload in SOURCE on a system.

    An OVERRIDE changes one of the system's settings: /network/router/transfer_latency=10, or with a type as
    SuperSim has it, /network/router/transfer_latency=uint=10.
    """
    changes = dict(map(parse_override, overrides))
    print_result(simulate(load(source), overrides=changes, progress=True, **settings), as_json)


def print_result(result: Result, as_json: bool) -> None:
    finish = result.finish_s
    about = {"system": result.system, "ranks": len(finish), "engine": result.engine, "seed": result.seed}
    if as_json:
        statistics = {f"finish_{name}_s": getattr(finish, name)() for name in ("mean", "std", "min", "max")}
        by_rank = {
            name: getattr(result, name)
            for name in ("finish_s", "compute_s", "input_s", "bytes_sent", "position")
        }
        print_json({**about, "algorithms": result.algorithms, **statistics, **by_rank})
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
            "sent": f"{format_size(result.bytes_sent.mean())} a rank on average",
        }
    )
