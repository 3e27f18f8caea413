"""`parasim allreduce`."""

import click

from parasim.cli.paragraph import flags
from parasim.cli.quantities import TIME
from parasim.graph.io import write_graph
from parasim.workloads import allreduce


@click.command(cls=flags.AbseilCommand)
@flags.output_graph
@click.option("--num_proc", default=8, help="Ranks.")
@click.option("--loop_count", default=1, help="Iterations.")
@click.option("--reduction_size", default="1048576", help="Bytes of the all-reduce.")
@click.option("--format_size", default=4, help="Bytes of one element.")
@click.option("--time_delay", type=TIME, default=1e-6, help="Seconds of computation in each iteration.")
@flags.switch("comm_overlap", False, "The all-reduce does not wait for the computation.")
def command(
    output_graph: str,
    num_proc: int,
    loop_count: int,
    reduction_size: str,
    format_size: int,
    time_delay: float,
    comm_overlap: bool,
) -> None:
    """Write a graph that loops over computation and an all-reduce."""
    graph = allreduce(
        num_proc,
        reduction_size,
        time_delay,
        loops=loop_count,
        overlap=comm_overlap,
        element_bytes=format_size,
    )
    write_graph(graph, output_graph)
