"""`parasim mkpg_stencil`."""

from typing import Any

import click

from parasim.cli.output import print_fields
from parasim.cli.quantities import TIME
from parasim.graph.io import write_graph
from parasim.workloads import stencil


@click.command()
@click.option("-n", "--name", default="27-Point Stencil", help="The graph's name.")
@click.option("-v", "--verbosity", default=0, help="Above 0, print the arguments.")
@click.argument("grid", nargs=3, type=int, metavar="X Y Z")
@click.argument("iterations", type=int)
@click.argument("condition_s", type=TIME)
@click.argument("compute_s", type=TIME)
@click.argument("face_size")
@click.argument("edge_size")
@click.argument("corner_size")
@click.argument("allreduce_size")
@click.argument("reduction_s", type=TIME)
@click.argument("output")
def command(name: str, verbosity: int, output: str, **settings: Any) -> None:
    """Write the graph of a 27-point stencil on X by Y by Z ranks. Sizes are in bytes, times in seconds."""
    if verbosity > 0:
        print_fields(settings)
    graph = stencil(**settings)
    graph.name = name
    write_graph(graph, output)
