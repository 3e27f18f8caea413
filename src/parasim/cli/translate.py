"""`parasim translate`."""

from pathlib import Path

import click

from parasim.cli.output import json_option, print_json
from parasim.cli.system_options import system_of, view_options
from parasim.errors import InputError
from parasim.system.view import view_on_demand
from parasim.translation.config import chosen_translation
from parasim.translation.export import export
from parasim.workloads.loading import load


@click.command()
@click.argument("source")
@click.argument("directory")
@click.option("--algorithm", metavar="LABEL", help="Such as bidir-ring or torus-ile.")
@click.option("--translation", metavar="FILE", help="A config in ParaGraph's JSON, in place of --algorithm.")
@click.option(
    "--system", metavar="LABEL|FILE", help="What algorithms see, and defaults for the other collectives."
)
@view_options
@click.option("--ext", type=click.Choice(["pb", "textproto"]), default="pb", help="The format to write.")
@json_option
def command(
    source: str,
    directory: str,
    algorithm: str | None,
    translation: str | None,
    system: str | None,
    overrides: tuple[str, ...],
    seed: int,
    faults: tuple[str, ...],
    ext: str,
    as_json: bool,
) -> None:
    """Expand the collectives in SOURCE into messages, and write DIRECTORY/graph.RANK.pb for each rank."""
    if not (algorithm or translation or system):
        raise InputError("say how to translate: give --algorithm, --translation or --system")
    graph = load(source)
    target = system_of(system, overrides, faults, seed, graph.ranks)
    grid, name = (target.grid, target.name) if target else (None, None)
    chosen = chosen_translation(algorithm, translation, grid).seeing(
        view_on_demand(target, seed) if target else None
    )
    if system or not translation:
        chosen = chosen.with_defaults(grid, name, bool(target and target.cluster))
    graphs = export(graph, chosen)
    paths = graphs.write(directory, ext, progress=True)
    pattern = Path(directory, f"graph.%d.{ext}")
    if as_json:
        print_json({"pattern": pattern, "files": paths})
    else:
        click.echo(f"Wrote {pattern} for {len(paths):,} ranks")
