"""`parasim allreduce`."""

from typing import Any

import click

from parasim.cli.flags import flag_of
from parasim.cli.paragraph import flags
from parasim.graph.io import write_graph
from parasim.workloads.generators.single_collective import Allreduce


@click.command(cls=flags.AbseilCommand)
@flags.output_graph
@flag_of(Allreduce, "ranks", "--num_proc", default=8, required=False, help="Ranks.")
@flag_of(Allreduce, "loops", "--loop_count")
@flag_of(Allreduce, "size", "--reduction_size", default=2**20, required=False)
@flag_of(Allreduce, "element_bytes", "--format_size")
@flag_of(Allreduce, "delay_s", "--time_delay")
@flag_of(Allreduce, "overlap", "--comm_overlap/--nocomm_overlap")
def command(output_graph: str, **options: Any) -> None:
    """Write a graph that loops over computation and an all-reduce."""
    write_graph(Allreduce(**options).graph(), output_graph)
