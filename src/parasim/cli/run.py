"""`parasim run`."""

import os
import sys
from pathlib import Path

import click

from parasim.errors import InputError
from parasim.io.resources import packaged


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="STUDY [SNAKEMAKE OPTIONS]")
def command(arguments: tuple[str, ...]) -> None:
    """Run a study of config/config.yaml in this folder, and write results/STUDY/.

    Without that file, the studies are those that come with ParaSim, such as section4_1.
    Options go to Snakemake: --cores 4, --dry-run, --config seeds=[1,2,3], --configfile FILE.
    """
    if not arguments:
        from parasim.study.config.model import Settings

        raise InputError(f"name a study: {', '.join([*Settings.of_folder().study_names, 'all'])}")
    _check_config_values(arguments)
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(packaged("Snakefile"))]
    os.execv(sys.executable, [*snakemake, *arguments])


def _check_config_values(arguments: tuple[str, ...]) -> None:
    """Snakemake answers these mistakes with a traceback."""
    option = ""
    for argument in arguments:
        if argument.startswith("-"):
            option = argument
        elif option in ("--config", "-C") and "=" not in argument:
            raise InputError(
                f"--config takes KEY=VALUE, not {argument!r}. Put the study before --config, "
                "and quote a value that has spaces"
            )
        elif option in ("--configfile", "--configfiles") and not Path(argument).is_file():
            raise InputError(f"--configfile: {argument!r} is not a file. Put the study before --configfile")
