"""`parasim translate`."""

from pathlib import Path

import click

from parasim.cli.output import json_option, print_json
from parasim.errors import InputError
from parasim.system.loading import load_system
from parasim.translation.config import chosen_translation
from parasim.translation.export import export
from parasim.workloads.loading import load


@click.command()
@click.argument("source")
@click.argument("directory")
@click.option("--algorithm", metavar="LABEL", help="Such as bidir-ring or torus-ile.")
@click.option("--translation", metavar="FILE", help="A config in ParaGraph's JSON, in place of --algorithm.")
@click.option(
    "--system", metavar="LABEL|FILE", help="Gives the grid, and defaults for the other collectives."
)
@click.option("--ext", type=click.Choice(["pb", "textproto"]), default="pb", help="The format to write.")
@json_option
def command(
    source: str,
    directory: str,
    algorithm: str | None,
    translation: str | None,
    system: str | None,
    ext: str,
    as_json: bool,
) -> None:
    """Expand the collectives in SOURCE into messages, and write DIRECTORY/graph.RANK.pb for each rank."""
    if not (algorithm or translation or system):
        raise InputError("say how to translate: give --algorithm, --translation or --system")
    graph = load(source)
    target = load_system(system, ranks=graph.ranks) if system else None
    grid, name = (target.grid, target.name) if target else (None, None)
    chosen = chosen_translation(algorithm, translation, grid)
    graphs = export(graph, chosen if translation and not system else chosen.with_defaults(grid, name))
    paths = graphs.write(directory, ext, progress=True)
    pattern = Path(directory, f"graph.%d.{ext}")
    if as_json:
        print_json({"pattern": pattern, "files": paths})
    else:
        click.echo(f"Wrote {pattern} for {len(paths):,} ranks")
