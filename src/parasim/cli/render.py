"""`parasim render`."""

import click

from parasim.cli.system_source import read_as_workload, system_flag, system_in
from parasim.errors import InputError, warn
from parasim.graph import picture
from parasim.graph.ir import Graph
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.loading import load


@click.command()
@click.argument("source")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@click.argument("target")
@system_flag
@click.option(
    "--max-boxes", default=picture.DEFAULT_BOXES, help="What does not fit in this many is summed up."
)
@click.option("--inside", metavar="NAME", help="Draw only the instruction of this name or id.")
def command(
    source: str, overrides: tuple[str, ...], target: str, is_system: bool, max_boxes: int, inside: str | None
) -> None:
    """Draw the graph or the system in SOURCE to TARGET, a .png, .svg or .pdf file, or .dot for a graph."""
    if system := system_in(source, overrides, is_system, ("max_boxes", "inside")):
        from parasim.analysis.explain.system_picture import draw_system  # matplotlib takes a while to load

        draw_system(system, target)
        return
    if is_rank_pattern(source):
        raise InputError(f"{source}: a picture shows one graph; name the file of one rank")
    with read_as_workload(source):
        graph = load(source)
    if not isinstance(graph, Graph):
        graph = graph[min(graph)]
        warn(
            f"{source}: the ranks differ, and the picture shows rank {graph.processor_id}. For another, "
            "write a file a rank with `parasim convert SOURCE graph.%d.pb`"
        )
    picture.render(graph, target, max_boxes, inside)
