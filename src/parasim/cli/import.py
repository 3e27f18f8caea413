"""`parasim import`."""

from typing import Any

import click

from parasim.cli.flags import import_options
from parasim.cli.output import json_option, print_json
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.loading import load
from parasim.workloads.saving import save


@click.command()
@click.argument("source")
@click.argument("target")
@import_options
@json_option
def command(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Turn SOURCE (HLO text, a profile CSV or Chakra traces) into the graph TARGET (.pb or .textproto).

    For a trace a rank, put %d in both names.
    """
    graph = load(source, **options)
    save(graph, target, may_pack=not is_rank_pattern(source))
    graphs = graph.values() if isinstance(graph, RankGraphs) else [graph]
    instructions = sum(1 for each in graphs for _ in each.entry.walk())
    if as_json:
        print_json({"path": target, "ranks": graph.ranks, "instructions": instructions})
    else:
        click.echo(f"Wrote {target}: {graph.ranks:,} ranks, {instructions:,} instructions")
