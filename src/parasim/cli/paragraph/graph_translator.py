"""`parasim graph_translator`."""

from pathlib import Path

import click

from parasim.api import translate
from parasim.cli.paragraph import flags
from parasim.errors import InputError, located
from parasim.graph.io import read_graph
from parasim.graph.transform import check_consecutive_ranks


@click.command(cls=flags.AbseilCommand)
@flags.input_graph
@click.option("--translation_config", required=True, metavar="FILE", help="The algorithms, in JSON.")
@click.option("--output_dir", default=".", metavar="DIRECTORY")
@click.option("--output_ext", default="auto", help=".pb, .textproto, or auto for that of the input.")
@flags.switch("check_consecutive_natural_processor_ids", False, "Refuse a graph whose ranks have a gap.")
def command(
    input_graph: str,
    translation_config: str,
    output_dir: str,
    output_ext: str,
    check_consecutive_natural_processor_ids: bool,
) -> None:
    """Expand a graph's collectives into messages, and write STEM.RANK.EXT for each rank."""
    graph, source = read_graph(input_graph), Path(input_graph)
    with located(source):
        if not graph.is_composite:
            raise InputError(
                f"this is the graph of rank {graph.processor_id}; one for all has processor_id -1"
            )
        if check_consecutive_natural_processor_ids:
            check_consecutive_ranks(graph)
    extension = source.suffix if output_ext == "auto" else output_ext
    translate(graph, translation_config).write(output_dir, extension, source.stem, progress=True)
