"""`parasim import`."""

from typing import Any

import click

from parasim.cli.import_options import import_options
from parasim.cli.output import json_option, print_json
from parasim.errors import InputError
from parasim.graph.io import write_graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.loading import load


@click.command()
@click.argument("source")
@click.argument("target")
@import_options
@json_option
def command(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Turn SOURCE, a file of HLO text or a profile CSV, into the graph TARGET (.pb or .textproto)."""
    graph = load(source, **options)
    if isinstance(graph, RankGraphs):
        raise InputError(f"{source} is a file a rank, and no one graph. Use `parasim convert`")
    write_graph(graph, target)
    instructions = sum(1 for _ in graph.entry.walk())
    if as_json:
        print_json({"path": target, "ranks": graph.ranks, "instructions": instructions})
    else:
        click.echo(f"Wrote {target}: {graph.ranks:,} ranks, {instructions:,} instructions")
