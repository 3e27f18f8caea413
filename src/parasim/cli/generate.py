"""`parasim generate`."""

import re
from typing import Any

import click

from parasim import limits, workloads
from parasim.cli.quantities import TIME
from parasim.cli.rank_list import parse_ranks
from parasim.cli.train import train
from parasim.errors import InputError
from parasim.graph.io import write_graph

_SIZE_HELP = "Bytes of the full vector: 4096, 1e6, 10kB, 1MiB."
_reduction_option = click.option(
    "--reduction-s", type=TIME, default=0.0, help="Seconds to combine two full vectors."
)


@click.group()
def command() -> None:
    """Write a generated graph to a .pb or .textproto file."""


command.add_command(train)


@command.command()
@click.argument("target")
@click.option("--ranks", type=int, required=True)
@click.option("--size", required=True, help=_SIZE_HELP)
@click.option("--delay-s", type=TIME, default=1e-6, help="Seconds of computation before each all-reduce.")
@_reduction_option
@click.option("--loops", default=1)
@click.option("--overlap", is_flag=True, help="The all-reduce does not wait for the computation.")
def allreduce(target: str, **settings: Any) -> None:
    """A loop of computation and an all-reduce."""
    write_graph(workloads.allreduce(**settings), target)


@command.command()
@click.argument("opcode")
@click.argument("target")
@click.option("--ranks", type=click.IntRange(1, limits.MAX_RANKS), help="One group, of this many ranks.")
@click.option(
    "--group", "groups", multiple=True, metavar="RANKS", help="A group such as 0,2,4-7. Repeatable."
)
@click.option("--size", default="0", help=_SIZE_HELP)
@_reduction_option
def collective(opcode: str, target: str, ranks: int | None, groups: tuple[str, ...], **settings: Any) -> None:
    """One collective, such as all-gather, on one or more groups."""
    if bool(ranks) == bool(groups):
        raise InputError("give either --ranks or --group")
    members = [list(range(ranks))] if ranks else [parse_ranks(group, "--group") for group in groups]
    write_graph(workloads.collective(opcode.lower(), members, **settings), target)


@command.command()
@click.argument("target")
@click.option("--grid", required=True, metavar="XxYxZ", help="Ranks along each axis, such as 4x4x2.")
@click.option("--iterations", default=1)
@click.option("--compute-s", type=TIME, default=1e-6, help="Seconds of computation in each iteration.")
@click.option("--face-size", default="800", help="Bytes to each neighbour across a face.")
@click.option("--edge-size", default="80", help="Bytes to each neighbour across an edge.")
@click.option("--corner-size", default="8", help="Bytes to each neighbour across a corner.")
@click.option("--allreduce-size", default="8", help="Bytes of the all-reduce that ends an iteration.")
@_reduction_option
@click.option("--condition-s", type=TIME, default=0.0, help="Seconds to test the loop's condition.")
def stencil(target: str, grid: str, **settings: Any) -> None:
    """A 27-point stencil: computation, halo exchange and an all-reduce."""
    widths = [width.strip() for width in re.split("[xX×,]", grid)]
    if not all(re.fullmatch("[0-9]{1,9}", width) for width in widths):
        raise InputError(f"--grid is widths such as 4x4x2, not {grid!r}")
    write_graph(workloads.stencil(list(map(int, widths)), **settings), target)
