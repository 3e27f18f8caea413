"""`parasim init`."""

from pathlib import Path

import click

from parasim.io.files import read_bytes, write_file
from parasim.io.resources import packaged
from parasim.study import layout

_EXAMPLE_FOLDERS = ("graphs", "profiles/slurm", "supersim_configs", "translation_configs")


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Copy the config, the templates and the examples into FOLDER. No file of yours is replaced."""
    examples = [
        f"{name}/{path.name}"
        for name in _EXAMPLE_FOLDERS
        for path in sorted(packaged(name).glob("[!.]*"))
        if path.is_file()
    ]
    for relative in (layout.CONFIG, layout.SCHEMA, *examples):
        target = folder / relative
        if target.exists():
            click.echo(f"kept   {target}")
        else:
            write_file(target, read_bytes(packaged(relative)))
            click.echo(f"wrote  {target}")
    click.echo(f"Edit {folder / layout.CONFIG}, then in that folder: parasim run example")
