"""`parasim graph_converter`."""

import click

from parasim.cli.convert import convert
from parasim.cli.paragraph import flags


@click.command(cls=flags.AbseilCommand)
@flags.input_graph
@flags.output_graph
@flags.switch("enforce_postorder", False, "Add dependencies so that nothing runs concurrently.")
def command(input_graph: str, output_graph: str, enforce_postorder: bool) -> None:
    """Convert a graph between .pb and .textproto."""
    convert(input_graph, output_graph, post_order=enforce_postorder)
