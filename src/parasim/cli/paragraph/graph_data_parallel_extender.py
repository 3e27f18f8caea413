"""`parasim graph_data_parallel_extender`."""

import click

from parasim.cli.convert import convert
from parasim.cli.paragraph import flags


@click.command(cls=flags.AbseilCommand)
@flags.input_graph
@flags.output_graph
@click.option("--num_replicas", default=1, help="Ranks of the new graph.")
def command(input_graph: str, output_graph: str, num_replicas: int) -> None:
    """Put every collective of a data-parallel graph on another number of ranks."""
    convert(input_graph, output_graph, ranks=num_replicas)
