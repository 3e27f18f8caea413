"""`parasim convert`."""

import click

from parasim.graph.io import write_graph
from parasim.loading import load


@click.command()
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Write the graph in SOURCE to TARGET, a .pb or .textproto file."""
    write_graph(load(source), target)
