"""`parasim render`."""

import click

from parasim.errors import InputError, warn
from parasim.graph import picture
from parasim.graph.ir import Graph
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.loading import load


@click.command()
@click.argument("source")
@click.argument("target")
@click.option(
    "--max-boxes", default=picture.DEFAULT_BOXES, help="What does not fit in this many is summed up."
)
@click.option("--inside", metavar="NAME", help="Draw only the instruction of this name or id.")
def command(source: str, target: str, max_boxes: int, inside: str | None) -> None:
    """Draw the graph in SOURCE to TARGET, a .png, .svg, .pdf or .dot file."""
    if is_rank_pattern(source):
        raise InputError(f"{source}: a picture shows one graph; name the file of one rank")
    graph = load(source)
    if not isinstance(graph, Graph):
        graph = graph[min(graph)]
        warn(
            f"{source}: the ranks differ, and the picture shows rank {graph.processor_id}. For another, "
            "write a file a rank with `parasim convert SOURCE graph.%d.pb`"
        )
    picture.render(graph, target, max_boxes, inside)
