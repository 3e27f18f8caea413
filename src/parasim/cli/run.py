"""`parasim run`."""

import os
import sys

import click

from parasim.resources import packaged


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument(
    "arguments", nargs=-1, required=True, type=click.UNPROCESSED, metavar="STUDY [SNAKEMAKE OPTIONS]"
)
def command(arguments: tuple[str, ...]) -> None:
    """Run a study of config/config.yaml in this folder, and write results/STUDY/.

    Without that file, the studies are those that come with ParaSim, such as section4_1.
    Options go to Snakemake: --cores 4, --dry-run, --config seeds=[1,2,3], --configfile FILE.
    """
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(packaged("Snakefile"))]
    os.execv(sys.executable, [*snakemake, *arguments])
