"""`parasim mkss_stencil`."""

from typing import Any

import click

from parasim.cli.output import print_fields
from parasim.workloads.generators.grid_stencil import Stencil
from parasim.workloads.generators.halo_matrix import write_halo_matrix


@click.command()
@click.option("-v", "--verbosity", default=0, help="Above 0, print the arguments.")
@click.argument("grid", nargs=3, type=int, metavar="X Y Z")
@click.argument("face_size")
@click.argument("edge_size")
@click.argument("corner_size")
@click.argument("bytes_per_flit", type=int)
@click.argument("output")
def command(verbosity: int, output: str, **settings: Any) -> None:
    """Write the halo matrix, in flits, of a 27-point stencil on X by Y by Z ranks. Sizes are in bytes."""
    if verbosity > 0:
        print_fields(settings)
    bytes_per_flit = settings.pop("bytes_per_flit")
    write_halo_matrix(Stencil(**settings).halo(bytes_per_flit), output)
